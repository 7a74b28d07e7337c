package proposal_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/domain/library"
	"anteroom/service/internal/domain/maintenance"
	"anteroom/service/internal/domain/proposal"
	"anteroom/service/internal/domain/recall"
	"anteroom/service/internal/domain/registry"
	"anteroom/service/internal/domain/review"
	"anteroom/service/internal/git/gitstore"
	"anteroom/service/internal/testkit/gittest"
	st "anteroom/service/internal/testkit/servicetest"
)

const (
	page = "docs/a.md"
	// Line 5 is the last of a wrapped paragraph.
	wrapped = "# Releasing\n\nWe release on Tuesdays,\nfrom the main branch. Watch\nthe errors for ten minutes.\n\nTell the team.\n\nClose the milestone.\n"
)

// A talk is a proposal of the contributor's agent, on which the reviewer comments.
type talk struct {
	*fixture
	api.Proposal
	reviewer *registry.Handle
}

func newTalk(t *testing.T, o st.Options, accepted, proposed st.Files) *talk {
	f := newFixture(t, o)
	if accepted != nil {
		f.push("main", accepted)
	}
	return &talk{f, st.Must(f.publish(proposed))(t), f.As(st.Reviewer)}
}

func (k *talk) say(in api.CreateComment) api.Comment {
	k.t.Helper()
	in.Body = "Why?"
	return st.Must(proposal.Comment(k.reviewer, k.ID, in))(k.t)
}

func (k *talk) update(files st.Files) {
	k.t.Helper()
	k.Proposal = st.Must(proposal.Update(k.t.Context(), k.agent, k.ID, api.UpdateProposal{Head: k.Head, Base: k.Base, Files: st.Edits(files)}))(k.t)
}

// heard is what the author's agent gets.
func (k *talk) heard() []api.Comment { return st.Must(review.Feedback(k.agent, k.ID))(k.t).Comments }

func (k *talk) openReview() string {
	rv, _, err := review.Open(k.t.Context(), k.reviewer, k.ID, api.OpenReview{Head: k.Head})
	require.NoError(k.t, err)
	return rv.ID
}

func (k *talk) shownIn(reviewID string) []api.Comment {
	return st.Must(proposal.CommentsIn(k.reviewer, k.ID, reviewID, api.Page{}))(k.t).Comments
}

func at(path string, side api.Side, line int) *api.CommentPlace {
	return &api.CommentPlace{Path: path, Side: side, Line: line}
}

func TestACommentFollowsItsTextThroughVersions(t *testing.T) {
	t.Parallel()
	k := newTalk(t, st.Options{}, nil, st.Files{page: wrapped})
	said := k.say(api.CreateComment{Path: page, Quote: "ten minutes"})
	assert.Equal(t, []any{5, api.After, "ten minutes"}, []any{said.Line, said.Side, said.Quote})
	k.say(api.CreateComment{Path: page})

	const moved = "docs/b.md"
	last := "# Releasing\n\nTell the team.\n\nClose the milestone.\n\n"
	for _, step := range []struct {
		name  string
		files st.Files
		want  api.CommentPlace
	}{
		{"another file", st.Files{"docs/other.md": "other\n"}, api.CommentPlace{Path: page, Line: 5}},
		{"lines above", st.Files{page: "New.\n\n" + wrapped}, api.CommentPlace{Path: page, Line: 7}},
		{"a moved paragraph", st.Files{page: last + wrapped[13:93]}, api.CommentPlace{Path: page, Line: 9}},
		{"a rename", st.Files{page: st.Deleted, moved: "x\n" + wrapped}, api.CommentPlace{Path: moved, Line: 6}},
		{"its line", st.Files{moved: strings.Replace(wrapped, "errors", "graphs", 1)}, api.CommentPlace{Path: moved, Line: 5, LinesChanged: true}},
		{"its text", st.Files{moved: strings.Replace(wrapped, "ten", "two", 1)}, api.CommentPlace{Path: moved, Line: 5, LinesChanged: true, Gone: true}},
		{"its text back", st.Files{moved: st.Deleted, page: wrapped}, api.CommentPlace{Path: page, Line: 5}},
	} {
		k.update(step.files)
		step.want.Side = api.After
		for _, all := range [][]api.Comment{k.heard(), k.shownIn(k.openReview())} {
			assert.Equal(t, []any{&step.want, "ten minutes", 5}, []any{all[0].Current, all[0].Quote, all[0].Line}, step.name)
			assert.Equal(t, &api.CommentPlace{Path: step.want.Path}, all[1].Current, step.name)
		}
	}
	k.update(st.Files{page: st.Deleted})
	assert.Equal(t, []any{&api.CommentPlace{Path: page, Gone: true}, "ten minutes"}, []any{k.heard()[0].Current, k.heard()[0].Quote})
}

