package e2e

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"anteroom/service/api"
	"anteroom/service/client"
	"anteroom/service/internal/testkit/gittest"
	"anteroom/service/internal/testkit/servicetest"
)

// A driver is an admin at one repository.
type driver struct {
	servicetest.Member
	t *testing.T
}

type texts = servicetest.Files

func change(project, title string, files texts) api.CreateProposal {
	return api.CreateProposal{Project: project, Title: title, Files: servicetest.Edits(files), Publish: true}
}

// note is a change to the project docs that touches one file of its own.
func note(name string) api.CreateProposal {
	return change("docs", "Add "+name, texts{"docs/" + name + ".md": name + "\n"})
}

// propose builds on the newest revision, unless in names another.
func (d *driver) propose(in api.CreateProposal) api.Proposal {
	d.t.Helper()
	in.Base = cmp.Or(in.Base, d.Revision())
	p, err := d.Propose(d.t.Context(), in)
	require.NoError(d.t, err)
	return p
}

func (d *driver) reread(p api.Proposal) api.Proposal {
	d.t.Helper()
	p, err := d.Proposal(d.t.Context(), p.ID)
	require.NoError(d.t, err)
	return p
}

func (d *driver) refresh() api.Repository {
	d.t.Helper()
	condition, err := d.Refresh(d.t.Context())
	require.NoError(d.t, err)
	return condition
}

// byBranch lists every proposal. An outside change has no branch of its own, and goes by its id.
func (d *driver) byBranch() map[string]api.Proposal {
	d.t.Helper()
	all := map[string]api.Proposal{}
	for p, err := range d.AllProposals(d.t.Context(), client.ProposalFilter{}) {
		require.NoError(d.t, err)
		if p.Outside {
			p.Branch = p.ID
		}
		require.NotContains(d.t, all, p.Branch)
		all[p.Branch] = p
	}
	return all
}

// found refreshes, and returns the proposal of a branch.
func (d *driver) found(branch string) api.Proposal {
	d.t.Helper()
	d.refresh()
	all := d.byBranch()
	require.Contains(d.t, all, branch)
	return all[branch]
}

// adopt refreshes, and accepts the outside change that then waits.
func (d *driver) adopt() api.Outcome {
	d.t.Helper()
	return d.conclude(d.reread(api.Proposal{ID: d.refresh().OutsideChange}), api.Accept)
}

// A verdict is a final decision that only remains to be sent.
type verdict struct {
	review    client.Review
	seen      api.Review
	action    api.Decision
	challenge string
}

// tryReview accepts every file but those dropped, and takes a challenge.
func (d *driver) tryReview(ctx context.Context, p api.Proposal, action api.Decision, dropped ...string) (v verdict, err error) {
	if action == api.Accept {
		v.seen, err = d.TryApprove(ctx, p, dropped...)
	} else {
		v.seen, err = d.OpenReview(ctx, p.ID, p.Head)
	}
	if err != nil {
		return v, err
	}
	v.review, v.action = d.Client.Review(v.seen.ID), action
	challenge, err := v.review.Challenge(ctx, action)
	v.challenge = challenge.Challenge
	return v, err
}

func (d *driver) review(p api.Proposal, action api.Decision, dropped ...string) verdict {
	d.t.Helper()
	v, err := d.tryReview(d.t.Context(), p, action, dropped...)
	require.NoError(d.t, err)
	return v
}

func (v verdict) send(ctx context.Context) (api.Outcome, error) {
	if v.action == api.Accept {
		return v.review.Accept(ctx, v.challenge)
	}
	return v.review.Reject(ctx, v.challenge)
}

func (d *driver) conclude(p api.Proposal, action api.Decision, dropped ...string) api.Outcome {
	d.t.Helper()
	outcome, err := d.review(p, action, dropped...).send(d.t.Context())
	require.NoError(d.t, err)
	return outcome
}

// await polls the repository's condition, which asks nothing of the remote.
func (d *driver) await(what string, holds func(api.Repository) bool) (condition api.Repository) {
	d.t.Helper()
	servicetest.Eventually(d.t, what, func() bool {
		var err error
		condition, err = d.Get(d.t.Context())
		return err == nil && holds(condition)
	})
	return condition
}

func isReady(r api.Repository) bool    { return r.State == api.RepositoryReady }
func hasProblem(r api.Repository) bool { return r.Problem != nil }

func refusedWith(t *testing.T, err error, code api.Code, cause string) {
	t.Helper()
	var problem *api.Problem
	require.ErrorAs(t, err, &problem)
	require.Equal(t, code, problem.Code, problem.Detail)
	require.Contains(t, problem.Detail, cause)
}

