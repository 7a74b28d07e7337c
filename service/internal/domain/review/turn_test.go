package review_test

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"anteroom/config"
	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/domain/delivery"
	"anteroom/service/internal/domain/layout"
	"anteroom/service/internal/domain/proposal"
	"anteroom/service/internal/testkit/domaintest"
	"anteroom/service/internal/testkit/gittest"
	st "anteroom/service/internal/testkit/servicetest"
)

func TestTheOwnerOfADependentIsTold(t *testing.T) {
	t.Parallel()
	f := &fixture{Domain: domaintest.New(t, st.Options{}), t: t, author: st.Contributor}
	const basis = "---\ncontext_room: {id: data.basis}\n---\n"
	f.Land("docs", st.Files{"docs/data/basis.md": basis + "one\n", payments: "---\ncontext_room: {id: pay.agents, depends_on: [data.basis]}\n---\n"})
	f.setRole(pat, config.Contributor)
	f.setRules(teamRules)
	f.propose(st.Files{"docs/data/basis.md": basis + "two\n"})
	require.Equal(t, api.Dependent, f.file(payments).Status)
	assert.Equal(t, []string{pat, st.Reviewer}, f.turns())
	assert.Equal(t, []string{"published rita", "needed pat rita"}, f.told())
}

func TestASetbackIsTheAdminsTurnOnceItsAuthorHasLeft(t *testing.T) {
	t.Parallel()
	f := newTeams(t, st.Options{})
	f.propose(st.Files{payments: "a\n"})
	f.decide(pat, payments, api.NeedsChanges)
	f.setRole(st.Contributor, 0)
	assert.Equal(t, []string{st.OtherAdmin, st.Admin}, f.turns())
}

func TestARepairOfTheRulesBringsNoOtherFileIn(t *testing.T) {
	t.Parallel()
	forge := gittest.NewServer(t)
	forge.Commit(gittest.Main, "Start", st.Files{payments: "one\n", layout.RulesFile: teamRules + "mistyped: true\n"})
	f := &fixture{Domain: domaintest.New(t, st.Options{Remote: forge}), t: t}
	require.NoError(t, delivery.Refresh(t.Context(), f.As(st.Admin)))
	forge.Commit(gittest.Main, "Repair", st.Files{payments: "two\n", layout.RulesFile: teamRules})
	require.NoError(t, delivery.Refresh(t.Context(), f.As(st.Admin)))
	f.open(st.Must(proposal.List(f.As(st.Admin), proposal.Filter{State: "open"}, api.Page{}))(t).Proposals[0])
	f.decide(st.Admin, layout.RulesFile, api.Accept)
	f.decide(st.Admin, payments, api.Accept)
	requireCode(t, projection.InvalidManifest, f.accept(st.Admin))

	f.decide(st.Admin, payments, api.Reject)
	require.NoError(t, f.accept(st.Admin))
	assert.Equal(t, "one\n", string(st.Must(domaintest.File(f.As(st.Reader), payments, ""))(t).Content))
}

// It counts all allocations, so it runs alone.
func TestWeighingCostsNoListOfMembersForEachRule(t *testing.T) {
	const members, teams, shared = 5000, 300, 8
	f := &fixture{Domain: domaintest.New(t, st.Options{}), t: t, author: st.Contributor}
	tenants := slices.Clone(f.Config.Tenants)
	var all []string
	for i := range members {
		all = append(all, fmt.Sprintf("m%d@example.test", i))
		tenants[0].Members = append(tenants[0].Members, config.Member{Subject: all[i], Role: config.Contributor})
	}
	require.NoError(t, f.Registry.Apply(tenants))
	text, files := "groups: {all: ["+strings.Join(all, ",")+"]}\nrules:\n", st.Files{}
	for i := range teams + shared {
		folder := "docs/"
		if i < teams {
			folder = fmt.Sprintf("docs/%d/", i)
			files[folder+"a.md"] = fmt.Sprintln(i)
		}
		text += fmt.Sprintf("- {paths: %s, owners: [\"group:all\", %s]}\n", folder, all[i])
	}
	f.setRules(text)
	f.Publish(f.Agent(f.author), "docs", files)

	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	p := st.Must(proposal.List(f.As(all[0]), proposal.Filter{State: "open"}, api.Page{}))(t).Proposals[0]
	runtime.ReadMemStats(&after)
	assert.Equal(t, []any{true, members}, []any{p.YourTurn, len(p.Needed) + p.MoreNeeded})
	assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(16<<20))
}

func TestAListByTurnHasJustThoseThatAreMarked(t *testing.T) {
	t.Parallel()
	f := newTeams(t, st.Options{})
	f.Publish(f.Agent(f.author), "docs", st.Files{payments: "conflicts\n"})
	f.Publish(f.Agent(f.author), "docs", st.Files{"docs/payments/b.md": "b\n"})
	f.Publish(f.Agent(f.author), "docs", st.Files{"docs/data/c.md": "c\n"})
	f.propose(st.Files{payments: "lands\n"})
	f.decide(pat, payments, api.Accept)
	require.NoError(t, f.accept(pat))
	for subject, count := range map[string]int{pat: 1, st.Reviewer: 1, st.Contributor: 1, st.Admin: 0} {
		all := st.Must(proposal.List(f.As(subject), proposal.Filter{}, api.Page{}))(t).Proposals
		mine := st.Must(proposal.List(f.As(subject), proposal.Filter{YourTurn: new(true)}, api.Page{}))(t).Proposals
		assert.Equal(t, slices.DeleteFunc(all, func(p api.Proposal) bool { return !p.YourTurn }), mine, subject)
		assert.Len(t, mine, count, subject)
	}
}
