package opaque

import (
	"archive/zip"
	"bytes"
	"errors"

	"anteroom/service/api"
)

// The signatures of an entry, of its record in the directory, and of the directory's end.
var zipEntry, zipRecord, zipEnd = []byte("PK\x03\x04"), []byte("PK\x01\x02"), []byte("PK\x05\x06")

// maxZipRecords bounds the directory, which package zip reads whole before it gives any of it.
const maxZipRecords = 10 * MaxEntries

// endsInZip looks where unpackers look for an archive's end, and for something to unpack.
func endsInZip(content []byte) bool {
	return bytes.Contains(content[max(len(content)-66<<10, 0):], zipEnd) && bytes.Contains(content, zipRecord) && bytes.Contains(content, zipEntry)
}

func listZip(content []byte) *api.Archive {
	l := newLister(content)
	if bytes.Count(content, zipRecord) > maxZipRecords {
		l.miss(tooMany)
		return l.result()
	}
	r, err := zip.NewReader(bytes.NewReader(content), int64(len(content)))
	if err != nil {
		l.fail(err)
		return l.result()
	}
	// An unpacker that reads from the start also finds entries that the directory leaves out.
	headers, unclaimed := bytes.Count(content, zipEntry), uint64(len(content))
	for _, f := range r.File {
		if !l.hasRoom() {
			break
		}
		m := member{name: f.Name, mode: f.Mode(), size: int64(f.UncompressedSize64), encrypted: f.Flags&1 != 0}
		start, err := f.DataOffset()
		// Entries that overlap would have the same bytes read again and again.
		if err != nil || start < 0 || start > int64(len(content)) || f.CompressedSize64 > min(unclaimed, uint64(int64(len(content))-start)) {
			l.miss(damaged)
			l.add(m)
			continue
		}
		unclaimed -= f.CompressedSize64
		headers -= 1 + bytes.Count(content[start:][:f.CompressedSize64], zipEntry)
		l.addZipped(m, f)
	}
	if headers > 0 {
		l.miss(unlisted)
	}
	return l.result()
}

func (l *lister) addZipped(m member, f *zip.File) {
	if m.encrypted {
		l.miss(encrypted)
	} else if content, err := f.Open(); errors.Is(err, zip.ErrAlgorithm) {
		l.miss("it is compressed in an unusual way")
	} else if err != nil {
		l.fail(err)
	} else {
		defer content.Close()
		m.content = content
	}
	l.add(m)
}
