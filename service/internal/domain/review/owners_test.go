package review_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"anteroom/config"
	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/domain/delivery"
	"anteroom/service/internal/domain/layout"
	"anteroom/service/internal/domain/library"
	"anteroom/service/internal/domain/proposal"
	"anteroom/service/internal/domain/review"
	"anteroom/service/internal/testkit/domaintest"
	"anteroom/service/internal/testkit/gittest"
	st "anteroom/service/internal/testkit/servicetest"
)

const (
	pat, pia = "pat@example.test", "pia@example.test"
	payments = "docs/payments/AGENTS.md"

	teamRules = `
groups:
  payments: [pat@example.test, pia@example.test]
rules:
  - paths: [docs/payments/]
    owners: ["group:payments"]
  - paths: [docs/data/]
    owners: [rita@example.test]
  - paths: [docs/]
    only: executable
    approvals: 2
`
)

// newTeams has the usual members, and two contributors who own the payments folder.
func newTeams(t *testing.T, o st.Options) *fixture {
	t.Helper()
	f := &fixture{Domain: domaintest.New(t, o), t: t, author: st.Contributor}
	f.setRole(pat, config.Contributor)
	f.setRole(pia, config.Contributor)
	f.setRules(teamRules)
	return f
}

// setRole takes somebody out of the tenants file if the role is zero.
func (f *fixture) setRole(subject string, role config.Role) {
	f.Config.Tenants = slices.Clone(f.Config.Tenants)
	members := slices.DeleteFunc(slices.Clone(f.Config.Tenants[0].Members), func(m config.Member) bool { return strings.EqualFold(m.Subject, subject) })
	if role != 0 {
		members = append(members, config.Member{Subject: subject, Role: role})
	}
	f.Config.Tenants[0].Members = members
	f.Clock.Advance(time.Second)
	require.NoError(f.t, f.Registry.Apply(f.Config.Tenants))
	f.Clock.Advance(time.Second)
}

func (f *fixture) setRules(text string) { f.Land(api.RulesProject, st.Files{layout.RulesFile: text}) }

func (f *fixture) propose(files st.Files) { f.open(f.Publish(f.Agent(f.author), "docs", files)) }

func (f *fixture) reread() { f.Review = st.Must(review.Get(f.As(st.Reader), f.ID))(f.t) }

// turns lists those in whose queue the proposal is marked as theirs.
func (f *fixture) turns() (people []string) {
	for _, m := range f.Config.Tenants[0].Members {
		for _, p := range st.Must(proposal.List(f.As(m.Subject), proposal.Filter{}, api.Page{}))(f.t).Proposals {
			if p.ID == f.Proposal.ID && p.YourTurn {
				people = append(people, m.Subject)
			}
		}
	}
	slices.Sort(people)
	return people
}

// told lists the proposal's events that name somebody.
func (f *fixture) told() (lines []string) {
	for _, e := range st.Must(library.Events(f.t.Context(), f.Agent(st.Reader), api.Page{}, 0))(f.t).Events {
		if e.Proposal == f.Proposal.ID && e.Needed != nil {
			lines = append(lines, e.Kind+" "+strings.ReplaceAll(strings.Join(e.Needed, " "), "@example.test", ""))
		}
	}
	return lines
}

