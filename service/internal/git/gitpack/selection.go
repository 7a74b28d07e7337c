package gitpack

import (
	"context"
	"io"
	"slices"

	"anteroom/service/internal/git/gitstore"
)

const (
	// maxChain bounds a chain of deltas as Git does, since a clone keeps the pack as it came.
	maxChain = 50
	// markBytes is what an object takes in the map of those that the receiver has.
	markBytes = 64
	// SelectedBytes is what an object takes while a Selection is made.
	SelectedBytes = markBytes + itemBytes

	// A buffer and a piece are small, as a client decides how long they are held.
	sendBatch, sendBuffer, sendPiece = 1 << 20, 64 << 10, 512 << 10
	// deflaterBytes is what a zlib stream holds while it is open.
	deflaterBytes = 1 << 20
)

// A Selection is the objects that one receiver lacks. It follows no commit's parents, so
// it suits a history that is cut anywhere. Its trees must be the service's own: they are
// taken to be no deeper than a path is long, and to have no submodule.
type Selection struct {
	items []item
	// chains has each object that the receiver has or gets, and the most deltas that lead to it.
	chains map[ID]uint8
	// largest is the most that is read at once: an object, a base or a chunk.
	largest int64
}

// NewSelection returns an empty Selection.
func NewSelection() *Selection { return &Selection{chains: map[ID]uint8{}} }

// Exclude notes that the receiver has a tree, and all below it. Only a thin pack has deltas on those.
func (s *Selection) Exclude(tx *gitstore.Tx, tree ID, thin bool) error {
	chain := uint8(maxChain)
	if thin {
		chain = 0
	}
	return s.walk(tx, gitstore.Version{Mode: gitstore.Folder, ID: tree}, ID{}, func(id, _ ID) error {
		s.chains[id] = chain
		return tx.Hold(markBytes)
	})
}

// Include adds a commit, and what the receiver lacks of its tree. like is zero, or a tree that
// was excluded or included before: what differs from that is sent as deltas on it.
func (s *Selection) Include(tx *gitstore.Tx, commit, tree, like ID) error {
	add := func(id, base ID) error { return s.add(tx, id, base) }
	if err := add(commit, ID{}); err != nil {
		return err
	}
	return s.walk(tx, gitstore.Version{Mode: gitstore.Folder, ID: tree}, like, add)
}

// walk visits what is not marked yet, each with what like has in its place. visit must mark it.
func (s *Selection) walk(tx *gitstore.Tx, v gitstore.Version, like ID, visit func(id, like ID) error) error {
	if _, marked := s.chains[v.ID]; marked {
		return nil
	}
	if err := visit(v.ID, like); err != nil || v.Mode != gitstore.Folder {
		return err
	}
	tree, err := tx.Tree(v.ID)
	if err != nil {
		return err
	}
	before, err := tx.Tree(like)
	for i := 0; i < len(tree) && err == nil; i++ {
		e := tree[i]
		if _, marked := s.chains[e.ID]; marked {
			continue
		}
		was := before.Find(e.Name)
		if was.IsFile() != e.IsFile() {
			was = gitstore.Version{}
		}
		err = s.walk(tx, e.Version, was.ID, visit)
	}
	return err
}

func (s *Selection) add(tx *gitstore.Tx, id, base ID) error {
	size, err := tx.ObjectSize(id)
	if err != nil {
		return err
	}
	baseSize, err := tx.ObjectSize(base)
	if err != nil {
		return err
	}
	chain, has := s.chains[base]
	if has && chain < maxChain && max(size, baseSize) <= gitstore.LargeBytes {
		s.chains[id], s.largest = chain+1, max(s.largest, baseSize)
	} else {
		s.chains[id], base = 0, ID{}
	}
	if size > gitstore.LargeBytes {
		size = sendBuffer
	}
	s.items, s.largest = append(s.items, item{id, base}), max(s.largest, size)
	return tx.Hold(SelectedBytes)
}

// Seal ends the selecting, and returns the memory that is needed from now until Send returns.
func (s *Selection) Seal() (bytes int64) {
	s.chains, s.items = nil, slices.Clone(s.items)
	// Beside the buffer there is a chunk of a large file, and the writer's copy of what it sends.
	return int64(len(s.items))*itemBytes/2 + int64(s.buffer()) + 2*sendBuffer
}

func (s *Selection) buffer() int {
	return sendBuffer + gitstore.MaxDeflated(int(min(s.largest, sendPiece)))
}

// Send writes the pack. It calls view for each few objects, and w may be a slow client.
func (s *Selection) Send(ctx context.Context, w io.Writer, view func(func(*gitstore.Tx) error) error) error {
	out := &sender{
		ctx: ctx, w: w, view: view, items: s.items,
		// A step holds a base, while it goes through the deltas that the store has of the object.
		stepBytes: min(entryMemory, 8*s.largest+deflaterBytes), batchBytes: sendBatch, bufferBytes: sendBuffer, pieceBytes: sendPiece,
	}
	out.out.Grow(s.buffer())
	return out.send()
}
