package gitstore

import (
	"crypto/sha1"
	"fmt"
	"hash"
	"strconv"

	"github.com/go-git/go-git/v5/plumbing"
)

var errCollision = fmt.Errorf("%w: the content is half of a SHA-1 collision", ErrMalformed)

// Hash returns the id of an object that is not yet trusted.
func Hash(kind plumbing.ObjectType, data []byte) (ID, error) {
	id := quickHash(kind, data)
	// Clients choose every byte of a blob, so it gets the slower SHA-1
	// that detects crafted collisions.
	if kind == plumbing.BlobObject && plumbing.ComputeHash(kind, data) != id {
		return id, errCollision
	}
	return id, nil
}

func quickHash(kind plumbing.ObjectType, data []byte) ID {
	h := newQuickHash(kind, int64(len(data)))
	h.Write(data)
	return sum(h)
}

func newQuickHash(kind plumbing.ObjectType, size int64) hash.Hash {
	h := sha1.New()
	h.Write([]byte(kind.String() + " " + strconv.FormatInt(size, 10) + "\x00"))
	return h
}

func sum(h hash.Hash) (id ID) {
	h.Sum(id[:0])
	return id
}
