package review_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"anteroom/config"
	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/auth/directory"
	"anteroom/service/internal/auth/identity"
	"anteroom/service/internal/domain/delivery"
	"anteroom/service/internal/domain/proposal"
	"anteroom/service/internal/domain/review"
	"anteroom/service/internal/testkit/domaintest"
	"anteroom/service/internal/testkit/gittest"
	st "anteroom/service/internal/testkit/servicetest"
)

func TestAnAuthorsOwnDecisionSettlesNothing(t *testing.T) {
	for _, own := range []api.Decision{api.Accept, api.Reject} {
		t.Run(string(own), func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, secondPerson, st.Reviewer)
			f.decide(st.Reviewer, disputed, own)
			assert.Equal(t, api.Pending, f.file(disputed).Decision)
			requireCode(t, projection.ReviewIncomplete, f.accept(st.Admin))
			assert.Len(t, st.Must(review.Feedback(f.Agent(st.Reviewer), f.Proposal.ID))(t).Decisions, 1)

			f.decide(st.Admin, disputed, own)
			require.NoError(t, f.accept(st.Admin))
			landed := st.Must(review.Receipt(f.As(st.Reader), f.Proposal.ID))(t).Files[1]
			assert.Equal(t, []any{own, st.Admin, true, false}, []any{landed.Decision, landed.DecidedBy, landed.Decisions[0].Own, landed.Decisions[1].Own})
		})
	}
	f := newFixture(t, st.Options{}, st.Reviewer)
	f.decide(st.Reviewer, disputed, api.Accept)
	require.NoError(t, f.accept(st.Admin), "where no second person is required")
}

func TestAReviewerWhoEditsBecomesAnAuthor(t *testing.T) {
	for decision, afterTheAdmins := range map[api.Decision]api.Code{api.Accept: "", api.Reject: projection.ReviewIncomplete} {
		t.Run(string(decision), func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, secondPerson, st.Contributor)
			f.decide(st.Reviewer, disputed, decision)
			f.author = st.Reviewer
			f.open(st.Must(proposal.Update(t.Context(), f.As(st.Reviewer), f.Proposal.ID, api.UpdateProposal{Head: f.Head, Title: new("Mine")}))(t))
			requireCode(t, projection.ReviewIncomplete, f.accept(st.Admin))
			f.decide(st.Admin, disputed, api.Accept)
			assert.Equal(t, afterTheAdmins, projection.CodeOf(f.accept(st.Admin)), "an objection still stands")
		})
	}
}

func TestWhatCameThroughGitNeedsTwoPeople(t *testing.T) {
	for name, push := range map[string]func(*domaintest.Domain, *gittest.Server){
		"a pushed branch": func(_ *domaintest.Domain, forge *gittest.Server) {
			forge.Git("update-ref", "refs/heads/proposal/docs/x", "main")
			forge.Commit("refs/heads/proposal/docs/x", "By nobody", st.Files{disputed: "pushed\n"})
		},
		"a push onto a colleague's proposal, in their name": func(d *domaintest.Domain, forge *gittest.Server) {
			p := d.Publish(d.As(st.Contributor), "docs", st.Files{disputed: "theirs\n"})
			tree := forge.Commit("refs/heads/"+p.Branch, "More", st.Files{disputed: "pushed\n"}) + "^{tree}"
			forge.Git("update-ref", "refs/heads/"+p.Branch, forge.Git("-c", "author.email="+st.Contributor, "commit-tree", "-m", "More", "-p", p.Head, tree))
		},
		"a push to the accepted branch": func(_ *domaintest.Domain, forge *gittest.Server) {
			forge.Commit(gittest.Main, "By nobody", st.Files{disputed: "pushed\n"})
		},
	} {
		for _, required := range []bool{true, false} {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				forge := gittest.NewServer(t)
				forge.Commit(gittest.Main, "Start", st.Files{agreed: "start\n"})
				f := &fixture{Domain: domaintest.New(t, st.Options{Remote: forge, Tenant: st.Fields{"require_second_person": required}}), t: t}
				push(f.Domain, forge)
				require.NoError(t, delivery.Refresh(t.Context(), f.As(st.Admin)))
				f.open(st.Must(proposal.List(f.As(st.Admin), proposal.Filter{}, api.Page{}))(t).Proposals[0])

				f.decide(st.Admin, disputed, api.Accept)
				f.decide(st.Admin, disputed, api.Accept)
				if required {
					assert.Equal(t, []any{api.Pending, 2}, []any{f.file(disputed).Decision, f.file(disputed).AcceptsRequired})
					requireCode(t, projection.ReviewIncomplete, f.accept(st.Admin))
					f.decide(st.Reviewer, disputed, api.Accept)
				}
				require.NoError(t, f.accept(st.Admin))
			})
		}
	}
}

func TestAClosedReviewKeepsTheRuleThatItWasDecidedBy(t *testing.T) {
	t.Parallel()
	f := newFixture(t, secondPerson, st.Reviewer)
	f.decide(st.Reviewer, disputed, api.Accept)
	require.Equal(t, api.Pending, f.file(disputed).Decision)
	for _, required := range []bool{false, true} {
		f.Config.Tenants[0].RequireSecondPerson = required
		require.NoError(t, f.Registry.Apply(f.Config.Tenants))
		if !required {
			require.NoError(t, f.accept(st.Admin))
		}
		f.Review = st.Must(review.Get(f.As(st.Reader), f.ID))(t)
		assert.Equal(t, api.Accept, f.file(disputed).Decision)
	}
}

func TestWhoeverMadeAServiceAccountsTokenIsAnAuthor(t *testing.T) {
	t.Parallel()
	f := &fixture{Domain: domaintest.New(t, secondPerson), t: t}
	st.Must(f.Authority.Directory.Put(st.Tenant, st.Admin, directory.Member{Subject: "ci", Role: config.Contributor, Service: true}))(t)
	token := st.Must(f.Authority.Agent(identity.Grant{Subject: "ci", MadeBy: st.Admin, Tenant: st.Tenant, Repository: st.Repository, Projects: []string{"docs"}}))(t)
	ci := st.Must(f.Registry.Opener().Open(t.Context(), &token.Caller, st.Tenant, st.Repository))(t)
	f.open(f.Publish(ci, "docs", st.Files{disputed: "one\n"}))

	f.decide(st.Admin, disputed, api.Accept)
	requireCode(t, projection.ReviewIncomplete, f.accept(st.OtherAdmin))
	f.decide(st.Reviewer, disputed, api.Accept)
	requireCode(t, projection.Forbidden, f.accept(st.Admin))
	require.NoError(t, f.accept(st.OtherAdmin))
}
