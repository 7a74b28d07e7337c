// Package registry starts and stops the configured repositories, and leads a
// request to one of them.
//
// A transport gets only an [Opener], and from it a [Handle] for one caller in one
// repository. The [Registry] itself is for the service's own work.
package registry

import (
	"context"
	"fmt"
	"log/slog"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"

	"anteroom/config"
	"anteroom/dataroot"
	"anteroom/service/api"
	"anteroom/service/internal/auth/access"
	"anteroom/service/internal/auth/identity"
	"anteroom/service/internal/domain/audit"
	"anteroom/service/internal/domain/internal/repository"
	"anteroom/service/internal/domain/proposal"
	"anteroom/service/internal/domain/quota"
	"anteroom/service/internal/git/gitsign"
	"anteroom/service/internal/git/gitstore"
	"anteroom/service/internal/host/budget"
)

// Options are what the repositories share.
type Options struct {
	Config *config.Config
	Root   *dataroot.Root
	Budget *budget.Budget
	// MaxRequests is how many requests of all tenants may be open at once.
	MaxRequests int
	// Authority also supplies the directory and the clock.
	Authority *identity.Authority
	Log       *slog.Logger
	// Delivered counts the outcomes of changes that move refs.
	Delivered func(kind, outcome string)
}

// Registry holds the running repositories.
type Registry struct {
	life    context.Context
	root    *dataroot.Root
	log     *slog.Logger
	env     *repository.Env
	guard   *access.Guard
	machine *quota.Machine
	// homeless counts the requests of those who are in no tenant.
	homeless *quota.Tenant
	// tidying lets one repository at a time do its upkeep.
	tidying   chan struct{}
	listeners []func(*repository.Repository, audit.Entry)

	applying sync.Mutex
	started  bool
	running  atomic.Pointer[running]
}

// running never changes: Apply replaces it.
type running struct {
	all      []*repository.Repository
	byTenant map[string][]*repository.Repository
	byTag    map[string]*repository.Repository
	quotas   map[string]*quota.Tenant
}

// New prepares the configured repositories. They do no work of their own until
// Start, and their workers and waits end with life.
func New(life context.Context, o Options) (*Registry, error) {
	g := &Registry{
		life: life, root: o.Root, log: o.Log, machine: quota.NewMachine(o.Budget, o.MaxRequests, o.Root.Spool), tidying: make(chan struct{}, 1),
		guard: &access.Guard{Directory: o.Authority.Directory, CheckToken: o.Authority.Check, Revocations: o.Authority, ExactSubjects: o.Config.ExactSubjects()},
	}
	g.env = &repository.Env{
		PublicURL: o.Config.PublicURL(), DraftTTL: o.Config.DraftTTL, PollInterval: o.Config.PollInterval, RemoteTimeout: o.Config.RemoteTimeout,
		Now: o.Authority.Now, Sign: audit.NewSigner(o.Root.SigningKey()), Challenges: o.Authority, Spool: o.Root.Spool,
		Discover: proposal.Discover, DiscoverOutside: proposal.DiscoverOutside, Needed: proposal.Needed,
		Recorded: g.recorded, Delivered: o.Delivered, UsageElsewhere: g.usageElsewhere,
	}
	g.homeless = g.machine.NewTenant(1)
	g.running.Store(&running{})
	if err := g.guard.Directory.Attach(o.Root.Index(), o.Authority.Now); err != nil {
		return nil, err
	}
	return g, g.Apply(o.Config.Tenants)
}

// Listen has fn called for each audit entry once it is durable. fn must not block
// or open a transaction. Call Listen before serving.
func (g *Registry) Listen(fn func(*repository.Repository, audit.Entry)) {
	g.listeners = append(g.listeners, fn)
}

func (g *Registry) recorded(r *repository.Repository, e audit.Entry) {
	for _, fn := range g.listeners {
		fn(r, e)
	}
}

