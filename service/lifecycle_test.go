package service_test

import (
	"slices"
	"strings"
	"testing"

	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/client"
	"anteroom/service/internal/testkit/gittest"
	st "anteroom/service/internal/testkit/servicetest"
)

// everywhere runs a test on an embedded repository and on a real remote, which must behave alike.
func everywhere(t *testing.T, o st.Options, test func(*testing.T, *st.Service)) {
	t.Helper()
	t.Parallel()
	t.Run("embedded", func(t *testing.T) { t.Parallel(); test(t, st.Start(t, o)) })
	t.Run("remote", func(t *testing.T) {
		t.Parallel()
		o := o
		o.Remote = gittest.NewServer(t)
		test(t, st.Start(t, o))
		o.Remote.Git("fsck", "--strict")
	})
}

func same[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s is %v, want %v", what, got, want)
	}
}

func statuses(files []api.ChangedFile) string {
	var all []string
	for _, f := range files {
		all = append(all, strings.TrimSpace(string(f.Status)+" "+f.Path+" "+f.OldPath))
	}
	return strings.Join(all, ", ")
}

func decisions(rv api.Review) string {
	var all []string
	for _, f := range rv.Files {
		all = append(all, f.Path+" "+string(f.Decision))
	}
	return strings.Join(all, ", ")
}

func TestDraftEditPublishAcceptInPart(t *testing.T) {
	everywhere(t, st.Options{}, func(t *testing.T, s *st.Service) {
		ctx, agent, admin := t.Context(), s.Agent(st.Contributor), s.As(st.Admin)
		p := st.Must(agent.Propose(ctx, api.CreateProposal{Project: "docs", Title: "First", Files: st.Edits(st.Files{"docs/a.md": "a\n", "docs/gone.md": "x\n"})}))(t)
		same(t, "state", p.State, api.Draft)
		st.Refused(admin.OpenReview(ctx, p.ID, p.Head))(t, projection.ReviewIncomplete)

		s.Restart()
		edits := st.Edits(st.Files{"docs/b.md": "b\n", "docs/empty.md": "", "docs/gone.md": st.Deleted})
		edited := st.Must(agent.Update(ctx, p.ID, api.UpdateProposal{Head: p.Head, Files: edits}))(t)
		same(t, "files", statuses(edited.Files), "added docs/a.md, added docs/b.md, added docs/empty.md")
		same(t, "a draft's file", string(st.Must(agent.ProposedFile(ctx, p.ID, "docs/a.md"))(t)), "a\n")
		st.Refused(agent.Update(ctx, p.ID, api.UpdateProposal{Head: p.Head, Publish: new(true)}))(t, projection.ProposalStale)

		published := st.Must(agent.Update(ctx, p.ID, api.UpdateProposal{Head: edited.Head, Publish: new(true)}))(t)
		same(t, "the published head", published.Head, edited.Head)
		st.Refused(agent.Read(ctx, "docs/a.md", ""))(t, projection.NotFound)
		st.Refused(agent.Read(ctx, "docs/a.md", published.Head))(t, projection.NotFound)

		review := st.Must(admin.OpenReview(ctx, p.ID, published.Head))(t)
		same(t, "the link", published.ReviewURL, s.URL+"/reviews/"+review.ID)
		st.Refused(admin.TryConclude(ctx, review.ID, api.Accept))(t, projection.ReviewIncomplete)
		admin.Approve(published, "docs/a.md", "docs/b.md", "docs/empty.md")
		st.Refused(admin.TryConclude(ctx, review.ID, api.Accept))(t, projection.ReviewIncomplete)

		outcome := admin.Accept(published, "docs/b.md")
		same(t, "content", agent.Text("docs/a.md")+agent.Text("docs/empty.md"), "a\n")
		st.Refused(agent.Read(ctx, "docs/b.md", ""))(t, projection.NotFound)
		same(t, "commit", st.Must(agent.Proposal(ctx, p.ID))(t).Commit, outcome.Commit)
		same(t, "receipt", st.Must(agent.Receipt(ctx, p.ID))(t).Signature, outcome.Receipt.Signature)
		same(t, "files in the receipt", len(outcome.Receipt.Files), 3)
		st.Refused(agent.Update(ctx, p.ID, api.UpdateProposal{Head: published.Head, Title: new("Late")}))(t, projection.ProposalClosed)
	})
}

