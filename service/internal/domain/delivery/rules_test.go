package delivery_test

import (
	"encoding/base64"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/domain/install"
	"anteroom/service/internal/domain/layout"
	"anteroom/service/internal/domain/library"
	"anteroom/service/internal/domain/proposal"
	"anteroom/service/internal/domain/review"
	"anteroom/service/internal/testkit/domaintest"
	"anteroom/service/internal/testkit/gittest"
	st "anteroom/service/internal/testkit/servicetest"
)

const (
	validRules   = "groups: {secret-team: [cory@example.test]}\n"
	invalidRules = "\nrules: [{paths: [docs/], owners: [group:secret-team]}]\n"
)

var serving = st.Options{Repository: st.Fields{"outside_changes": "serve"}}

func rulesOf(text string) st.Files { return st.Files{layout.RulesFile: text} }

func (m *team) tryRules(subject string, edit api.FileEdit) (api.Proposal, error) {
	edit.Path = layout.RulesFile
	p, _, err := proposal.Create(m.t.Context(), m.As(subject), api.CreateProposal{
		Project: api.RulesProject, Title: "Rules", Base: m.condition().Revision, Files: []api.FileEdit{edit}, Publish: true,
	}, "")
	return p, err
}

func utf16(t *testing.T, text string) string {
	return st.Must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text))(t)
}

func TestRulesAreADocumentForPeopleAlone(t *testing.T) {
	t.Parallel()
	whole := st.Options{Repository: st.Fields{"layout": st.Fields{"projects": st.Fields{"docs": []string{"./"}}}}}
	for name, m := range map[string]*team{"whole": newTeam(t, whole), "shared": newSharedTeam(t)} {
		agent := m.Agent(st.Admin)
		p := st.Must(m.tryRules(st.Contributor, api.FileEdit{ContentBase64: new(base64.StdEncoding.EncodeToString([]byte(utf16(t, validRules))))}))(t)
		commit := m.accept(p).Commit
		m.settled()
		require.Equal(t, validRules, m.served("")[layout.RulesFile], name)
		assert.Len(t, st.Must(library.History(t.Context(), m.As(st.Reader), layout.RulesFile, api.Page{}))(t).History, 1)

		_, err := domaintest.File(agent, layout.RulesFile, commit)
		requireCode(t, projection.NotFound, err)
		_, err = proposal.Revert(t.Context(), agent, api.Revert{Commit: commit})
		requireCode(t, projection.NotFound, err)
		assert.NotContains(t, st.Must(library.Folder(agent, "", api.Page{}))(t).Names, ".anteroom/")
		assert.Len(t, st.Must(library.History(t.Context(), agent, "", api.Page{}))(t).History, 1, "only the import")
		assert.Empty(t, st.Must(proposal.List(agent, proposal.Filter{}, api.Page{}))(t).Proposals)
		assert.Empty(t, st.Must(library.Events(t.Context(), agent, api.Page{}, 0))(t).Events)
		_, _, err = proposal.Create(t.Context(), agent, api.CreateProposal{Project: api.RulesProject, Title: "Mine", Files: st.Edits(rulesOf(""))}, "")
		requireCode(t, projection.Forbidden, err)
		_, err = m.tryRules(st.Reader, api.FileEdit{Delete: true})
		requireCode(t, projection.Forbidden, err)

		for project, paths := range map[string][]string{
			"docs":           {layout.RulesFile, ".ANTEROOM/rules.yaml", ".anteroom./x.md", "ANTERO~1/rules.yaml", ".anteroom"},
			"skills":         {layout.RulesFile},
			api.RulesProject: {"docs/a.md", ".anteroom/other.yaml", ".anteroom/Rules.yaml", ".anteroom/rules.yaml/x"},
		} {
			for _, path := range paths {
				_, _, err = proposal.Create(t.Context(), m.As(st.Admin), api.CreateProposal{Project: project, Title: "Stray", Base: commit, Files: st.Edits(st.Files{path: "{}"})}, "")
				assert.Equal(t, projection.OutOfScope, projection.CodeOf(err), "%s: %s in %s: %v", name, path, project, err)
			}
		}

		undo := st.Must(proposal.Revert(t.Context(), m.As(st.Contributor), api.Revert{Commit: commit}))(t)
		require.Equal(t, api.RulesProject, undo.Project)
		m.accept(undo)
		assert.NotContains(t, m.served(""), layout.RulesFile)
	}
}

