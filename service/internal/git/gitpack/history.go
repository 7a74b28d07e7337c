package gitpack

import (
	"container/heap"
	"fmt"
	"slices"

	"anteroom/service/internal/git/gitstore"
)

// nearby is how many commits are taken as new before the ancestors of known
// commits are looked at. Most fetches end sooner, and so read no other ref.
const nearby = 16

// history finds the commits that known ones do not lead to, as Git does: it
// walks from both, newest first, until only known commits are left. Wrong dates
// can make it report more, never fewer.
type history struct {
	tx    *gitstore.Tx
	known map[ID]bool
	nodes map[ID]*node
	queue newestFirst
	open  int // queued commits that are not known
}

type node struct {
	id, tree              ID
	parents               []ID
	when                  int64
	known, queued, walked bool
}

// nodeBytes counts a node's places in the map and the lists too.
const nodeBytes = 192

func (n *node) firstParent() ID {
	if len(n.parents) == 0 {
		return ID{}
	}
	return n.parents[0]
}

func newHistory(tx *gitstore.Tx, known []ID) *history {
	h := &history{tx: tx, known: make(map[ID]bool, len(known)), nodes: map[ID]*node{}}
	for _, id := range known {
		h.known[id] = !id.IsZero()
	}
	return h
}

// reach queues a commit that is new to the walk, or newly found to be known.
func (h *history) reach(id ID, known bool) error {
	known = known || h.known[id]
	n := h.nodes[id]
	switch {
	case id.IsZero():
		return fmt.Errorf("%w: a commit has the zero id as a parent", gitstore.ErrMalformed)
	case n == nil:
		c, err := h.tx.Commit(id)
		if err == nil {
			err = h.tx.Hold(nodeBytes + int64(cap(c.Parents)*len(id)))
		}
		if err != nil {
			return err
		}
		n = &node{id: id, tree: c.Tree, parents: c.Parents, when: c.Committer.When.Unix()}
		h.nodes[id] = n
	case n.known || !known:
		return nil
	case n.queued:
		n.known = true
		h.open--
		return nil
	}
	n.known, n.queued = known, true
	if !known {
		h.open++
	}
	heap.Push(&h.queue, queued{n, known})
	return nil
}

// unknown returns the commits found. Some may have turned out to be known since.
func (h *history) unknown() (found []*node, err error) {
	err = inSteps(h.tx, func() bool { return h.open > 0 }, func() error {
		n := heap.Pop(&h.queue).(queued).node
		n.queued = false
		for _, parent := range n.parents {
			if err := h.reach(parent, n.known); err != nil {
				return err
			}
		}
		if n.known {
			return nil
		}
		h.open--
		if found = append(found, n); len(found) == nearby {
			for id := range h.known {
				// One that is no commit, such as a tag, just saves no work.
				_ = h.reach(id, true)
			}
		}
		return nil
	})
	return found, err
}

// A link is a commit to walk, and a tree that is complete by then, whose entries can be passed over.
type link struct {
	*node
	complete ID
}

// line orders c and its first parents, as far as they are new. It starts from the
// commit that they build on. If there is none it starts from c, since a pack's deltas
// lead from new to old.
func (h *history) line(c *node) []link {
	var line []link
	for ; c != nil && !c.known && !c.walked; c = h.nodes[c.firstParent()] {
		c.walked, line = true, append(line, link{node: c})
	}
	var complete ID
	if c != nil {
		complete = c.tree
		slices.Reverse(line)
	}
	for i := range line {
		line[i].complete, complete = complete, line[i].tree
	}
	return line
}

// queued fixes a node's rank, which must not change while it is in the heap.
type queued struct {
	*node
	wasKnown bool
}

// newestFirst lets known commits go first within a second, so that they
// overtake the others in a history that a script made.
type newestFirst []queued

func (q newestFirst) Len() int      { return len(q) }
func (q newestFirst) Swap(i, j int) { q[i], q[j] = q[j], q[i] }
func (q *newestFirst) Push(n any)   { *q = append(*q, n.(queued)) }

func (q newestFirst) Less(i, j int) bool {
	return q[i].when > q[j].when || q[i].when == q[j].when && q[i].wasKnown && !q[j].wasKnown
}

func (q *newestFirst) Pop() any {
	last := (*q)[len(*q)-1]
	*q = (*q)[:len(*q)-1]
	return last
}
