package editing_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/domain/editing"
	"anteroom/service/internal/domain/layout"
	"anteroom/service/internal/domain/proposal"
	"anteroom/service/internal/domain/registry"
	"anteroom/service/internal/testkit/domaintest"
	st "anteroom/service/internal/testkit/servicetest"
)

const (
	guide, other = "docs/guide.md", "docs/other.md"
	story        = "one\n\ntwo\n\nthree\n\nfour\n"
)

func retold(oldAndNew ...string) string { return strings.NewReplacer(oldAndNew...).Replace(story) }

// A fixture is a contributor whose proposal changes the first line of guide.
type fixture struct {
	*domaintest.Domain
	t      *testing.T
	author *registry.Handle
	id     string
}

func newFixture(t *testing.T) *fixture {
	t.Parallel()
	d := domaintest.New(t, st.Options{})
	d.Land("docs", st.Files{guide: story, other: story})
	author := d.As(st.Contributor)
	return &fixture{d, t, author, d.Publish(author, "docs", st.Files{guide: retold("one", "1"), "docs/a.bin": "\x00a"}).ID}
}

// edit opens a file in the proposal, and replaces words in it.
func (f *fixture) edit(path string, oldAndNew ...string) *editing.Change {
	c, file, err := editing.Begin(f.author, f.id, path)
	require.NoError(f.t, err)
	c.Content = strings.NewReplacer(oldAndNew...).Replace(st.Must(editing.Text(f.author, file))(f.t))
	return &c
}

func (f *fixture) begin(kind editing.Kind, path, content string) *editing.Change {
	c, _, err := editing.Begin(f.author, f.id, path)
	require.NoError(f.t, err)
	c.Kind, c.Content = kind, content
	return &c
}

func (f *fixture) save(c *editing.Change) (api.Proposal, error) {
	return c.Save(f.t.Context(), f.author, "A change")
}

func (f *fixture) refused(c *editing.Change, text string) {
	f.t.Helper()
	_, err := f.save(c)
	require.ErrorContains(f.t, err, text)
}

func (f *fixture) current() api.Proposal { return st.Must(proposal.Get(f.author, f.id))(f.t) }

// meanwhile is the author's agent at work.
func (f *fixture) meanwhile(in api.UpdateProposal) {
	in.Head = f.current().Head
	st.Must(proposal.Update(f.t.Context(), f.Agent(st.Contributor), f.id, in))(f.t)
}

func (f *fixture) text(id, path string) string {
	return string(st.Must(proposal.Text(f.author, id, path))(f.t).Content)
}

func TestACorrectionIsMergedWithANewerVersionOfItsProposal(t *testing.T) {
	f := newFixture(t)
	c := f.edit(guide, "two", "2")
	f.Decide(f.As(st.Admin), f.current(), api.NeedsChanges)
	base := f.Land("docs", st.Files{guide: retold("three", "3")}).Commit
	f.meanwhile(api.UpdateProposal{Base: base, Title: new("A newer title"), Files: st.Edits(st.Files{guide: retold("one", "1", "three", "3", "four", "4")})})
	assert.Equal(t, "A newer title", st.Must(f.save(c))(t).Title)
	assert.Equal(t, "1\n\n2\n\n3\n\n4\n", f.text(f.id, guide))
}

func TestACorrectionOfLinesThatMovedGetsBothTexts(t *testing.T) {
	f := newFixture(t)
	c := f.edit(guide, "two", "mine")
	f.meanwhile(api.UpdateProposal{Files: st.Edits(st.Files{guide: retold("one", "1", "two", "newer", "four", "4")})})
	f.refused(c, "both versions")
	require.Equal(t, "1\n\n<<<<<<< 1 newer\nnewer\n======= 1\nmine\n>>>>>>> 1 yours\n\nthree\n\n4\n", c.Content)
	f.refused(c, "Line 3")
	c.Content = "Merging\n=======\n<<<<<<< HEAD\n\nboth\n\nthree\n\n4\n"
	st.Must(f.save(c))(t)
	assert.Equal(t, c.Content, f.text(f.id, guide))
}

func TestOnlyAProposalsOwnHeadIsMergedFrom(t *testing.T) {
	f := newFixture(t)
	c := f.edit(guide, "two", "2")
	c.Head = f.Publish(f.As(st.Admin), "docs", st.Files{guide: retold("one", "1", "four", "4")}).Head
	f.refused(c, "both versions")
	assert.Equal(t, "2\n", c.Hunks[0].Proposed)
}