func TestChallengeIsBoundAndSpentOnce(t *testing.T) {
	everywhere(t, st.Options{}, func(t *testing.T, s *st.Service) {
		ctx, admin := t.Context(), s.As(st.Admin)
		p := s.Agent(st.Contributor).Publish("docs", "Two", st.Files{"docs/a.md": "a\n", "docs/b.md": "b\n"})
		other := admin.Client.Review(admin.Approve(admin.Publish("docs", "Other", st.Files{"docs/c.md": "c\n"})).ID)
		id := admin.Approve(p).ID
		review := admin.Client.Review(id)
		challenge := st.Must(review.Challenge(ctx, api.Accept))(t).Challenge

		st.Refused(review.Reject(ctx, challenge))(t, projection.Forbidden)
		st.Refused(other.Accept(ctx, challenge))(t, projection.Forbidden)
		st.Refused(s.As(st.OtherAdmin).Client.Review(id).Accept(ctx, challenge))(t, projection.Forbidden)
		st.Refused(s.As(st.Reviewer).Client.Review(id).Challenge(ctx, api.Accept))(t, projection.Forbidden)
		st.Refused(s.Agent(st.Admin).Client.Review(id).Accept(ctx, challenge))(t, projection.Forbidden)
		s.As(st.Reviewer).Approve(p, "docs/b.md")
		st.Refused(review.Accept(ctx, challenge))(t, projection.ReviewStale)

		admin.Approve(p, "docs/b.md")
		challenge, unused := st.Must(review.Challenge(ctx, api.Accept))(t).Challenge, st.Must(review.Challenge(ctx, api.Reject))(t).Challenge
		first := st.Must(review.Accept(ctx, challenge))(t)
		s.Restart()
		same(t, "the second outcome", st.Must(review.Accept(ctx, challenge))(t).Receipt.ID, first.Receipt.ID)
		st.Refused(review.Reject(ctx, unused))(t, projection.ProposalClosed)
		same(t, "accepted commits", len(st.Must(admin.History(ctx, "", api.Page{}))(t).History), 1)
	})
}

func TestNewHeadKeepsOnlyTheDecisionsThatHold(t *testing.T) {
	everywhere(t, st.Options{}, func(t *testing.T, s *st.Service) {
		ctx, agent, admin := t.Context(), s.Agent(st.Contributor), s.As(st.Admin)
		p := agent.Publish("docs", "Three", st.Files{"docs/a.md": "a\n", "docs/b.md": "b\n", "docs/run.sh": "true\n"})
		old := admin.Client.Review(admin.Approve(p).ID)
		challenge := st.Must(old.Challenge(ctx, api.Accept))(t).Challenge
		edits := append(st.Edits(st.Files{"docs/b.md": "B\n"}), api.FileEdit{Path: "docs/run.sh", Executable: new(true)})
		p = st.Must(agent.Update(ctx, p.ID, api.UpdateProposal{Head: p.Head, Files: edits}))(t)

		st.Refused(old.Accept(ctx, challenge))(t, projection.ReviewStale)
		st.Refused(old.Decide(ctx, api.FileDecision{Path: "docs/a.md", Decision: api.Accept}))(t, projection.ReviewStale)
		same(t, "stale", st.Must(old.Get(ctx))(t).Stale, true)
		same(t, "decisions", decisions(st.Must(admin.OpenReview(ctx, p.ID, p.Head))(t)), "docs/a.md accept, docs/b.md pending, docs/run.sh pending")
		admin.Accept(p)
		files := st.Must(agent.AllFiles(ctx, client.FileFilter{}))(t).Files
		same(t, "executable", files[2].Executable && !files[0].Executable, true)
	})
}

