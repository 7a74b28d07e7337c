package access

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"anteroom/config"
	"anteroom/projection"
	"anteroom/routeallow"
	"anteroom/service/api"
	"anteroom/service/internal/auth/directory"
	"anteroom/service/internal/auth/identity"
	"anteroom/service/internal/auth/pathset"
)

// expected is written from the manual, and never derived from the rules.
//
// Its groups are a person, and agents with both operations, with read, and with
// propose. The letters of a group are reader, contributor, reviewer and admin:
//
//	y  may
//	o  may, on what they own
//	2  may, unless they wrote it and the tenant requires a second person
//	-  may not
var expected = map[Action]string{
	See:          "yyyy yyyy yyyy yyyy",
	Read:         "yyyy yyyy yyyy ----",
	ReadProposed: "yyyy oooo oooo oooo",
	Propose:      "-yyy -yyy ---- -yyy",
	Comment:      "-yyy -yyy ---- -yyy",
	EditComment:  "-ooo -ooo ---- -ooo",
	Resolve:      "-oyy -ooo ---- -ooo",
	Update:       "-oyy -ooo ---- -ooo",

	ReadReview: "yyyy ---- ---- ----",
	Decide:     "--yy ---- ---- ----",
	Dismiss:    "---2 ---- ---- ----",
	Accept:     "---2 ---- ---- ----",
	Reject:     "---y ---- ---- ----",
	Purge:      "---y ---- ---- ----",
	Recall:     "---y ---- ---- ----",

	RequestRun: "-yyy -yyy ---- -yyy",
	ApproveRun: "---y ---- ---- ----",
	ControlRun: "-ooy -ooo ---- -ooo",
	KillRun:    "-oyy -ooo ---- -ooo",

	ManageOwnTokens: "yyyy ---- ---- ----",
	ManageAllTokens: "---y ---- ---- ----",
	ManageMembers:   "---y ---- ---- ----",
	PreviewRules:    "-yyy ---- ---- ----",
	ReadInventory:   "--yy ---- ---- ----",
	ReadAudit:       "---y ---- ---- ----",
	ConfirmRewrite:  "---y ---- ---- ----",
}

var roles = []config.Role{config.Reader, config.Contributor, config.Reviewer, config.Admin}

func person(subject string) *identity.Caller {
	return &identity.Caller{Kind: routeallow.Human, Subject: subject, TokenID: "PERSON"}
}

func agent(subject string, operations ...string) *identity.Caller {
	return &identity.Caller{
		Kind: routeallow.Agent, Subject: subject, TokenID: "AGENT", Tenant: "acme", Repository: "handbook", Projects: []string{"docs"}, Operations: operations,
	}
}

// callers are ada and her agents, in the order of the groups.
var callers = []*identity.Caller{person("ada"), agent("ada", "read", "propose"), agent("ada", "read"), agent("ada", "propose")}

// folders is a layout in which each project has the folder of its name.
type folders struct{}

func (folders) All() pathset.Set { return pathset.Set{"docs/", "hr/"} }

func (folders) Readable(projects []string) (set pathset.Set) {
	for _, project := range projects {
		set = append(set, project+"/")
	}
	return set
}

// tenants gives ada a role in acme, where bo is a reader.
func tenants(role config.Role, secondPerson bool) []config.Tenant {
	return []config.Tenant{
		{ID: "acme", RequireSecondPerson: secondPerson, Members: []config.Member{{Subject: "ada", Role: role}, {Subject: "bo", Role: config.Reader}}},
		{ID: "rival", Members: []config.Member{{Subject: "ada", Role: config.Admin}, {Subject: "sam", Role: config.Admin}}},
	}
}

type entry struct {
	by     api.Actor
	on     Target
	detail string
}

// fixture is acme's repository "handbook", with a clock and an audit log.
type fixture struct {
	Guard
	refusals RefusalLog
	now      time.Time
	entries  []entry
}

func newFixture(role config.Role, secondPerson bool) *fixture {
	f := &fixture{now: time.Unix(1e9, 0)}
	issuer := identity.NewIssuer(&config.Config{Tenants: tenants(role, secondPerson)})
	f.Guard = Guard{Directory: issuer.Directory, Membership: issuer.Holder, CheckToken: func(*identity.Caller) error { return nil }}
	f.refusals.Now = func() time.Time { return f.now }
	f.refusals.Write = func(by api.Actor, on Target, _, detail string) { f.entries = append(f.entries, entry{by, on, detail}) }
	return f
}