func TestACorrectionOutlivesItsFileAndItsProposal(t *testing.T) {
	f := newFixture(t)
	st.Must(f.save(f.begin(editing.Write, "docs/new.md", "new\n")))(t)
	orphan, afterAcceptance := f.edit("docs/new.md", "new", "mine"), f.edit(guide, "two", "2")
	f.meanwhile(api.UpdateProposal{Files: st.Edits(st.Files{"docs/new.md": st.Deleted, guide: retold("one", "1", "four", "4")})})
	f.refused(orphan, "no longer has this file")
	p := st.Must(f.save(orphan))(t)
	assert.Equal(t, "mine\n", f.text(f.id, "docs/new.md"))

	st.Must(f.Conclude(f.As(st.Admin), f.Decide(f.As(st.Admin), p, api.Accept).ID, api.Accept))(t)
	f.refused(afterAcceptance, "was accepted meanwhile")
	f.id = st.Must(f.save(afterAcceptance))(t).ID
	assert.Equal(t, "1\n\n2\n\nthree\n\n4\n", f.text(f.id, guide))

	afterWithdrawal := f.edit(guide, "three", "3")
	st.Must(proposal.Withdraw(t.Context(), f.author, f.id, api.Withdraw{}))(t)
	f.refused(afterWithdrawal, "was withdrawn meanwhile")
	assert.Equal(t, "1\n\n2\n\n3\n\n4\n", f.text(st.Must(f.save(afterWithdrawal))(t).ID, guide))
}

func TestAFileThatChangedUnseenIsNotReplacedOrRemovedAtOnce(t *testing.T) {
	f := newFixture(t)
	upload, drop := f.begin(editing.Upload, "docs/a.bin", "\x00mine"), f.begin(editing.Drop, "docs/a.bin", "")
	f.meanwhile(api.UpdateProposal{Files: st.Edits(st.Files{"docs/a.bin": "\x00newer"})})
	f.refused(upload, "has changed since")
	f.refused(drop, "has changed since")
	f.meanwhile(api.UpdateProposal{Files: st.Edits(st.Files{"docs/unrelated.md": "text\n"})})
	st.Must(f.save(upload))(t)
	assert.Equal(t, "\x00mine", f.text(f.id, "docs/a.bin"))
}

func TestADeletionThatBecameAChangeIsNotDroppedAtOnce(t *testing.T) {
	f := newFixture(t)
	st.Must(f.save(f.begin(editing.Delete, other, "")))(t)
	drop := f.begin(editing.Drop, other, "")
	f.meanwhile(api.UpdateProposal{Files: st.Edits(st.Files{other: "rewritten\n"})})
	f.refused(drop, "has changed since")
	assert.Len(t, st.Must(f.save(drop))(t).Files, 2)
}

func TestAnUploadIsToldThatAnotherVersionWasAccepted(t *testing.T) {
	f := newFixture(t)
	upload := f.begin(editing.Upload, "docs/a.bin", "\x00mine")
	f.meanwhile(api.UpdateProposal{Files: st.Edits(st.Files{"docs/a.bin": "\x00newer"})})
	st.Must(f.Conclude(f.As(st.Admin), f.Decide(f.As(st.Admin), f.current(), api.Accept).ID, api.Accept))(t)
	f.refused(upload, "was accepted meanwhile. This file has changed since")
	assert.Equal(t, "\x00mine", f.text(st.Must(f.save(upload))(t).ID, "docs/a.bin"))
}

func TestATextPastTheLimitIsNotMerged(t *testing.T) {
	f := newFixture(t)
	c := f.edit(guide, "two", strings.Repeat("2", layout.MaxTextBytes))
	f.meanwhile(api.UpdateProposal{Files: st.Edits(st.Files{guide: retold("four", "4")})})
	f.refused(c, "cannot be merged")
}

func TestAnAcceptedFileJoinsAProposalAsItIsNow(t *testing.T) {
	f := newFixture(t)
	f.Land("docs", st.Files{other: retold("one", "theirs"), guide: retold("four", "4")})
	assert.Equal(t, api.Published, st.Must(f.save(f.edit(other, "theirs", "theirs and mine")))(t).State)
	assert.Equal(t, retold("one", "theirs and mine"), f.text(f.id, other))
	assert.Equal(t, retold("one", "1", "four", "4"), f.text(f.id, guide))
}

func TestDroppingARenamedFileLeavesTheOriginal(t *testing.T) {
	f := newFixture(t)
	rename := f.edit(other)
	rename.Path = "docs/moved.md"
	require.Len(t, st.Must(f.save(rename))(t).Files, 3)
	assert.Len(t, st.Must(f.save(f.begin(editing.Drop, "docs/moved.md", "")))(t).Files, 2)
}

func TestANewFileIsNeitherEmptyNorInAnothersPlaceByAccident(t *testing.T) {
	f := newFixture(t)
	c := f.begin(editing.Write, "", " \n")
	for _, c.Path = range []string{other, "docs/a.bin"} {
		f.refused(c, "exists already")
	}
	c.Path = "docs/empty.md"
	f.refused(c, "is empty")
	c.AllowEmpty = true
	assert.Len(t, st.Must(f.save(c))(t).Files, 3)
}

func TestOnlyThoseWhoMayUpdateAProposalEditIt(t *testing.T) {
	f := newFixture(t)
	theirs := f.Publish(f.As(st.Admin), "docs", st.Files{other: "theirs\n"})
	_, _, err := editing.Begin(f.author, theirs.ID, other)
	assert.Equal(t, projection.Forbidden, projection.CodeOf(err))
	_, _, err = editing.Begin(f.As(st.Reviewer), f.id, guide)
	assert.NoError(t, err)
}
