package checkout

import (
	"maps"
	"math/big"
	"slices"
	"strings"

	"anteroom/service/api"
	"anteroom/service/internal/auth/pathset"
)

// History is every accepted version of some files. It numbers the revisions that
// changed any of them, from 0 for the oldest.
type History struct {
	// newest may be later than the last change, and has the same files.
	newest  string
	changes []api.Change
	// author is whose files are being traced.
	author string
	// spans cover all revisions of a path, in order.
	spans map[string][]span
}

// A span is the revisions from start up to, but without, end, in which a path had
// one version or was absent.
type span struct {
	version
	start, end int
}

// NewHistory takes the changes up to the newest revision as the service lists them, newest first.
func NewHistory(newest string, changes []api.Change, author string) *History {
	h := &History{newest, slices.Clone(changes), author, map[string][]span{}}
	slices.Reverse(h.changes)
	for i, change := range h.changes {
		for _, file := range change.Files {
			spans := h.spans[file.Path]
			if spans != nil {
				spans[len(spans)-1].end = i
			} else if i > 0 {
				spans = []span{{end: i}}
			}
			h.spans[file.Path] = append(spans, span{version{blob: file.Blob, executable: file.Executable}, i, len(changes)})
		}
	}
	return h
}

// Has reports whether a commit is one of the changes.
func (h *History) Has(commit string) bool { return h.index(commit) >= 0 }

// NewestOf returns the newest of the changes that is among some commits, or "".
func (h *History) NewestOf(commits []string) string {
	sorted := slices.Sorted(slices.Values(commits))
	for _, change := range slices.Backward(h.changes) {
		if _, found := slices.BinarySearch(sorted, change.Commit); found {
			return change.Commit
		}
	}
	return ""
}

// Newest is the newest accepted revision.
func (h *History) Newest() string { return h.newest }

// Places lists where a folder that stands for prefix would hold each file that a project ever had.
func (h *History) Places(prefix string, project api.Project) (places []api.InstallFile) {
	for _, name := range slices.Sorted(maps.Keys(h.spans)) {
		if target, ok := strings.CutPrefix(name, prefix); ok && pathset.Set(project.Paths).Contains(name) {
			places = append(places, api.InstallFile{Target: target, File: api.File{Path: name}, Project: project.ID})
		}
	}
	return places
}

// index is -1 for a commit that is none of the changes.
func (h *History) index(commit string) int {
	return slices.IndexFunc(h.changes, func(c api.Change) bool { return c.Commit == commit })
}

func (h *History) last() int { return len(h.changes) - 1 }

func (h *History) commit(i int) string {
	if i == h.last() {
		return h.newest
	}
	return h.changes[i].Commit
}

// isOwn reports whether the author proposed a revision.
func (h *History) isOwn(i int) bool {
	by := h.changes[i].ProposedBy
	return by.Subject == h.author && !by.External
}

func (h *History) spansOf(path string) []span {
	if spans := h.spans[path]; spans != nil {
		return spans
	}
	return []span{{end: len(h.changes)}}
}

func (h *History) at(path string, i int) version {
	spans := h.spansOf(path)
	n, _ := slices.BinarySearchFunc(spans, i, func(s span, i int) int { return s.end - 1 - i })
	return spans[n].version
}

// where returns the revisions in which a path's version passes a test.
func (h *History) where(path string, test func(version) bool) revisions {
	found := between(0, 0)
	for _, s := range h.spansOf(path) {
		if test(s.version) {
			found = found.or(between(s.start, s.end))
		}
	}
	return found
}

func (h *History) holding(path string, v version) revisions {
	return h.where(path, func(other version) bool { return other == v })
}

// versionsIn lists the spans of a path that reach into some revisions, one for each version.
func (h *History) versionsIn(path string, in revisions) (spans []span) {
	seen := map[version]bool{}
	for _, s := range slices.Backward(h.spansOf(path)) {
		if !seen[s.version] && !in.and(between(s.start, s.end)).empty() {
			seen[s.version], spans = true, append(spans, s)
		}
	}
	slices.Reverse(spans)
	return spans
}

// revisions is an immutable set of a History's numbers.
type revisions struct{ bits *big.Int }

func between(start, end int) revisions {
	one := big.NewInt(1)
	return revisions{new(big.Int).Sub(new(big.Int).Lsh(one, uint(end)), new(big.Int).Lsh(one, uint(start)))}
}

func (r revisions) and(other revisions) revisions {
	return revisions{new(big.Int).And(r.bits, other.bits)}
}

func (r revisions) or(other revisions) revisions {
	return revisions{new(big.Int).Or(r.bits, other.bits)}
}

// narrow is and, unless that would leave nothing.
func (r revisions) narrow(other revisions) revisions {
	if both := r.and(other); !both.empty() {
		return both
	}
	return r
}

func (r revisions) empty() bool    { return r.bits.Sign() == 0 }
func (r revisions) has(i int) bool { return i >= 0 && r.bits.Bit(i) == 1 }
func (r revisions) oldest() int    { return int(r.bits.TrailingZeroBits()) }
func (r revisions) newest() int    { return r.bits.BitLen() - 1 }
