package delivery

import (
	"bufio"
	"bytes"
	"context"
	"io"

	"anteroom/dataroot"
	"anteroom/service/internal/domain/internal/repository"
	"anteroom/service/internal/git/gitpack"
	"anteroom/service/internal/git/gitstore"
)

// maxPackInMemory is what a push may hold while it waits for a remote.
const maxPackInMemory = 32 << 10

// send pushes updates with a pack of stored objects.
func send(ctx context.Context, r *repository.Repository, updates []Update, objects []gitstore.ID) error {
	pack := &packFile{repo: r}
	defer pack.close()
	err := r.Store.For(r.Job(ctx)).View(func(tx *gitstore.Tx) error {
		w := bufio.NewWriter(pack)
		if err := gitpack.Write(w, tx, objects); err != nil {
			return err
		}
		return w.Flush()
	})
	if err != nil {
		return err
	}
	return r.Remote().Push(ctx, updates, pack.reader())
}

// A packFile is in memory while it is small, and then on the data root's disk.
type packFile struct {
	repo  *repository.Repository
	start []byte
	spool *dataroot.Spool
	size  int64
}

func (f *packFile) Write(p []byte) (n int, err error) {
	if f.size += int64(len(p)); f.size <= maxPackInMemory {
		f.start = append(f.start, p...)
		return len(p), nil
	}
	if f.spool == nil {
		if f.spool, err = f.repo.Spool(); err != nil {
			return 0, err
		}
		if _, err := f.spool.Write(f.start); err != nil {
			return 0, err
		}
	}
	return f.spool.Write(p)
}

func (f *packFile) reader() *io.SectionReader {
	if f.spool == nil {
		return io.NewSectionReader(bytes.NewReader(f.start), 0, f.size)
	}
	return io.NewSectionReader(f.spool, 0, f.size)
}

func (f *packFile) close() {
	if f.spool != nil {
		_ = f.spool.Close() // it has no name, so nothing is lost
	}
}
