// Package gitpack moves objects between a gitstore and Git's pack format.
//
// [Import] stores a fetched pack, and [Connected] says whether refs may then
// point into it. [Encode] makes the pack of a push, and [WriteBundle] an export
// that stock git clones. [Reachable] is the walk below all of them.
package gitpack

import (
	"cmp"
	"errors"
	"fmt"

	"anteroom/service/internal/git/gitstore"
)

// ErrTooLarge reports a pack past one of its Limits. The text of an error that
// wraps it names the limit, and is safe to show.
var ErrTooLarge = errors.New("the fetched history is too large")

// The limits that a zero field of Limits stands for.
const (
	DefaultPackBytes     = 2 << 30
	DefaultInflatedBytes = 16 << 30
	DefaultObjects       = 2_000_000
)

// Limits bound one pack. Each object is bound by gitstore.MaxObjectBytes too.
type Limits struct {
	// PackBytes is the size on the wire.
	PackBytes int64
	// InflatedBytes is the size of all objects once their deltas are applied.
	InflatedBytes int64
	Objects       int
}

func (l Limits) withDefaults() Limits {
	return Limits{
		PackBytes:     cmp.Or(l.PackBytes, DefaultPackBytes),
		InflatedBytes: cmp.Or(l.InflatedBytes, DefaultInflatedBytes),
		Objects:       cmp.Or(l.Objects, DefaultObjects),
	}
}

func tooLarge(limit int64, unit string) error {
	return fmt.Errorf("%w: the limit is %d %s", ErrTooLarge, limit, unit)
}

func malformed(cause error) error {
	return fmt.Errorf("%w: pack: %w", gitstore.ErrMalformed, cause)
}
