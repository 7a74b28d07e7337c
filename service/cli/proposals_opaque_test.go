package cli

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"anteroom/service/api"
	ot "anteroom/service/internal/testkit/opaquetest"
	"anteroom/service/internal/text/opaque"
)

func TestAChangedArchiveIsPrintedAsText(t *testing.T) {
	t.Parallel()
	old, now := ot.Zip("same", "1", "gone", "1"), ot.Zip("same", "1", "\x1b[2J\n.sh", "12")
	file := api.ChangedFile{Path: "a.zip", Status: api.Modified}
	file.OpaqueBefore, file.OpaqueAfter = opaque.Compare(new(opaque.Describe("a.zip", []byte(old))), new(opaque.Describe("a.zip", []byte(now))))
	var out strings.Builder
	(&app{stdout: &out}).printChanges(api.Proposal{Files: []api.ChangedFile{file}})
	require.Equal(t, `  modified  a.zip (233 B)
            was: ZIP archive, 224 bytes, SHA-256 `+ot.SHA256(old)+`
            is: ZIP archive, 233 bytes, SHA-256 `+ot.SHA256(now)+`
              same (1 B)
              \x1b[2J\n.sh (2 B, script, added)
              gone (1 B, deleted)
`, out.String())
}
