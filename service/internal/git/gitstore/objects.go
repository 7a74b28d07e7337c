package gitstore

import (
	"bytes"
	"crypto/sha1"
	"encoding/binary"
	"fmt"
	"iter"
	"strconv"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/klauspost/compress/s2"
)

// Objects are appended under a counter and found through a small index. Keyed
// by their own ids, each write would rewrite a page of unrelated neighbours.
const (
	objectIndex Bucket = "object.index" // id → counter
	objectData  Bucket = "object.data"  // counter → type byte, S2 block
)

// MaxObjectBytes bounds one inflated object.
const MaxObjectBytes = 256 << 20

// Has reports whether the object is present.
func (tx *Tx) Has(id ID) bool {
	return tx.staging.has(id) || tx.Value(objectIndex, string(id[:])) != nil
}

// Get returns an object, checked against its id. The bytes outlive tx and must
// not be changed.
func (tx *Tx) Get(id ID) (plumbing.ObjectType, []byte, error) {
	if tx.staging.has(id) {
		o := tx.staging.objects[tx.staging.index[id]]
		return o.Type, o.Data, nil
	}
	key := tx.Value(objectIndex, string(id[:]))
	if key == nil {
		return 0, nil, fmt.Errorf("%w: %s", ErrMissing, id)
	}
	value := tx.Value(objectData, string(key))
	if len(value) == 0 {
		return 0, nil, damaged("object %s has no data", id)
	}
	if size, err := s2.DecodedLen(value[1:]); err != nil || size > MaxObjectBytes {
		return 0, nil, damaged("object %s has an impossible size", id)
	}
	kind := plumbing.ObjectType(value[0])
	data, err := s2.Decode(nil, value[1:])
	if err != nil || quickHash(kind, data) != id {
		return 0, nil, damaged("object %s does not match its id", id)
	}
	return kind, data, nil
}

// ObjectSize is the length of what Get would return, at little cost. The zero ID gives 0.
func (tx *Tx) ObjectSize(id ID) (int64, error) {
	if id.IsZero() {
		return 0, nil
	}
	if tx.staging.has(id) {
		return int64(len(tx.staging.objects[tx.staging.index[id]].Data)), nil
	}
	key := tx.Value(objectIndex, string(id[:]))
	if key == nil {
		return 0, fmt.Errorf("%w: %s", ErrMissing, id)
	}
	value := tx.Value(objectData, string(key))
	if len(value) == 0 {
		return 0, damaged("object %s has no data", id)
	}
	size, err := s2.DecodedLen(value[1:])
	if err != nil || size > MaxObjectBytes {
		return 0, damaged("object %s has an impossible size", id)
	}
	return int64(size), nil
}

// Blob returns a file's bytes. The zero ID gives nil; an empty file does not.
func (tx *Tx) Blob(id ID) ([]byte, error) {
	if id.IsZero() {
		return nil, nil
	}
	data, err := tx.typed(id, plumbing.BlobObject)
	if data == nil && err == nil {
		data = []byte{}
	}
	return data, err
}

func (tx *Tx) typed(id ID, want plumbing.ObjectType) ([]byte, error) {
	kind, data, err := tx.Get(id)
	if err == nil && kind != want {
		return nil, fmt.Errorf("%w: %s is a %s, not a %s", ErrMalformed, id, kind, want)
	}
	return data, err
}

// Put stores an object and returns its id.
func (tx *Tx) Put(kind plumbing.ObjectType, data []byte) (ID, error) {
	id := quickHash(kind, data)
	if kind == plumbing.BlobObject {
		// Clients choose every byte of a blob, so it gets the slower SHA-1
		// that detects crafted collisions.
		if plumbing.ComputeHash(kind, data) != id {
			return id, fmt.Errorf("%w: the content is half of a SHA-1 collision", ErrMalformed)
		}
	}
	return id, tx.PutHashed(id, kind, data)
}

// PutBlob stores a file's bytes.
func (tx *Tx) PutBlob(content []byte) (ID, error) { return tx.Put(plumbing.BlobObject, content) }

// PutHashed stores an object whose id the caller has computed.
func (tx *Tx) PutHashed(id ID, kind plumbing.ObjectType, data []byte) error {
	if tx.staging != nil {
		tx.staging.add(Object{id, kind, data})
		return nil
	}
	if tx.Has(id) {
		return nil
	}
	if len(data) > MaxObjectBytes {
		return fmt.Errorf("%w: %s is larger than %d bytes", ErrMalformed, id, MaxObjectBytes)
	}
	b, err := tx.writable(objectData)
	if err != nil {
		return err
	}
	b.FillPercent = 1
	n, err := b.NextSequence()
	if err != nil {
		return err
	}
	key := binary.BigEndian.AppendUint64(nil, n)
	value := make([]byte, 1+s2.MaxEncodedLen(len(data)))
	value[0] = byte(kind)
	value = value[:1+len(s2.Encode(value[1:], data))]
	return tx.Apply(Write{Bucket: objectData, Key: string(key), Value: value}, Write{Bucket: objectIndex, Key: string(id[:]), Value: key})
}

// Objects yields the id of every stored object after the given one, in order.
func (tx *Tx) Objects(after ID) iter.Seq[ID] {
	return func(yield func(ID) bool) {
		for key := range tx.Scan(objectIndex, "", string(after[:])) {
			var id ID
			copy(id[:], key)
			if !yield(id) {
				return
			}
		}
	}
}

// Remove drops an object that nothing refers to.
func (tx *Tx) Remove(id ID) error {
	key := bytes.Clone(tx.Value(objectIndex, string(id[:])))
	if key == nil {
		return nil
	}
	return tx.Apply(Write{Bucket: objectData, Key: string(key)}, Write{Bucket: objectIndex, Key: string(id[:])})
}

func quickHash(kind plumbing.ObjectType, data []byte) (id ID) {
	h := sha1.New()
	h.Write([]byte(kind.String() + " " + strconv.Itoa(len(data)) + "\x00"))
	h.Write(data)
	h.Sum(id[:0])
	return id
}
