package proposal_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"anteroom/service/api"
	"anteroom/service/internal/domain/proposal"
	st "anteroom/service/internal/testkit/servicetest"
)

// The two repositories differ in the accepted text of one file, so an answer that
// is the same in both holds none of that text.
func TestATokenThatOnlyProposesGetsNoAcceptedText(t *testing.T) {
	const path, start = "docs/a.md", "one\ntwo\nthree\nfour\n"
	land := func(f *fixture) string {
		return f.Land("docs", f.either(st.Files{path: start + "plain\n"}, st.Files{path: start + "<!-- secret -->\n[more](none.md)\n"})).Commit
	}
	modeOnly := []api.FileEdit{{Path: path, Executable: new(true)}}
	for name, steps := range map[string]func(*fixture) api.Proposal{
		"a draft of only the mode": func(f *fixture) api.Proposal {
			land(f)
			return st.Must(f.create(api.CreateProposal{Files: modeOnly}))(f.t)
		},
		"only the mode, beside a file that it sent": func(f *fixture) api.Proposal {
			land(f)
			return st.Must(f.create(api.CreateProposal{Files: append(st.Edits(st.Files{"docs/b.md": "b\n"}), modeOnly...), Publish: true}))(f.t)
		},
		"the line counts and findings of a replacement": func(f *fixture) api.Proposal {
			land(f)
			return st.Must(f.publish(st.Files{path: "plain\n[more](other.md)\n"}))(f.t)
		},
		"the line counts of a deletion": func(f *fixture) api.Proposal {
			land(f)
			return st.Must(f.publish(st.Files{path: st.Deleted}))(f.t)
		},
		"a merge onto a newer base": func(f *fixture) api.Proposal {
			f.Land("docs", st.Files{path: start})
			p := st.Must(f.publish(st.Files{path: "zero\n" + start}))(f.t)
			return st.Must(proposal.Update(f.t.Context(), f.agent, p.ID, api.UpdateProposal{Head: p.Head, Base: land(f)}))(f.t)
		},
		"the hunks of a conflict": func(f *fixture) api.Proposal {
			f.Land("docs", st.Files{path: start})
			p := st.Must(f.publish(st.Files{path: start + "mine\n"}))(f.t)
			land(f)
			require.Len(f.t, f.get(f.agent, p.ID).Conflicts, 1)
			return p
		},
		"a revert by its owner": func(f *fixture) api.Proposal {
			land(f)
			replaced := f.Land("docs", st.Files{path: "replaced\n"})
			return st.Must(proposal.Revert(f.t.Context(), f.As(st.Contributor), api.Revert{Commit: replaced.Commit}))(f.t)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			sameAnswers(t, st.Options{}, func(f *fixture) {
				f.agent = f.Agent(st.Contributor, api.OperationPropose)
				p := steps(f)
				f.noteAll(p.ID, path)
				for line := 5; line < 16; line++ {
					f.note(proposal.Comment(f.agent, p.ID, api.CreateComment{Body: "Here.", Path: path, Line: line}))
				}
				f.note(proposal.Revert(t.Context(), f.agent, api.Revert{Commit: f.Land("docs", st.Files{path: st.Deleted}).Commit}))
			})
		})
	}
}

func TestATokenThatOnlyProposesReadsBackWhatItSent(t *testing.T) {
	t.Parallel()
	f := newFixture(t, st.Options{})
	f.Land("docs", st.Files{"docs/old.md": "accepted\n"})
	f.agent = f.Agent(st.Contributor, api.OperationPropose)
	sent := st.Files{"docs/old.md": "replaced\n", "docs/new.md": "<!-- hidden -->\n"}
	p := st.Must(f.create(api.CreateProposal{Files: st.Edits(sent)}))(t)
	assert.NotEmpty(t, findingsOf(p), "of the new file")
	p = st.Must(proposal.Update(t.Context(), f.agent, p.ID, api.UpdateProposal{
		Head: p.Head, Publish: new(true), Files: []api.FileEdit{{Path: "docs/old.md", Executable: new(true)}},
	}))(t)
	for path, content := range sent {
		assert.Equal(t, content, string(st.Must(proposal.File(f.agent, p.ID, path))(t).Content))
	}
	st.Must(f.Conclude(f.As(st.Admin), f.Decide(f.As(st.Admin), p, api.Accept).ID, api.Accept))(t)
}

func TestATokenThatOnlyProposesIsNotToldOfASimilarFile(t *testing.T) {
	t.Parallel()
	sameAnswers(t, st.Options{}, func(f *fixture) {
		const guess = "# Release\nThe code is 4711\n"
		f.Land("docs", f.either(st.Files{"docs/a.md": guess + "Keep it\n"}, st.Files{"docs/a.md": "Something\nelse\naltogether\n"}))
		f.note(f.Publish(f.Agent(st.Contributor, api.OperationPropose), "docs", st.Files{"docs/a.md": st.Deleted, "docs/b.md": guess}).Files, nil)
	})
}