func TestRenameIsOneDecision(t *testing.T) {
	everywhere(t, st.Options{}, func(t *testing.T, s *st.Service) {
		admin, text := s.As(st.Admin), strings.Repeat("a line that stays\n", 9)
		admin.Land("docs", st.Files{"docs/a.md": text, "docs/b.md": "b\n", "docs/c.md": "c\n", "docs/Case.md": "case\n"})
		p := admin.Publish("docs", "Move", st.Files{
			"docs/a.md": st.Deleted, "docs/new/a.md": text + "more\n", "docs/b.md": st.Deleted, "docs/new/b.md": "b\n", "docs/c.md": st.Deleted,
			"docs/Case.md": st.Deleted, "docs/case.md": "case\n",
		})
		same(t, "files", statuses(p.Files), "deleted docs/c.md, renamed docs/case.md docs/Case.md, renamed docs/new/a.md docs/a.md, renamed docs/new/b.md docs/b.md")
		admin.Accept(p, "docs/new/b.md")
		var paths []string
		for _, f := range st.Must(admin.AllFiles(t.Context(), client.FileFilter{}))(t).Files {
			paths = append(paths, f.Path)
		}
		same(t, "accepted", strings.Join(paths, " "), "docs/b.md docs/case.md docs/new/a.md")
	})
}

func TestDependentsJoinTheReview(t *testing.T) {
	t.Parallel()
	s := st.Start(t, st.Options{})
	ctx, admin := t.Context(), s.As(st.Admin)
	document := func(id, dependsOn, body string) string {
		return "---\ncontext_room:\n  id: " + id + "\n  depends_on: [" + dependsOn + "]\n---\n" + body
	}
	admin.Land("docs", st.Files{
		"docs/a.md": document("x.a", "", "one\n"), "docs/b.md": document("x.b", "x.a", ""), "docs/c.md": document("x.c", "x.b", ""),
	})
	p := admin.Publish("docs", "Change a", st.Files{"docs/a.md": document("x.a", "", "two\n")})
	review := st.Must(admin.OpenReview(ctx, p.ID, p.Head))(t)
	same(t, "decisions", decisions(review), "docs/a.md pending, docs/b.md pending")
	same(t, "status", review.Files[1].Status, api.Dependent)
	st.Must(admin.Client.Review(review.ID).Decide(ctx, api.FileDecision{Path: "docs/a.md", Decision: api.Accept}))(t)
	st.Refused(admin.TryConclude(ctx, review.ID, api.Accept))(t, projection.ReviewIncomplete)

	admin.Approve(p)
	p = st.Must(admin.Update(ctx, p.ID, api.UpdateProposal{Head: p.Head, Files: st.Edits(st.Files{"docs/a.md": document("x.a", "", "three\n")})}))(t)
	same(t, "decisions", decisions(st.Must(admin.OpenReview(ctx, p.ID, p.Head))(t)), "docs/a.md pending, docs/b.md pending")
	admin.Accept(p)
}

func TestFeedbackReachesTheAuthor(t *testing.T) {
	t.Parallel()
	s := st.Start(t, st.Options{})
	ctx, agent, reviewer := t.Context(), s.Agent(st.Contributor), s.As(st.Reviewer)
	p := agent.Publish("docs", "Guide", st.Files{"docs/a.md": "one\ntwo\n"})
	review := reviewer.Client.Review(st.Must(reviewer.OpenReview(ctx, p.ID, p.Head))(t).ID)
	st.Must(review.Decide(ctx, api.FileDecision{Path: "docs/a.md", Decision: api.NeedsChanges}))(t)
	asked := st.Must(reviewer.Comment(ctx, p.ID, api.CreateComment{Body: "<b>Why</b> /etc/hosts?", Path: "docs/a.md", Line: 2}))(t)

	st.Refused(reviewer.Comment(ctx, p.ID, api.CreateComment{Body: "x", Path: "docs/a.md", Line: 99}))(t, projection.InvalidRequest)
	st.Refused(reviewer.Comment(ctx, p.ID, api.CreateComment{Body: "x", Path: "docs/none.md"}))(t, projection.InvalidRequest)
	st.Refused(reviewer.Comment(ctx, p.ID, api.CreateComment{Body: "x", ReplyTo: p.ID + "-7"}))(t, projection.NotFound)
	st.Refused(s.As(st.Reader).Comment(ctx, p.ID, api.CreateComment{Body: "x"}))(t, projection.Forbidden)

	feedback := st.Must(agent.Feedback(ctx, p.ID))(t)
	same(t, "needs changes", feedback.NeedsChanges, true)
	same(t, "decision", feedback.Decisions[0], api.FileDecision{Path: "docs/a.md", Decision: api.NeedsChanges})
	same(t, "comment", feedback.Comments[0].Body, "<b>Why</b> /etc/hosts?")
	st.Must(agent.Comment(ctx, p.ID, api.CreateComment{Body: "Mended.", ReplyTo: asked.ID}))(t)
	p = st.Must(agent.Update(ctx, p.ID, api.UpdateProposal{Head: p.Head, Files: st.Edits(st.Files{"docs/a.md": "one\n"})}))(t)
	same(t, "needs changes", p.NeedsChanges, false)

	var kinds []string
	for _, e := range st.Must(agent.Events(ctx, api.Page{}, 0))(t).Events {
		kinds = append(kinds, e.Kind)
	}
	same(t, "events", strings.Join(kinds, " "), "published changes_requested commented commented published")
	same(t, "another project's events", len(st.Must(s.Agent(st.Contributor, "skills").Events(ctx, api.Page{}, 0))(t).Events), 0)
}

