// Package repository resolves a caller to one repository, and keeps what is
// accepted there.
//
// [Set.Open] is the only way from a request to a repository. It returns an
// [Access], which every domain call takes and from which it decides for itself.
// A tenant or repository that the caller cannot reach looks like one that does
// not exist.
package repository

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"log/slog"
	"math"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"anteroom/config"
	"anteroom/dataroot"
	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/auth/identity"
	"anteroom/service/internal/git/gitremote"
	"anteroom/service/internal/git/gitstore"
)

// TagLength is the length of a repository's Tag.
const TagLength = 16

// Set is every configured repository, and what they have in common.
type Set struct {
	Config    *config.Config
	Root      *dataroot.Root
	Authority *identity.Authority
	Log       *slog.Logger
	Hooks     Hooks
	// Now is the clock.
	Now func() time.Time
	// Life ends when the service stops taking requests. Waits and streams end with it.
	Life context.Context

	started time.Time
	crowd   crowd
	all     []*Repository
	tenants map[string]*Tenant
	byTag   map[string]*Repository
	members map[string][]*Tenant
}

// Hooks let higher layers follow what happens. Set them before serving.
type Hooks struct {
	// Discover reads proposals out of the refs that a fetch has just moved.
	Discover func(tx *gitstore.Tx, r *Repository, s *Snapshot, moved []string) error
	// Events hear of each audit entry once it is durable. They must not block
	// or open a transaction: start a goroutine.
	Events []func(*Repository, api.Event)
	// Delivered counts the outcomes of changes that move refs.
	Delivered func(kind, outcome string)
}

// Tenant is one team.
type Tenant struct {
	*config.Tenant
	Repositories []*Repository

	roles   map[string]config.Role
	limiter *rate.Limiter
	share   *rate.Limiter
	held    atomic.Int32
}

// NewSet touches no file and dials nothing, so start-up does not grow with the data.
func NewSet(life context.Context, c *config.Config, root *dataroot.Root, authority *identity.Authority, log *slog.Logger) (*Set, error) {
	s := &Set{
		Config: c, Root: root, Authority: authority, Log: log, Now: time.Now, Life: life, started: time.Now(),
		tenants: map[string]*Tenant{}, byTag: map[string]*Repository{}, members: map[string][]*Tenant{},
	}
	for i := range c.Tenants {
		perSecond := c.Tenants[i].Limits.RequestsPerSecond
		t := &Tenant{
			Tenant: &c.Tenants[i], roles: map[string]config.Role{}, share: newShare(),
			limiter: rate.NewLimiter(rate.Limit(perSecond), int(math.Ceil(min(2*perSecond, math.MaxInt32)))),
		}
		s.tenants[t.ID] = t
		for _, m := range t.Members {
			t.roles[m.Subject] = m.Role
			s.members[m.Subject] = append(s.members[m.Subject], t)
		}
		for j := range t.Tenant.Repositories {
			if err := s.add(t, &t.Tenant.Repositories[j]); err != nil {
				return nil, fmt.Errorf("repository %s of %s: %w", t.Tenant.Repositories[j].ID, t.ID, err)
			}
		}
	}
	return s, nil
}

func (s *Set) add(t *Tenant, c *config.Repository) error {
	name := t.ID + "/" + c.ID
	files, err := s.Root.Repository(name)
	if err != nil {
		return err
	}
	sum := sha256.Sum256([]byte(name))
	r := &Repository{
		Set: s, Tenant: t, Config: c, ID: c.ID, Tag: hex.EncodeToString(sum[:TagLength/2]),
		Files: files, Store: gitstore.New(files), Log: s.Log.With("tenant", t.ID, "repository", c.ID),
		lock: make(chan struct{}, 1), tried: make(chan struct{}), wake: make(chan struct{}, 1),
	}
	if c.Remote != nil {
		if r.Remote, err = gitremote.New(c.Remote, s.Config.RemoteTimeout); err != nil {
			return err
		}
	}
	s.all, t.Repositories, s.byTag[r.Tag] = append(s.all, r), append(t.Repositories, r), r
	return nil
}

// All lists every repository, for the service's own work. Requests use Open.
func (s *Set) All() []*Repository { return s.all }

// Find returns a repository, or nil, for a caller that is not a member: the
// operator or a runner, whose right the route's own code has checked.
func (s *Set) Find(tenant, id string) *Repository {
	if t := s.tenants[tenant]; t != nil {
		for _, r := range t.Repositories {
			if r.ID == id {
				return r
			}
		}
	}
	return nil
}

// States counts the repositories in each state. It reads no file.
func (s *Set) States() map[api.RepositoryState]int {
	states := map[api.RepositoryState]int{api.RepositoryReady: 0, api.RepositoryStale: 0, api.RepositoryStopped: 0, api.RepositoryDamaged: 0}
	for _, r := range s.all {
		states[r.State()]++
	}
	return states
}

// Open admits a member or their agent to a repository, and counts the request
// against the tenant's rate.
func (s *Set) Open(ctx context.Context, caller *identity.Caller, tenant, id string) (*Access, error) {
	return s.Find(tenant, id).open(ctx, caller)
}

// OpenTag is Open for an id that starts with its repository's Tag.
func (s *Set) OpenTag(ctx context.Context, caller *identity.Caller, id string) (*Access, error) {
	return s.byTag[id[:min(len(id), TagLength)]].open(ctx, caller)
}

// Reachable lists what the caller could Open. It waits for nothing and counts against no rate.
func (s *Set) Reachable(caller *identity.Caller) []*Access {
	var all []*Access
	for _, t := range s.members[caller.Subject] {
		for _, r := range t.Repositories {
			if a := r.admit(caller); a != nil {
				all = append(all, a)
			}
		}
	}
	return all
}

func (r *Repository) admit(caller *identity.Caller) *Access {
	if r == nil {
		return nil
	}
	role := r.Tenant.roles[caller.Subject]
	if role == 0 || !caller.IsPerson() && (!caller.IsAgent() || caller.Tenant != r.Tenant.ID || caller.Repository != r.ID) {
		return nil
	}
	return &Access{Caller: caller, Role: role, Repo: r}
}

func (r *Repository) open(ctx context.Context, caller *identity.Caller) (*Access, error) {
	a := r.admit(caller)
	if a == nil {
		return nil, projection.Absent()
	}
	if err := a.Spend(ctx); err != nil {
		return nil, err
	}
	r.awaitFirstSync(ctx)
	return a, nil
}
