// Package delivery is the only code that moves a repository's refs.
//
// A domain call describes a change as a [Plan], and [Run] makes all of it
// happen or none. In an embedded repository that is one transaction. With a
// remote, the plan is journalled, pushed atomically with a lease on every ref,
// checked against the remote's refs, and only then applied. A journalled plan
// that a crash or a time-out left open is settled by whoever comes next.
//
// [Sync] is the other direction: it brings in what other writers did. What they
// push to the accepted branch is followed only as far as it needs no review; the
// rest is [Held].
package delivery

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/domain/audit"
	"anteroom/service/internal/domain/history"
	"anteroom/service/internal/domain/internal/repository"
	"anteroom/service/internal/domain/stored"
	"anteroom/service/internal/git/gitremote"
	"anteroom/service/internal/git/gitstore"
)

// Update moves one ref from the value that the plan was made against.
type Update = gitremote.Update

// Plan is one change, as data.
type Plan struct {
	// Kind labels metrics and the journal.
	Kind string `json:"kind"`
	// Subject is the proposal. Nothing else changes it while a plan is unsettled.
	Subject string `json:"subject"`
	// Updates may be empty. The first is decisive: the plan has landed exactly
	// if that ref has, so it must be one that others only build on.
	Updates []Update `json:"-"`
	// Writes and Entries are applied once the refs have moved.
	Writes  []gitstore.Write `json:"writes"`
	Entries []audit.Entry    `json:"entries"`
	// Prepare runs outside any transaction, before anything is written.
	Prepare func() error `json:"-"`
	// Refused gives what to record instead if the remote turns the plan down.
	Refused func(*stored.Error) []gitstore.Write `json:"-"`

	objects []gitstore.Object
}

// Planner makes a plan from what it sees. It may be called again after another
// writer has come first. A nil plan means that there is nothing to do.
type Planner func(*gitstore.Tx, *history.Snapshot) (*Plan, error)

// Each lost race means that some other writer has made progress.
const maxAttempts = 40

var errReplan = errors.New("plan again")

// Run plans and delivers one change. When it returns nil, the change is durable
// here and was seen on the remote.
func Run(ctx context.Context, r *repository.Repository, planner Planner) error {
	if err := r.Lock(ctx); err != nil {
		return err
	}
	defer r.Unlock()
	for attempt := range maxAttempts {
		if err := try(ctx, r, planner); !errors.Is(err, errReplan) {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(rand.N(time.Duration(attempt)*5*time.Millisecond + 1)):
		}
	}
	return projection.Fail(projection.RemoteUnavailable, "Other writers came first %d times in a row, or the remote has a ref whose name clashes with ours. Nothing was changed.", maxAttempts)
}

func try(ctx context.Context, r *repository.Repository, planner Planner) error {
	var plan *Plan
	var open *intent
	err := r.View(r.Job(ctx), func(tx *gitstore.Tx, s *history.Snapshot) (err error) {
		if plan, err = planner(tx, s); err != nil || plan == nil {
			return err
		}
		tips := make([]gitstore.ID, len(plan.Updates))
		for i, u := range plan.Updates {
			tips[i] = u.New
		}
		if plan.objects, err = tx.Staged(tips...); err != nil {
			return err
		}
		open, err = intents.Get(tx, intentKey)
		return err
	})
	if err != nil || plan == nil {
		return err
	}
	pushes := r.Remote != nil && len(plan.Updates) > 0
	blocked := r.Remote != nil && open != nil && (pushes || open.Subject == plan.Subject)
	if blocked || pushes && r.State() != api.RepositoryReady {
		err := syncLocked(ctx, r, "")
		if projection.CodeOf(err) == projection.DeliveryUnknown && open != nil && open.Subject != plan.Subject {
			return projection.Fail(projection.RemoteUnavailable, "The remote has not confirmed an earlier change, so this one was not sent.").Because(err)
		}
		if err != nil {
			return err
		}
		return errReplan
	}
	if plan.Prepare != nil {
		if err := plan.Prepare(); err != nil {
			return err
		}
	}
	if pushes {
		return deliver(ctx, r, plan)
	}
	return commit(r, plan)
}

// commit carries out a plan that needs no remote.
func commit(r *repository.Repository, plan *Plan) error {
	err := r.Store.Update(func(tx *gitstore.Tx) error {
		if r.Remote == nil && len(plan.Updates) > 0 && tx.Value(bindings, bindingKey) != nil {
			// The remote was taken out of the configuration, and from here on we leave it behind.
			if err := errors.Join(tx.Drop(bindings), tx.Drop(gitstore.Bucket(intents))); err != nil {
				return err
			}
		}
		if err := tx.Keep(plan.objects); err != nil {
			return err
		}
		return apply(tx, r, plan)
	})
	if err == nil && len(plan.Updates) > 0 {
		r.Delivered(plan.Kind, "delivered")
	}
	return err
}

func apply(tx *gitstore.Tx, r *repository.Repository, plan *Plan) error {
	s, err := r.Snapshot(tx)
	if err != nil {
		return err
	}
	wasHeld := Held(tx)
	for _, u := range plan.Updates {
		err := tx.SetRef(u.Ref, u.New)
		if err == nil && u.Ref == s.Layout.BranchRef() {
			err = accept(tx, r, u.New)
		}
		if err != nil {
			return err
		}
	}
	if err := errors.Join(tx.Apply(plan.Writes...), r.Record(tx, plan.Entries...)); err != nil || Held(tx) == wasHeld {
		return err
	}
	return discover(tx, r, nil) // the outside change may have held proposals that were merged elsewhere
}

func discover(tx *gitstore.Tx, r *repository.Repository, moved []string) error {
	s, err := r.Snapshot(tx)
	if err != nil {
		return err
	}
	return r.Discover(tx, r, s, moved)
}

// Move describes taking a ref from wherever tx has it.
func Move(tx *gitstore.Tx, ref string, to gitstore.ID) Update {
	return Update{Ref: ref, Old: tx.Ref(ref), New: to}
}