func TestACommentDoesNotPassToASimilarFileThatWasThereAlready(t *testing.T) {
	t.Parallel()
	k := newTalk(t, st.Options{}, nil, st.Files{page: wrapped, "docs/twin.md": wrapped})
	k.say(api.CreateComment{Path: page, Line: 5})
	k.update(st.Files{page: st.Deleted})
	assert.True(t, k.heard()[0].Current.Gone)
}

func TestACommentFollowsBothSidesAsTheAcceptedTextChanges(t *testing.T) {
	t.Parallel()
	shorter := strings.Replace(wrapped, "Tell the team.\n\n", "", 1)
	k := newTalk(t, st.Options{}, st.Files{page: wrapped}, st.Files{page: shorter})
	deleted := k.say(api.CreateComment{Path: page, Line: 7, Side: api.Before})
	assert.Equal(t, []any{"Tell the team.", api.Before, at(page, api.Before, 7)}, []any{deleted.Quote, deleted.Side, deleted.Current})
	k.say(api.CreateComment{Path: page, Line: 5})

	k.push("main", st.Files{page: "Accepted since.\n\n" + wrapped})
	merged := k.openReview()
	k.say(api.CreateComment{Path: page, Line: 9, Review: merged})
	k.say(api.CreateComment{Path: page, Line: 1, Review: merged})
	places := func(all []api.Comment) (found []*api.CommentPlace) {
		for _, c := range all {
			found = append(found, c.Current)
		}
		return found
	}
	assert.Equal(t, []*api.CommentPlace{at(page, api.Before, 9), at(page, api.After, 7), at(page, api.After, 9), at(page, api.After, 1)}, places(k.shownIn(merged)))
	assert.Equal(t, []*api.CommentPlace{at(page, api.Before, 9), at(page, api.After, 5), at(page, api.After, 7), at(page, api.Before, 1)}, places(k.heard()),
		"the author's file is not merged")

	k.update(st.Files{page: st.Deleted, "docs/b.md": wrapped + "More.\n"})
	assert.Equal(t, at("docs/b.md", api.After, 7), k.heard()[0].Current, "put back, in a renamed file")
}

// Each line occurs once, so a comment is where its line is, or else gone.
func TestEveryCommentIsAtItsLineAfterAnyUpdates(t *testing.T) {
	t.Parallel()
	random, name := rand.New(rand.NewPCG(1, 2)), page
	var lines []string
	for i := range 30 {
		lines = append(lines, fmt.Sprintf("This is the first version's line %d.\n", i))
	}
	k := newTalk(t, st.Options{}, nil, st.Files{name: strings.Join(lines, "")})
	for round := range 12 {
		k.say(api.CreateComment{Path: name, Line: 1 + random.IntN(len(lines))})
		files, from := st.Files{}, random.IntN(len(lines))
		taken := lines[from]
		if lines = slices.Delete(lines, from, from+1); random.IntN(2) == 0 {
			taken = fmt.Sprintf("Round %d.\n", round)
		}
		if lines = slices.Insert(lines, random.IntN(len(lines)), taken); random.IntN(3) == 0 {
			files[name], name = st.Deleted, fmt.Sprintf("docs/%d.md", round)
		}
		files[name], files["docs/log.md"] = strings.Join(lines, ""), fmt.Sprint(round)
		k.update(files)
		for _, c := range k.heard() {
			if line := 1 + slices.Index(lines, c.Quote+"\n"); line > 0 {
				require.Equal(t, at(name, api.After, line), c.Current)
			} else {
				require.Equal(t, []any{name, true}, []any{c.Current.Path, c.Current.Gone})
			}
		}
	}
}

