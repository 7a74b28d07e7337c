// Package pathset describes part of a repository, such as what a project covers
// or what a caller may read.
package pathset

import (
	"slices"
	"strings"
)

// Set lists files and folders. A folder ends in a slash, and "" is the whole
// repository but for OwnFolder.
type Set []string

// Contains reports whether a file is in the set.
func (s Set) Contains(path string) bool {
	return slices.ContainsFunc(s, func(entry string) bool {
		return entry == path || holds(entry, path)
	})
}

// Enters reports whether anything below a folder, named with its final slash,
// can be in the set.
func (s Set) Enters(folder string) bool {
	return slices.ContainsFunc(s, func(entry string) bool {
		return strings.HasPrefix(entry, folder) || holds(entry, folder)
	})
}

func holds(entry, path string) bool {
	if entry == "" {
		return !IsOwn(path)
	}
	return IsFolder(entry) && strings.HasPrefix(path, entry)
}

// IsFolder reports whether an entry of a set names a folder.
func IsFolder(entry string) bool { return entry == "" || entry[len(entry)-1] == '/' }

// Intersect returns the paths that are in both sets.
func (s Set) Intersect(other Set) Set {
	within := func(paths, outer Set) Set {
		return slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return !outer.Contains(path) })
	}
	return append(within(s, other), within(other, s)...)
}
