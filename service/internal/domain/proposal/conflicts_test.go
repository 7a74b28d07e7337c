package proposal_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/domain/history"
	"anteroom/service/internal/domain/layout"
	"anteroom/service/internal/domain/library"
	"anteroom/service/internal/domain/proposal"
	"anteroom/service/internal/domain/registry"
	"anteroom/service/internal/domain/review"
	"anteroom/service/internal/git/gitstore"
	"anteroom/service/internal/testkit/domaintest"
	st "anteroom/service/internal/testkit/servicetest"
)

const story = "one\n\ntwo\n\nthree\n\nfour\n\nfive\n"

func retold(oldAndNew ...string) string { return strings.NewReplacer(oldAndNew...).Replace(story) }

func TestAConflictNamesWhatCameFirst(t *testing.T) {
	t.Parallel()
	f := newFixture(t, st.Options{})
	f.Land("docs", st.Files{rules: story})
	p := st.Must(f.publish(st.Files{rules: retold("one", "mine")}))(t)
	var commits []string
	for _, word := range []string{"a", "b", "c", "d"} {
		commits = append(commits, f.Land("docs", st.Files{rules: retold("one", word)}).Commit)
		if word == "b" { // the index of files then covers some of them
			st.Must(library.History(t.Context(), f.agent, rules, api.Page{}))(t)
		}
	}
	f.Land("docs", st.Files{"docs/other.md": "other\n"})

	got := st.Must(proposal.Get(f.agent, p.ID))(t)
	assert.Equal(t, []string{st.Contributor}, got.Needed)
	told := st.Must(library.History(t.Context(), f.agent, rules, api.Page{}))(t).History
	assert.Equal(t, commits[3], told[0].Commit)
	assert.Equal(t, told[:3], got.Conflicts[0].CameFirst)
	assert.Equal(t, 1, got.Conflicts[0].MoreCameFirst)

	blind := st.Must(proposal.Get(f.Agent(st.Contributor, api.OperationPropose), p.ID))(t).Conflicts[0]
	assert.Empty(t, blind.CameFirst, "a token that cannot read the history")
	assert.Zero(t, blind.MoreCameFirst)
}

func TestWhatCameFirstIsLeftOutPastTooManyUnindexedRevisions(t *testing.T) {
	t.Parallel()
	f := newFixture(t, st.Options{})
	first := f.Land("docs", st.Files{rules: "1\n"}).Commit
	f.Land("docs", st.Files{rules: "2\n"})
	f.Land("docs", st.Files{rules: "3\n"})
	found := func(most uint64) (touches map[string][]history.Touch) {
		require.NoError(t, f.Registry.Find(st.Tenant, st.Repository).Store.View(func(tx *gitstore.Tx) (err error) {
			base, _ := history.Position(tx, gitstore.Stored(first))
			touches, err = history.ChangedAfter(tx, []string{rules}, base, base+2, most)
			return err
		}))
		return touches
	}
	assert.Len(t, found(2)[rules], 2)
	assert.Empty(t, found(1))
	st.Must(library.History(t.Context(), f.agent, rules, api.Page{}))(t)
	assert.Len(t, found(1)[rules], 2, "those in the index do not count")
}