func TestOnlyItsOwnersAcceptATeamsFile(t *testing.T) {
	t.Parallel()
	f := newTeams(t, st.Options{})
	f.propose(st.Files{payments: "Refund within a day.\n"})
	assert.Equal(t, []string{pat, pia}, f.turns())

	f.decide(st.Reviewer, payments, api.Accept)
	f.decide(st.Admin, payments, api.Accept)
	file := f.file(payments)
	assert.Equal(t, api.IgnoredNotOwner, file.Decisions[0].Ignored)
	assert.Equal(t, []api.Need{{Accepts: 1, From: []string{"group:payments"}, People: []string{pat, pia}}}, file.Needs)
	err := f.accept(st.Admin)
	requireCode(t, projection.ReviewIncomplete, err)
	assert.Contains(t, api.FaultOf(err).Detail, "1 more accept from group:payments. rita@example.test does not own it.")

	f.decide(pat, payments, api.Accept)
	assert.Equal(t, []string{pat, pia}, f.turns(), "either concludes")
	requireCode(t, projection.Forbidden, f.accept(st.Reviewer))
	require.NoError(t, f.accept(pia))

	receipt := st.Must(review.Receipt(f.As(st.Reader), f.Proposal.ID))(t)
	var sent api.Receipt
	require.NoError(t, json.Unmarshal(st.Must(json.Marshal(receipt))(t), &sent))
	assert.Equal(t, string(st.Must(json.Marshal(receipt))(t)), string(st.Must(json.Marshal(sent))(t)), "a client can encode what was signed")
	assert.Equal(t, []any{pia, []string{"group:payments"}, pat, 3}, []any{sent.DecidedBy, sent.Files[0].Owners, sent.Files[0].DecidedBy, len(sent.Files[0].Decisions)})

	f.setRules("")
	f.reread()
	assert.Equal(t, api.IgnoredNotOwner, f.file(payments).Decisions[0].Ignored, "a closed review stays as it was judged")
}

func TestAnOwnerDecidesOnlyTheirOwnFiles(t *testing.T) {
	t.Parallel()
	f := newTeams(t, st.Options{})
	f.propose(st.Files{payments: "a\n", "docs/data/etl.md": "b\n"})
	_, err := review.Decide(t.Context(), f.As(pat), f.ID, api.Decide{Decisions: []api.FileDecision{{Path: payments, Decision: api.Accept}, {Path: "docs/data/etl.md", Decision: api.Reject}}})
	requireCode(t, projection.Forbidden, err)
	_, err = review.Decide(t.Context(), f.Agent(pat), f.ID, one(payments, api.Accept))
	requireCode(t, projection.Forbidden, err)
	assert.Equal(t, []string{pat, pia, st.Reviewer}, f.turns(), "a refused request decides nothing")

	f.decide(pat, payments, api.Accept)
	assert.Equal(t, []string{st.Reviewer}, f.turns())
	f.decide(st.Reviewer, "docs/data/etl.md", api.Accept)
	assert.Equal(t, []string{st.OtherAdmin, st.Admin}, f.turns(), "nobody owns both")
	assert.Equal(t, []string{"published pat pia rita", "needed abe ada"}, f.told())
	_, err = f.Conclude(f.As(pat), f.ID, api.Reject)
	requireCode(t, projection.Forbidden, err)
	require.NoError(t, f.accept(st.Admin))
}

func TestWhatCountsAsExecutable(t *testing.T) {
	t.Parallel()
	f := newTeams(t, st.Options{})
	f.propose(st.Files{
		"docs/a.md": "text\n", "docs/a.json": "{}\n", "docs/a.py": "pass\n", "docs/tool": "#!/bin/sh\n",
		"docs/.mcp.json":  `{"mcpServers": {"a": {"command": "a"}}}`,
		"docs/s/SKILL.md": "---\nname: s\ndescription: Does.\nallowed-tools: Bash\n---\n",
	})
	required := map[string]int{}
	for _, file := range f.Files {
		required[file.Path] = file.AcceptsRequired
	}
	assert.Equal(t, map[string]int{"docs/a.md": 1, "docs/a.json": 1, "docs/a.py": 2, "docs/tool": 2, "docs/.mcp.json": 2, "docs/s/SKILL.md": 2}, required)
}