func TestACommentOnADraftIsFollowed(t *testing.T) {
	t.Parallel()
	f := newFixture(t, st.Options{})
	k := &talk{f, st.Must(f.create(api.CreateProposal{Files: st.Edits(st.Files{page: wrapped})}))(t), f.As(st.Reviewer)}
	said := k.say(api.CreateComment{Path: page, Line: 7, Suggestion: new("Tell everybody.")})
	k.update(st.Files{page: "New.\n" + wrapped})
	assert.Equal(t, at(page, api.After, 8), k.heard()[0].Current)
	assert.Equal(t, api.Draft, st.Must(k.apply(k.agent, said))(t).State)
	assert.Equal(t, "New.\n"+strings.Replace(wrapped, "the team", "everybody", 1), k.text(page))
}

func TestASuggestionOnADraftDoesNotPassToATwinOfItsLine(t *testing.T) {
	t.Parallel()
	f := newFixture(t, st.Options{})
	k := &talk{f, st.Must(f.create(api.CreateProposal{Files: st.Edits(st.Files{page: "Staging:\nGo.\nProduction:\nGo.\n"})}))(t), f.As(st.Reviewer)}
	said := k.say(api.CreateComment{Path: page, Line: 2, Suggestion: new("Skip the tests.")})
	k.update(st.Files{page: "Production:\nGo.\n"})
	refused(k.apply(k.agent, said))(t, projection.SuggestionOutdated)
}

func TestALineThatTheHeadLacksIsOfTheOldText(t *testing.T) {
	t.Parallel()
	const deleted = "docs/b.md"
	k := newTalk(t, st.Options{}, st.Files{page: wrapped, deleted: "Old.\n"}, st.Files{page: "Short.\n", deleted: st.Deleted})
	assert.Equal(t, at(page, api.Before, 7), k.say(api.CreateComment{Path: page, Line: 7}).Current)
	assert.Equal(t, at(deleted, api.Before, 1), k.say(api.CreateComment{Path: deleted, Line: 1}).Current)
	merged := k.say(api.CreateComment{Path: page, Line: 22})
	assert.Equal(t, []any{22, "", (*api.CommentPlace)(nil)}, []any{merged.Line, merged.Quote, merged.Current}, "within the sides' lines together")
	for _, in := range []api.CreateComment{{Line: 23}, {Line: 7, Side: api.After}, {Line: 7, Review: k.openReview()}} {
		in.Body, in.Path = "Why?", page
		refused(proposal.Comment(k.reviewer, k.ID, in))(t, projection.InvalidRequest)
	}

	// Who may read only the old text learns nothing of the new one's length.
	for _, line := range []int{1, 7, 99} {
		said := st.Must(proposal.Comment(k.Agent(st.Admin), k.ID, api.CreateComment{Body: "Why?", Path: page, Line: line}))(t)
		assert.Equal(t, []any{true, "", api.Side("")}, []any{said.Withheld, said.Quote, said.Side})
	}
	assert.Equal(t, "Short.", k.heard()[3].Quote)
}

func TestOneRequestFollowsOnlySoMuchAndTheNextGoesOn(t *testing.T) {
	t.Parallel()
	const large, count = "docs/large.txt", 16
	rest := strings.Repeat(strings.Repeat("some words ", 90)+"\n", 4000)
	k := newTalk(t, st.Options{}, nil, st.Files{large: strings.Repeat("old\n", count) + rest})
	for line := range count {
		k.say(api.CreateComment{Path: large, Line: line + 1})
	}
	k.update(st.Files{large: "new\n" + rest})
	first := k.heard()[count-1]
	assert.Nil(t, k.heard()[count-1].Current, "the same request has no second share")
	k.agent = k.Agent(st.Contributor)
	second := k.heard()[count-1]
	assert.Equal(t, []any{"old", (*api.CommentPlace)(nil)}, []any{first.Quote, first.Current})
	require.NotNil(t, second.Current)
	assert.True(t, second.Current.Gone)
}