// Apply puts other tenants and members in force, or on an error changes nothing. A
// repository whose settings are the same keeps running. Runs that are under way in
// one that is replaced stay with the old one, out of the reach of new handles.
func (g *Registry) Apply(tenants []config.Tenant) error {
	g.applying.Lock()
	defer g.applying.Unlock()
	before := g.running.Load()
	next := &running{byTenant: map[string][]*repository.Repository{}, byTag: map[string]*repository.Repository{}, quotas: map[string]*quota.Tenant{}}
	for i := range tenants {
		if err := g.prepare(&tenants[i], before, next); err != nil {
			return err
		}
	}
	if err := g.guard.Directory.Apply(tenants); err != nil {
		return err
	}
	for _, t := range tenants {
		next.quotas[t.ID].SetRate(t.Limits.RequestsPerSecond)
	}
	// A file must never have two repositories that move its refs.
	for _, r := range before.all {
		if next.byTag[r.Tag] != r {
			r.Close()
		}
	}
	g.running.Store(next)
	g.NoteMemberChanges()
	for _, r := range next.all {
		if g.started && before.byTag[r.Tag] != r {
			g.startWorkers(r)
		}
	}
	return nil
}

func (g *Registry) prepare(t *config.Tenant, before, next *running) error {
	if next.quotas[t.ID] = before.quotas[t.ID]; next.quotas[t.ID] == nil {
		next.quotas[t.ID] = g.machine.NewTenant(t.Limits.RequestsPerSecond)
	}
	for i := range t.Repositories {
		c := &t.Repositories[i]
		r := before.find(t.ID, c.ID)
		if r == nil || !reflect.DeepEqual(r.Config, c) {
			var err error
			if r, err = g.newRepository(t, c, next.quotas[t.ID]); err != nil {
				return fmt.Errorf("repository %s of %s: %w", c.ID, t.ID, err)
			}
		}
		next.all, next.byTenant[t.ID], next.byTag[r.Tag] = append(next.all, r), append(next.byTenant[t.ID], r), r
	}
	return nil
}

func (g *Registry) newRepository(t *config.Tenant, c *config.Repository, q *quota.Tenant) (*repository.Repository, error) {
	name := t.ID + "/" + c.ID
	files, err := g.root.Repository(name)
	if err != nil {
		return nil, err
	}
	key, err := gitsign.Derive(g.root.SigningKey(), name)
	if err != nil {
		return nil, err
	}
	return repository.New(g.life, g.guard, t, repository.Options{
		Env: g.env, TenantID: t.ID, Config: c, Files: files, Key: key, Quota: q, Log: g.log.With("tenant", t.ID, "repository", c.ID),
	})
}

// Start lets each repository follow its remote and do its upkeep.
func (g *Registry) Start() {
	g.applying.Lock()
	defer g.applying.Unlock()
	g.started = true
	for _, r := range g.All() {
		g.startWorkers(r)
	}
}

// Stop returns when the workers of every repository have.
func (g *Registry) Stop() {
	g.applying.Lock()
	defer g.applying.Unlock()
	g.started = false
	for _, r := range g.All() {
		r.Stop()
	}
}

// All lists every repository. The slice is shared.
func (g *Registry) All() []*repository.Repository { return g.running.Load().all }

// Find returns a repository, or nil, to the operator or a runner.
func (g *Registry) Find(tenant, id string) *repository.Repository {
	return g.running.Load().find(tenant, id)
}

func (s *running) find(tenant, id string) *repository.Repository {
	if at := slices.IndexFunc(s.byTenant[tenant], func(r *repository.Repository) bool { return r.ID == id }); at >= 0 {
		return s.byTenant[tenant][at]
	}
	return nil
}

// States counts the repositories in each state. It reads no file.
func (g *Registry) States() map[api.RepositoryState]int {
	states := map[api.RepositoryState]int{api.RepositoryReady: 0, api.RepositoryStale: 0, api.RepositoryStopped: 0, api.RepositoryDamaged: 0}
	for _, r := range g.All() {
		states[r.State()]++
	}
	return states
}

// usageElsewhere counts a repository that cannot be read as empty.
func (g *Registry) usageElsewhere(r *repository.Repository) (u quota.Usage) {
	for _, other := range g.running.Load().byTenant[r.TenantID] {
		if other.ID != r.ID {
			_ = other.Store.View(func(tx *gitstore.Tx) error { u = proposal.AddUsage(tx, u); return nil })
		}
	}
	return u
}
