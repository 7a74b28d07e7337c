package checkout

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
)

// conflict is a lock that Git could not merge.
type conflict struct {
	// versions has the different things that it says of each source, by name, ours first.
	versions map[string][]*Source
	// dropped says which choices could not be kept.
	dropped []string
}

// ErrUnmerged refuses a lock with a merge conflict, to all but a sync that may write it.
var ErrUnmerged = errors.New(LockName + ` holds a merge conflict; "anteroom sync" mends it`)

// Unmerged returns [ErrUnmerged] if the lock's file holds a merge conflict. The lock may be nil.
func (l *Lock) Unmerged() error {
	if l != nil && l.conflict != nil {
		return ErrUnmerged
	}
	return nil
}

// versions lists what the lock says of a source: one thing, or several if it has a conflict.
func (l *Lock) versions(name string) []*Source {
	if l.Unmerged() != nil {
		return l.conflict.versions[name]
	} else if s := l.Source(name); s != nil {
		return []*Source{s}
	}
	return nil
}

// names lists the sources that the lock has, on either side of its conflict.
func (l *Lock) names() (names []string) {
	if l.Unmerged() != nil {
		return slices.Sorted(maps.Keys(l.conflict.versions))
	}
	for _, s := range l.sources() {
		names = append(names, s.Name())
	}
	return names
}

// marker starts a line that Git wrote. It has seven signs, unless Git was told to write more.
var marker = regexp.MustCompile(`^(<{7,}|\|{7,}|={7,}|>{7,})(\s|$)`)

func hasMarkers(text []byte) bool {
	for line := range bytes.Lines(text) {
		if signOf(line) != "" {
			return true
		}
	}
	return false
}

// signOf returns the run of signs with which a marker starts, or "" for another line.
func signOf(line []byte) string {
	if bytes.IndexByte([]byte("<|=>"), line[0]) < 0 {
		return ""
	} else if match := marker.FindSubmatch(line); match != nil {
		return string(match[1])
	}
	return ""
}

// sides are the texts that a file with conflict markers was made from, each with what
// Git could merge of the other. base is nil unless each conflict shows it.
type sides struct{ ours, base, theirs []byte }

// splitConflict puts filler in a side for each line that is not its own.
func splitConflict(text []byte, filler string) (s sides, err error) {
	var (
		in            byte // the last marker's sign, or 0 between conflicts
		width, number int
		withoutBase   bool
	)
	for line := range bytes.Lines(text) {
		number++
		sign := signOf(line)
		if in == '|' && len(sign) != width {
			sign = "" // where there were several bases, theirs is a conflict too
		}
		if sign != "" {
			if !slices.Contains([]string{"\x00<", "<|", "<=", "|=", "=>"}, string([]byte{in, sign[0]})) {
				return s, fmt.Errorf("line %d is a conflict marker out of its place", number)
			}
			withoutBase = withoutBase || in == '<' && sign[0] == '='
			if in, width = sign[0], len(sign); in == '>' {
				in = 0
			}
		}
		for own, side := range map[byte]*[]byte{'<': &s.ours, '|': &s.base, '=': &s.theirs} {
			if sign == "" && (in == 0 || in == own) {
				*side = append(*side, line...)
			} else {
				*side = append(*side, filler...)
			}
		}
	}
	if in != 0 {
		return s, fmt.Errorf("a conflict is still open at its end, in line %d", number)
	} else if withoutBase {
		s.base = nil
	}
	return s, nil
}

func parseConflict(text []byte) (*Lock, error) {
	const next = `take either side's lock from Git, then run "anteroom sync"`
	texts, err := splitConflict(text, "\n") // so that faults keep their lines
	if err != nil {
		return nil, fmt.Errorf("%s holds a merge conflict that cannot be mended: %w; %s", LockName, err, next)
	}
	// A side is empty if it had no lock.
	decode := func(text []byte) (*Lock, error) {
		if len(bytes.TrimSpace(text)) == 0 {
			return nil, nil
		}
		return decodeLock(text)
	}
	ours, errOurs := decode(texts.ours)
	theirs, errTheirs := decode(texts.theirs)
	if err := cmp.Or(errOurs, errTheirs); err != nil {
		return nil, fmt.Errorf("on one side of its merge conflict, %w; %s", err, next)
	}
	base, _ := decode(texts.base) // without it, both sides' choices are kept
	return mend(ours, base, theirs), nil
}