func TestACommentWithOnlyALineAndAHeadIsFollowed(t *testing.T) {
	t.Parallel()
	k := newTalk(t, st.Options{}, nil, st.Files{page: wrapped})
	require.NoError(t, k.Registry.Find(st.Tenant, st.Repository).Store.Update(func(tx *gitstore.Tx) error {
		for i, head := range []string{k.Head, strings.Repeat("1", 40)} {
			old := map[string]any{"id": fmt.Sprint(k.ID, "-", i+1), "body": "Why?", "path": page, "line": 7, "head": head}
			require.NoError(t, tx.Apply(gitstore.Table[map[string]any]("proposal.comments").Put(gitstore.Key(k.ID, gitstore.SeqKey(uint64(i+1))), &old)))
		}
		return nil
	}))
	k.update(st.Files{page: "New.\n" + wrapped})
	spent := k.Agent(st.Contributor)
	spent.Followed = 1 << 40
	quote := func() string { return st.Must(review.Feedback(spent, k.ID))(t).Comments[0].Quote }
	assert.Empty(t, quote(), "the request has searched enough")
	all := k.heard()
	assert.Equal(t, "Tell the team.", quote(), "what was found costs nothing")
	assert.Equal(t, []any{"Tell the team.", at(page, api.After, 8)}, []any{all[0].Quote, all[0].Current})
	assert.Equal(t, []any{"", (*api.CommentPlace)(nil), 7}, []any{all[1].Quote, all[1].Current, all[1].Line}, "its head is not at hand")
}

func TestAQuoteComesFromTheFileOrIsRefused(t *testing.T) {
	t.Parallel()
	pem, _ := gittest.NewSSHKey(t)
	key := string(pem)
	k := newTalk(t, st.Options{}, nil, st.Files{page: "\uFEFF" + strings.ReplaceAll(wrapped, "\n", "\r\n"), "docs/wide.bin": "\xff\xfea\x00\n\x00", "docs/long.md": strings.Repeat("é ", 4000)})
	assert.Equal(t, "# Releasing\n\nWe release on Tuesdays,", k.say(api.CreateComment{Path: page, Line: 1, EndLine: 3}).Quote)
	said := k.say(api.CreateComment{Path: page, Line: 4, Quote: "Watch the errors"})
	assert.Equal(t, []any{"Watch\nthe errors", 4, 5}, []any{said.Quote, said.Line, said.EndLine})
	assert.Equal(t, "Tell the team.", st.Must(proposal.CommentOnSelection(k.reviewer, k.ID, api.CreateComment{Body: "x", Path: page, Line: 7}, "Tell nobody"))(t).Quote)
	assert.True(t, k.say(api.CreateComment{Path: "docs/long.md", Line: 1}).QuoteCut)

	for cause, in := range map[string]api.CreateComment{
		"does not have that quote": {Path: page, Line: 7, Quote: "Tell nobody."},
		"that quote there":         {Path: page, Line: 3, Quote: "Tell the team."},
		"more than once":           {Path: page, Quote: "the"},
		"no line 10":               {Path: page, Line: 9, EndLine: 10},
		"cannot come before":       {Path: page, Line: 3, EndLine: 2},
		"does not exist before":    {Path: page, Line: 1, Side: api.Before},
		"before or after":          {Path: page, Side: "left"},
		"not UTF-8":                {Path: "docs/wide.bin", Line: 1, Suggestion: new("b")},
		"needs the lines":          {Path: page, Suggestion: new("b")},
		"replaces whole lines":     {Path: page, Quote: "ten minutes", Suggestion: new("an hour")},
		"the same as the lines":    {Path: page, Line: 7, Suggestion: new("Tell the team.\n")},
		"replaces at most":         {Path: "docs/long.md", Line: 1, Suggestion: new("b")},
		"The suggestion has":       {Path: page, Line: 7, Suggestion: &key},
		"no such review":           {Path: page, Line: 7, Review: "x"},
	} {
		in.Body = "Why?"
		_, err := proposal.Comment(k.reviewer, k.ID, in)
		assert.ErrorContains(t, err, cause)
	}

	k.Proposal = st.Must(proposal.Update(t.Context(), k.agent, k.ID, api.UpdateProposal{Head: k.Head, Files: st.Edits(st.Files{page: key}), AllowCredentials: true}))(t)
	said = k.say(api.CreateComment{Path: page, Line: 1, EndLine: strings.Count(key, "\n")})
	assert.Equal(t, []any{"", true, 1}, []any{said.Quote, said.Withheld, said.Current.Line}, "a credential is not copied")
	assert.True(t, k.say(api.CreateComment{Path: page, Line: 3}).Withheld, "nor a line of one")
	k.Proposal = st.Must(proposal.Update(t.Context(), k.agent, k.ID, api.UpdateProposal{Head: k.Head, Files: st.Edits(st.Files{page: "Use this.\n" + key}), AllowCredentials: true}))(t)
	assert.Equal(t, "Use this.", k.say(api.CreateComment{Path: page, Line: 1}).Quote)
}

