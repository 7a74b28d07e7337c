package history

import (
	"anteroom/service/api"
	"anteroom/service/internal/domain/layout"
	"anteroom/service/internal/git/gitstore"
	"anteroom/service/internal/text/opaque"
)

type opaqueKey struct {
	path string
	blob gitstore.ID
}

// Opaque describes a file that is not text, or is too large to be read as text. It gives nil for any
// other, and for one that is larger than a proposed file can be. Callers share the result, and never change it.
func Opaque(tx *gitstore.Tx, path string, v gitstore.Version) (d *api.Opaque, err error) {
	if size, err := Size(tx, v); err != nil || size == 0 || size > layout.MaxFileBytes {
		return nil, err
	}
	if known, ok := tx.Job().Cached(opaqueKey{path, v.ID}); ok {
		return known.(*api.Opaque), nil
	}
	err = Examine(tx, opaque.Memory, []gitstore.Version{v}, func(contents [][]byte) error {
		if d = OpaqueOf(tx, path, v, contents[0]); d == nil { // so that a page of text is not read twice at each view
			tx.Job().Cache(opaqueKey{path, v.ID}, d, int64(200+len(path)))
		}
		return nil
	})
	return d, err
}

// OpaqueOf is Opaque within a step that has read the file, and has the memory of [opaque.Memory].
func OpaqueOf(tx *gitstore.Tx, path string, v gitstore.Version, content []byte) *api.Opaque {
	if len(content) <= layout.MaxTextBytes && !opaque.Is(content) {
		return nil
	}
	key := opaqueKey{path, v.ID}
	if known, ok := tx.Job().Cached(key); ok {
		return known.(*api.Opaque)
	}
	d := new(opaque.Describe(path, content))
	tx.Job().Cache(key, d, opaque.Bytes(d)+int64(len(path)))
	return d
}
