package registry_test

import (
	"net/url"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"anteroom/config"
	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/auth/access"
	"anteroom/service/internal/domain/library"
	"anteroom/service/internal/domain/proposal"
	"anteroom/service/internal/domain/registry"
	"anteroom/service/internal/testkit/domaintest"
	"anteroom/service/internal/testkit/gittest"
	st "anteroom/service/internal/testkit/servicetest"
)

// inBubble runs a test on a started registry. In a bubble, synctest.Wait returns
// once every other goroutine has ended or is waiting.
func inBubble(t *testing.T, test func(*testing.T, *domaintest.Domain)) {
	synctest.Test(t, func(t *testing.T) {
		d := domaintest.New(t, st.Options{})
		d.Registry.Start()
		test(t, d)
	})
}

// changed returns the first tenants file with acme changed.
func changed(d *domaintest.Domain, change func(acme *config.Tenant)) []config.Tenant {
	tenants := slices.Clone(d.Config.Tenants)
	tenants[0].Members, tenants[0].Repositories = slices.Clone(tenants[0].Members), slices.Clone(tenants[0].Repositories)
	change(&tenants[0])
	return tenants
}

func removeContributor(acme *config.Tenant) {
	acme.Members = slices.DeleteFunc(acme.Members, func(m config.Member) bool { return m.Subject == st.Contributor })
}

func changeLayout(acme *config.Tenant) {
	acme.Repositories[0].Layout = &config.Layout{Branch: "main", Projects: map[string][]string{"docs": {"docs/"}, "hr": {"hr/"}}}
}

func open(t *testing.T, d *domaintest.Domain, subject, tenant, id string) (*registry.Handle, error) {
	token := st.Must(d.Authority.Human(subject, 0))(t)
	return d.Registry.Opener().Open(t.Context(), &token.Caller, tenant, id)
}

func propose(t *testing.T, h *registry.Handle) error {
	_, _, err := proposal.Create(t.Context(), h, api.CreateProposal{Project: "docs", Title: "New", Files: st.Edits(st.Files{"docs/new.md": "new\n"}), Publish: true}, "")
	return err
}

type answer struct {
	events []api.Event
	err    error
}

// await starts a request for the next event. poll returns nil while it waits.
func await(t *testing.T, h *registry.Handle) (poll func() *answer) {
	done := make(chan *answer, 1)
	go func() {
		list, err := library.Events(t.Context(), h, api.Page{Cursor: library.Now}, library.MaxWait)
		done <- &answer{list.Events, err}
	}()
	poll = func() *answer {
		synctest.Wait()
		select {
		case a := <-done:
			return a
		default:
			return nil
		}
	}
	require.Nil(t, poll())
	return poll
}

// goroutines counts those whose stack names a function.
func goroutines(function string) (n int) {
	stacks := make([]byte, 1<<20)
	for stack := range strings.SplitSeq(string(stacks[:runtime.Stack(stacks, true)]), "\n\n") {
		if strings.Contains(stack, function) {
			n++
		}
	}
	return n
}

func TestAddingLeavesTheRestRunning(t *testing.T) {
	inBubble(t, func(t *testing.T, d *domaintest.Domain) {
		cory := d.As(st.Contributor)
		poll := await(t, cory)
		tenants := changed(d, func(acme *config.Tenant) {
			same := *acme.Repositories[0].Layout // as if the file had been read again
			acme.Repositories = []config.Repository{{ID: "wiki", Layout: &same}, {ID: st.Repository, Layout: &same, Committer: acme.Repositories[0].Committer}}
			acme.Members = append(acme.Members, config.Member{Subject: "new@example.test", Role: config.Contributor})
		})
		third := tenants[1]
		third.ID = "third"
		require.NoError(t, d.Registry.Apply(append(tenants, third)))

		require.NoError(t, propose(t, st.Must(open(t, d, "new@example.test", st.Tenant, "wiki"))(t)))
		require.NoError(t, propose(t, st.Must(open(t, d, st.Stranger, "third", st.Repository))(t)))
		require.Nil(t, poll())
		require.Equal(t, 4, goroutines(".keepTidy("))
		require.NoError(t, propose(t, cory))
		require.Len(t, poll().events, 1)
	})
}

func TestMembersChangeUnderTheirHandles(t *testing.T) {
	inBubble(t, func(t *testing.T, d *domaintest.Domain) {
		cory, bot, reed := d.As(st.Contributor), d.Agent(st.Contributor), d.As(st.Reader)
		poll := await(t, bot)
		require.Equal(t, projection.Forbidden, projection.CodeOf(propose(t, reed)))
		require.NoError(t, d.Registry.Apply(changed(d, func(acme *config.Tenant) {
			acme.Members = []config.Member{{Subject: st.Reader, Role: config.Contributor}}
		})))

		require.NoError(t, propose(t, reed))
		heard := poll()
		require.Empty(t, heard.events, "a removed member hears of nothing more")
		require.Equal(t, projection.Unauthenticated, projection.CodeOf(heard.err))
		require.Equal(t, projection.NotFound, projection.CodeOf(propose(t, cory)))
		require.Equal(t, projection.Unauthenticated, projection.CodeOf(propose(t, bot)))
		require.Empty(t, d.Registry.Opener().Reachable(cory.Caller))
	})
}

