package proposal_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"anteroom/service/api"
	"anteroom/service/internal/domain/delivery"
	"anteroom/service/internal/domain/layout"
	"anteroom/service/internal/domain/library"
	"anteroom/service/internal/domain/proposal"
	"anteroom/service/internal/testkit/domaintest"
	"anteroom/service/internal/testkit/gittest"
	st "anteroom/service/internal/testkit/servicetest"
)

func TestAPushedFileThatIsTooLargeToExamineSaysSo(t *testing.T) {
	t.Parallel()
	const settings = "docs/.claude/settings.json"
	forge := gittest.NewServer(t)
	forge.Commit(gittest.Main, "Start", st.Files{settings: "{\n\n\n}\n"})
	d := domaintest.New(t, st.Options{Remote: forge})
	admin := d.As(st.Admin)
	earlier := d.Publish(d.As(st.Contributor), "docs", st.Files{settings: " {\n\n\n}\n"})
	forge.Commit(gittest.Main, "Pad", st.Files{settings: "{\n\n\n}" + strings.Repeat(" ", layout.MaxTextBytes)})
	require.NoError(t, delivery.Refresh(t.Context(), admin))

	pushed := st.Must(proposal.Get(admin, library.Repository(admin).OutsideChange))(t)
	found := pushed.Files[0].Findings
	require.Len(t, found, 2)
	assert.Contains(t, found[0].Message, "too large to be checked")
	assert.True(t, found[1].Executes)

	st.Must(d.Conclude(admin, d.Decide(admin, pushed, api.Accept).ID, api.Accept))(t)
	assert.Contains(t, st.Must(proposal.Get(admin, earlier.ID))(t).Conflicts[0].Reason, "too large to merge")
	_, _, err := proposal.Create(t.Context(), admin, api.CreateProposal{
		Project: "docs", Title: "Shrink", Base: library.Repository(admin).Revision, Files: st.Edits(st.Files{settings: "{}\n"}),
	}, "")
	assert.NoError(t, err, "it can be replaced")
}