func TestAReviewShowsAConflictedFileAsItsAuthorChangedIt(t *testing.T) {
	t.Parallel()
	f := newFixture(t, st.Options{})
	f.Land("docs", st.Files{rules: story, "docs/gone.md": "gone\n"})
	p := st.Must(f.publish(st.Files{rules: retold("one", "mine"), "docs/gone.md": "edited\n", "docs/new.md": "mine\n"}))(t)
	f.Land("docs", st.Files{rules: retold("one", "theirs", "five", "theirs too"), "docs/gone.md": st.Deleted, "docs/new.md": "theirs\n"})
	ada := f.As(st.Admin)
	rv, _, err := review.Open(t.Context(), ada, p.ID, api.OpenReview{Head: p.Head})
	require.NoError(t, err)
	for i, file := range rv.Files {
		assert.Equal(t, p.Files[i], file.ChangedFile)
	}
	assert.Equal(t, story, string(st.Must(review.File(ada, rv.ID, rules, "before"))(t).Content))
	assert.Equal(t, retold("one", "mine"), string(st.Must(review.File(ada, rv.ID, rules, "after"))(t).Content))
	assert.False(t, rv.Stale)
	assert.Equal(t, projection.ProposalConflict, rv.Blocked.Code)

	// With the conflicts gone, that review must not land its whole files.
	f.Decide(ada, p, api.Accept)
	f.Land("docs", st.Files{rules: retold("five", "theirs too"), "docs/gone.md": "gone\n", "docs/new.md": st.Deleted})
	_, err = f.Conclude(ada, rv.ID, api.Accept)
	assert.Equal(t, projection.ReviewStale, projection.CodeOf(err))
}

func TestADraftListsItsConflicts(t *testing.T) {
	t.Parallel()
	f := newFixture(t, st.Options{})
	base := f.Land("docs", st.Files{rules: story, "docs/merges.md": story}).Commit
	in := api.CreateProposal{Project: "docs", Title: "Draft", Base: base, Files: st.Edits(st.Files{rules: retold("one", "mine"), "docs/merges.md": retold("one", "1")})}
	f.Land("docs", st.Files{rules: retold("one", "theirs"), "docs/merges.md": retold("five", "5")})
	rehearsed := st.Must(proposal.CheckCreate(t.Context(), f.agent, in, ""))(t)
	made, _, err := proposal.Create(t.Context(), f.agent, in, "")
	require.NoError(t, err)
	got := st.Must(proposal.Get(f.agent, made.ID))(t)
	listed := st.Must(proposal.List(f.agent, proposal.Filter{State: "draft"}, api.Page{}))(t).Proposals[0]
	for _, conflicts := range [][]api.Conflict{rehearsed.Conflicts, made.Conflicts, got.Conflicts, listed.Conflicts} {
		require.Len(t, conflicts, 1)
		assert.Equal(t, "theirs\n", conflicts[0].Hunks[0].Accepted)
	}
	assert.Equal(t, api.Draft, got.State)
}

func TestAnUpdateWithALeftoverMarkerIsRefused(t *testing.T) {
	t.Parallel()
	f := newFixture(t, st.Options{})
	const aboutGit = "\n<<<<<<< HEAD\n"
	f.Land("docs", st.Files{rules: "old\n" + aboutGit})
	p := st.Must(f.publish(st.Files{rules: "mine\n" + aboutGit}))(t)
	newest := f.Land("docs", st.Files{rules: "theirs\n" + aboutGit}).Commit
	for _, base := range []string{"", newest} {
		_, err := proposal.Update(t.Context(), f.agent, p.ID, api.UpdateProposal{Head: p.Head, Base: base, Files: st.Edits(st.Files{rules: "both\n>>>>>>> main\n"})})
		require.ErrorContains(t, err, `Line 2 of "docs/rules.md" is still a conflict's marker`)
	}
	files := st.Edits(st.Files{rules: "both\n" + aboutGit, "docs/git.md": ">>>>>>> main\n"})
	assert.Equal(t, api.Published, st.Must(proposal.Update(t.Context(), f.agent, p.ID, api.UpdateProposal{Head: p.Head, Base: newest, Files: files}))(t).State)
}

