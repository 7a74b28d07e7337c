package proposal_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/domain/layout"
	"anteroom/service/internal/domain/proposal"
	st "anteroom/service/internal/testkit/servicetest"
)

const planDocument = "---\ncontext_room:\n  id: hr.plan\n---\n"

// pointingAt is a document of docs that links to a path, and depends on hr.plan.
func pointingAt(path string) string {
	return "---\ncontext_room:\n  id: docs.a\n  depends_on: [hr.plan]\n---\n[plan](../" + path + ")\n"
}

// inBoth runs each case with sameAnswers.
func inBoth(t *testing.T, o st.Options, cases map[string]func(*fixture)) {
	for name, steps := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			sameAnswers(t, o, steps)
		})
	}
}

func TestWhatLiesOutsideAnAgentsProjectChangesNoAnswer(t *testing.T) {
	inBoth(t, st.Options{}, map[string]func(*fixture){
		"a file and a document id": func(f *fixture) {
			f.push("main", f.either(st.Files{"other.md": "x\n"}, st.Files{"skills/plan.md": planDocument, "hr/plan.md": "x\n"}))
			for _, path := range []string{"skills/plan.md", "skills/plan.md/below.md", "hr/plan.md", "hr"} {
				p := st.Must(f.publish(st.Files{"docs/a.md": pointingAt(path)}))(f.t)
				f.noteAll(p.ID, path)
				f.note(proposal.Comment(f.agent, p.ID, api.CreateComment{Body: "Here.", Path: path, Line: 99}))
				f.note(f.publish(st.Files{path: st.Deleted}))
				f.note(proposal.Update(f.t.Context(), f.agent, p.ID, api.UpdateProposal{Head: p.Head, Files: []api.FileEdit{{Path: path, Executable: new(true)}}}))
			}
		},
		"a document that depends on one of the agent's": func(f *fixture) {
			f.push("main", f.either(st.Files{"skills/a.md": "x\n"}, st.Files{"skills/a.md": pointingAt("docs/plan.md")}))
			p := st.Must(f.publish(st.Files{"docs/plan.md": planDocument}))(f.t)
			st.Must(f.Conclude(f.As(st.Admin), f.Decide(f.As(st.Admin), p, api.Accept).ID, api.Accept))(f.t)
			f.noteAll(p.ID)
		},
		"names that differ only by case": func(f *fixture) {
			f.push("main", f.either(st.Files{"other.md": "x\n"}, st.Files{"Docs/a.md": "x\n", "readme.md": "x\n"}))
			f.noteAll(st.Must(f.publish(st.Files{"docs/a.md": "a\n", "README.md": "a\n"}))(f.t).ID)
		},
		"a symlink or a large file in a commit to revert": func(f *fixture) {
			for _, odd := range []string{symlink, strings.Repeat("x", layout.MaxFileBytes+1)} {
				for _, change := range []st.Files{{"a/outside": st.Deleted}, {"a/outside": st.Deleted, "docs/a.md": odd[:3]}} {
					f.push("main", f.either(st.Files{"a/outside": "x\n"}, st.Files{"a/outside": odd}))
					f.note(proposal.Revert(f.t.Context(), f.agent, api.Revert{Commit: f.push("main", change)}))
				}
			}
		},
		"proposals in the other project": func(f *fixture) {
			id, commit := strings.Repeat("1", proposal.IDLength), strings.Repeat("1", 40)
			if f.second {
				landed := f.Land("skills", st.Files{"skills/a.md": "a\n"})
				id, commit = landed.Receipt.Proposal, landed.Commit
				f.Publish(f.As(st.Contributor), "skills", st.Files{"skills/b.md": "b\n"})
			}
			st.Must(f.publish(st.Files{"docs/a.md": "a\n"}))(f.t)
			f.noteAll(id, "skills/a.md")
			f.note(proposal.List(f.agent, proposal.Filter{}, api.Page{Limit: 1}))
			f.note(proposal.List(f.agent, proposal.Filter{Project: "skills"}, api.Page{}))
			f.note(proposal.Comment(f.agent, id, api.CreateComment{Body: "Here."}))
			f.note(proposal.Update(f.t.Context(), f.agent, id, api.UpdateProposal{}))
			f.note(proposal.Withdraw(f.t.Context(), f.agent, id, api.Withdraw{}))
			f.note(proposal.Revert(f.t.Context(), f.agent, api.Revert{Commit: commit}))
		},
		"the other paths of a pushed branch": func(f *fixture) {
			p := f.pushOnTop(f.either(st.Files{"hr/plan.md": "x\n"}, st.Files{"skills/plan.md": "<!-- x -->\n", "skills/more.md": "y\n"}))
			f.noteAll(p.ID, "docs/mine.md", "hr/plan.md", "skills/plan.md")
			f.note(proposal.Comment(f.agent, p.ID, api.CreateComment{Body: "Here.", Path: "skills/plan.md"}))
			f.note(proposal.Update(f.t.Context(), f.agent, p.ID, api.UpdateProposal{Head: p.Head, Title: new("Again")}))
			st.Must(f.Conclude(f.As(st.Admin), f.Decide(f.As(st.Admin), p, api.Reject).ID, api.Reject))(f.t)
			f.noteAll(p.ID)
		},
	})
}

