package review_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/domain/proposal"
	"anteroom/service/internal/domain/review"
	"anteroom/service/internal/testkit/domaintest"
	st "anteroom/service/internal/testkit/servicetest"
)

const disputed, agreed = "docs/disputed.md", "docs/agreed.md"

var secondPerson = st.Options{Tenant: st.Fields{"require_second_person": true}}

// A fixture is a proposal of two files, of which the admin has accepted agreed.
type fixture struct {
	*domaintest.Domain
	t      *testing.T
	author string
	// Review is as the last step left it.
	api.Review
}

func newFixture(t *testing.T, o st.Options, author string) *fixture {
	t.Helper()
	f := &fixture{Domain: domaintest.New(t, o), t: t, author: author}
	f.open(f.Publish(f.Agent(author), "docs", st.Files{disputed: "one\n", agreed: "two\n"}))
	f.decide(st.Admin, agreed, api.Accept)
	return f
}

func (f *fixture) open(p api.Proposal) {
	f.t.Helper()
	var err error
	f.Review, _, err = review.Open(f.t.Context(), f.As(st.Admin), p.ID, api.OpenReview{Head: p.Head})
	require.NoError(f.t, err)
}

func (f *fixture) update(files st.Files) {
	f.t.Helper()
	f.open(st.Must(proposal.Update(f.t.Context(), f.Agent(f.author), f.Proposal.ID, api.UpdateProposal{Head: f.Head, Files: st.Edits(files)}))(f.t))
}

func one(path string, decision api.Decision) api.Decide {
	return api.Decide{Decisions: []api.FileDecision{{Path: path, Decision: decision}}}
}

func (f *fixture) decide(by, path string, decision api.Decision) {
	f.t.Helper()
	f.Review = st.Must(review.Decide(f.t.Context(), f.As(by), f.ID, one(path, decision)))(f.t)
}

func (f *fixture) dismiss(by, whose, reason string) error {
	rv, err := review.Dismiss(f.t.Context(), f.As(by), f.ID, api.Dismiss{Path: disputed, By: whose, Reason: reason})
	if err == nil {
		f.Review = rv
	}
	return err
}

func (f *fixture) file(path string) api.ReviewFile {
	f.t.Helper()
	for _, file := range f.Files {
		if file.Path == path {
			return file
		}
	}
	f.t.Fatalf("the review has no %s", path)
	return api.ReviewFile{}
}

func (f *fixture) accept(by string) error {
	_, err := f.Conclude(f.As(by), f.ID, api.Accept)
	return err
}

func (f *fixture) challenge() api.Challenge {
	f.t.Helper()
	return st.Must(review.Challenge(f.As(st.Admin), f.ID, api.CreateChallenge{Action: api.Accept}))(f.t)
}

func (f *fixture) confirm(by, challenge string) error {
	_, err := review.Conclude(f.t.Context(), f.As(by), f.ID, api.Accept, api.Confirm{Challenge: challenge})
	return err
}

func requireCode(t *testing.T, want api.Code, err error) {
	t.Helper()
	require.Equal(t, want, projection.CodeOf(err), "%v", err)
}