func (f *fixture) member(c *identity.Caller) *Member {
	return f.Admit(c, "acme", "handbook", &f.refusals)
}

// write asks as a domain call that writes does.
func write(m *Member, action Action, on Target) (err error) {
	defer m.RecordRefusal(&err)
	return m.Check(action, on)
}

func TestEveryActionForEveryCaller(t *testing.T) {
	require.ElementsMatch(t, slices.Collect(maps.Keys(rules)), slices.Collect(maps.Keys(expected)), "every action needs a row in expected")
	targets := []struct {
		Target
		personOwns, agentOwns, wrote bool
	}{
		{Target{Owner: "ada", Authors: []string{"ada"}}, true, true, true},
		{Target{Owner: "ada", Authors: []string{"ada"}, Private: true}, true, false, true},
		{Target{Owner: "bo", Authors: []string{"bo"}}, false, false, false},
		{Target{Owner: "bo", Authors: []string{"bo", "ada"}}, false, false, true},
		// Pushed with Git, whose authors own nothing and spell their address as they like.
		{Target{Authors: []string{"Ada"}}, false, false, true},
	}
	for action, row := range expected {
		for group, caller := range callers {
			for letter, role := range roles {
				for _, secondPerson := range []bool{false, true} {
					m := newFixture(role, secondPerson).member(caller)
					for _, on := range targets {
						on.Project = "docs"
						may := map[byte]bool{
							'y': true, 'o': on.agentOwns || on.personOwns && group == 0, '2': !secondPerson || !on.wrote,
						}[strings.Fields(row)[group][letter]]
						err := m.Check(action, on.Target)
						what := fmt.Sprintf("%s by %s %v, second person %t, on %+v", action, role, caller.Operations, secondPerson, on.Target)
						if may {
							require.NoError(t, err, what)
						} else {
							require.Equal(t, projection.Forbidden, projection.CodeOf(err), what)
						}
					}
				}
			}
		}
	}
}

func TestAnUnknownActionIsRefused(t *testing.T) {
	admin := newFixture(config.Admin, false).member(person("ada"))
	for _, action := range []Action{"", "erase", "Accept"} {
		require.Equal(t, projection.Forbidden, projection.CodeOf(admin.Check(action, Target{})), action)
	}
	require.Equal(t, api.Actions{"accept"}, admin.Allowed(Target{}, "erase", Accept))
}

func TestOnlyMembersAndTheirAgentsForThisRepositoryAreAdmitted(t *testing.T) {
	f, reader := newFixture(config.Admin, false), agent("ada", "read")
	require.NotNil(t, f.member(reader))
	require.Nil(t, f.Admit(reader, "acme", "wiki", nil))
	require.Nil(t, f.Admit(reader, "rival", "handbook", nil), "although its owner is a member there")
	require.Nil(t, f.member(person("sam")))
	require.Nil(t, f.member(agent("sam", "read")))
	for _, kind := range []routeallow.Audience{0, routeallow.Runner, routeallow.Operator, routeallow.Health, routeallow.Anyone} {
		c := &identity.Caller{Kind: kind, Subject: "ada", Tenant: "acme", Repository: "handbook", Tenants: []string{"acme"}}
		require.Nil(t, f.member(c), kind)
		require.Equal(t, kind == routeallow.Operator, CheckOperator(c) == nil, kind)
		require.Equal(t, kind == routeallow.Runner, RunsFor(c, "acme"), kind)
		require.False(t, RunsFor(c, "rival"), kind)
	}
}

func TestWhatIsNotVisibleIsAbsentAndNotRecorded(t *testing.T) {
	for _, role := range roles {
		f := newFixture(role, false)
		for action := range expected {
			for _, caller := range callers[1:] {
				require.Equal(t, projection.Absent(), write(f.member(caller), action, Target{Project: "hr", Owner: "ada"}), action)
			}
		}
		ada, bot := f.member(callers[0]), f.member(callers[1])
		file := func(path string) Target { return Target{Path: path, Layout: folders{}} }
		require.NoError(t, write(bot, Read, file("docs/a.md")))
		require.Equal(t, projection.Absent(), write(bot, Read, file("hr/plan.md")))
		require.NoError(t, write(ada, Read, file("hr/plan.md")))
		require.Equal(t, projection.Absent(), write(ada, Read, file("src/main.go")))
		require.Empty(t, f.entries)
	}
}