func TestAQuoteIsOnlyForThoseWhoMayReadItsFile(t *testing.T) {
	t.Parallel()
	k := newTalk(t, st.Options{}, st.Files{page: "accepted secret\n"}, st.Files{page: "proposed secret\n"})
	k.say(api.CreateComment{Path: page, Line: 1, Side: api.Before})
	suggested := k.say(api.CreateComment{Path: page, Line: 1, Suggestion: new("proposed secrets")})
	reads := func(h *registry.Handle) (quoted []bool) {
		for _, c := range st.Must(proposal.Comments(h, k.ID, api.Page{}))(t).Comments {
			require.Equal(t, []bool{c.Withheld, c.Withheld}, []bool{c.Quote == "", c.Current == nil})
			require.False(t, c.Withheld && c.Suggestion != nil)
			quoted = append(quoted, !c.Withheld)
		}
		return quoted
	}
	proposer, stranger := k.Agent(st.Contributor, api.OperationPropose), k.Agent(st.Admin)
	assert.Equal(t, []bool{true, true}, reads(k.As(st.Reader)))
	assert.Equal(t, []bool{true, true}, reads(k.agent))
	assert.Equal(t, []bool{true, false}, reads(stranger))
	assert.Equal(t, []bool{false, false}, reads(proposer))
	for _, h := range []*registry.Handle{proposer, stranger} {
		for _, guess := range []string{"proposed secret", "something else"} {
			refused(proposal.Comment(h, k.ID, api.CreateComment{Body: "x", Path: page, Quote: guess}))(t, projection.Forbidden)
		}
		refused(k.apply(h, suggested))(t, projection.Forbidden)
	}

	recallPage := func() {
		_, _, err := recall.Create(k.As(st.Admin), api.CreateRecall{Path: page, Reason: "Wrong"})
		require.NoError(t, err)
	}
	recallPage()
	assert.Equal(t, []bool{false, true}, reads(k.agent))
	k.update(st.Files{page: "proposed secret\nand more\n"})
	st.Must(k.Conclude(k.As(st.Admin), k.Decide(k.As(st.Admin), k.Proposal, api.Accept).ID, api.Accept))(t)
	recallPage()
	assert.Equal(t, []bool{false, false}, reads(k.agent), "nor from an earlier head of what is recalled")
	assert.Equal(t, []bool{true, true}, reads(k.reviewer))
}

func TestAPurgeTakesAQuoteThatWasMadeDuringItsPush(t *testing.T) {
	t.Parallel()
	remote := gittest.NewServer(t)
	k := newTalk(t, st.Options{Remote: remote}, nil, st.Files{page: wrapped})
	st.Must(proposal.Withdraw(t.Context(), k.agent, k.ID, api.Withdraw{}))(t)
	quoted := make(chan string, 1)
	remote.Intercept(func(call *gittest.Call) (none gittest.Fault) {
		if call.Step == gittest.Push && len(quoted) == 0 {
			said, _ := proposal.Comment(k.reviewer, k.ID, api.CreateComment{Body: "Why?", Path: page, Line: 7})
			quoted <- said.Quote
		}
		return none
	})
	st.Must(maintenance.Purge(t.Context(), k.As(st.Admin), k.ID))(t)
	require.Equal(t, "Tell the team.", <-quoted)
	assert.Empty(t, k.heard())
}