func TestRulesThatDoNotFitAreRefusedByLine(t *testing.T) {
	t.Parallel()
	plain, shared := newTeam(t, st.Options{}), newSharedTeam(t)
	for _, c := range []struct {
		m          *team
		text, says string
	}{
		{plain, invalidRules, "not under groups"},
		{plain, "rules:\n- {paths: docs/, checks: lint}", "no check named lint"},
		{plain, "projects: {web: {paths: [docs/,\n  src/]}}", "reaches beyond"},
		{plain, "projects:\n  web: {paths: ./}", "reaches beyond"},
		{plain, "projects:\n  web: {install: {docs/a.md: A.md}}", "needs paths"},
		{plain, "projects:\n  docs: {install: {skills/a.md: A.md}}", "not among its paths"},
		{shared, "projects:\n  web: {paths: projects/docs/}", "projects.json"},
	} {
		_, err := c.m.tryRules(st.Admin, api.FileEdit{Content: &c.text})
		problem, _ := errors.AsType[*projection.Error](err)
		require.ErrorContains(t, problem, c.says)
		assert.Equal(t, []any{projection.InvalidManifest, 2}, []any{problem.Code, problem.Line}, c.text)
	}
}

func TestTwoValidChangesMayNotMergeIntoInvalidRules(t *testing.T) {
	t.Parallel()
	const a, b, gap = "groups:\n  a: ada\n", "  b: bo\n", "\n\n\n# Who owns what.\nrules:\n"
	m := importing(t, st.Options{}, rulesOf(a+b+gap))
	uses := m.Publish(m.As(st.Contributor), api.RulesProject, rulesOf(a+b+gap+"- {paths: docs/, owners: group:b}\n"))
	m.Land(api.RulesProject, rulesOf(a+gap))
	require.Equal(t, projection.InvalidManifest, m.get(uses.ID).Problem.Code)
	_, err := m.tryAccept(uses)
	requireCode(t, projection.InvalidManifest, err)
	_, err = proposal.Update(t.Context(), m.As(st.Contributor), uses.ID, api.UpdateProposal{Head: uses.Head, Title: new("Again")})
	requireCode(t, projection.InvalidManifest, err)
}

func TestPushedRulesAreJudgedLikeProposedOnes(t *testing.T) {
	t.Parallel()
	m := newTeam(t, st.Options{})
	branch := func(name string, files st.Files) api.Proposal {
		m.forge.Git("branch", name, "main")
		m.forge.Commit("refs/heads/"+name, "By Git", files)
		m.sync()
		for _, p := range st.Must(proposal.List(m.As(st.Admin), proposal.Filter{}, api.Page{}))(t).Proposals {
			if p.Branch == name {
				return p
			}
		}
		require.FailNow(t, "not listed", name)
		return api.Proposal{}
	}
	assert.Equal(t, projection.InvalidManifest, branch("proposal/_rules/invalid", rulesOf(invalidRules)).Problem.Code)
	assert.Equal(t, projection.OutOfScope, branch("proposal/_rules/more", st.Files{layout.RulesFile: validRules, "docs/a.md": "a"}).Problem.Code)
	assert.Equal(t, projection.OutOfScope, branch("proposal/docs/rules", rulesOf(validRules)).Problem.Code)

	p := branch("proposal/_rules/valid", rulesOf(utf16(t, validRules)))
	rv := m.Decide(m.As(st.Admin), p, api.Accept)
	assert.Equal(t, validRules, string(st.Must(review.File(m.As(st.Admin), rv.ID, layout.RulesFile, ""))(t).Content), "reviewers read what is parsed")
	m.accept(p)

	m.push(rulesOf(invalidRules))
	require.Equal(t, api.RulesProject, m.outside().Project)
	_, err := m.tryAccept(m.outside())
	requireCode(t, projection.InvalidManifest, err)
	m.reject(m.outside())
	m.push(st.Files{layout.RulesFile: validRules, "docs/deploy.md": friday})
	require.Equal(t, api.OutsideProject, m.outside().Project)
	m.accept(m.outside())
	m.settled()
	assert.Nil(t, m.condition().Problem)
}

