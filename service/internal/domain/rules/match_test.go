package rules_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"anteroom/service/internal/auth/access"
	"anteroom/service/internal/auth/pathset"
	"anteroom/service/internal/domain/layout"
	"anteroom/service/internal/domain/rules"
)

var teams = rules.Rules{
	Groups: map[string][]string{"web": {"Bo@example.test", "ada@example.test"}},
	List: []rules.Rule{
		{Paths: pathset.Set{""}, Approvals: 1, Checks: []string{"lint"}},
		{Paths: pathset.Set{"web/", "README.md"}, Approvals: 1, Owners: []string{"group:web", "ada@example.test"}},
		{Paths: pathset.Set{"web/pay"}, Approvals: 3, Owners: []string{"cy@example.test"}, Checks: []string{"audit", "lint"}},
		{Paths: pathset.Set{"web/"}, Approvals: 2, OnlyExecutable: true},
	},
}

func TestWhichRulesMatchAPath(t *testing.T) {
	m := teams.Matcher()
	for path, want := range map[string][]int{
		"notes.md":         {0},
		"README.md":        {0, 1},
		"docs/README.md":   {0},
		"web":              {0},
		"website/a.md":     {0},
		"web/a.md":         {0, 1},
		"web/pay":          {0, 1, 2},
		"web/pay/a.md":     {0, 1, 2},
		"web/payroll/a.md": {0, 1},
		// Some checkout opens each of these as web/pay/a.md.
		"WEB/Pay/a.md":       {0, 1, 2},
		"web./pay /a.md":     {0, 1, 2},
		"web/p\u200day/a.md": {0, 1, 2},
	} {
		assert.Equal(t, want, m.For(path, false).Rules, path)
	}
	assert.Equal(t, []int{0, 1, 3}, m.For("web/a.sh", true).Rules)
}

func TestEveryMatchingRuleApplies(t *testing.T) {
	match := teams.Matcher().For("web/pay/a.sh", true)
	assert.Equal(t, []string{"audit", "lint"}, match.Checks)
	assert.Equal(t, access.Terms{Approvals: 3, Owners: []*access.Owners{
		{Names: []string{"group:web", "ada@example.test"}, Groups: []*access.Group{group("ada@example.test", "bo@example.test"), group("ada@example.test")}, Approvals: 1},
		{Names: []string{"cy@example.test"}, Groups: []*access.Group{group("cy@example.test")}, Approvals: 3},
	}}, match.Terms)
}

func group(subjects ...string) *access.Group { return access.NewGroup(subjects) }

func TestOnlyARuleThatNamesItMatchesTheRulesFile(t *testing.T) {
	match := teams.Matcher().For(layout.RulesFile, false)
	assert.Empty(t, match.Rules)
	assert.True(t, match.Governs)

	named := rules.Rules{List: []rules.Rule{{Paths: pathset.Set{".anteroom/"}, Approvals: 2}}}
	assert.Equal(t, access.Terms{Approvals: 2, Governs: true}, named.Matcher().For(layout.RulesFile, false).Terms)
}