func TestSecondPerson(t *testing.T) {
	t.Parallel()
	s := st.Start(t, st.Options{Tenant: st.Fields{"require_second_person": true}})
	ctx, ada, abe := t.Context(), s.As(st.Admin), s.As(st.OtherAdmin)
	p := s.Agent(st.Admin).Publish("docs", "By Ada's agent", st.Files{"docs/a.md": "a\n"})
	st.Refused(ada.TryConclude(ctx, ada.Approve(p).ID, api.Accept))(t, projection.Forbidden)
	abe.Accept(p)

	p = s.Agent(st.Contributor).Publish("docs", "Touched by Ada", st.Files{"docs/b.md": "b\n"})
	p = st.Must(ada.Update(ctx, p.ID, api.UpdateProposal{Head: p.Head, Files: st.Edits(st.Files{"docs/b.md": "mine\n"})}))(t)
	st.Refused(ada.TryConclude(ctx, ada.Approve(p).ID, api.Accept))(t, projection.Forbidden)
	same(t, "state", ada.Reject(p).State, api.Rejected)
}

func TestTaskKeysIdempotencyAndWithdrawal(t *testing.T) {
	everywhere(t, st.Options{}, func(t *testing.T, s *st.Service) {
		ctx, agent := t.Context(), s.Agent(st.Contributor)
		in := api.CreateProposal{Project: "docs", Title: "Task", Task: "task-1", Files: st.Edits(st.Files{"docs/a.md": "a\n"})}
		first := st.Must(agent.Propose(ctx, in))(t)
		in.Files, in.Publish = st.Edits(st.Files{"docs/b.md": "b\n"}), true
		resumed := st.Must(agent.Propose(ctx, in))(t)
		same(t, "id", resumed.ID, first.ID)
		same(t, "files", statuses(resumed.Files), "added docs/a.md, added docs/b.md")
		same(t, "another author's proposal is the same", st.Must(s.Agent(st.Reviewer).Propose(ctx, in))(t).ID == first.ID, false)

		st.Refused(s.Agent(st.Admin).Withdraw(ctx, first.ID, ""))(t, projection.Forbidden)
		st.Refused(s.Agent(st.Admin).ProposedFile(ctx, first.ID, "docs/a.md"))(t, projection.NotFound)
		same(t, "state", st.Must(agent.Withdraw(ctx, first.ID, resumed.Head))(t).State, api.Withdrawn)
		same(t, "a closed proposal is resumed", st.Must(agent.Propose(ctx, in))(t).ID == first.ID, false)

		in.Task = ""
		once := st.Must(agent.ProposeOnce(ctx, "key", in))(t)
		same(t, "the repeat's id", st.Must(agent.ProposeOnce(ctx, "key", in))(t).ID, once.ID)
		in.Title = "Other"
		st.Refused(agent.ProposeOnce(ctx, "key", in))(t, projection.KeyReused)

		var ids []string
		for page := (api.Page{Limit: 1}); len(ids) == 0 || page.Cursor != ""; {
			list := st.Must(agent.Proposals(ctx, client.ProposalFilter{State: api.Published}, page))(t)
			ids, page.Cursor = append(ids, list.Proposals[0].ID), list.Next
		}
		same(t, "published proposals", len(ids), 3)
		same(t, "the newest", ids[0], once.ID)
		same(t, "listed after withdrawal", slices.Contains(ids, first.ID), false)
	})
}