func TestAFileCanBeDroppedFromAProposal(t *testing.T) {
	t.Parallel()
	f := newFixture(t, st.Options{})
	f.Land("docs", st.Files{rules: story, "docs/kept.md": "kept\n"})
	p := st.Must(f.publish(st.Files{rules: "mine\n", "docs/kept.md": st.Deleted, "docs/a.md": "a\n", "docs/b.md": "b\n"}))(t)
	f.Land("docs", st.Files{rules: "theirs\n"})
	update := func(files ...api.FileEdit) (api.Proposal, error) {
		return proposal.Update(t.Context(), f.agent, p.ID, api.UpdateProposal{Head: p.Head, Files: files})
	}
	p = st.Must(update(api.FileEdit{Path: rules, Drop: true}, api.FileEdit{Path: "docs/kept.md", Drop: true}, api.FileEdit{Path: "docs/a.md", Drop: true}))(t)
	require.Len(t, p.Files, 1)
	assert.Equal(t, api.Published, p.State)
	for want, edit := range map[string]api.FileEdit{
		"nothing to drop": {Path: rules, Drop: true}, "drop alone": {Path: "docs/b.md", Drop: true, Delete: true}, "withdraw it": {Path: "docs/b.md", Drop: true},
	} {
		_, err := update(edit)
		assert.ErrorContains(t, err, want)
	}
}

func TestEveryKindOfConflictIsResolvedWithoutUndoingAnotherFile(t *testing.T) {
	for keep, want := range map[string]st.Files{
		proposal.KeepProposed: {"docs/edited.md": "mine\n", "docs/deleted.md": st.Deleted, "docs/a.bin": "\x00mine"},
		proposal.KeepAccepted: {"docs/edited.md": st.Deleted, "docs/deleted.md": "theirs\n", "docs/a.bin": "\x00theirs"},
	} {
		t.Run(keep, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, st.Options{})
			crlf := func(text string) string { return "\uFEFF" + strings.ReplaceAll(text, "\n", "\r\n") }
			const long = "It moves, with all its words.\n"
			f.Land("docs", st.Files{rules: crlf(story), "docs/merges.md": story, "docs/from.md": long + story, "docs/edited.md": "e\n", "docs/deleted.md": "d\n", "docs/a.bin": "\x00"})
			p := st.Must(f.publish(st.Files{
				rules: crlf(retold("one", "mine")), "docs/merges.md": retold("one", "1"), "docs/from.md": st.Deleted, "docs/to.md": long + story, "docs/both.md": "same\nmine\n",
				"docs/edited.md": "mine\n", "docs/deleted.md": st.Deleted, "docs/a.bin": "\x00mine",
			}))(t)
			f.Land("docs", st.Files{
				rules: crlf(retold("one", "theirs", "five", "5")), "docs/merges.md": retold("five", "5"), "docs/from.md": long + retold("two", "2"), "docs/both.md": "same\ntheirs\n",
				"docs/edited.md": st.Deleted, "docs/deleted.md": "theirs\n", "docs/a.bin": "\x00theirs",
			})
			cleo := f.As(st.Contributor)
			r := st.Must(proposal.NewResolver(cleo, p.ID))(t)
			answers := map[string]proposal.Answer{}
			for _, file := range r.Files {
				answers[file.Path] = proposal.Answer{Key: file.Key, Text: file.Text}
			}
			_, err := r.Resolve(t.Context(), cleo, answers, false)
			require.Len(t, projection.FaultsOf(err), 3, "no side is chosen for the person")
			for path := range want {
				answers[path] = proposal.Answer{Key: answers[path].Key, Keep: keep}
			}
			_, err = r.Resolve(t.Context(), cleo, answers, false)
			require.Len(t, projection.FaultsOf(err), 2, "two texts still have markers")

			unmark := strings.NewReplacer("<<<<<<< 1 accepted\n", "", "======= 1\n", "", ">>>>>>> 1 proposed\n", "")
			for path, a := range answers {
				answers[path] = proposal.Answer{Key: a.Key, Text: unmark.Replace(a.Text), Keep: a.Keep}
			}
			p = st.Must(r.Resolve(t.Context(), cleo, answers, false))(t)
			st.Must(f.Conclude(f.As(st.Admin), f.Decide(f.As(st.Admin), p, api.Accept).ID, api.Accept))(t)
			want[rules], want["docs/merges.md"], want["docs/both.md"] = crlf(retold("one", "theirs\nmine", "five", "5")), retold("one", "1", "five", "5"), "same\ntheirs\nmine\n"
			want["docs/from.md"], want["docs/to.md"] = st.Deleted, long+retold("two", "2")
			for path, content := range want {
				if got, err := domaintest.File(cleo, path, ""); content == st.Deleted {
					assert.Equal(t, projection.NotFound, projection.CodeOf(err), path)
				} else {
					assert.Equal(t, content, string(got.Content), path)
				}
			}
		})
	}
}

