package mcp

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"anteroom/service/api"
)

func TestAnAgentIsToldOnlyOfTheFindingsThatItBrought(t *testing.T) {
	old, brought := api.Finding{Code: "broken_link", Existing: true}, api.Finding{Code: "html_comment"}
	p := progressOf(api.Proposal{Files: []api.ChangedFile{{Findings: []api.Finding{old, brought}}}})
	assert.Equal(t, []api.Finding{brought}, p.Files[0].Findings)
}

func TestTheEndOfAnOutputIsKept(t *testing.T) {
	short, cuts := abridge(api.Run{Output: strings.Repeat("語\n", 1<<18) + "FAIL"})
	assert.Regexp(t, `^the last \d{5} of 1048580 bytes of output$`, cuts)
	assert.Regexp(t, `(?s)^\[cut\]…[語\n]+FAIL$`, short.(api.Run).Output)
	assert.Less(t, len(instructions), 2000)
}
