package proposal

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/domain/stored"
)

// Stored idempotency keys hold the digest of the whole request's JSON.
func TestARequestsDigestIsThatOfItsJSON(t *testing.T) {
	tricky := `{"path":""} <é>`
	for _, files := range [][]api.FileEdit{nil, {}, {{}}, {{Path: "a", Content: &tricky}, {Path: "b", Delete: true}}} {
		in := api.CreateProposal{Project: "docs", Title: tricky, Files: files, Task: tricky}
		text, err := json.Marshal(in)
		require.NoError(t, err)
		sum := sha256.Sum256(text)
		assert.Equal(t, hex.EncodeToString(sum[:]), digestOf(in))
	}
}

func TestAFloodOfFindingsCondensesOnlyFilesWithMany(t *testing.T) {
	few := []stored.Finding{{Code: "skill_command", Message: "It runs this.", Executes: true}}
	many := append([]stored.Finding{{Code: "html_comment", Message: strings.Repeat("a", fewFindingsBytes)}}, few...)
	var a allowance
	assert.Equal(t, many, a.admit(many))
	a = maxFindingsBytes
	assert.Equal(t, few, a.admit(few))
	condensed := a.admit(many)
	require.Len(t, condensed, 2)
	assert.Less(t, stored.FindingsBytes(condensed), int64(fewFindingsBytes))
	assert.True(t, condensed[1].Executes)
}

func TestALackOfMemoryIsNoVerdict(t *testing.T) {
	assert.Nil(t, stored.ErrorOf(projection.Fail(projection.Overloaded, "Later.")))
	assert.NotNil(t, stored.ErrorOf(tooManyFiles()))
}