func TestAnAnswerHoldsOnlyForTheVersionsThatWereInView(t *testing.T) {
	t.Parallel()
	f := newFixture(t, st.Options{})
	f.Land("docs", st.Files{rules: story, "docs/b.md": "b\n"})
	p := st.Must(f.publish(st.Files{rules: retold("one", "mine"), "docs/b.md": "mine\n"}))(t)
	f.Land("docs", st.Files{rules: retold("one", "theirs")})
	cleo := f.As(st.Contributor)
	answers := map[string]proposal.Answer{rules: {Key: st.Must(proposal.NewResolver(cleo, p.ID))(t).Files[0].Key, Text: retold("one", "both")}}
	for _, later := range []st.Files{{"docs/b.md": "theirs\n"}, {"docs/b.md": "b\n", rules: retold("one", "theirs", "five", "5")}} {
		f.Land("docs", later)
		_, err := st.Must(proposal.NewResolver(cleo, p.ID))(t).Resolve(t.Context(), cleo, answers, false)
		assert.Equal(t, projection.ProposalConflict, projection.CodeOf(err))
	}
	for _, h := range []*registry.Handle{f.As(st.Reader), f.agent} {
		_, err := proposal.NewResolver(h, p.ID)
		assert.Equal(t, projection.Forbidden, projection.CodeOf(err))
	}
}

func TestANewProjectJoinsACatalogThatHasGrownMeanwhile(t *testing.T) {
	t.Parallel()
	d := domaintest.New(t, st.Options{Shared: true})
	ada := d.As(st.Admin)
	add := func(id string) api.Proposal {
		p, _, err := proposal.Create(t.Context(), ada, api.CreateProposal{
			Project: id, ProjectTitle: "The " + id, Title: "Add", Publish: true, Files: st.Edits(st.Files{"projects/" + id + "/docs/README.md": id + "\n"}),
		}, "")
		require.NoError(t, err)
		return p
	}
	first, second := add("atlas"), add("borealis")
	st.Must(d.Conclude(ada, d.Decide(ada, first, api.Accept).ID, api.Accept))(t)
	r := st.Must(proposal.NewResolver(ada, second.ID))(t)
	require.Equal(t, "The borealis", r.Files[0].ProjectTitle)
	second = st.Must(r.Resolve(t.Context(), ada, map[string]proposal.Answer{r.Files[0].Path: {Key: r.Files[0].Key}}, false))(t)
	st.Must(d.Conclude(ada, d.Decide(ada, second, api.Accept).ID, api.Accept))(t)
	assert.Len(t, st.Must(library.Projects(ada, api.Page{}))(t).Projects, 2)
}

// resolved settles every conflict in the same way, and has the proposal accepted.
func (f *fixture) resolved(p api.Proposal, keep string) {
	cleo, ada, answers := f.As(st.Contributor), f.As(st.Admin), map[string]proposal.Answer{}
	r := st.Must(proposal.NewResolver(cleo, p.ID))(f.t)
	for _, file := range r.Files {
		answers[file.Path] = proposal.Answer{Key: file.Key, Keep: keep, Text: regexp.MustCompile(`(?m)^[<=>]{7} \d.*\n`).ReplaceAllString(file.Text, "")}
	}
	p = st.Must(r.Resolve(f.t.Context(), cleo, answers, false))(f.t)
	st.Must(f.Conclude(ada, f.Decide(ada, p, api.Accept).ID, api.Accept))(f.t)
}

