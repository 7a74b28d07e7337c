package library

import (
	"bufio"
	"context"
	"fmt"
	"io"

	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/auth/access"
	"anteroom/service/internal/domain/history"
	"anteroom/service/internal/domain/internal/repository"
	"anteroom/service/internal/git/gitstore"
)

// batchBytes is how much is read in one transaction, unless one file is larger.
const batchBytes = 128 << 10

type download struct {
	path string
	blob gitstore.ID
	size int64
}

// Download writes accepted files of one revision, as [api.Download] says. If File would
// refuse one, it writes nothing. It holds no transaction while it writes.
func Download(ctx context.Context, h *repository.Handle, revision string, in api.Download, w io.Writer) error {
	if in.Offset < 0 {
		return projection.Fail(projection.InvalidRequest, "The offset is not negative.").In("offset")
	}
	files, revision, err := findDownloads(h, revision, in.Paths)
	if err != nil {
		return err
	}
	var total, largest int64
	for _, f := range files {
		total, largest = total+f.size, max(largest, f.size)
	}
	if total > batchBytes {
		held, release, err := h.Hold(ctx)
		if err != nil {
			return err
		}
		defer release()
		if err := h.Job.Reserve(max(largest, batchBytes) + batchBytes); err != nil {
			return err
		}
		ctx = held
	}
	out, skip := bufio.NewWriterSize(w, int(min(total+1, batchBytes))), in.Offset
	for len(files) > 0 {
		if err := ctx.Err(); err != nil {
			return err
		}
		contents, err := readBatch(h, revision, files)
		if err != nil {
			return err
		}
		for _, content := range contents {
			content, skip = content[min(skip, int64(len(content))):], 0
			fmt.Fprintln(out, len(content))
			if _, err := out.Write(content); err != nil {
				return err
			}
		}
		files = files[len(contents):]
	}
	return out.Flush()
}

// findDownloads also returns the revision, so that later batches stay on it.
func findDownloads(h *repository.Handle, revision string, paths []string) (files []download, at string, err error) {
	err = read(h, revision, func(tx *gitstore.Tx, s *history.Snapshot) error {
		at = s.Revision.String()
		return tx.Step(int64(len(paths))*100, func() error {
			for _, path := range paths {
				if err := h.Check(access.Read, access.Target{Path: path, Layout: s.Layout}); err != nil {
					return err
				}
				v, err := tx.Lookup(s.Tree, path)
				if err != nil {
					return err
				} else if !v.IsFile() {
					return projection.Absent()
				}
				size, err := tx.ObjectSize(v.ID)
				if err != nil {
					return err
				}
				files = append(files, download{path, v.ID, size})
			}
			return nil
		})
	})
	return files, at, err
}

// readBatch reads the first few files. It asks for access again, as a download can outlast it.
func readBatch(h *repository.Handle, revision string, files []download) (contents [][]byte, err error) {
	n, size := 1, files[0].size
	for ; n < len(files) && size+files[n].size <= batchBytes; n++ {
		size += files[n].size
	}
	err = read(h, revision, func(tx *gitstore.Tx, s *history.Snapshot) error {
		return tx.Step(2*size, func() error {
			for _, f := range files[:n] {
				if err := h.Check(access.Read, access.Target{Path: f.path, Layout: s.Layout}); err != nil {
					return err
				}
				content, err := tx.Blob(f.blob)
				if err != nil {
					return err
				}
				contents = append(contents, content)
			}
			return nil
		})
	})
	return contents, err
}
