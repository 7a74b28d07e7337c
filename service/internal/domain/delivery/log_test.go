package delivery_test

import (
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/domain/delivery"
	"anteroom/service/internal/domain/internal/repository"
	"anteroom/service/internal/domain/maintenance"
	"anteroom/service/internal/domain/proposal"
	"anteroom/service/internal/domain/review"
	"anteroom/service/internal/testkit/domaintest"
	"anteroom/service/internal/testkit/gittest"
	st "anteroom/service/internal/testkit/servicetest"
)

const logRef = "refs/anteroom/decided"

func stateRef(branch string) string {
	return fmt.Sprintf("refs/anteroom/state/%x", sha256.Sum256([]byte(branch)))
}

func (m *team) repo() *repository.Repository { return m.Registry.Find(st.Tenant, st.Repository) }

func (m *team) ofBranch(branch string) api.Proposal { return m.get(proposal.ID(m.repo(), branch)) }

func (m *team) retire() {
	m.t.Helper()
	require.NoError(m.t, proposal.RetireRefs(m.t.Context(), m.repo()))
}

// age retires the refs of every closed proposal, by leaving those of enough newer ones.
func (m *team) age() {
	m.t.Helper()
	m.Clock.Advance(time.Minute)
	var script strings.Builder
	for range 32 {
		fmt.Fprintf(&script, "commit %s\ncommitter Pat <pat@example.test> %d +0000\ndata 6\nNewer\n\n", stateRef(rand.Text()), m.Clock.Now().Unix())
	}
	gittest.Pipe(m.t, m.forge.Dir, script.String(), "fast-import", "--quiet")
	m.sync()
	m.retire()
}

// reachable reports whether a ref of the remote leads to an object.
func (m *team) reachable(id string) bool {
	return strings.Contains(m.forge.Git("rev-list", "--objects", "--all"), id)
}

func withDecided(t *testing.T, o st.Options, n int) (*team, []string) {
	o.Remote = gittest.NewServer(t)
	o.Remote.Commit(gittest.Main, "Start", st.Files{
		".context-room/shared-repository.json": "{}", "projects.json": `{"version":1,"projects":[{"id":"docs"}]}`, "docs/deploy.md": never,
	})
	branches := o.Remote.AddDecided(n, o.Shared)
	return &team{domaintest.New(t, o), t, o.Remote}, branches
}

func TestPiledRefsAreRetiredInBatchesAndNothingIsForgotten(t *testing.T) {
	t.Parallel()
	m, branches := withDecided(t, st.Options{}, 250)
	open := m.Publish(m.As(st.Contributor), "docs", st.Files{"docs/open.md": "open\n"})
	m.forge.Intercept(func(c *gittest.Call) gittest.Fault {
		assert.LessOrEqual(t, strings.Count(string(c.Body), " refs/"), 257)
		return gittest.None
	})
	m.retire()
	refs := m.forge.Refs()
	assert.LessOrEqual(t, len(refs), 4+16*3)
	assert.Subset(t, refs, map[string]string{"refs/heads/" + open.Branch: open.Head, stateRef(open.Branch): open.Head})
	for _, branch := range branches[len(branches)-16:] {
		assert.Contains(t, refs, stateRef(branch), "the newest keep their refs")
	}
	m.settled()
	st.Must(maintenance.New(m.Root, m.Registry, m.Log).Reclaim(t.Context(), m.Operator(), st.Tenant, st.Repository))(t)

	for _, instance := range []*team{m, m.anotherInstance()} {
		for i, branch := range branches {
			p := instance.ofBranch(branch)
			require.Equal(t, map[bool]api.State{true: api.Rejected, false: api.Accepted}[i%5 == 4], p.State)
			require.Equal(t, fmt.Sprintln(i), string(st.Must(proposal.File(instance.As(st.Admin), p.ID, "docs/decided.md"))(t).Content))
		}
		assert.Equal(t, api.Published, instance.ofBranch(open.Branch).State)
	}
}

func TestTrafficDoesNotGrowWithDecidedProposals(t *testing.T) {
	for name, c := range map[string]struct {
		shared, version0 bool
		// perDecided is what a poll may add: the Shared format keeps the branch of a rejection.
		perDecided int
	}{"plain": {}, "plain, version 0": {version0: true}, "shared": {shared: true, perDecided: 30}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			const decided = 300
			m, _ := withDecided(t, st.Options{Shared: c.shared}, decided)
			m.forge.OnlyVersion0(c.version0)
			m.Restart()
			m.retire()
			cost := func(work func()) int {
				before := m.forge.Bytes()
				work()
				return m.forge.Bytes() - before
			}
			cycle := func() {
				m.Land("docs", st.Files{map[bool]string{true: "projects/docs/"}[c.shared] + "docs/" + rand.Text() + ".md": "new\n"})
			}
			cycle()
			assert.Less(t, cost(cycle), 32_000)
			assert.Less(t, cost(func() { require.NoError(t, delivery.Poll(t.Context(), m.repo())) }), 7_000+c.perDecided*decided)
		})
	}
}