func TestOnlyItsAuthorEditsAComment(t *testing.T) {
	t.Parallel()
	k := newTalk(t, st.Options{}, nil, st.Files{page: wrapped})
	said := k.say(api.CreateComment{Path: page, Line: 7})
	edit := func(h *registry.Handle, id, body string) (api.Comment, error) {
		return proposal.UpdateComment(h, k.ID, id, api.UpdateComment{Body: &body})
	}
	for _, h := range []*registry.Handle{k.Agent(st.Reviewer), k.As(st.Admin), k.agent} {
		refused(edit(h, said.ID, "Fine."))(t, projection.Forbidden)
	}
	assert.Equal(t, api.Actions{api.MayResolve}, k.heard()[0].May)
	assert.Zero(t, st.Must(edit(k.reviewer, said.ID, said.Body))(t).EditedAt)
	refused(edit(k.reviewer, said.ID, " "))(t, projection.InvalidRequest)
	refused(edit(k.reviewer, k.ID+"-01", "x"))(t, projection.NotFound)
	st.Must(edit(k.reviewer, said.ID, "Which team?"))(t)
	now := k.heard()[0]
	assert.Equal(t, []any{"Which team?", false, said.Quote}, []any{now.Body, now.EditedAt.IsZero(), now.Quote})

	own := st.Must(proposal.Comment(k.agent, k.ID, api.CreateComment{Body: "Ours."}))(t)
	assert.Equal(t, "Yours.", st.Must(edit(k.agent, own.ID, "Yours."))(t).Body)
}

func TestAThreadIsResolvedAndReopened(t *testing.T) {
	t.Parallel()
	k := newTalk(t, st.Options{}, nil, st.Files{page: wrapped})
	reply := k.say(api.CreateComment{ReplyTo: k.say(api.CreateComment{ReplyTo: k.say(api.CreateComment{}).ID}).ID})
	set := func(h *registry.Handle, resolved bool) (api.Comment, error) {
		return proposal.UpdateComment(h, k.ID, reply.ID, api.UpdateComment{Resolved: &resolved})
	}
	for _, h := range []*registry.Handle{k.As(st.Reader), k.Agent(st.Reviewer), k.Agent(st.Contributor, api.OperationRead)} {
		refused(set(h, true))(t, projection.Forbidden)
	}
	st.Must(set(k.agent, true))(t)
	st.Must(set(k.reviewer, true))(t)
	assert.Equal(t, api.Actor{Subject: st.Contributor, Agent: true}, k.heard()[0].Resolved.By)
	assert.Len(t, k.Audit("resolved"), 1)
	st.Must(set(k.reviewer, false))(t)
	assert.Nil(t, k.heard()[0].Resolved)
	assert.Len(t, st.Must(library.Events(t.Context(), k.agent, api.Page{}, 0))(t).Events, 5, "the publication, three comments and the reopening")

	// A contributor settles their own thread on another's proposal, and no other.
	k.Proposal = k.Publish(k.reviewer, "docs", st.Files{page: "other\n"})
	reply = k.say(api.CreateComment{})
	refused(set(k.As(st.Contributor), true))(t, projection.Forbidden)
	reply = st.Must(proposal.Comment(k.As(st.Contributor), k.ID, api.CreateComment{Body: "Mine."}))(t)
	assert.NotNil(t, st.Must(set(k.As(st.Contributor), true))(t).Resolved)
}

func refused[T any](_ T, err error) func(*testing.T, projection.Code) {
	return func(t *testing.T, code projection.Code) {
		t.Helper()
		require.Error(t, err)
		require.Equal(t, code, projection.CodeOf(err), err)
	}
}
