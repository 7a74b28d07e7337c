package review_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"anteroom/service/api"
	"anteroom/service/internal/domain/blob"
	"anteroom/service/internal/domain/proposal"
	"anteroom/service/internal/domain/review"
	st "anteroom/service/internal/testkit/servicetest"
)

func (f *fixture) earlier() review.Earlier {
	f.t.Helper()
	return st.Must(review.Since(f.As(st.Admin), f.ID, st.Must(review.Locate(f.As(st.Admin), f.ID, ""))(f.t).Sides))(f.t)
}

// since gives the head that the admin reviewed last, and the texts that their view compares with.
func (f *fixture) since() (head string, files st.Files) {
	f.t.Helper()
	earlier, files := f.earlier(), st.Files{}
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
	assert.Equal(t, map[string]review.Void{agreed: review.Overtaken}, f.earlier().Void)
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

// lines is a text of its own for each name, with some of its lines edited.
func lines(name string, edited ...int) string {
	var text strings.Builder
	for i := range 12 {
		fmt.Fprintf(&text, "%s %d %t\n\n", name, i, slices.Contains(edited, i))
	}
	return text.String()
}

// reviewed lands some files, and has the admin accept each file of a proposal.
func reviewed(t *testing.T, accepted, proposed st.Files) *fixture {
	f := newFixture(t, st.Options{}, st.Contributor)
	f.Land("docs", accepted)
	p := f.Publish(f.Agent(f.author), "docs", proposed)
	f.Review = f.Decide(f.As(st.Admin), p, api.Accept)
	return f
}

func TestAFileIsFollowedThroughRenames(t *testing.T) {
	t.Parallel()
	f := reviewed(t, st.Files{"docs/a.md": lines("a"), "docs/b.md": lines("b")},
		st.Files{"docs/a.md": lines("a", 1), "docs/b.md": st.Deleted, "docs/b2.md": lines("b", 1), "docs/new.md": lines("new")})
	f.update(st.Files{
		"docs/a.md": st.Deleted, "docs/a2.md": lines("a", 1, 2), "docs/b2.md": st.Deleted, "docs/b3.md": lines("b", 1),
		"docs/new.md": st.Deleted, "docs/new2.md": lines("new", 3), "docs/other.md": lines("other"),
	})
	_, files := f.since()
	assert.Equal(t, st.Files{"docs/a2.md": lines("a", 1), "docs/b3.md": lines("b", 1), "docs/new2.md": lines("new")}, files)
	assert.Equal(t, "docs/new.md", f.earlier().Files["docs/new2.md"].Path)
	assert.Empty(t, f.earlier().Dropped)
}

func TestWhatAProposalNoLongerChangesIsListed(t *testing.T) {
	t.Parallel()
	f := reviewed(t, st.Files{"docs/changed.md": lines("c"), "docs/deleted.md": lines("d"), "docs/old.md": lines("o")}, st.Files{
		"docs/added.md": lines("a"), "docs/changed.md": lines("c", 1), "docs/deleted.md": st.Deleted, "docs/kept.md": lines("k"),
		"docs/landed.md": lines("l"), "docs/old.md": st.Deleted, "docs/renamed.md": lines("o"),
	})
	first := f.ID
	f.Land("docs", st.Files{"docs/landed.md": lines("l")})
	f.update(st.Files{"docs/added.md": st.Deleted, "docs/changed.md": lines("c"), "docs/deleted.md": lines("d"), "docs/old.md": lines("o"), "docs/renamed.md": st.Deleted})
	assert.Equal(t, []review.DroppedFile{
		{Review: first, Path: "docs/added.md", Status: api.Added},
		{Review: first, Path: "docs/changed.md", Status: api.Modified},
		{Review: first, Path: "docs/deleted.md", Status: api.Deleted},
		{Review: first, Path: "docs/landed.md", Status: api.Added, Landed: true},
		{Review: first, Path: "docs/renamed.md", OldPath: "docs/old.md", Status: api.Renamed},
	}, f.earlier().Dropped)
}

func TestOnlyTheAuthorsEditsDifferFromWhatWasDecided(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	accepted, first, others, second, want := st.Files{}, st.Files{}, st.Files{}, st.Files{}, st.Files{}
	for i := range 20 {
		name, at := fmt.Sprintf("docs/%d.md", i), random.Perm(12)
		mine, theirs, later := at[0:1+random.IntN(3)], at[4:5+random.IntN(3)], at[8:8+random.IntN(3)]
		accepted[name], first[name], others[name] = lines(name), lines(name, mine...), lines(name, theirs...)
		second[name], want[name] = lines(name, slices.Concat(mine, later)...), lines(name, slices.Concat(mine, theirs)...)
	}
	f := reviewed(t, accepted, first)
	f.Land("docs", others)
	f.update(second)
	_, files := f.since()
	assert.Equal(t, want, files)
}

func TestAFileThatIsStillProposedIsNotCalledDroppedOrDeleted(t *testing.T) {
	t.Parallel()
	f := reviewed(t, st.Files{"docs/a.md": lines("a"), "docs/b.md": lines("b")},
		st.Files{"docs/a.md": st.Deleted, "docs/a2.md": lines("a", 1), "docs/b.md": lines("b", 1), "docs/b2.md": lines("other")})
	f.update(st.Files{"docs/a2.md": lines("rewritten"), "docs/b.md": st.Deleted, "docs/b2.md": lines("b", 1)})
	assert.Equal(t, []api.Status{api.Deleted, api.Added, api.Renamed}, []api.Status{f.file("docs/a.md").Status, f.file("docs/a2.md").Status, f.file("docs/b2.md").Status})
	assert.NotContains(t, f.earlier().Files, "docs/a.md")
	assert.Empty(t, f.earlier().Dropped)
}