// journal returns the whole audit log, having checked its chain.
func (d *driver) journal() (entries []api.AuditEntry) {
	d.t.Helper()
	for e, err := range client.All(func(page api.Page) ([]api.AuditEntry, string, error) {
		log, err := d.Audit(d.t.Context(), "", page)
		return log.Entries, log.Next, err
	}) {
		require.NoError(d.t, err)
		entries = append(entries, e)
	}
	slices.SortFunc(entries, func(a, b api.AuditEntry) int { return int(a.Seq) - int(b.Seq) })
	for i, e := range entries {
		unhashed := e
		unhashed.Hash = ""
		require.Equal(d.t, fmt.Sprintf("%x", sha256.Sum256(servicetest.Must(json.Marshal(unhashed))(d.t))), e.Hash)
		require.True(d.t, i == 0 || e.Previous == entries[i-1].Hash)
	}
	return entries
}

const logRef = "refs/anteroom/decided"

func plainStateRef(branch string) string {
	return fmt.Sprintf("refs/anteroom/state/%x", sha256.Sum256([]byte(branch)))
}

// agreesWith checks that the states, the journal and a plain remote's refs tell
// one story, in which nothing happened twice. Stock git reads the remote.
func (d *driver) agreesWith(remote *gittest.Repo) {
	t := d.t
	t.Helper()
	condition := d.refresh()
	require.Equal(t, api.RepositoryReady, condition.State)

	landed := map[string][]string{}
	for line := range strings.Lines(remote.Git("log", "--first-parent", "--format=%H %(trailers:key=Context-Room-Proposal,valueonly,separator=+)", "main")) {
		if commit, branch, ok := strings.Cut(strings.TrimSpace(line), " "); ok {
			landed[branch] = append(landed[branch], commit)
		}
	}
	refs := map[string]string{}
	for line := range strings.Lines(remote.Git("for-each-ref", "--format=%(refname) %(objectname) %(parent) %(trailers:key=Context-Room-Terminal-Decision,valueonly,separator=+)")) {
		words := strings.Fields(line)
		if refs[words[0]] = words[1]; len(words) == 4 && words[0] != logRef {
			refs[words[0]] = words[3] + " " + words[2]
		}
	}
	// The log stands for the refs of older decisions.
	logged := map[string]string{}
	if log := refs[logRef]; log != "" {
		markers := append([]string{"log", "--no-walk", "--format=%H|%P|%(trailers:key=Context-Room-Terminal-Decision,key=Context-Room-Proposal,valueonly,separator=|)"},
			strings.Fields(remote.Git("log", "--first-parent", "--grep=^Keep decisions", "--format=%P", log))...)
		for line := range strings.Lines(remote.Git(markers...)) {
			if words := strings.Split(strings.TrimSpace(line), "|"); len(words) == 4 {
				logged[plainStateRef(words[3])] = words[2] + " " + words[1]
			} else {
				logged["refs/anteroom/adopted/"+words[1]] = words[0]
			}
		}
		delete(refs, logRef)
	}
	closings := map[string][]string{}
	for _, e := range d.journal() {
		if e.Kind == api.EventAccepted || e.Kind == api.EventRejected || e.Kind == api.EventWithdrawn {
			closings[e.Proposal] = append(closings[e.Proposal], e.Kind)
		}
	}

	wantRefs, wantLanded, wantClosings := map[string]string{gittest.Main: condition.Revision}, map[string][]string{}, map[string][]string{}
	for branch, p := range d.byBranch() {
		retired := refs[plainStateRef(branch)] == "" && logged[plainStateRef(branch)] != ""
		switch state := p.State; {
		case p.Outside && p.Commit == p.Head:
			adoption := "refs/anteroom/adopted/" + p.Head
			wantRefs[adoption] = cmp.Or(refs[adoption], logged[adoption], "a marker")
			refs[adoption] = cmp.Or(refs[adoption], logged[adoption])
		case p.Outside:
		case retired && state == api.Accepted:
			require.Equal(t, "accepted "+p.Head, logged[plainStateRef(branch)])
			wantLanded[branch] = []string{p.Commit}
		case retired:
			require.Contains(t, []api.State{api.Rejected, api.Withdrawn}, state)
			require.Equal(t, "rejected "+p.Head, logged[plainStateRef(branch)])
		case state.Open() && state != api.Draft:
			wantRefs["refs/heads/"+branch], wantRefs[plainStateRef(branch)] = p.Head, p.Head
		case state == api.Accepted:
			wantRefs[plainStateRef(branch)], wantLanded[branch] = "accepted "+p.Head, []string{p.Commit}
		case !state.Open():
			wantRefs["refs/heads/"+branch], wantRefs[plainStateRef(branch)] = p.Head, "rejected "+p.Head
			wantRefs["refs/anteroom/rejected/"+strings.TrimPrefix(branch, "proposal/")+"-"+p.Head[:12]] = p.Head
		}
		if !p.State.Open() {
			wantClosings[p.ID] = []string{string(p.State)}
		}
	}
	require.Equal(t, wantRefs, refs)
	require.Equal(t, wantLanded, landed)
	require.Equal(t, wantClosings, closings)
}
