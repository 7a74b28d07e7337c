package checkout

import (
	"errors"
	"io/fs"
	"os"
	"strings"
)

// cursor keeps the folders of the last path open, so that files in order of name
// cost one system call each. It is for one goroutine.
type cursor struct {
	top *tree
	// folder ends in a slash, unless it is the top. open has one entry for each slash.
	folder string
	open   []*os.Root
}

// enter opens a folder, named with its final slash, through real folders alone.
// It returns nil if there is none and it is not to create one.
func (c *cursor) enter(folder string, create bool) (*os.Root, error) {
	folder = c.top.real(folder)
	for !strings.HasPrefix(folder, c.folder) {
		c.leave()
	}
	for {
		dir := c.top.os
		if len(c.open) > 0 {
			dir = c.open[len(c.open)-1]
		}
		name, _, more := strings.Cut(folder[len(c.folder):], "/")
		if !more {
			return dir, nil
		}
		if create {
			if err := dir.Mkdir(name, 0o777); err != nil && !errors.Is(err, fs.ErrExist) {
				return nil, err
			}
		}
		info, err := lstatIn(dir, c.folder, name)
		switch {
		case err != nil, info == nil && !create:
			return nil, err
		case info == nil:
			return nil, errChanged
		case !info.IsDir():
			return nil, &blockedPathError{c.folder + name, "not a folder"}
		}
		if dir, err = dir.OpenRoot(name); err != nil {
			return nil, err
		}
		c.folder, c.open = folder[:len(c.folder)+len(name)+1], append(c.open, dir)
	}
}

func (c *cursor) leave() {
	c.open[len(c.open)-1].Close()
	c.open = c.open[:len(c.open)-1]
	c.folder = c.folder[:strings.LastIndexByte(c.folder[:len(c.folder)-1], '/')+1]
}

func (c *cursor) close() {
	for len(c.open) > 0 {
		c.leave()
	}
}

// entry is a name in an open folder. It lasts until its cursor moves.
type entry struct {
	dir          *os.Root
	folder, name string
	// info is nil if there is nothing.
	info fs.FileInfo
}

func (c *cursor) find(name string) (p entry, err error) {
	name = c.top.real(name)
	cut := strings.LastIndexByte(name, '/') + 1
	p.folder, p.name = name[:cut], name[cut:]
	if p.dir, err = c.enter(p.folder, false); p.dir != nil {
		p.info, err = lstatIn(p.dir, p.folder, p.name)
	}
	return p, err
}

const aLink = "a symlink, and none is followed"

// lstatIn refuses a symlink, and returns nil if there is nothing.
func lstatIn(dir *os.Root, folder, name string) (fs.FileInfo, error) {
	info, err := dir.Lstat(name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err != nil:
		return nil, err
	case info.Mode()&(fs.ModeSymlink|fs.ModeIrregular) != 0: // a Windows junction is irregular
		return nil, &blockedPathError{folder + name, aLink}
	}
	return info, nil
}
