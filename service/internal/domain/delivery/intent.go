package delivery

import (
	"context"

	"anteroom/service/internal/domain/audit"
	"anteroom/service/internal/domain/internal/repository"
	"anteroom/service/internal/git/gitstore"
)

// At most one push is ever open in a repository.
const (
	intents   gitstore.Table[intent] = "delivery.intent"
	intentKey string                 = "open"
)

// An intent is a plan that may have reached the remote.
type intent struct {
	Plan
	Refs    []refUpdate `json:"refs"`
	Objects []string    `json:"objects"`
}

type refUpdate struct {
	Ref string `json:"ref"`
	Old string `json:"old"`
	New string `json:"new"`
}

// recordBytes is the size of what a plan writes.
func (p *Plan) recordBytes() (n int64) {
	for _, w := range p.Writes {
		n += int64(len(w.Key) + len(w.Value))
	}
	return n
}

// The records of an intent are in base64, in a buffer that grows, and then in the file's pages.
const intentCopies = 5

// journal stores a plan and its objects, which then leave memory.
func journal(r *repository.Repository, plan *Plan) error {
	in := &intent{Plan: *plan}
	for _, u := range plan.Updates {
		in.Refs = append(in.Refs, refUpdate{u.Ref, u.Old.String(), u.New.String()})
	}
	for _, o := range plan.staged {
		in.Objects, plan.objects = append(in.Objects, o.ID.String()), append(plan.objects, o.ID)
	}
	err := r.Store.Update(func(tx *gitstore.Tx) error {
		if err := tx.Keep(plan.staged); err != nil {
			return err
		}
		return tx.Step(intentCopies*plan.recordBytes(), func() error { return tx.Apply(intents.Put(intentKey, in)) })
	})
	plan.staged = nil
	r.Unsettled.Store(err == nil)
	return err
}

// openSubject returns the subject of the journalled plan, if there is one.
func openSubject(tx *gitstore.Tx) (subject string, open bool, err error) {
	in, err := gitstore.Table[struct {
		Subject string `json:"subject"`
	}](intents).Get(tx, intentKey)
	if in == nil {
		return "", false, err
	}
	return in.Subject, true, nil
}

// unsettled returns the journalled plan, or nil.
func unsettled(ctx context.Context, r *repository.Repository) (plan *Plan, err error) {
	err = r.Store.For(r.Job(ctx)).View(func(tx *gitstore.Tx) error {
		size := len(tx.Value(gitstore.Bucket(intents), intentKey))
		r.Unsettled.Store(size > 0)
		if err := tx.Job().Keep(int64(size)); err != nil {
			return err
		}
		in, err := intents.Get(tx, intentKey)
		if in == nil {
			return err
		}
		plan = &in.Plan
		for _, u := range in.Refs {
			plan.Updates = append(plan.Updates, Update{Ref: u.Ref, Old: gitstore.Stored(u.Old), New: gitstore.Stored(u.New)})
		}
		for _, id := range in.Objects {
			plan.objects = append(plan.objects, gitstore.Stored(id))
		}
		return nil
	})
	return plan, err
}

// closeIntent ends the open push in the same transaction as its consequence.
func closeIntent(r *repository.Repository, plan *Plan, outcome string, consequence func(*gitstore.Tx) error) error {
	err := r.Store.Update(func(tx *gitstore.Tx) error {
		if err := consequence(tx); err != nil {
			return err
		}
		return tx.Apply(intents.Delete(intentKey))
	})
	if err == nil {
		r.Unsettled.Store(false)
		r.Delivered(plan.Kind, outcome)
	}
	return err
}

// entry is an audit entry about a plan's delivery, in the name of whoever asked for it.
func (p *Plan) entry(kind, detail string) audit.Entry {
	e := audit.Entry{Kind: kind, Proposal: p.Subject, Detail: p.Kind + ": " + detail}
	if len(p.Entries) > 0 {
		e.Actor, e.Project = p.Entries[0].Actor, p.Entries[0].Project
	}
	return e
}

// Objects names the Git objects that an open push needs.
func Objects(tx *gitstore.Tx, keep func(...gitstore.ID)) error {
	return intents.Each(tx, func(in *intent) {
		for _, u := range in.Refs {
			keep(gitstore.Stored(u.Old), gitstore.Stored(u.New))
		}
		for _, id := range in.Objects {
			keep(gitstore.Stored(id))
		}
	})
}
