// Package paging reads the limit and cursor of a list. A cursor is a position
// in a list that the caller may see anyway, so it needs no signature.
package paging

import (
	"cmp"
	"encoding/base64"
	"strconv"

	"anteroom/projection"
	"anteroom/service/api"
)

// Size is a list's usual page and its largest.
type Size struct{ Usual, Most int }

// Small and Large suit lists of records and lists of names.
var (
	Small = Size{100, 1000}
	Large = Size{1000, 10_000}
)

// Read returns how many items to list, and the key after which to begin.
func (s Size) Read(p api.Page) (limit int, after string, err error) {
	if p.Limit < 0 || p.Limit > s.Most {
		return 0, "", projection.Fail(projection.InvalidRequest, "This list's limit is 1 to %d.", s.Most).In("limit")
	}
	key, err := base64.RawURLEncoding.DecodeString(p.Cursor)
	if err != nil {
		return 0, "", BadCursor()
	}
	return cmp.Or(p.Limit, s.Usual), string(key), nil
}

// ReadSeq is Read for a list whose keys are sequence numbers.
func (s Size) ReadSeq(p api.Page) (limit int, after string, err error) {
	if limit, after, err = s.Read(p); after != "" {
		if _, bad := strconv.ParseUint(after, 16, 64); bad != nil || len(after) != 16 {
			err = BadCursor()
		}
	}
	return limit, after, err
}

// Cursor is what Read takes to go on after key.
func Cursor(key string) string { return base64.RawURLEncoding.EncodeToString([]byte(key)) }

// BadCursor refuses a cursor that no page gave.
func BadCursor() error {
	return projection.Fail(projection.InvalidRequest, "The cursor is not the next of an earlier page.").In("cursor")
}
