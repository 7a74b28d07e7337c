package install

import (
	"crypto/sha256"
	"strings"

	"anteroom/projection"
)

// Checkout is what a client says of itself when it asks for an outline.
type Checkout struct {
	// Name is random, and Holds is the digest of the plan that it last installed.
	Name, Holds string
	Pinned      bool
}

const nameDigits = 16

func (c Checkout) check() error {
	switch {
	case c == Checkout{}:
	case !isHex(c.Name, nameDigits):
		return projection.Fail(projection.InvalidRequest, "checkout is %d hex digits in lower case, and holds and pinned need it.", nameDigits).In("checkout")
	case c.Holds != "" && !isHex(c.Holds, 2*sha256.Size):
		return projection.Fail(projection.InvalidRequest, "holds is the plan of an outline.").In("holds")
	}
	return nil
}

func isHex(text string, digits int) bool {
	return len(text) == digits && strings.Trim(text, "0123456789abcdef") == ""
}
