package repository

import (
	"context"
	"log/slog"
	"sync/atomic"

	"anteroom/config"
	"anteroom/dataroot"
	"anteroom/service/api"
	"anteroom/service/internal/domain/audit"
	"anteroom/service/internal/git/gitremote"
	"anteroom/service/internal/git/gitstore"
)

// Repository is one tenant's repository. It is safe for concurrent use.
type Repository struct {
	Set    *Set
	Tenant *Tenant
	Config *config.Repository
	ID     string
	// Tag leads from an id that stands alone in a URL back to this repository.
	Tag   string
	Store *gitstore.Store
	Files *dataroot.DB
	// Remote is nil if the repository is embedded.
	Remote *gitremote.Remote
	Log    *slog.Logger
	// Unsettled is set while the journal holds a push that the remote has not confirmed.
	Unsettled atomic.Bool

	lock      chan struct{}
	snapshot  atomic.Pointer[Snapshot]
	condition atomic.Pointer[Condition]
	tried     chan struct{}
	wake      chan struct{}
	changed   atomic.Pointer[chan struct{}]
}

// Lock makes the caller the only one who moves refs or changes proposals.
// Readers never wait for it.
func (r *Repository) Lock(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	select {
	case r.lock <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Unlock ends Lock.
func (r *Repository) Unlock() { <-r.lock }

// View runs fn on the accepted revision. Objects that fn puts stay in memory.
func (r *Repository) View(fn func(*gitstore.Tx, *Snapshot) error) error {
	return r.Store.Stage(func(tx *gitstore.Tx) error {
		s, err := r.Snapshot(tx)
		if err != nil {
			return err
		}
		if err := r.everRead(s); err != nil {
			return err
		}
		return fn(tx, s)
	})
}

// Record appends to the audit chain in the transaction of the deed itself.
func (r *Repository) Record(tx *gitstore.Tx, entries ...api.AuditEntry) error {
	for _, e := range entries {
		if e.Time.IsZero() {
			e.Time = r.Set.Now()
		}
		if err := audit.Append(tx, e); err != nil {
			return err
		}
	}
	tx.OnCommit(func() {
		if waiting := r.changed.Swap(nil); waiting != nil {
			close(*waiting)
		}
		for _, e := range entries {
			for _, hear := range r.Set.Hooks.Events {
				hear(r, e.Event)
			}
		}
	})
	return nil
}

// Changed is closed by the next Record. Take it before reading, to miss nothing.
func (r *Repository) Changed() <-chan struct{} {
	for {
		if waiting := r.changed.Load(); waiting != nil {
			return *waiting
		}
		fresh := make(chan struct{})
		r.changed.CompareAndSwap(nil, &fresh)
	}
}