func TestAPollSeesAllThatAnotherInstanceDoes(t *testing.T) {
	for name, m := range map[string]func(*testing.T) *team{"plain": func(t *testing.T) *team { return newTeam(t, st.Options{}) }, "shared": newSharedTeam} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m, folder := m(t), map[string]string{"shared": "projects/docs/"}[name]
			other := &team{domaintest.New(t, st.Options{Remote: m.forge, Shared: name == "shared", Repository: st.Fields{"outside_changes": "serve"}}), t, m.forge}
			seen := func(p api.Proposal) api.State {
				require.NoError(t, delivery.Poll(t.Context(), other.repo()))
				return other.ofBranch(p.Branch).State
			}
			publish := func(name string) api.Proposal {
				return m.Publish(m.As(st.Contributor), "docs", st.Files{folder + "docs/" + name + ".md": "new\n"})
			}
			p := publish("watched")
			assert.Equal(t, api.Published, seen(p))
			m.reject(p)
			assert.Equal(t, api.Rejected, seen(p))
			p = publish("accepted-unseen")
			m.accept(p)
			assert.Equal(t, api.Accepted, seen(p))
			p = publish("rejected-unseen")
			m.reject(p)
			assert.Equal(t, api.Rejected, seen(p))
		})
	}
}

func TestARetiredProposalIsNeverOpenAgain(t *testing.T) {
	t.Parallel()
	for _, logExisted := range []bool{false, true} {
		m := newTeam(t, st.Options{})
		if logExisted {
			m.age()
		}
		p := m.Publish(m.As(st.Contributor), "docs", st.Files{"docs/a.md": "a\n"})
		restore, stale := m.Backup(), m.anotherInstance()
		rv := stale.Decide(stale.As(st.Admin), stale.ofBranch(p.Branch), api.Accept)
		m.reject(p)
		m.age()
		require.NotContains(t, m.forge.Refs(), stateRef(p.Branch))
		require.NotContains(t, m.forge.Refs(), "refs/heads/"+p.Branch)
		st.Must(review.Receipt(m.As(st.Admin), p.ID))(t)

		// Somebody pushes an old clone's refs, which are all that the stale instance's leases name.
		m.forge.Git("update-ref", "refs/heads/"+p.Branch, p.Head)
		m.forge.Git("update-ref", stateRef(p.Branch), p.Head)
		_, err := stale.Conclude(stale.As(st.Admin), rv.ID, api.Accept)
		requireCode(t, projection.ProposalClosed, err)
		restore()
		for _, instance := range []*team{m, stale, m.anotherInstance()} {
			assert.Equal(t, api.Rejected, instance.ofBranch(p.Branch).State)
		}
	}
}

func TestALostAnswerIsSettledAfterAnotherInstanceRetiredItsRefs(t *testing.T) {
	for _, action := range []api.Decision{api.Accept, api.Reject} {
		t.Run(string(action), func(t *testing.T) {
			t.Parallel()
			m := newTeam(t, st.Options{})
			other := &team{domaintest.New(t, st.Options{Remote: m.forge, Repository: st.Fields{"outside_changes": "serve"}}), t, m.forge}
			const branch = "proposal/docs/by-hand"
			m.forge.Git("branch", branch, "main")
			m.forge.Commit("refs/heads/"+branch, "By hand", st.Files{"docs/a.md": "a\n"})
			m.sync()
			p := m.ofBranch(branch)
			rv := m.Decide(m.As(st.Admin), p, api.Accept)
			m.forge.Intercept(func(c *gittest.Call) gittest.Fault {
				if c.Step != gittest.Push {
					return gittest.None
				}
				m.forge.Always(gittest.Down)
				return gittest.DropAfter
			})
			_, err := m.Conclude(m.As(st.Admin), rv.ID, action)
			requireCode(t, projection.DeliveryUnknown, err)
			m.forge.Heal()
			other.age()
			refs := m.forge.Refs()
			require.NotContains(t, refs, stateRef(branch))

			m.Restart()
			assert.Equal(t, action, st.Must(review.Receipt(m.As(st.Admin), p.ID))(t).Action)
			assert.Equal(t, refs, m.forge.Refs())
			m.settled()
		})
	}
}

func TestARestoredServiceFindsItsAdoptionInTheLog(t *testing.T) {
	t.Parallel()
	m := newTeam(t, st.Options{})
	restore, pushed := m.Backup(), m.push(st.Files{"docs/adopted.md": "adopted\n"})
	m.accept(m.outside())
	m.age()
	require.NotContains(t, m.forge.Refs(), "refs/anteroom/adopted/"+pushed)
	restore()
	m.settled()
	assert.NotEmpty(t, m.anotherInstance().served(pushed))
}

