package checkout

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"anteroom/service/api"
)

func TestAProposedFileIsLookedForWhereSyncWouldPutIt(t *testing.T) {
	projects := []api.Project{{ID: "atlas", Paths: []string{"projects/atlas/docs/", "projects/atlas/skills/"}}}
	p := placing{docs: "team", projects: projects}
	for name, want := range map[string][]string{
		"projects/atlas/docs/a/b.md":          {"team/docs/a/b.md"},
		"projects/atlas/skills/ship/SKILL.md": {".agents/skills/ship/SKILL.md", ".claude/skills/ship/SKILL.md"},
	} {
		var targets []string
		for _, place := range p.placesOf(name) {
			targets = append(targets, place.Target)
		}
		assert.Subset(t, targets, want)
	}
	assert.Empty(t, p.placesOf("projects/other/docs/a.md"))
}
