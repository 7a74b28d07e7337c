package review_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"anteroom/service/api"
	"anteroom/service/internal/domain/blob"
	"anteroom/service/internal/domain/proposal"
	"anteroom/service/internal/domain/review"
	st "anteroom/service/internal/testkit/servicetest"
)

// since gives the head that the admin reviewed last, and the texts that their view compares with.
func (f *fixture) since() (head string, files st.Files) {
	f.t.Helper()
	earlier, files := st.Must(review.Locate(f.As(st.Admin), f.ID, ""))(f.t).Earlier, st.Files{}
	for path, then := range earlier.Files {
		files[path] = string(st.Must(blob.Load(f.As(st.Admin), then.After, 1))(f.t).Content)
	}
	return earlier.Head, files
}

func TestACarriedDecisionIsNoReview(t *testing.T) {
	t.Parallel()
	f := newFixture(t, st.Options{}, st.Contributor)
	f.decide(st.Admin, disputed, api.NeedsChanges)
	first := f.Head
	f.update(st.Files{disputed: "one\nand a line\n", "docs/added.md": "added\n"})
	f.decide(st.Reviewer, disputed, api.Accept)
	f.update(st.Files{disputed: "One\nand a line\n"})

	head, files := f.since()
	assert.Equal(t, first, head)
	assert.Equal(t, st.Files{disputed: "one\n", agreed: "two\n"}, files)
}

func TestDecidingOneFileIsNoReviewOfAnother(t *testing.T) {
	t.Parallel()
	f := newFixture(t, st.Options{}, st.Contributor)
	head, _ := f.since()
	assert.Empty(t, head)
	f.update(st.Files{agreed: "two\nand a line\n", "docs/added.md": "added\n"})
	f.decide(st.Admin, "docs/added.md", api.Accept)
	second := f.Head
	f.update(st.Files{agreed: "Two\nand a line\n"})

	head, files := f.since()
	assert.Equal(t, second, head)
	assert.Equal(t, st.Files{agreed: "two\n", "docs/added.md": "added\n"}, files)
}

func TestTheSameTextIsNewOnceItUndoesSomething(t *testing.T) {
	t.Parallel()
	f := newFixture(t, st.Options{}, st.Contributor)
	newer := f.Land("docs", st.Files{agreed: "NEVER two\n"}).Commit
	f.open(st.Must(proposal.Update(t.Context(), f.Agent(f.author), f.Proposal.ID,
		api.UpdateProposal{Head: f.Head, Base: newer, Files: st.Edits(st.Files{agreed: "two\n"})}))(t))
	head, files := f.since()
	assert.NotEmpty(t, head)
	assert.Empty(t, files)
}

func TestObjectingToADeletionIsNoReviewOfARename(t *testing.T) {
	t.Parallel()
	const old, text = "docs/old.md", "a\nb\nc\nd\n"
	f := newFixture(t, st.Options{}, st.Contributor)
	f.Land("docs", st.Files{old: text})
	f.open(f.Publish(f.Agent(f.author), "docs", st.Files{old: st.Deleted}))
	f.decide(st.Admin, old, api.Reject)
	f.update(st.Files{disputed: text + "unseen\n"})
	assert.Len(t, f.file(disputed).Decisions, 1)
	f.update(st.Files{agreed: "two\n"})
	_, files := f.since()
	assert.Empty(t, files)
}

func TestAnEarlierReviewCountsToItsLastFile(t *testing.T) {
	t.Parallel()
	f := newFixture(t, st.Options{}, st.Contributor)
	f.update(flagged(30))
	f.decide(st.Admin, "docs/029.md", api.NeedsChanges)
	f.update(st.Files{"docs/029.md": "mended\n"})

	_, files := f.since()
	assert.Equal(t, flagged(30)["docs/029.md"], files["docs/029.md"])
}
