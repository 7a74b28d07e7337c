package checkout

import (
	"crypto/sha1"
	"encoding/hex"
	"fmt"
)

// version is a file's content and mode. Its zero value is an absent file.
type version struct {
	blob       string
	executable bool

	// The rest is set only for a local file, which Git may have changed on its way here.

	// twins are the ids, end to end, that a text would have with other line ends.
	twins string
	// ends says which of its lines end in CRLF. See [endsOf].
	ends string
	// anyMode is set where the executable bit means nothing.
	anyMode bool
}

// is reports whether a local file is some version, for all that Git does to one.
func (v version) is(other version) bool { return v.has(other.blob) && v.hasMode(other) }

// isExactly is for where line ends matter.
func (v version) isExactly(other version) bool { return v.blob == other.blob && v.hasMode(other) }

// has reports whether a local file is a blob, but perhaps for its line ends.
func (v version) has(blob string) bool {
	const digits = 2 * sha1.Size
	for rest := v.twins; len(rest) >= digits; rest = rest[digits:] {
		if rest[:digits] == blob {
			return true
		}
	}
	return v.blob == blob
}

func (v version) hasMode(other version) bool {
	return v.executable == other.executable || v.anyMode || !hasModes
}

// BlobID is the Git object id of some content.
func BlobID(content []byte) string {
	h := sha1.New()
	fmt.Fprintf(h, "blob %d\x00", len(content))
	h.Write(content)
	return hex.EncodeToString(h.Sum(nil))
}
