package ownership_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/domain/layout"
	"anteroom/service/internal/domain/ownership"
	"anteroom/service/internal/testkit/domaintest"
	st "anteroom/service/internal/testkit/servicetest"
)

var files = st.Files{
	"README.md": "r\n", "docs/style.md": "s\n", "docs/web/a.md": "a\n", "docs/web/deep/b.md": "b\n", "docs/data/c.md": "c\n", "docs/data/x/d.md": "d\n",
	"skills/tidy/SKILL.md": "---\nname: tidy\ndescription: Tidies.\n---\n", "skills/tidy/run.py": "print()\n", "skills/tidy/go": "#!/bin/sh\n",
	"skills/ship/SKILL.md": "---\nname: ship\ndescription: Ships.\nallowed-tools: Bash\n---\n",
}

var running = []string{"skills/tidy/run.py", "skills/tidy/go", "skills/ship/SKILL.md"}

func filled(t *testing.T) *domaintest.Domain {
	d := domaintest.New(t, st.Options{Repository: st.Fields{"layout": st.Fields{"branch": "main", "projects": st.Fields{"docs": []string{"./"}}}}})
	d.Land("docs", files)
	return d
}

func preview(t *testing.T, d *domaintest.Domain, text string) api.RulesPreview {
	t.Helper()
	return st.Must(ownership.Preview(d.As(st.Contributor), api.PreviewRules{Content: text}))(t)
}

func codeOf(_ api.RulesPreview, err error) api.Code { return projection.CodeOf(err) }

const webRules = `groups:
  web: [CORY@example.test, rita@example.test]
rules:
  - paths: [docs/web]
    owners: ["group:web"]
  - paths: [skills/]
    only: executable
    approvals: 2
projects:
  web: {paths: [docs/web/], install: {docs/web/a.md: [AGENTS.md, CLAUDE.md]}}
`

func TestAPreviewSaysWhoWouldOwnWhat(t *testing.T) {
	d := filled(t)
	p := preview(t, d, webRules)
	require.Empty(t, slices.Concat(p.Errors, p.Warnings))
	require.Equal(t, []api.RulePreview{
		{Line: 4, Paths: []string{"docs/web"}, Owners: []string{"group:web"}, People: []string{st.Contributor, st.Reviewer}, Approvals: 1, Files: 2},
		{Line: 6, Paths: []string{"skills/"}, OnlyExecutable: true, Approvals: 2, Files: len(running)},
	}, p.Rules)
	reviewers := func(accepts int) api.Requirement {
		return api.Requirement{Needs: []api.Need{{Accepts: accepts, From: []string{api.FromReviewers}, People: []string{st.OtherAdmin, st.Admin, st.Reviewer}}}}
	}
	require.Equal(t, []api.RequirementChange{
		{
			Paths: []string{"docs/web"}, Files: 2, Before: reviewers(1), Gained: []string{st.Contributor}, Lost: []string{st.OtherAdmin, st.Admin},
			After: api.Requirement{Needs: []api.Need{{Accepts: 1, From: []string{"group:web"}, People: []string{st.Contributor, st.Reviewer}}}},
		},
		{Paths: []string{"skills/"}, Only: api.OnlyExecutable, Files: len(running), Before: reviewers(1), After: reviewers(2)},
	}, p.Changes)
	require.Equal(t, []api.CountedPath{{Path: "README.md", Files: 1}, {Path: "docs/data/", Files: 2}, {Path: "docs/style.md", Files: 1}, {Path: "skills/", Files: 4}}, p.Unowned)
	require.Equal(t, []api.ProjectPreview{{
		ID: "web", Status: api.Added, Paths: []string{"docs/web/"}, Install: []api.InstallPreview{{Path: "docs/web/a.md", Targets: []string{"AGENTS.md", "CLAUDE.md"}}},
	}}, p.Projects)

	d.Land(api.RulesProject, st.Files{layout.RulesFile: webRules})
	accepted := st.Must(ownership.Accepted(d.As(st.Reader)))(t)
	require.Equal(t, p.Rules, accepted.Rules)
	require.Empty(t, accepted.Changes)
	require.Empty(t, accepted.Projects[0].Status)
	require.Equal(t, api.Deleted, preview(t, d, "").Projects[0].Status)

	// One more name in a group changes no rule's text, and is the change that an admin must not miss.
	changes := preview(t, d, strings.Replace(webRules, "rita@", "abe@", 1)).Changes
	require.Len(t, changes, 1)
	require.Equal(t, [][]string{{st.OtherAdmin}, {st.Reviewer}}, [][]string{changes[0].Gained, changes[0].Lost})
}

