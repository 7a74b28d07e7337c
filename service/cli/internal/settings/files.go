package settings

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// maxFileBytes is far more than any checkout's settings.
const maxFileBytes = 1 << 20

// A file is one of a checkout's settings files, which need not exist yet.
type file struct {
	// name is below the checkout, and has no link in it.
	name string
	// info is nil if there is no file.
	info        fs.FileInfo
	old, edited []byte
}

// resolve follows the links on the way to name, as from .claude to .agents. They came
// with the clone, so they may lead neither out of it nor into Git's own folder.
func resolve(root *os.Root, name string) (string, error) {
	at := ""
	for part := range strings.SplitSeq(name, "/") {
		at = filepath.Join(at, part)
		if info, err := root.Lstat(at); err != nil || info.Mode()&fs.ModeSymlink == 0 {
			continue
		}
		link := filepath.ToSlash(at)
		target, err := filepath.EvalSymlinks(filepath.Join(root.Name(), at))
		if err != nil {
			return "", fmt.Errorf("%s is a link that leads nowhere", link)
		}
		if at, err = filepath.Rel(root.Name(), target); err != nil || !filepath.IsLocal(at) {
			return "", fmt.Errorf("%s is a link that leads out of the checkout", link)
		}
		if slices.Contains(strings.Split(strings.ToLower(filepath.ToSlash(at)), "/"), ".git") {
			return "", fmt.Errorf("%s is a link that leads into Git's own folder", link)
		}
	}
	return filepath.ToSlash(at), nil
}

func readFile(root *os.Root, name string) (*file, error) {
	info, err := root.Lstat(name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return &file{name: name}, nil
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, errors.New("it is not a regular file")
	case info.Size() > maxFileBytes:
		return nil, errors.New("it is larger than 1 MiB")
	}
	content, err := root.ReadFile(name)
	return &file{name, info, content, content}, err
}

// write replaces the file in one step, unless somebody has changed it since it was read.
func (f *file) write(root *os.Root) error {
	if err := root.MkdirAll(filepath.Dir(f.name), 0o777); err != nil {
		return err
	}
	temporary := f.name + "." + rand.Text() + ".tmp"
	defer root.Remove(temporary) //nolint:errcheck // it is gone after a rename
	if err := f.writeAt(root, temporary); err != nil {
		return err
	}
	if now, err := readFile(root, f.name); err != nil {
		return err
	} else if !bytes.Equal(now.old, f.old) {
		return errors.New("it changed meanwhile; run setup again")
	}
	return root.Rename(temporary, f.name)
}

func (f *file) writeAt(root *os.Root, name string) error {
	mode := fs.FileMode(0o666)
	if f.info != nil {
		mode = f.info.Mode().Perm()
	}
	out, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	if _, err = out.Write(f.edited); err == nil && f.info != nil {
		err = out.Chmod(mode) // what the umask took
	}
	return errors.Join(err, out.Sync(), out.Close())
}
