package bubblewrap

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"anteroom/projection"
	"anteroom/service/runner/sandbox"
)

// maxDepth bounds the work of reaching one file.
const maxDepth = 64

// keep holds on to a new command's worktree, in place of the one that it was copied from.
func (b *box) keep(folder string) error {
	root, err := os.OpenRoot(folder)
	if err != nil {
		return err
	}
	top, err := root.Open(".")
	if err != nil {
		return errors.Join(err, root.Close())
	}
	b.release()
	b.kept, b.top = root, top
	return nil
}

// unlock does for the kept worktree itself what walk does below it.
func (b *box) unlock() error {
	info, err := b.top.Stat()
	if err != nil {
		return err
	}
	return b.top.Chmod(info.Mode() | 0o500)
}

func (b *box) release() {
	if b.kept != nil {
		b.kept.Close()
		b.top.Close()
		b.kept, b.top = nil, nil
	}
}

// openKept returns what the last command left, ready to be copied, or nil before the first.
func (b *box) openKept(ctx context.Context) (*os.File, error) {
	if b.kept == nil {
		return nil, nil
	}
	if err := b.unlock(); err != nil {
		return nil, err
	}
	if err := walk(ctx, b.kept, func(string, fs.FileInfo) error { return nil }); err != nil {
		return nil, err
	}
	return b.kept.Open(".")
}

// walk visits all that a command left, and follows no link. It gives the owner back the
// right to read, without which a file could be neither copied nor collected.
func walk(ctx context.Context, root *os.Root, visit func(name string, info fs.FileInfo) error) error {
	entries := 0
	var enter func(name string) error
	enter = func(name string) error {
		if entries++; entries > sandbox.Entries || strings.Count(name, "/") > maxDepth {
			return projection.Fail(projection.TooLarge, "A session keeps at most %d files and folders, %d deep. Request a new one.", sandbox.Entries, maxDepth)
		}
		info, err := root.Lstat(name)
		if err != nil {
			return err
		}
		needed := fs.FileMode(0o400)
		if info.IsDir() {
			needed = 0o500
		}
		if info.Mode()&needed != needed {
			err = root.Chmod(name, info.Mode().Perm()|needed)
		}
		if err := errors.Join(err, ctx.Err(), visit(name, info)); err != nil || !info.IsDir() {
			return err
		}
		// Not root.FS, which refuses a name that is not UTF-8.
		folder, err := root.Open(name)
		if err != nil {
			return err
		}
		children, err := folder.Readdirnames(sandbox.Entries)
		folder.Close()
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		for _, child := range children {
			if err := enter(filepath.Join(name, child)); err != nil {
				return err
			}
		}
		return nil
	}
	return enter(".")
}

func (b *box) Archive(ctx context.Context) ([]byte, error) {
	root := b.kept
	if root == nil {
		staged, err := os.OpenRoot(b.staged())
		if err != nil {
			return nil, err
		}
		defer staged.Close()
		root = staged
	} else if err := b.unlock(); err != nil {
		return nil, err
	}
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	err := walk(ctx, root, func(name string, info fs.FileInfo) error {
		if info.IsDir() {
			return nil
		}
		// Names count too: those of many links, deep down, can be longer than any content.
		if err := b.spec.CheckArchive(int64(archive.Len()) + min(info.Size(), 1<<40)); err != nil {
			return err
		}
		header := &tar.Header{Name: name, Mode: int64(info.Mode().Perm())}
		if !info.Mode().IsRegular() {
			header.Typeflag = tar.TypeFifo // it has only to be told from a regular file
			return w.WriteHeader(header)
		}
		content, err := root.ReadFile(name)
		header.Size = int64(len(content))
		if err = errors.Join(err, w.WriteHeader(header)); err == nil {
			_, err = w.Write(content)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	err = w.Close()
	return archive.Bytes(), err
}