func TestInvalidRulesStopAllButReadingAndTheirRepair(t *testing.T) {
	t.Parallel()
	link := func(path string) func(*team) {
		return func(m *team) {
			clone := m.forge.Clone()
			blob := string(gittest.Pipe(t, clone, "docs", "hash-object", "-w", "--stdin")[:40])
			gittest.Git(t, clone, "rm", "-qr", ".anteroom")
			gittest.Git(t, clone, "update-index", "--add", "--cacheinfo", "120000,"+blob+","+path)
			gittest.Git(t, clone, "commit", "-qm", "Link")
			gittest.Git(t, clone, "push", "-q", "origin", "HEAD:main")
			m.sync()
		}
	}
	for name, spoil := range map[string]func(*team){
		"text":          func(m *team) { m.push(rulesOf(invalidRules)) },
		"not text":      func(m *team) { m.push(rulesOf("\x00\xff")) },
		"folder":        func(m *team) { m.push(rulesOf("")); m.push(st.Files{layout.RulesFile + "/a": "a"}) },
		"link":          link(layout.RulesFile),
		"linked folder": link(layout.RulesFolder),
	} {
		m := importing(t, serving, st.Files{"docs/a.md": "a", "docs/b.md": "b", layout.RulesFile: "projects: {docs: {paths: docs/a.md}}"})
		first, waiting := m.condition().Revision, m.Publish(m.Agent(st.Contributor), "docs", st.Files{"docs/a.md": "new"})
		spoil(m)
		m.Restart()
		spoiled, agent := m.condition().Revision, m.Agent(st.Contributor)

		require.NotNil(t, m.condition().Problem, name)
		assert.Contains(t, m.condition().Problem.Detail, layout.RulesFile+" line", name)
		assert.Equal(t, &api.RulesFaults{Invalid: 1}, m.Registry.RulesFaults(t.Context()))
		for _, fault := range []*api.Fault{library.Repository(agent).Problem, st.Must(proposal.Get(agent, waiting.ID))(t).Problem} {
			assert.Equal(t, projection.InvalidManifest, fault.Code)
			assert.NotContains(t, fault.Detail, "line", "an agent does not read the rules")
		}
		if name != "folder" { // which deleted the rules first
			assert.Len(t, st.Must(library.Files(agent, library.Filter{}, api.Page{}))(t).Files, 1, "%s: the project stays as narrow as it was", name)
		}
		_, err := install.Outline(agent, install.Selection{Revision: first}, install.Checkout{})
		requireCode(t, projection.InvalidManifest, err)
		_, err = m.tryAccept(waiting)
		requireCode(t, projection.InvalidManifest, err)
		m.reject(m.Publish(agent, "docs", st.Files{"docs/a.md": "other"}))

		m.accept(st.Must(m.tryRules(st.Contributor, api.FileEdit{Content: new(validRules)}))(t))
		m.accept(waiting)
		m.settled()
		assert.Nil(t, m.condition().Problem, name)
		_, err = install.Outline(agent, install.Selection{Revision: spoiled}, install.Checkout{})
		requireCode(t, projection.InvalidManifest, err)

		spoil(m)
		m.accept(st.Must(m.tryRules(st.Contributor, api.FileEdit{Delete: true}))(t))
		assert.Nil(t, m.condition().Problem, name)
	}
}

func TestRulesReachNoFurtherThanTheTenantsFile(t *testing.T) {
	t.Parallel()
	m := importing(t, st.Options{}, st.Files{"docs/a.md": "a", "src/main.go": "b", layout.RulesFile: "projects: {docs: {paths: ./}}"})
	files := st.Must(library.Files(m.Agent(st.Admin), library.Filter{}, api.Page{}))(t).Files
	require.Len(t, files, 1)
	assert.Equal(t, "docs/a.md", files[0].Path)
	assert.Contains(t, m.condition().Problem.Detail, "reaches beyond")
	assert.Nil(t, library.Repository(m.Agent(st.Admin)).Problem)
	assert.Equal(t, &api.RulesFaults{Unmet: 1}, m.Registry.RulesFaults(t.Context()))

	wide := m.Land("docs", st.Files{"docs/b.md": "b"}).Commit
	m.Land(api.RulesProject, rulesOf("projects: {docs: {paths: docs/b.md}}"))
	_, err := domaintest.File(m.Agent(st.Admin), "docs/a.md", wide)
	requireCode(t, projection.NotFound, err)
	assert.Nil(t, m.Registry.RulesFaults(t.Context()))
}