func TestANewInstallTargetMakesAnOpenReviewLookAgain(t *testing.T) {
	t.Parallel()
	f := newTeams(t, st.Options{})
	f.propose(st.Files{"docs/a.json": `{"mcpServers": {"a": {"command": "a"}}}`})
	f.decide(st.Reviewer, "docs/a.json", api.Accept)
	f.setRules(teamRules + "projects:\n  docs:\n    install: {docs/a.json: .mcp.json}\n")
	requireCode(t, projection.ReviewStale, f.accept(st.Admin))
	f.open(f.Proposal)
	assert.Equal(t, 2, f.file("docs/a.json").AcceptsRequired)
	requireCode(t, projection.ReviewIncomplete, f.accept(st.Admin))
}

func TestAChangeOfRulesAppliesAtOnce(t *testing.T) {
	t.Parallel()
	f := newTeams(t, st.Options{})
	f.propose(st.Files{payments: "a\n"})
	f.decide(pat, payments, api.Accept)
	challenge := f.challenge()

	f.setRules("rules: [{paths: [docs/], owners: [rita@example.test]}]")
	requireCode(t, projection.ReviewStale, f.confirm(st.Admin, challenge.Challenge))
	requireCode(t, projection.Forbidden, f.accept(pat))
	assert.Equal(t, []string{st.Reviewer}, f.turns())
	assert.Equal(t, []string{"published pat pia", "needed rita"}, f.told())

	f.setRules(teamRules)
	require.NoError(t, f.accept(pat))
}

func TestAProposalIsNeverJudgedByItsOwnRules(t *testing.T) {
	t.Parallel()
	f := newTeams(t, st.Options{})
	f.setRules("rules: [{paths: [./], owners: [pat@example.test]}]")
	f.open(f.Publish(f.As(pat), api.RulesProject, st.Files{layout.RulesFile: "rules: [{paths: [.anteroom/], owners: [pat@example.test]}]"}))
	_, err := review.Decide(t.Context(), f.As(pat), f.ID, one(layout.RulesFile, api.Accept))
	requireCode(t, projection.Forbidden, err)
	f.decide(st.Reviewer, layout.RulesFile, api.Accept)
	requireCode(t, projection.ReviewIncomplete, f.accept(st.Admin))
	f.decide(st.Admin, layout.RulesFile, api.Accept)
	require.NoError(t, f.accept(st.Admin))

	// A rule that names the file adds to the admin's accept, and never replaces it.
	f.open(f.Publish(f.As(pia), api.RulesProject, st.Files{layout.RulesFile: "# none\n"}))
	f.decide(pat, layout.RulesFile, api.Accept)
	requireCode(t, projection.ReviewIncomplete, f.accept(st.Admin))
	f.decide(st.Admin, layout.RulesFile, api.Accept)
	requireCode(t, projection.Forbidden, f.accept(pat))
	require.NoError(t, f.accept(st.Admin))
}

func TestARemovedOwnersAcceptStopsCountingForGood(t *testing.T) {
	t.Parallel()
	f := newTeams(t, st.Options{})
	f.propose(st.Files{payments: "a\n"})
	f.decide(pat, payments, api.Accept)
	f.setRole(pat, 0)
	f.setRole(pia, 0)
	f.decide(st.Reviewer, payments, api.Accept)
	err := f.accept(st.Admin)
	requireCode(t, projection.ReviewIncomplete, err)
	assert.Contains(t, api.FaultOf(err).Detail, "Too few members", "a folder whose owners have left is not open to all")
	assert.Equal(t, []string{st.OtherAdmin, st.Admin}, f.turns())

	f.setRole(pat, config.Contributor)
	requireCode(t, projection.ReviewIncomplete, f.accept(st.Admin))
	assert.Equal(t, []string{pat}, f.turns())
	f.decide(pat, payments, api.Accept)
	require.NoError(t, f.accept(pat))
}

func TestOnePersonInTwoSpellingsIsOneApproval(t *testing.T) {
	t.Parallel()
	f := newTeams(t, st.Options{})
	const script = "docs/payments/refund.sh"
	f.propose(st.Files{script: "true\n"})
	f.decide(pat, script, api.Accept)
	f.decide("PAT@example.test", script, api.Accept)
	f.setRole("Pat@Example.test", config.Contributor)
	f.decide(pat, script, api.Accept)
	assert.Len(t, f.file(script).Decisions, 1)
	requireCode(t, projection.ReviewIncomplete, f.accept(pat))
	f.decide(pia, script, api.Accept)
	require.NoError(t, f.accept(pat))
}

