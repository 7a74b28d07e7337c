package config

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"anteroom/config/textfile"
)

const maxFileBytes = 16 << 20

// file reads a text file that the configuration names. Its faults leave the path
// out, because that may be a secret given in a path's place.
func (l *loader) file(where, path string) ([]byte, bool) {
	text, err := l.read(path)
	if err != nil {
		l.fault(where, "names a file %v", err)
		return nil, false
	}
	return text, true
}

// read's error completes "names a file ...".
func (l *loader) read(path string) ([]byte, error) {
	if root := l.config.DataRoot; root != "" && (within(path, root) || within(resolve(path), resolve(root))) {
		return nil, fmt.Errorf("inside %sDATA_ROOT; keep it outside", prefix)
	}
	text, err := readText(path)
	if err != nil {
		err = fmt.Errorf("that %w", err)
	}
	return text, err
}

// readText reads a regular file of bounded size. Its error completes "the file ...".
func readText(path string) ([]byte, error) {
	// Opening a FIFO would wait for ever.
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, errors.New("is a directory, pipe or device; name a regular file")
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, unreadable(err)
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, maxFileBytes+1))
	if err != nil {
		return nil, unreadable(err)
	}
	if len(data) > maxFileBytes {
		return nil, fmt.Errorf("is larger than %d MiB; check that it is the right one", maxFileBytes>>20)
	}
	return textfile.Decode(data)
}

func unreadable(err error) error {
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return errors.New("does not exist; check the path")
	case errors.Is(err, fs.ErrPermission):
		return fmt.Errorf("user %d may not read; change its owner or mode", os.Geteuid())
	}
	return fmt.Errorf("cannot be read (%w); check the path", errors.Unwrap(err))
}