// shared is a Shared repository with some projects.
func shared(projects string) st.Files {
	return st.Files{layout.SharedConfigPath: "{}", "projects.json": `{"projects":[` + projects + `]}`}
}

// found has the agent propose its project, docs, to a Shared repository.
func (f *fixture) found() (api.Proposal, error) {
	return f.create(api.CreateProposal{ProjectTitle: "Docs", Files: st.Edits(st.Files{"projects/docs/docs/a.md": "a\n"}), Publish: true})
}

func TestAnAgentThatProposesAProjectLearnsNothingOfTheCatalog(t *testing.T) {
	t.Parallel()
	sameAnswers(t, st.Options{Shared: true}, func(f *fixture) {
		f.push("main", f.either(shared(`{"id":"atlas"}`), shared(`{"id":"merger","title":"<!-- x -->"},{"id":"hr"}`)))
		p := st.Must(f.found())(t)
		f.noteAll(p.ID, "projects.json")
		f.push("main", f.either(shared(`{"id":"beacon"}`), shared(`{"id":"layoffs"}`)))
		require.NotEmpty(t, f.get(f.As(st.Admin), p.ID).Conflicts)
		f.noteAll(p.ID, "projects.json")
	})
}

func TestFindingsAreTrueOfAllThatTheirReaderSees(t *testing.T) {
	t.Parallel()
	f := newFixture(t, st.Options{})
	f.Land("skills", st.Files{"skills/plan.md": planDocument})
	f.Land("docs", st.Files{"docs/b.md": "b\n"})
	for _, c := range []struct {
		content       string
		person, agent []string
	}{
		{"[x](../skills/plan.md)\n", nil, nil},
		{"[x](../skills/none.md)\n", []string{"broken_link"}, nil},
		{"[x](none.md)\n", []string{"broken_link"}, []string{"broken_link"}},
		{pointingAt("docs/b.md"), nil, []string{"broken_dependency"}},
	} {
		p := st.Must(f.publish(st.Files{"docs/a.md": c.content}))(t)
		assert.Equal(t, c.agent, findingsOf(p), c.content)
		assert.Equal(t, c.person, findingsOf(f.get(f.As(st.Reader), p.ID)), c.content)
	}
}

func TestANameThatCollidesWithAHiddenOneIsRefusedAtAcceptance(t *testing.T) {
	t.Parallel()
	f := newFixture(t, st.Options{})
	f.push("main", st.Files{"readme.md": "x\n", "docs/a.md": "x\n"})
	p := st.Must(f.publish(st.Files{"README.md": "a\n"}))(t)
	_, err := f.Conclude(f.As(st.Admin), f.Decide(f.As(st.Admin), p, api.Accept).ID, api.Accept)
	require.Equal(t, projection.UnsafePath, projection.CodeOf(err))
	assert.NotContains(t, api.FaultOf(err).Detail, "readme.md", "no project covers it")

	_, err = f.publish(st.Files{"docs/A.md": "a\n"})
	assert.Equal(t, projection.UnsafePath, projection.CodeOf(err), "the agent is told of a name that it sees")
}
