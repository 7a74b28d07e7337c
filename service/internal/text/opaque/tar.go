package opaque

import (
	"archive/tar"
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"path"
	"strings"

	"anteroom/service/api"
)

func listTar(content []byte) *api.Archive {
	l := newLister(content)
	l.addTarred(bytes.NewReader(content))
	return l.result()
}

// listGzip lists a compressed tar archive, or else the one file that was compressed.
func listGzip(name string, content []byte) (_ *api.Archive, isTar bool) {
	l := newLister(content)
	r, err := gzip.NewReader(bytes.NewReader(content))
	if err != nil {
		l.fail(err)
		return l.result(), false
	}
	// Headers and padding have to be unpacked too, so the stream has an allowance of its own.
	stream := bufio.NewReaderSize(meter{r, new(l.left)}, headBytes)
	head, err := stream.Peek(headBytes)
	if err != nil && !errors.Is(err, io.EOF) {
		l.fail(err)
	}
	if isTar = detect(head).class == tarred; isTar {
		l.addTarred(stream)
	} else {
		l.add(member{name: strings.TrimSuffix(path.Base(name), path.Ext(name)), content: stream})
	}
	return l.result(), isTar
}

func (l *lister) addTarred(stream io.Reader) {
	for r := tar.NewReader(stream); ; {
		h, err := r.Next()
		switch {
		case errors.Is(err, io.EOF):
			l.checkPadding(stream)
			return
		case err != nil:
			l.fail(err)
			return
		case !l.hasRoom():
			return
		case h.Typeflag != tar.TypeXGlobalHeader:
			l.add(member{name: h.Name, mode: h.FileInfo().Mode(), size: h.Size, link: h.Linkname, hard: h.Typeflag == tar.TypeLink, content: r})
		}
	}
}

// checkPadding looks past an archive's end, where an unpacker can be told to go on.
func (l *lister) checkPadding(stream io.Reader) {
	for {
		n, err := stream.Read(l.buffer)
		switch {
		case !isPadding(l.buffer[:n]):
			l.miss(unlisted)
		case err == nil:
			continue
		case !errors.Is(err, io.EOF):
			l.fail(err)
		}
		return
	}
}