func TestARevertAndAnOutsideChangeNeedTheOwners(t *testing.T) {
	t.Parallel()
	forge := gittest.NewServer(t)
	forge.Commit(gittest.Main, "Start", st.Files{payments: "one\n"})
	f := newTeams(t, st.Options{Remote: forge})
	landAsOwner := func(p api.Proposal) review.Outcome {
		f.open(p)
		f.decide(st.Admin, payments, api.Accept)
		requireCode(t, projection.ReviewIncomplete, f.accept(st.Admin))
		f.decide(pat, payments, api.Accept)
		return st.Must(f.Conclude(f.As(pat), f.ID, api.Accept))(t)
	}
	forge.Commit(gittest.Main, "Pushed", st.Files{payments: "two\n"})
	require.NoError(t, delivery.Refresh(t.Context(), f.As(st.Admin)))
	adopted := landAsOwner(st.Must(proposal.List(f.As(pat), proposal.Filter{State: "open"}, api.Page{}))(t).Proposals[0])
	assert.Equal(t, []string{"published pat pia"}, f.told())

	undo, err := proposal.Revert(t.Context(), f.As(st.Reviewer), api.Revert{Commit: adopted.Commit})
	require.NoError(t, err)
	landAsOwner(undo)
	assert.Equal(t, "one\n", string(st.Must(domaintest.File(f.As(st.Reader), payments, ""))(t).Content))
}

func TestASetbackIsTheAuthorsTurn(t *testing.T) {
	t.Parallel()
	f := newTeams(t, st.Options{})
	f.propose(st.Files{payments: "a\n", "docs/data/etl.md": "b\n"})
	f.decide(st.Reviewer, "docs/data/etl.md", api.Accept)
	f.decide(pat, payments, api.NeedsChanges)
	assert.Equal(t, []string{st.Contributor}, f.turns())
	p := st.Must(proposal.Update(t.Context(), f.Agent(f.author), f.Proposal.ID, api.UpdateProposal{Head: f.Head, Files: st.Edits(st.Files{payments: "c\n"})}))(t)
	assert.Equal(t, []string{pat, pia}, p.Needed, "before anybody has opened the next review")
	assert.Equal(t, []string{"published pat pia rita", "changes_requested cory", "published pat pia"}, f.told())
}

func TestANewFileTakesNoOtherTeamsPlaceInACheckout(t *testing.T) {
	t.Parallel()
	f := newTeams(t, st.Options{})
	f.setRules(teamRules + "projects:\n  docs:\n    install: {docs/data/rules/: rules/, docs/payments/rules/: rules/}\n")
	land := func(by string, paths ...string) error {
		files := st.Files{}
		for _, path := range paths {
			files[path] = "---\nname: refunds\ndescription: Does.\n---\n"
		}
		f.propose(files)
		for _, path := range paths {
			f.decide(by, path, api.Accept)
		}
		return f.accept(st.Admin)
	}
	require.NoError(t, land(pat, "docs/payments/refunds/SKILL.md", "docs/payments/rules/a.md", "docs/payments/notes/a.md"))
	for _, path := range []string{"docs/data/rules/a.md", "docs/SKILL.md"} {
		err := land(st.Reviewer, path)
		requireCode(t, projection.UnsafePath, err)
		assert.Contains(t, api.FaultOf(err).Detail, `"docs/payments/`)
	}
	require.NoError(t, land(st.Reviewer, "docs/data/etl/SKILL.md", "docs/data/rules/b.md"))
	require.NoError(t, land(pat, "docs/payments/notes/SKILL.md"), "a team may move its own")
}
