package cli

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"anteroom/service/cli/internal/checkout"
)

func TestSetupCountsManyNewFilesAndNamesTheRest(t *testing.T) {
	t.Parallel()
	named := []checkout.Step{
		{Action: checkout.Added, Target: "AGENTS.md"},
		{Action: checkout.Added, Target: "docs/a.md"},
		{Action: checkout.Removed, Target: ".claude/skills/old/SKILL.md"},
	}
	var steps []checkout.Step
	for i := range 11 {
		steps = append(steps, checkout.Step{Action: checkout.Added, Target: fmt.Sprintf(".claude/skills/s%d/SKILL.md", i)})
	}
	counted := []checkout.Step{{Action: checkout.Added, Target: ".claude/skills/", Reason: "11 files"}}
	require.Equal(t, append(counted, named...), byFolder(append(steps, named...)))
}