func TestAnAgentNeverMayMoreThanItsOwnerNorAHigherRoleLess(t *testing.T) {
	random, actions := rand.New(rand.NewPCG(1, 1)), slices.Sorted(maps.Keys(rules))
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	for range 300 {
		on := Target{Project: pick("", "docs", "hr"), Owner: pick("", "ada", "bo"), Private: random.IntN(2) == 0, Authors: []string{pick("ada", "bo"), "cy"}}
		if on.Path = pick("", "", "docs/a.md", "hr/a.md", "src/a.go"); on.Path != "" {
			on.Layout = folders{}
		}
		secondPerson, lower := random.IntN(2) == 0, make([]api.Actions, len(callers))
		for _, role := range roles {
			f := newFixture(role, secondPerson)
			owner := f.member(callers[0]).Allowed(on, actions...)
			for i, caller := range callers {
				allowed := f.member(caller).Allowed(on, actions...)
				require.Subset(t, owner, allowed, "%s %v on %+v", role, caller.Operations, on)
				require.Subset(t, allowed, lower[i], "%s %v on %+v", role, caller.Operations, on)
				lower[i] = allowed
			}
		}
	}
}

func TestAMemberIsJudgedAsThingsStandNow(t *testing.T) {
	f, own := newFixture(config.Admin, false), Target{Owner: "ada", Authors: []string{"ada"}}
	ada, bot := f.member(callers[0]), f.member(callers[1])
	for i, c := range []struct {
		tenants         []config.Tenant
		accept, propose projection.Code
	}{
		{tenants(config.Admin, true), projection.Forbidden, ""},
		{tenants(config.Reader, false), projection.Forbidden, projection.Forbidden},
		{[]config.Tenant{{ID: "acme"}}, projection.NotFound, projection.NotFound},
		{nil, projection.NotFound, projection.NotFound},
		{tenants(config.Admin, false), "", ""},
	} {
		f.Directory.Store(directory.New(c.tenants))
		require.Equal(t, c.accept, projection.CodeOf(ada.Check(Accept, own)), i)
		require.Equal(t, c.propose, projection.CodeOf(bot.Check(Propose, own)), i)
	}
	revoked := projection.Fail(projection.Unauthenticated, "Revoked.")
	f.CheckToken = func(*identity.Caller) error { return revoked }
	require.ErrorIs(t, ada.Check(See, Target{}), revoked)
}

func TestARefusedWriteIsRecordedOnce(t *testing.T) {
	f, on := newFixture(config.Reviewer, false), Target{Project: "docs", Proposal: "p1"}
	ada := f.member(person("ada"))
	require.NoError(t, write(ada, Decide, on))
	require.False(t, ada.May(Accept, on))
	var other error = projection.Fail(projection.InvalidRequest, "Not a refusal.")
	ada.RecordRefusal(&other)
	require.Empty(t, f.entries)

	err := fmt.Errorf("in an outer call: %w", write(ada, Accept, on))
	ada.RecordRefusal(&err)
	require.Equal(t, projection.Forbidden, projection.CodeOf(err))
	require.Len(t, f.entries, 1)
	require.Equal(t, api.Actor{Subject: "ada"}, f.entries[0].by)
	require.Equal(t, on, f.entries[0].on)
	require.Regexp(t, `^accept.*PERSON.*role admin`, f.entries[0].detail)
}

func TestRefusalsAreLimitedForEachActorAndTheRestCounted(t *testing.T) {
	f := newFixture(config.Reader, false)
	refuse := func(c *identity.Caller, times int) []entry {
		f.entries = nil
		for range times {
			require.Equal(t, projection.Forbidden, projection.CodeOf(write(f.member(c), Propose, Target{})))
		}
		return f.entries
	}
	require.Len(t, refuse(agent("ada", "propose"), 130), 100)
	require.Empty(t, refuse(agent("ada", "read"), 7), "another token brings no new allowance")
	for _, other := range []*identity.Caller{person("ada"), agent("bo", "propose")} {
		entries := refuse(other, 1)
		require.Len(t, entries, 1)
		require.NotContains(t, entries[0].detail, "earlier")
	}
	f.now = f.now.Add(20 * time.Second)
	entries := refuse(agent("ada", "propose"), 3)
	require.Len(t, entries, 2)
	require.Contains(t, entries[0].detail, "(37 earlier refusals")
	require.NotContains(t, entries[1].detail, "earlier")
}
