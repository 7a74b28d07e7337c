package audit_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"anteroom/service/internal/git/gitstore"
)

// The last letter of a signature in base64 has four bits to spare.
func TestASignatureHasOneSpelling(t *testing.T) {
	scratch(t, func(tx *gitstore.Tx) {
		data := receipt("")
		for letter := range byte(128) {
			changed := fill(data[:len(data)-len(`A"}`)], string(rune(letter)))
			require.Equal(t, changed == data, verifies(t, tx, changed), changed)
		}
	})
}
