package search

import (
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"anteroom/service/internal/git/gitstore"
)

// index knows the files of one repository up to some path: all of them, if memory allows.
type index struct {
	tenant string
	// held is what the index is counted for, and used when it was last searched. Both
	// belong to the lock of Indexes.
	held int64
	used time.Time

	// turn is held by the one search that updates the index. It comes before the
	// transaction, which is therefore never older than the index, and before any step.
	turn chan struct{}
	// covered is a digest of the paths that are indexed. It belongs to turn.
	covered [32]byte

	// mu guards the rest. Its holder waits for nothing, so a step may take it. No segment
	// is used without it, so one that has been dropped is garbage at once.
	mu       sync.RWMutex
	segments []*segment
	extent
	// While the index goes from one tree to another, it has to's files as far as the
	// path reached, and from's after it. Otherwise the two are the same.
	from, to gitstore.ID
	reached  string
	// wanted is the size of the segment after the last, if it had no room.
	wanted atomic.Int64
}

// extent says which files an index knows.
type extent struct {
	complete bool
	// last is the last path that an incomplete index knows.
	last string
}

func (e extent) includes(path string) bool { return e.complete || path <= e.last }

func (x *index) currentExtent() extent {
	x.mu.RLock()
	defer x.mu.RUnlock()
	return x.extent
}

// size returns the number of documents, and whether they are all the files of tree.
func (x *index) size(tree gitstore.ID) (documents int, ready bool) {
	x.mu.RLock()
	defer x.mu.RUnlock()
	for _, s := range x.segments {
		documents += len(s.documents)
	}
	return documents, x.complete && x.isAt(tree)
}

// The layout is read from the tree, so an equal tree covers the same paths.
func (x *index) isAt(tree gitstore.ID) bool { return x.from == tree && x.to == tree }

// lookUp adds what the index knows to e, unless it is that of another tree.
func (x *index) lookUp(e *evidence) (known extent, ok bool) {
	x.mu.RLock()
	defer x.mu.RUnlock()
	if !x.isAt(e.tree) {
		return extent{}, false
	}
	keys := e.query.filterKeys()
	for _, s := range x.segments {
		s.lookUp(e, keys)
	}
	return x.extent, true
}

// edit runs fn under the lock, and drops what is then gone or past the extent. It
// returns the memory that this frees.
func (x *index) edit(fn func()) (freed int64) {
	x.mu.Lock()
	defer x.mu.Unlock()
	fn()
	x.segments = slices.DeleteFunc(x.segments, func(s *segment) bool {
		for i := len(s.documents) - 1; i >= 0 && !x.includes(s.documents[i].path); i-- {
			s.remove(i)
		}
		if s.liveWork == 0 {
			freed += s.bytes
		}
		return s.liveWork == 0
	})
	return freed
}

// replace puts s in the place of what the index has for files. It is for edit.
func (x *index) replace(files []file, s *segment) {
	for _, old := range x.segments {
		for _, f := range files {
			if number, ok := old.position(f.path); ok {
				old.remove(number)
			}
		}
	}
	x.segments = append(x.segments, s)
}

// shrink ends the index before the segment that starts last, and so frees that one at least.
func (x *index) shrink() (freed int64) {
	return x.edit(func() {
		if len(x.segments) == 0 {
			x.extent = extent{}
			return
		}
		dropped := slices.MaxFunc(x.segments, func(a, b *segment) int { return strings.Compare(a.documents[0].path, b.documents[0].path) })
		var last string
		for _, s := range x.segments {
			if number, _ := s.position(dropped.documents[0].path); number > 0 {
				last = max(last, s.documents[number-1].path)
			}
		}
		x.extent = extent{last: last}
		x.wanted.Store(dropped.bytes)
	})
}

// untidy returns files that are worth indexing again: those of a segment that is mostly
// gone, or of small segments that together make a much larger one.
func (x *index) untidy(stepWork int) (files []file) {
	const many = 16
	x.mu.RLock()
	defer x.mu.RUnlock()
	var (
		tiny, small []*segment
		smallWork   int
	)
	for _, s := range x.segments {
		switch {
		case s.liveWork < s.work/2:
			return s.liveFiles()
		case s.full:
		case s.liveWork < stepWork/many:
			tiny = append(tiny, s)
		case smallWork < stepWork:
			small, smallWork = append(small, s), smallWork+s.liveWork
		}
	}
	if len(tiny) >= many {
		small = tiny
	} else if smallWork < stepWork {
		return nil
	}
	for _, s := range small {
		files = append(files, s.liveFiles()...)
	}
	slices.SortFunc(files, func(a, b file) int { return strings.Compare(a.path, b.path) })
	return files
}
