package gitremote

import (
	"context"
	"slices"
	"strings"
)

// Advertisement is a remote's refs at one moment.
type Advertisement struct {
	// Refs holds the refs below refs/ that were asked for, by their full names.
	Refs map[string]ID
	// Head is the full name of the default branch, if HEAD was asked for and has a commit.
	Head string
}

// A list is counted in blocks, and a short one not at all.
const (
	bytesPerRef    = 128 // beside its name
	shortListBytes = 32 << 10
	listBlockBytes = 512 << 10
)

// maxPrefixes bounds a request: Git compares each ref with each prefix.
const maxPrefixes = 1000

// List returns the refs whose names start with one of the prefixes, as they are now.
// With no prefix it returns all. An error of the budget is returned as it is.
func (r *Remote) List(ctx context.Context, prefixes ...string) (Advertisement, error) {
	ctx, cancel := context.WithTimeout(ctx, r.timeout)
	defer cancel()
	wanted := newPrefixSet(prefixes)
	listed, room := Advertisement{Refs: map[string]ID{}}, shortListBytes
	var overloaded error
	keep := func(name string, id ID) error {
		if !wanted.matches(name) {
			return nil // version 0 sends all, and version 2 may
		}
		if room -= len(name) + bytesPerRef; room < 0 {
			room, overloaded = room+listBlockBytes, r.job.Keep(listBlockBytes)
		}
		listed.Refs[strings.Clone(name)] = id
		return overloaded
	}
	err := r.withUploadPack(ctx, keep, func(c exchange, ad *advertisement) (err error) {
		if ad.version2 {
			if err := c.send(command("ls-refs", wanted.arguments()), nil); err != nil {
				return err
			}
			if ad, err = readAdvertisement(c, keep); err != nil {
				return err
			}
			if ad.version2 {
				return errMalformed() // capabilities must not pass for a list without refs
			}
		}
		if wanted.matches("HEAD") {
			listed.Head = ad.head
		}
		return nil
	})
	switch {
	case overloaded != nil:
		return Advertisement{}, overloaded
	case err != nil:
		return Advertisement{}, r.sanitize(ctx, err)
	}
	return listed, nil
}

// A prefixSet is sorted, and none of it starts with another.
type prefixSet []string

func newPrefixSet(prefixes []string) (set prefixSet) {
	for _, prefix := range slices.Sorted(slices.Values(prefixes)) {
		if len(set) == 0 || !strings.HasPrefix(prefix, set[len(set)-1]) {
			set = append(set, prefix)
		}
	}
	return set
}

func (s prefixSet) matches(name string) bool {
	at, exact := slices.BinarySearch(s, name)
	return len(s) == 0 || exact || at > 0 && strings.HasPrefix(name, s[at-1])
}

func (s prefixSet) arguments() []string {
	arguments := []string{"symrefs"}
	if len(s) <= maxPrefixes {
		for _, prefix := range s {
			arguments = append(arguments, "ref-prefix "+prefix)
		}
	}
	return arguments
}
