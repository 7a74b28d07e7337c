package layout_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"anteroom/service/internal/domain/layout"
)

func TestProjectFor(t *testing.T) {
	plain := layout.Plain("main", map[string][]string{"docs": {"docs/", "README.md"}, "guides": {"docs/guides/"}, "skills": {"skills/"}})
	shared := load(t, harbour())
	for name, c := range map[string]struct {
		layout                      *layout.Layout
		paths                       []string
		preferred, ineligible, want string
	}{
		"a folder and a file":              {plain, []string{"docs/a.md", "README.md"}, "", "", "docs"},
		"the first of two":                 {plain, []string{"docs/guides/a.md"}, "", "", "docs"},
		"the preferred of two":             {plain, []string{"docs/guides/a.md"}, "guides", "", "guides"},
		"the eligible of two":              {plain, []string{"docs/guides/a.md"}, "docs", "docs", "guides"},
		"the preferred covers only some":   {plain, []string{"docs/guides/a.md", "docs/b.md"}, "guides", "", "docs"},
		"the only one is not eligible":     {plain, []string{"skills/a.md"}, "", "skills", ""},
		"paths of two projects":            {plain, []string{"docs/a.md", "skills/a.md"}, "docs", "", ""},
		"a name that only starts alike":    {plain, []string{"docs-private/a.md"}, "", "", ""},
		"a Shared project":                 {shared, []string{"projects/beacon/docs/b.md", "projects/beacon/skills/s/SKILL.md"}, "", "", "beacon"},
		"a collection that a project gets": {shared, []string{"kits/maps/notes/SKILL.md"}, "atlas", "", "skills"},
		"a global skill":                   {shared, []string{"skills/global/notes/SKILL.md"}, "", "", "global"},
		"an instruction":                   {shared, []string{"rules/team.md"}, "", "", "instructions"},
		"a project that does not exist":    {shared, []string{catalog, "projects/new/docs/a.md"}, "new", "", ""},
	} {
		assert.Equal(t, c.want, c.layout.ProjectFor(c.paths, c.preferred, func(project string) bool { return project != c.ineligible }), name)
	}
}