func TestAnInstallTargetCanMakeAFileExecutable(t *testing.T) {
	d := filled(t)
	d.Land("docs", st.Files{"docs/plain.json": `{"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "make"}]}]}}`})
	const rule = "rules: [{paths: [docs/], only: executable, approvals: 2}]\n"
	require.Zero(t, preview(t, d, rule).Rules[0].Files)
	require.Equal(t, 1, preview(t, d, rule+"projects: {docs: {install: {docs/plain.json: .claude/settings.json}}}").Rules[0].Files)
}

func TestWarningsNameTheirLine(t *testing.T) {
	d := filled(t)
	for rule, says := range map[string]string{
		"{paths: [doc/], approvals: 2}":                                                  "matches no accepted file",
		"{paths: [docs/], only: executable, approvals: 2}":                               "matches no accepted file",
		"{paths: [docs/], owners: [cory@example.test, sam@example.test]}":                "sam@example.test is not a member",
		"{paths: [docs/], owners: [cory@example.test, reed@example.test]}":               "reed@example.test is only a reader",
		"{paths: [docs/], owners: [cory@example.test], approvals: 2}":                    "can never meet this rule: it takes 2 of cory@example.test, and 1 can",
		"{paths: [docs/], approvals: 4}":                                                 "it takes 4 of the reviewers, and 3 can",
		"{paths: [skills/], approvals: 2}":                                               "it takes 2 of ada@example.test, and 1 can",
		"{paths: [docs/], owners: [cory@example.test, rita@example.test], approvals: 2}": "An author's accept does not count",
	} {
		p := preview(t, d, "rules:\n  - {paths: [skills/ship/], owners: [ada@example.test]}\n  - "+rule)
		require.Len(t, p.Warnings, 1, rule)
		require.Equal(t, 3, p.Warnings[0].Line, rule)
		require.Contains(t, p.Warnings[0].Message, says)
	}
}

func TestEveryErrorIsListedAndNothingElse(t *testing.T) {
	d := domaintest.New(t, st.Options{})
	for text, lines := range map[string][]int{
		"rules:\n  - paths: [../a]\n    approvals: 0\n":                                {2, 3},
		"rules:\n  - paths: [docs/]\n    checks: [lint]\nprojects: {a: {paths: [x/]}}": {3, 4},
	} {
		p := preview(t, d, text)
		require.Len(t, p.Errors, 2)
		require.Equal(t, lines, []int{p.Errors[0].Line, p.Errors[1].Line})
		require.Empty(t, p.Rules)
	}
}

func TestOnlyPeopleWhoMayProposeTryRules(t *testing.T) {
	d := domaintest.New(t, st.Options{})
	require.Equal(t, projection.Forbidden, codeOf(ownership.Preview(d.As(st.Reader), api.PreviewRules{})))
	require.Equal(t, projection.Forbidden, codeOf(ownership.Preview(d.Agent(st.Admin), api.PreviewRules{})))
	require.Equal(t, projection.Forbidden, codeOf(ownership.Accepted(d.Agent(st.Admin))))
}

func TestCountsAgreeWithAPlainReading(t *testing.T) {
	d, random := filled(t), rand.New(rand.NewPCG(1, 2))
	paths := []string{"./", "docs", "docs/", "DOCS/Web/", "docs/web/deep", "docs/web/a.md", "docs/we", "docs/data/x/", "skills/", "skills/tidy/go", "README.md/"}
	for range 200 {
		text, want, owned := "rules:\n", []int{}, map[string]bool{}
		for range 1 + random.IntN(4) {
			some, only, owners := []string{paths[random.IntN(len(paths))], paths[random.IntN(len(paths))]}, random.IntN(3) == 0, random.IntN(2) == 0
			text += fmt.Sprintf("  - {paths: [%s], %s%s}\n", strings.Join(some, ", "),
				map[bool]string{true: "only: executable, "}[only], map[bool]string{true: "owners: [cory@example.test]", false: "approvals: 2"}[owners])
			matched := 0
			for file := range files {
				covers := func(p string) bool {
					p, file := strings.ToLower(p), strings.ToLower(file)
					return p == "./" || p == file || strings.HasPrefix(file, strings.TrimSuffix(p, "/")+"/")
				}
				if slices.ContainsFunc(some, covers) && (!only || slices.Contains(running, file)) {
					matched++
					owned[file] = owned[file] || owners
				}
			}
			want = append(want, matched)
		}
		p, unowned, listed, changed := preview(t, d, text), 0, 0, 0
		for i, rule := range p.Rules {
			require.Equal(t, want[i], rule.Files, text)
		}
		for file := range files {
			if !owned[file] {
				unowned++
			}
		}
		for _, u := range p.Unowned {
			listed += u.Files
		}
		for _, c := range p.Changes {
			changed += c.Files
		}
		require.Equal(t, []int{len(want), unowned, unowned, len(owned)}, []int{len(p.Rules), p.UnownedFiles, listed, changed}, text)
	}
}
