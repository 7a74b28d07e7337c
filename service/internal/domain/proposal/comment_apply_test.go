package proposal_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/domain/proposal"
	"anteroom/service/internal/domain/registry"
	"anteroom/service/internal/testkit/domaintest"
	"anteroom/service/internal/testkit/gittest"
	st "anteroom/service/internal/testkit/servicetest"
)

func (k *talk) apply(h *registry.Handle, c api.Comment) (api.Proposal, error) {
	p, err := proposal.ApplySuggestion(k.t.Context(), h, k.ID, c.ID, api.ApplySuggestion{})
	if err == nil {
		k.Proposal = p
	}
	return p, err
}

func (k *talk) text(path string) string {
	return string(st.Must(proposal.Text(k.agent, k.ID, path))(k.t).Content)
}

func TestSuggestionsAreAppliedWhereTheirLinesAreNow(t *testing.T) {
	t.Parallel()
	const script = "docs/run.sh"
	f := newFixture(t, st.Options{Remote: gittest.NewServer(t)})
	files := []api.FileEdit{{Path: script, Content: new("\uFEFFone\r\ntwo\r\nthree\r\nfour"), Executable: new(true)}}
	k := &talk{f, st.Must(f.create(api.CreateProposal{Files: files, Publish: true}))(t), f.As(st.Reviewer)}
	first := k.say(api.CreateComment{Path: script, Line: 1, Suggestion: new("1\n1.5\n")})
	inReply := k.say(api.CreateComment{Path: script, Quote: "four", Suggestion: new("4"), ReplyTo: k.say(api.CreateComment{}).ID})
	deletion := k.say(api.CreateComment{Path: script, Line: 3, Suggestion: new("")})
	for _, c := range []api.Comment{first, inReply, deletion} {
		head := st.Must(k.apply(k.agent, c))(t).Head
		assert.Equal(t, head, st.Must(k.apply(k.agent, c))(t).Head, "a repeat changes nothing")
	}
	assert.Equal(t, "\uFEFF1\r\n1.5\r\ntwo\r\n4", k.text(script))
	assert.True(t, k.Files[0].Executable)
	all := k.heard()
	assert.Equal(t, []any{true, true, k.Head, api.Actions{api.MayResolve}}, []any{all[0].Resolved != nil, all[1].Resolved != nil, all[3].Applied.Head, all[3].May})
	assert.Contains(t, k.Audit(api.EventPublished)[1].Detail, st.Reviewer)
	refused(k.apply(k.agent, first))(t, projection.SuggestionOutdated)
	refused(k.apply(k.agent, all[1]))(t, projection.InvalidRequest)
}

func TestASuggestionIsRefusedOnceItsLinesHaveChanged(t *testing.T) {
	t.Parallel()
	k := newTalk(t, st.Options{}, nil, st.Files{page: wrapped})
	said := k.say(api.CreateComment{Path: page, Line: 7, Suggestion: new("Tell everybody.")})
	for _, line := range []string{"Tell the team. Now.", " Tell the team.", ""} {
		k.update(st.Files{page: strings.Replace(wrapped, "Tell the team.", line, 1)})
		refused(k.apply(k.agent, said))(t, projection.SuggestionOutdated)
		assert.False(t, k.heard()[0].May.Has(api.MayApply))
	}
	k.update(st.Files{page: wrapped})
	assert.True(t, k.heard()[0].May.Has(api.MayApply))
	refused(proposal.ApplySuggestion(t.Context(), k.agent, k.ID, said.ID, api.ApplySuggestion{Head: said.Head}))(t, projection.ProposalStale)
	st.Must(proposal.Withdraw(t.Context(), k.agent, k.ID, api.Withdraw{}))(t)
	refused(k.apply(k.agent, said))(t, projection.ProposalClosed)
}

func TestApplyingHasTheChecksOfAnUpdate(t *testing.T) {
	t.Parallel()
	k := newTalk(t, st.Options{}, st.Files{page: "one\n", "skills/a.md": "other\n"}, st.Files{page: "two\n"})
	undoing := k.say(api.CreateComment{Path: page, Line: 1, Suggestion: new("one")})
	refused(k.apply(k.agent, undoing))(t, projection.NoChange)
	refused(k.apply(k.As(st.Contributor), k.say(api.CreateComment{Path: "skills/a.md", Line: 1, Suggestion: new("mine")})))(t, projection.OutOfScope)
	assert.Nil(t, k.heard()[0].Applied)
}

func TestApplyingUndoesNothingThatWasAcceptedMeanwhile(t *testing.T) {
	t.Parallel()
	const other = "docs/b.md"
	k := newTalk(t, st.Options{}, st.Files{page: wrapped, other: wrapped}, st.Files{page: wrapped + "End.\n"})
	k.push("main", st.Files{page: "Since.\n" + wrapped, other: "Since.\n" + wrapped})
	merged := k.openReview()
	for _, path := range []string{page, other} {
		st.Must(k.apply(k.agent, k.say(api.CreateComment{Path: path, Line: 8, Review: merged, Suggestion: new("Tell everybody.")})))(t)
	}
	st.Must(k.Conclude(k.As(st.Admin), k.Decide(k.As(st.Admin), k.Proposal, api.Accept).ID, api.Accept))(t)
	want := "Since.\n" + strings.Replace(wrapped, "the team", "everybody", 1)
	assert.Equal(t, want+"End.\n", string(st.Must(domaintest.File(k.agent, page, ""))(t).Content))
	assert.Equal(t, want, string(st.Must(domaintest.File(k.agent, other, ""))(t).Content))
}

func TestWhoseSuggestionIsAppliedIsNoSecondPerson(t *testing.T) {
	t.Parallel()
	for name, suggester := range map[string]func(*talk) *registry.Handle{
		"in person": func(k *talk) *registry.Handle { return k.As(st.Admin) },
		"through a service account's token": func(k *talk) *registry.Handle {
			h := k.Agent(st.Contributor)
			h.Caller.MadeBy = st.Admin
			return h
		},
	} {
		k := newTalk(t, st.Options{Tenant: st.Fields{"require_second_person": true}}, nil, st.Files{page: wrapped})
		k.reviewer = suggester(k)
		said := k.say(api.CreateComment{Path: page, Line: 7, Suggestion: new("Tell nobody.")})
		require.True(t, k.get(k.As(st.Admin), k.ID).May.Has(api.MayAccept), name)
		st.Must(k.apply(k.agent, said))(t)
		rv := k.Decide(k.As(st.Admin), k.Proposal, api.Accept)
		assert.Equal(t, api.Pending, rv.Files[0].Decision, name)
		refused(k.Conclude(k.As(st.Admin), rv.ID, api.Accept))(t, projection.Forbidden)
		st.Must(k.Conclude(k.As(st.OtherAdmin), k.Decide(k.As(st.OtherAdmin), k.Proposal, api.Accept).ID, api.Accept))(t)
	}
}