func TestAbandonedDraftExpires(t *testing.T) {
	t.Parallel()
	s := st.Start(t, st.Options{Env: map[string]string{"ANTEROOM_DRAFT_TTL": "1s"}})
	ctx, agent := t.Context(), s.Agent(st.Contributor)
	published := agent.Publish("docs", "Stays", st.Files{"docs/b.md": "b\n"})
	draft := st.Must(agent.Propose(ctx, api.CreateProposal{Project: "docs", Title: "Draft", Files: st.Edits(st.Files{"docs/a.md": "a\n"})}))(t)
	st.Eventually(t, "the draft and its worktree to go", func() bool {
		return st.Must(agent.Proposal(ctx, draft.ID))(t).State == api.Withdrawn && len(worktrees(t, s)) == 0
	})
	same(t, "the published one", st.Must(agent.Proposal(ctx, published.ID))(t).State, api.Published)
}

func TestHistoryAndRevert(t *testing.T) {
	everywhere(t, st.Options{}, func(t *testing.T, s *st.Service) {
		ctx, agent, admin := t.Context(), s.Agent(st.Contributor), s.As(st.Admin)
		first := admin.Land("docs", st.Files{"docs/a.md": lines})
		second := admin.Accept(agent.Publish("docs", "Regret", st.Files{"docs/a.md": edited("one", "ONE"), "docs/b.md": "b\n"}))
		hidden := admin.Land("skills", st.Files{"skills/x.md": "x\n"})
		admin.Land("docs", st.Files{"docs/a.md": edited("one", "ONE", "nine", "NINE")})

		history := st.Must(agent.History(ctx, "docs/a.md", api.Page{}))(t).History
		same(t, "changes", len(history), 3)
		same(t, "proposed by", history[1].ProposedBy, api.Actor{Subject: st.Contributor, Agent: true})
		same(t, "accepted by", history[1].AcceptedBy, st.Admin)
		same(t, "external", history[1].External, false)
		same(t, "changes that the agent sees", len(st.Must(agent.History(ctx, "", api.Page{}))(t).History), 3)
		same(t, "an old revision", string(st.Must(agent.Read(ctx, "docs/a.md", first.Commit))(t).Content), lines)

		st.Refused(agent.Revert(ctx, hidden.Commit))(t, projection.NotFound)
		admin.Accept(st.Must(agent.Revert(ctx, second.Commit))(t))
		same(t, "content", agent.Text("docs/a.md"), edited("nine", "NINE"))
		st.Refused(agent.Read(ctx, "docs/b.md", ""))(t, projection.NotFound)
	})
}

func TestNewProjectInAnEmptySharedRepository(t *testing.T) {
	everywhere(t, st.Options{Shared: true}, func(t *testing.T, s *st.Service) {
		ctx, admin := t.Context(), s.As(st.Admin)
		found := func(id string) api.Proposal {
			files := st.Edits(st.Files{"projects/" + id + "/docs/README.md": "# " + id + "\n"})
			return st.Must(s.Agent(st.Contributor, id).Propose(ctx, api.CreateProposal{Project: id, ProjectTitle: id, Title: "Found", Files: files, Publish: true}))(t)
		}
		atlas, beacon := found("atlas"), found("beacon")
		st.Refused(admin.TryConclude(ctx, admin.Approve(atlas, "projects.json").ID, api.Accept))(t, projection.InvalidManifest)
		admin.Accept(atlas)
		same(t, "the second's problem", st.Must(admin.Proposal(ctx, beacon.ID))(t).Problem.Code, projection.OutOfScope)
		admin.Accept(st.Must(admin.Update(ctx, beacon.ID, api.UpdateProposal{Head: beacon.Head, ProjectTitle: "Beacon"}))(t))
		same(t, "projects", len(st.Must(admin.Projects(ctx, api.Page{}))(t).Projects), 2)
		same(t, "content", s.Agent(st.Reader, "beacon").Text("projects/beacon/docs/README.md"), "# beacon\n")
		st.Refused(s.Agent(st.Reader, "beacon").Read(ctx, "projects/atlas/docs/README.md", ""))(t, projection.NotFound)
	})
}