func (f *fixture) acceptedText(path string) string {
	return string(st.Must(domaintest.File(f.agent, path, ""))(f.t).Content)
}

func TestBothSidesMayAddLinesThatLookLikeMarkers(t *testing.T) {
	t.Parallel()
	f := newFixture(t, st.Options{})
	const mine, theirs = "Merging\n=======\n<<<<<<< HEAD\n", "Pulling\n=======\n<<<<<<< HEAD\nmore\n"
	f.Land("docs", st.Files{rules: story})
	p := st.Must(f.publish(st.Files{rules: story + mine}))(t)
	f.Land("docs", st.Files{rules: story + theirs})
	f.resolved(p, "")
	assert.Equal(t, story+theirs+mine, f.acceptedText(rules))
}

func TestKeepingTheAcceptedFileGivesUpBothHalvesOfARename(t *testing.T) {
	t.Parallel()
	f := newFixture(t, st.Options{})
	f.Land("docs", st.Files{"docs/from.bin": "\x00old"})
	p := st.Must(f.publish(st.Files{"docs/from.bin": st.Deleted, "docs/to.bin": "\x00old", rules: story}))(t)
	f.Land("docs", st.Files{"docs/from.bin": "\x00theirs"})
	f.resolved(p, proposal.KeepAccepted)
	assert.Equal(t, "\x00theirs", f.acceptedText("docs/from.bin"))
	_, err := domaintest.File(f.agent, "docs/to.bin", "")
	assert.Equal(t, projection.NotFound, projection.CodeOf(err))
}

func TestARenamedTextKeepsTheModeThatWasAcceptedMeanwhile(t *testing.T) {
	t.Parallel()
	f := newFixture(t, st.Options{})
	f.Land("docs", st.Files{"docs/from.sh": story})
	p := st.Must(f.publish(st.Files{"docs/from.sh": st.Deleted, "docs/to.sh": story}))(t)
	ada, theirs := f.As(st.Admin), f.Publish(f.agent, "docs", st.Files{"docs/from.sh": retold("two", "2")})
	theirs = st.Must(proposal.Update(t.Context(), f.agent, theirs.ID, api.UpdateProposal{Head: theirs.Head, Files: []api.FileEdit{{Path: "docs/from.sh", Executable: new(true)}}}))(t)
	st.Must(f.Conclude(ada, f.Decide(ada, theirs, api.Accept).ID, api.Accept))(t)
	f.resolved(p, "")
	assert.True(t, st.Must(library.Locate(ada, "docs/to.sh", ""))(t).Executable())
}

func TestATextThatThereIsNoRoomToCombineIsKeptWhole(t *testing.T) {
	t.Parallel()
	f := newFixture(t, st.Options{})
	const first, second = "docs/1.txt", "docs/2.txt"
	filler := strings.Repeat(" ", layout.MaxTextBytes/2)
	f.Land("docs", st.Files{first: "old", second: story + filler})
	mine := retold("one", "mine") + filler
	p := st.Must(f.publish(st.Files{first: "mine", second: mine}))(t)
	f.Land("docs", st.Files{first: "theirs", second: retold("one", "theirs", "three", "3") + filler})
	roomy := st.Must(proposal.NewResolver(f.As(st.Contributor), p.ID))(t).Files[1]
	f.Land("docs", st.Files{first: "theirs" + filler})
	tight := st.Must(proposal.NewResolver(f.As(st.Contributor), p.ID))(t).Files[1]
	require.True(t, roomy.Combines && !tight.Combines)
	assert.NotEqual(t, roomy.Key, tight.Key, "a choice of sides is not taken for an empty text")
	f.resolved(p, proposal.KeepProposed)
	assert.True(t, f.acceptedText(second) == mine)
}
