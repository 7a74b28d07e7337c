package e2e

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"anteroom/service/api"
	"anteroom/service/internal/testkit/gittest"
	"anteroom/service/internal/testkit/servicetest"
)

// awaitFewRefs waits until a listing has the state refs of only the newest proposals.
func awaitFewRefs(t *testing.T, list func() string) {
	t.Helper()
	servicetest.Eventually(t, "few refs", func() bool { return strings.Count(list(), "refs/anteroom/state/") < 32 })
}

func TestRefsStayFewWhileProposalsAreDecided(t *testing.T) {
	t.Parallel()
	forge := seededForge(t)
	d := openSite(t, plainOn("handbook", forge)).driver(t, "handbook")
	for n := range 34 {
		d.conclude(d.propose(note(fmt.Sprint(n))), []api.Decision{api.Accept, api.Reject}[n%2])
	}
	awaitFewRefs(t, func() string { return forge.Git("for-each-ref") })
	d.agreesWith(forge.Repo)
}

func TestANewRemoteGetsTheDecisionsThatItsLogLacks(t *testing.T) {
	t.Parallel()
	first, second := seededForge(t), gittest.NewServer(t)
	var branches []string
	var sites []*site
	for _, forge := range []*gittest.Server{first, second} {
		if forge == second {
			second.Git("fetch", "--quiet", first.Dir, "main:main")
		}
		branches = append(branches, forge.AddDecided(40, false)...)
		sites = append(sites, openSite(t, serving(plainOn("handbook", forge))))
		awaitFewRefs(t, func() string { return forge.Git("for-each-ref") })
		sites[len(sites)-1].Stop()
	}
	sites[0].reopen(serving(plainOn("handbook", second)))
	sites[0].driver(t, "handbook").await("ready", isReady)
	require.ElementsMatch(t, branches, slices.Collect(maps.Keys(openSite(t, plainOn("handbook", second)).driver(t, "handbook").byBranch())))
}

func TestARemoteThatRefusesDeletionsIsNotAskedForEver(t *testing.T) {
	t.Parallel()
	forge := seededForge(t)
	forge.AddDecided(64, false)
	forge.Hook("update", `case $3$1 in 0000000000*refs/anteroom/*) exit 1;; esac`)
	s := openSite(t, plainAt("handbook", nil))
	s.Options.Env["ANTEROOM_POLL_INTERVAL"] = "100ms"
	s.reopen(plainOn("handbook", forge))
	servicetest.Eventually(t, "the service to give up", func() bool { return strings.Contains(s.Log(), "not asked again") })
	d := s.driver(t, "handbook")
	everyOutcome(d)
	require.Len(t, slices.DeleteFunc(d.journal(), func(e api.AuditEntry) bool { return e.Kind != "delivery_failed" }), 5)
}
