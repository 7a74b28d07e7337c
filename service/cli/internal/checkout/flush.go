package checkout

import (
	"context"
	"errors"
	"os"

	"golang.org/x/sync/errgroup"
)

const (
	// A file system commits the flushes that wait together.
	flushesAtOnce = 16
	// The sizes of a round: one that flushes each file, and one that flushes the file system.
	smallRound, largeRound = 128, 2048
)

// flusher puts staged files on the disk while others are still arriving.
type flusher struct {
	queue   chan sighting
	done    chan error
	flushed []sighting
}

// startFlushing takes up to n files without making the sender wait.
func (f *Folder) startFlushing(ctx context.Context, n int) *flusher {
	fl := &flusher{queue: make(chan sighting, n), done: make(chan error)}
	// Flushing a file system is far quicker, but waits for every other program's writes too.
	_, hurried := ctx.Deadline()
	whole, size := false, smallRound
	if canFlushAll && !hurried && n > smallRound {
		whole, size = true, largeRound
	}
	go func() {
		var err error
		for more := true; more && err == nil; {
			var round []sighting
			for more && (len(round) < size || whole && len(fl.queue) > 0) {
				var file sighting
				if file, more = <-fl.queue; more {
					round = append(round, file)
				}
			}
			if len(round) > 0 && (!whole || ctx.Err() != nil || flushAll(f.root) != nil) {
				err = f.flushEach(ctx, round)
			}
			if err == nil {
				fl.flushed = append(fl.flushed, round...)
			}
		}
		fl.done <- err
	}()
	return fl
}

// finish returns the files that are on the disk, which are all unless it fails.
func (fl *flusher) finish() ([]sighting, error) {
	close(fl.queue)
	err := <-fl.done
	return fl.flushed, err
}

func (f *Folder) flushEach(ctx context.Context, files []sighting) error {
	flush := func(name string, how func(*os.File) error) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		file, err := f.root.OpenFile(name, os.O_WRONLY, 0) // Windows flushes no other
		if err != nil {
			return err
		}
		return errors.Join(how(file), file.Close())
	}
	var group errgroup.Group
	group.SetLimit(flushesAtOnce)
	for _, file := range files[1:] {
		group.Go(func() error { return flush(file.name, writeOut) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return flush(files[0].name, (*os.File).Sync)
}