func TestARemovedRepositoryStopsAndKeepsItsData(t *testing.T) {
	for name, c := range map[string]struct {
		tenants func(*domaintest.Domain) []config.Tenant
	}{
		"removed": {func(d *domaintest.Domain) []config.Tenant {
			return changed(d, func(acme *config.Tenant) { acme.Repositories = nil })
		}},
		"its tenant removed": {func(d *domaintest.Domain) []config.Tenant { return d.Config.Tenants[1:] }},
	} {
		t.Run(name, func(t *testing.T) {
			inBubble(t, func(t *testing.T, d *domaintest.Domain) {
				d.Land("docs", st.Files{"docs/a.md": "a\n"})
				old := d.As(st.Admin)
				poll, pollRival := await(t, old), await(t, st.Must(open(t, d, st.Stranger, "rival", st.Repository))(t))
				require.NoError(t, d.Registry.Apply(c.tenants(d)))

				require.NotNil(t, poll())
				require.Nil(t, pollRival())
				require.Equal(t, 1, goroutines(".keepTidy("))
				require.Equal(t, projection.NotFound, projection.CodeOf(propose(t, old)))
				_, err := open(t, d, st.Admin, st.Tenant, st.Repository)
				require.Equal(t, projection.NotFound, projection.CodeOf(err))

				d.Clock.Advance(time.Minute)
				require.NoError(t, d.Registry.Apply(d.Config.Tenants))
				d.Clock.Advance(time.Second)
				require.Equal(t, projection.NotFound, projection.CodeOf(propose(t, old)), "the same settings do not revive a handle")
				require.Equal(t, "a\n", string(st.Must(domaintest.File(d.As(st.Reader), "docs/a.md", ""))(t).Content))
				require.NoError(t, propose(t, d.As(st.Admin)))
			})
		})
	}
}

func TestAFailedApplyChangesNothing(t *testing.T) {
	inBubble(t, func(t *testing.T, d *domaintest.Domain) {
		cory, before := d.As(st.Contributor), d.Registry.All()
		poll := await(t, cory)
		require.ErrorContains(t, d.Registry.Apply(changed(d, func(acme *config.Tenant) {
			removeContributor(acme)
			changeLayout(acme)
			acme.Limits.RequestsPerSecond = 0.001
			acme.Repositories = append(acme.Repositories, config.Repository{ID: "broken", Remote: &config.Remote{URL: &url.URL{Scheme: "unknown"}}})
		})), "repository broken of acme")

		require.True(t, slices.Equal(before, d.Registry.All()))
		require.Nil(t, poll())
		for range 3 {
			require.NoError(t, d.As(st.Contributor).Check(access.Propose, access.Target{}))
		}
		require.NoError(t, propose(t, cory))
		require.Len(t, poll().events, 1)
	})
}

func TestATenantsLimitsOutlastApply(t *testing.T) {
	inBubble(t, func(t *testing.T, d *domaintest.Domain) {
		cory := d.As(st.Contributor)
		_, release, err := cory.Hold(t.Context())
		require.NoError(t, err)
		for err == nil {
			_, _, err = cory.Hold(t.Context())
		}
		require.NoError(t, d.Registry.Apply(changed(d, func(acme *config.Tenant) {
			changeLayout(acme)
			acme.Limits.RequestsPerSecond = 0.5
		})))
		fresh := d.As(st.Contributor)
		_, err = open(t, d, st.Contributor, st.Tenant, st.Repository)
		require.Equal(t, projection.RateLimited, projection.CodeOf(err), "the new rate holds")
		_, _, err = fresh.Hold(t.Context())
		require.Equal(t, projection.RateLimited, projection.CodeOf(err), "what was held still counts")
		release()
		await(t, fresh)
	})
}

func TestApplyBesideWritersLosesNothing(t *testing.T) {
	d := domaintest.New(t, st.Options{})
	d.Registry.Start()
	const writers, each = 3, 8
	results := make(chan error)
	cory := d.As(st.Contributor).Caller
	var group sync.WaitGroup
	for range writers {
		group.Go(func() {
			for range each {
				h, err := d.Registry.Opener().Open(t.Context(), cory, st.Tenant, st.Repository)
				if err == nil {
					err = propose(t, h)
				}
				results <- err
			}
		})
	}
	for i := range writers * each {
		assert.NoError(t, <-results)
		assert.NoError(t, d.Registry.Apply([][]config.Tenant{changed(d, changeLayout), d.Config.Tenants}[i/2%2]))
	}
	group.Wait()
	require.Len(t, d.Audit(api.EventPublished), writers*each)
}

func TestStopLeavesNoGoroutine(t *testing.T) {
	d := domaintest.New(t, st.Options{Remote: gittest.NewServer(t)})
	d.Registry.Start()
	require.NoError(t, propose(t, d.As(st.Contributor)))
	require.NoError(t, d.Registry.Apply(changed(d, changeLayout)))
	held, release, err := d.As(st.Reader).Hold(t.Context())
	require.NoError(t, err)
	defer release()
	st.Eventually(t, "the remote to have one follower", func() bool { return goroutines("delivery.Follow(") == 1 })

	d.Registry.Stop()
	require.Zero(t, goroutines("delivery.Follow(")+goroutines(".keepTidy("))
	st.Eventually(t, "waits and connections to end", func() bool { return held.Err() != nil && goroutines("http.(*persistConn)") == 0 })
	require.NoError(t, d.Registry.Apply(d.Config.Tenants))
	st.Eventually(t, "a stopped registry to have no worker", func() bool { return goroutines("(*Repository).StartWorkers") == 0 })
}
