package dataroot

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// Inspect reports why Open would refuse path, and writes nothing. It works
// beside a running service, whose index it cannot read.
func Inspect(path string) error {
	top, err := openTop(path)
	if errors.Is(err, fs.ErrNotExist) {
		return creatable(path)
	}
	if err != nil {
		return err
	}
	defer top.Close()
	if used, err := inUse(top, path); err != nil || !used {
		return err
	}
	var known *catalogue
	index, err := newSettings(nil).openFile(top, indexName, readOnly)
	if err == nil {
		defer index.close()
		known, err = readCatalogue(index)
	}
	if err != nil && !errors.Is(err, ErrLocked) {
		return err
	}
	return checkTree(top, known)
}

// openTop opens the root itself, refusing a link in any component.
func openTop(path string) (dir, error) {
	if err := supported(); err != nil {
		return dir{}, err
	}
	if !filepath.IsAbs(path) || slices.Contains(strings.Split(path, "/"), "..") {
		return dir{}, unsafef("the path must be absolute and have no \"..\"")
	}
	path = filepath.Clean(path)
	if path == "/" {
		return dir{}, unsafef("the file system's root is not a dedicated directory; name one such as /var/lib/anteroom")
	}
	var last node
	for i := 1; i <= len(path); i++ {
		if i < len(path) && path[i] != '/' {
			continue
		}
		var err error
		if last, err = statAt(nil, path[:i]); errors.Is(err, fs.ErrNotExist) {
			return dir{}, err
		} else if err != nil {
			return dir{}, unsafef("%v; let the service's user reach it", err)
		}
		// macOS itself makes /var and /tmp links, on its read-only volume.
		system := runtime.GOOS == "darwin" && i < len(path) && filepath.Dir(path[:i]) == "/"
		if last.kind != directory && !system {
			return dir{}, unsafef("%q is %s; give the real path of a directory", path[:i], last.kind)
		}
	}
	if last.owner != self {
		return dir{}, last.checkPrivate(path, directory)
	}
	f, err := openAt(nil, path, os.O_RDONLY)
	if err != nil {
		return dir{}, unsafef("%v; let the service's user read it", err)
	}
	if n, err := statFile(f); err != nil || n.inode != last.inode {
		f.Close()
		return dir{}, unsafef("the directory changed while it was being opened")
	}
	return dir{File: f, inode: last.inode}, nil
}

func creatable(path string) error {
	for {
		path = filepath.Dir(path)
		err := mayWrite(path)
		if err == nil {
			return nil
		}
		if !errors.Is(err, fs.ErrNotExist) {
			return unsafef("it is absent and cannot be made in %q (%v); create it for the service's user", path, err)
		}
	}
}

// inUse tells a root of ours from an empty directory, and refuses all else.
func inUse(top dir, path string) (bool, error) {
	names, err := top.names()
	if err != nil {
		return false, err
	}
	if err := mayWrite(path); err != nil {
		return false, unsafef("it cannot be written (%v); give the service a writable directory", err)
	}
	if slices.Contains(names, indexName) {
		n, err := statFile(top.File)
		if err != nil {
			return false, err
		}
		return true, n.checkPrivate(path, directory)
	}
	if slices.Contains(names, repositoriesName) && slices.Contains(names, spoolName) {
		return false, unsafef("it has no %s: that was lost, or a restore was cut short; restore a backup into an empty directory", indexName)
	}
	for _, name := range names {
		if name != lostAndFound && name != indexName+unfinished {
			return false, unsafef("it holds %q and no %s, so it is not Anteroom's; name an empty or absent directory", name, indexName)
		}
	}
	return false, nil
}

// checkTree checks every entry below the root. Without a catalogue it checks all
// but whether the index knows them.
func checkTree(top dir, known *catalogue) error {
	return top.each(func(name string) error {
		switch name {
		case lostAndFound:
			return nil
		case indexName, indexName + unfinished:
			return top.expectFile(name, true)
		case repositoriesName:
			return top.eachIn(name, func(d dir, name string) error {
				id, ok := strings.CutSuffix(strings.TrimSuffix(name, unfinished), dbSuffix)
				return d.expectFile(name, ok && isHex(id) && (known == nil || known.ids[id]))
			})
		case worktreesName:
			return top.eachIn(name, func(d dir, id string) error {
				if !isHex(id) || known != nil && !known.worktrees[id] {
					return d.unknownEntry(id)
				}
				return d.eachIn(id, expectHexFile)
			})
		case spoolName:
			return top.eachIn(name, expectHexFile)
		}
		return top.unknownEntry(name)
	})
}

func (d dir) each(visit func(name string) error) error {
	names, err := d.names()
	if err != nil {
		return err
	}
	for _, name := range names {
		// A running service may remove an entry meanwhile.
		if err := unlessAbsent(visit(name)); err != nil {
			return err
		}
	}
	return nil
}

func (d dir) eachIn(name string, visit func(d dir, name string) error) error {
	sub, err := d.sub(name)
	if err != nil {
		return err
	}
	defer sub.Close()
	return sub.each(func(name string) error { return visit(sub, name) })
}

func expectHexFile(d dir, name string) error {
	return d.expectFile(name, isHex(strings.TrimSuffix(name, unfinished)))
}

func (d dir) expectFile(name string, known bool) error {
	if !known {
		return d.unknownEntry(name)
	}
	_, err := d.stat(name, regular)
	return err
}

func (d dir) unknownEntry(name string) error {
	return unsafef("it holds %q, which its index does not know; move that out", path.Join(d.path, name))
}

// isHex accepts the ids and hashes that are the only variable names on disk.
func isHex(s string) bool {
	return len(s) >= 32 && len(s) <= 64 && strings.Trim(s, "0123456789abcdef") == ""
}