// hasTwice reports whether a source is there twice. Git makes that, with no
// marker, of two branches that added it beside other changes.
func (l *Lock) hasTwice() bool { return len(sortedSet(l.names())) < len(l.Sources) }

// mend puts the sides of a conflict together. Any of the three may be nil.
func mend(ours, base, theirs *Lock) *Lock {
	c := &conflict{versions: map[string][]*Source{}}
	for _, s := range slices.Concat(ours.sources(), theirs.sources()) {
		if !slices.ContainsFunc(c.versions[s.Name()], func(other *Source) bool { return other.Revision == s.Revision && other.Equal(s) }) {
			c.versions[s.Name()] = append(c.versions[s.Name()], s)
		}
	}
	lock := &Lock{Version: lockVersion, conflict: c}
	for _, name := range lock.names() {
		merged, was := c.versions[name][0], base.Source(name)
		for _, other := range c.versions[name][1:] {
			merged = c.merge(merged, other, was)
		}
		removed := was != nil && (ours.Source(name) == nil || theirs.Source(name) == nil)
		if removed && was.Pinned == merged.Pinned && was.Choices.Equal(merged.Choices) {
			c.drop("%s was removed on one side, and so is removed", name)
		} else {
			lock.Sources = append(lock.Sources, merged)
		}
	}
	return lock
}

func (c *conflict) drop(format string, args ...any) {
	c.dropped = append(c.dropped, fmt.Sprintf(format, args...))
}

// merge keeps the choices of both sides. was is their base, or nil.
func (c *conflict) merge(ours, theirs, was *Source) *Source {
	before := cmp.Or(was, &Source{})
	pin, clash := mergeWords(ours.Pin(), theirs.Pin(), before.Pin())
	if clash {
		c.drop(`%s was pinned to %.12s here and to %.12s on the other side. The first is kept; for the other, run "anteroom sync --repository %s --revision %.12[3]s"`,
			ours.Name(), ours.Revision, theirs.Revision, ours.Repository)
	}
	// The digests are those of the side whose revision it is.
	merged := *ours
	if pin != ours.Pin() {
		merged = *theirs
	}
	if merged.Docs, clash = mergeWords(ours.Docs, theirs.Docs, before.Docs); clash {
		c.drop("%s had --docs %q here and %q on the other side. The first is kept", ours.Name(), ours.Docs, theirs.Docs)
	}
	merged.Projects = mergeLists(ours.Projects, theirs.Projects, before.Projects)
	merged.Only = mergeLists(ours.Only, theirs.Only, before.Only)
	merged.Skip = mergeLists(ours.Skip, theirs.Skip, before.Skip)
	// An empty list means all. So a side that asked for all gets all, and no other does.
	if len(before.Only) > 0 && (ours.Only == nil || theirs.Only == nil) {
		merged.Only = nil
	} else if merged.Only == nil {
		merged.Only = sortedSet(ours.Only, theirs.Only)
	}
	if merged.Projects == nil {
		merged.Projects = sortedSet(ours.Projects, theirs.Projects)
	}
	return &merged
}

// Pin is the revision that the source stays at, or "".
func (s *Source) Pin() string {
	if s.Pinned {
		return s.Revision
	}
	return ""
}

// mergeWords takes the side that changed. If both did, ours wins, unless it has nothing.
func mergeWords(ours, theirs, was string) (merged string, clash bool) {
	switch {
	case ours == was:
		return theirs, false
	case theirs == was, theirs == ours:
		return ours, false
	}
	return cmp.Or(ours, theirs), ours != "" && theirs != ""
}

// mergeLists has all that either side has, but what one of them took out.
func mergeLists(ours, theirs, was []string) []string {
	return sortedSet(slices.DeleteFunc(slices.Concat(ours, theirs), func(item string) bool {
		return slices.Contains(was, item) && (!slices.Contains(ours, item) || !slices.Contains(theirs, item))
	}))
}

// isConflictOf reports whether a file holds nothing but a merge conflict between some versions.
func (f *Folder) isConflictOf(target string, versions []origin) bool {
	content, err := f.content(target, MaxFileBytes)
	if err != nil || !hasMarkers(content) {
		return false
	}
	texts, err := splitConflict(content, "")
	known := func(text []byte) bool {
		side := version{blob: BlobID(text), twins: twinsOf(text)}
		return slices.ContainsFunc(versions, func(o origin) bool { return side.has(o.Blob) })
	}
	return err == nil && known(texts.ours) && known(texts.theirs)
}