func TestPurgeTakesAProposalOutOfTheLog(t *testing.T) {
	t.Parallel()
	m := newTeam(t, st.Options{})
	var rejected []api.Proposal
	for _, texts := range [][]string{{"earlier"}, {"secret", "beside"}, {"later"}} {
		for _, text := range texts {
			rejected = append(rejected, m.Publish(m.As(st.Contributor), "docs", st.Files{"docs/key.md": text}))
			m.reject(rejected[len(rejected)-1])
		}
		m.age()
	}
	other, secret := m.anotherInstance(), rejected[1]
	require.NotContains(t, m.forge.Refs(), stateRef(secret.Branch))
	require.True(t, m.reachable(secret.Head))
	assert.Empty(t, st.Must(maintenance.Purge(t.Context(), m.As(st.Admin), secret.ID))(t).Remains)
	other.Clock.Advance(time.Hour)
	other.age()
	assert.False(t, m.reachable(secret.Head))
	assert.Empty(t, st.Must(maintenance.Purge(t.Context(), other.As(st.Admin), secret.ID))(t).Remains)
	fresh := m.anotherInstance()
	for _, p := range slices.Delete(rejected, 1, 2) {
		assert.Equal(t, api.Rejected, fresh.ofBranch(p.Branch).State)
	}
	m.settled()
}

func TestAStaleInstanceDoesNotLogWhatWasPurged(t *testing.T) {
	t.Parallel()
	m, branches := withDecided(t, st.Options{}, 40)
	stale, secret := m.anotherInstance(), m.ofBranch(branches[4])
	st.Must(maintenance.Purge(t.Context(), m.As(st.Admin), secret.ID))(t)
	stale.retire()
	require.Contains(t, m.forge.Refs(), logRef)
	assert.False(t, m.reachable(secret.Head))
}

func TestOnlyWhatADecisionLeftIsRetired(t *testing.T) {
	t.Parallel()
	m := newTeam(t, st.Options{Repository: st.Fields{"outside_changes": "serve"}})
	publish := func(name string) api.Proposal {
		return m.Publish(m.As(st.Contributor), "docs", st.Files{"docs/" + name + ".md": name})
	}
	continued, merged, deleted := publish("continued"), publish("merged"), publish("deleted")
	m.reject(continued)
	theirs := m.forge.Commit("refs/heads/"+continued.Branch, "More", st.Files{"docs/more.md": "more\n"})
	m.forge.Git("update-ref", "-d", "refs/heads/"+deleted.Branch)
	m.move(merged.Head)
	m.age()
	refs := m.forge.Refs()
	assert.Equal(t, theirs, refs["refs/heads/"+continued.Branch])
	for _, gone := range []string{stateRef(continued.Branch), stateRef(merged.Branch), "refs/heads/" + merged.Branch, stateRef(deleted.Branch)} {
		assert.NotContains(t, refs, gone)
	}
	assert.Equal(t, api.Rejected, m.anotherInstance().ofBranch(continued.Branch).State)
	m.forge.Git("update-ref", "refs/heads/"+deleted.Branch, deleted.Head)
	m.sync()
	assert.Equal(t, api.Published, m.get(deleted.ID).State)
}

func TestARemoteThatKeepsItsRefsGoesOnWorking(t *testing.T) {
	const each = `while read -r old new ref; do case $new$ref in 0000000000*refs/anteroom/*) %s;; esac; done`
	for hook, script := range map[string]string{"pre-receive": "exit 1", "post-receive": `git update-ref "$ref" "$old"`} {
		t.Run(hook, func(t *testing.T) {
			t.Parallel()
			m, _ := withDecided(t, st.Options{}, 40)
			m.forge.Hook(hook, fmt.Sprintf(each, script))
			requireCode(t, projection.RemoteRefused, proposal.RetireRefs(t.Context(), m.repo()))
			m.Land("docs", st.Files{"docs/a.md": "a\n"})
			m.settled()
		})
	}
}

func TestWhateverIsPushedToTheLogsRefStopsNothing(t *testing.T) {
	t.Parallel()
	m := newTeam(t, st.Options{})
	for _, what := range []string{"main", "main^{tree}", "main:docs/deploy.md"} {
		m.forge.Git("update-ref", logRef, m.forge.Git("rev-parse", what))
		p := m.Publish(m.As(st.Contributor), "docs", st.Files{"docs/a.md": what})
		m.reject(p)
		m.age()
		assert.Equal(t, api.Rejected, m.anotherInstance().ofBranch(p.Branch).State)
	}
}
