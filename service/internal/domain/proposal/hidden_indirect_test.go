package proposal_test

import (
	"testing"

	"anteroom/service/api"
	"anteroom/service/internal/domain/proposal"
	st "anteroom/service/internal/testkit/servicetest"
)

func TestTheOtherPathsOfAPushedBranchChangeNothingThatAnAgentSees(t *testing.T) {
	inBoth(t, st.Options{}, map[string]func(*fixture){
		"a comment on one": func(f *fixture) {
			files := f.either(st.Files{"skills/plan.md": "x\n"}, st.Files{"skills/layoffs.md": "x\n"})
			p := f.pushOnTop(files)
			for path := range files {
				st.Must(proposal.Comment(f.As(st.Reviewer), p.ID, api.CreateComment{Body: "Not here.", Path: path}))(f.t)
			}
			f.note(proposal.Comments(f.agent, p.ID, api.Page{}))
		},
		"a rename out of the project": func(f *fixture) {
			f.push("main", st.Files{"docs/a.md": "a\n"})
			p := f.pushOnTop(f.either(st.Files{"docs/a.md": st.Deleted, "skills/a.md": "other\n"}, st.Files{"docs/a.md": st.Deleted, "skills/a.md": "a\n"}))
			f.note(f.get(f.agent, p.ID).Files, nil)
		},
		"a rename into the project": func(f *fixture) {
			f.push("main", f.either(st.Files{"skills/a.md": "other\n"}, st.Files{"skills/a.md": "a\n"}))
			f.note(f.get(f.agent, f.pushOnTop(st.Files{"skills/a.md": st.Deleted, "docs/a.md": "a\n"}).ID).Files, nil)
		},
		"a link to one that it deletes": func(f *fixture) {
			f.push("main", st.Files{"skills/a.md": "a\n", "skills/b.md": "b\n"})
			const link = "[x](../skills/a.md)\n"
			p := f.pushOnTop(f.either(st.Files{"docs/a.md": link, "skills/b.md": st.Deleted}, st.Files{"docs/a.md": link, "skills/a.md": st.Deleted}))
			f.note(findingsOf(f.get(f.agent, p.ID)), nil)
		},
		"a document id in one": func(f *fixture) {
			document := pointingAt("docs/mine.md")
			p := f.pushOnTop(f.either(st.Files{"docs/a.md": document, "skills/a.md": "x\n"}, st.Files{"docs/a.md": document, "skills/a.md": planDocument}))
			f.note(findingsOf(f.get(f.agent, p.ID)), nil)
		},
		"a conflict in one": func(f *fixture) {
			p := f.pushOnTop(st.Files{"skills/a.md": "a\n"})
			f.push("main", f.either(st.Files{"skills/b.md": "b\n"}, st.Files{"skills/a.md": "b\n"}))
			f.note(f.get(f.agent, p.ID).State, nil)
		},
		"a symlink among them": func(f *fixture) {
			f.note(f.get(f.agent, f.pushOnTop(f.either(st.Files{"skills/a.md": "a\n"}, st.Files{"skills/a.md": symlink})).ID).Files, nil)
		},
	})
}

func TestTheRestOfASharedRepositoryChangesNothingInANewProject(t *testing.T) {
	inBoth(t, st.Options{Shared: true}, map[string]func(*fixture){
		"whether it is the first": func(f *fixture) {
			f.push("main", f.either(shared(``), shared(`{"id":"hr"}`)))
			f.note(st.Must(f.found())(f.t).Files, nil)
		},
		"an instruction of another project that has lost its file": func(f *fixture) {
			files := shared(`{"id":"hr"}`)
			files["instruction-locations.json"] = `{"version":1,"collections":[{"id":"hr","path":"hr-rules"}],"assignments":[{"id":"layoffs",
				"collectionId":"hr","scope":"project","projectIds":["hr"],"files":[{"source":"layoffs.md","target":"AGENTS.md","providers":["codex"]}]}]}`
			f.push("main", files)
			f.push("main", f.either(st.Files{"hr-rules/layoffs.md": "x\n"}, st.Files{"hr-rules/other.md": "x\n"}))
			p, err := f.found()
			f.note(p.Problem, err)
		},
	})
}

func TestATokenThatOnlyProposesCountsNoLinesOfAnAcceptedFile(t *testing.T) {
	t.Parallel()
	sameAnswers(t, st.Options{}, func(f *fixture) {
		landed := f.Land("docs", f.either(st.Files{"docs/a.md": "one\n"}, st.Files{"docs/a.md": "one\ntwo\n"}))
		f.note(f.get(f.Agent(st.Reviewer, api.OperationPropose), landed.Receipt.Proposal).Files, nil)
	})
}
