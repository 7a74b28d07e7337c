package delivery

import (
	"anteroom/service/internal/domain/audit"
	"anteroom/service/internal/domain/internal/repository"
	"anteroom/service/internal/git/gitpack"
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

func journal(r *repository.Repository, plan *Plan) error {
	in := &intent{Plan: *plan}
	for _, u := range plan.Updates {
		in.Refs = append(in.Refs, refUpdate{u.Ref, u.Old.String(), u.New.String()})
	}
	for _, o := range plan.objects {
		in.Objects = append(in.Objects, o.ID.String())
	}
	err := r.Store.Update(func(tx *gitstore.Tx) error {
		if err := tx.Keep(plan.objects); err != nil {
			return err
		}
		return tx.Apply(intents.Put(intentKey, in))
	})
	r.Unsettled.Store(err == nil)
	return err
}

// unsettled returns the journalled plan, or nil.
func unsettled(r *repository.Repository) (plan *Plan, err error) {
	err = r.Store.View(func(tx *gitstore.Tx) error {
		in, err := intents.Get(tx, intentKey)
		if in == nil {
			return err
		}
		plan = &in.Plan
		for _, u := range in.Refs {
			plan.Updates = append(plan.Updates, Update{Ref: u.Ref, Old: gitstore.Stored(u.Old), New: gitstore.Stored(u.New)})
		}
		for _, id := range in.Objects {
			o := gitstore.Object{ID: gitstore.Stored(id)}
			if o.Type, o.Data, err = tx.Get(o.ID); err != nil {
				return err
			}
			plan.objects = append(plan.objects, o)
		}
		return nil
	})
	r.Unsettled.Store(plan != nil)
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

func (p *Plan) pack() ([]byte, error) { return gitpack.Encode(p.objects) }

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
