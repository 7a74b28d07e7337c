package proposal

import (
	"cmp"
	"context"
	"crypto/rand"

	"anteroom/config"
	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/domain/delivery"
	"anteroom/service/internal/domain/layout"
	"anteroom/service/internal/domain/repository"
	"anteroom/service/internal/git/gitstore"
)

// An update is one request to change an open proposal.
type update struct {
	api.UpdateProposal
	access    *repository.Access
	id        string
	edits     []edit
	elsewhere usage
	// resuming is set when a task key, and no head, names the proposal.
	resuming bool

	wasDraft bool
	result   *Record
}

// Update gives an open proposal a new head, or publishes a draft.
func Update(ctx context.Context, a *repository.Access, id string, in api.UpdateProposal) (api.Proposal, error) {
	u := &update{UpdateProposal: in, access: a, id: id}
	// What the caller may not know of is absent before it is forbidden or malformed.
	err := a.View(func(tx *gitstore.Tx, _ *repository.Snapshot) error { _, err := loadOwn(tx, a, id); return err })
	if err == nil {
		u.edits, err = readEdits(in.Files)
	}
	if err == nil {
		err = prepare(ctx, a, in.Base)
	}
	if err == nil {
		u.elsewhere = usageElsewhere(a.Repo)
		err = delivery.Run(ctx, a.Repo, u.plan)
	}
	if err != nil {
		return api.Proposal{}, err
	}
	if u.wasDraft && u.result.State != api.Draft {
		dropWorktree(a.Repo, id)
	}
	return answer(a, u.result)
}

// loadOwn returns a proposal that the caller may change.
func loadOwn(tx *gitstore.Tx, a *repository.Access, id string) (*Record, error) {
	rec, err := Load(tx, a, id)
	if err != nil {
		return nil, err
	}
	if err := a.Need(config.Contributor, api.OperationPropose); err != nil {
		return nil, err
	}
	if !rec.ownedBy(a) && a.NeedPerson(config.Reviewer) != nil {
		return nil, projection.Fail(projection.Forbidden, "Only a proposal's author, or a person who is a reviewer, may change it.")
	}
	return rec, nil
}

func (u *update) plan(tx *gitstore.Tx, s *repository.Snapshot) (*delivery.Plan, error) {
	a := u.access
	before, err := loadOwn(tx, a, u.id)
	if err != nil {
		return nil, err
	}
	if u.resuming {
		u.Head = before.Head
	}
	if err := cmp.Or(before.NeedOpen(), before.NeedHead(u.Head), u.elsewhere.admit(tx, a.Repo, 0, u.edits)); err != nil {
		return nil, err
	}
	if before.Flaw != nil && len(before.Changes) == 0 {
		return nil, repository.Refusal(before.Flaw) // its files were never read, so an update would drop them
	}
	rec := before.Next()
	u.result, u.wasDraft = rec, before.State == api.Draft
	if err := cmp.Or(u.retell(rec), before.stage(tx, a.Repo)); err != nil {
		return nil, err
	}
	rec.addAuthor(a.Caller.Subject)
	rec.ByAgent = a.Caller.IsAgent()
	rec.Author.Agent = rec.Author.Agent || rec.ByAgent
	v := &revision{tx: tx, accepted: s, before: before, rec: rec}
	if err := v.edit(u.edits, u.Base, u.ProjectTitle); err != nil {
		return nil, err
	}
	return v.plan(a)
}

// retell applies what the request says apart from files.
func (u *update) retell(rec *Record) (err error) {
	if u.Title != nil {
		if rec.Title, err = layout.CheckTitle(*u.Title); err != nil {
			return err
		}
	}
	if u.Description != nil {
		if rec.Description, err = layout.CheckDescription(*u.Description); err != nil {
			return err
		}
	}
	switch {
	case u.Publish == nil:
	case *u.Publish:
		rec.State = api.Published
	case rec.State == api.Published:
		return invalid("publish", "A published proposal cannot become a draft again. Leave publish out, or withdraw it.")
	}
	return nil
}

// Withdraw closes a proposal without a decision. Doing so twice is no error.
func Withdraw(ctx context.Context, a *repository.Access, id string, in api.Withdraw) (api.Proposal, error) {
	var result *Record
	err := delivery.Run(ctx, a.Repo, func(tx *gitstore.Tx, s *repository.Snapshot) (*delivery.Plan, error) {
		rec, err := loadOwn(tx, a, id)
		if err != nil {
			return nil, err
		}
		if result = rec; rec.State == api.Withdrawn {
			return nil, nil
		}
		if err := cmp.Or(rec.NeedOpen(), rec.NeedHead(cmp.Or(in.Head, rec.Head))); err != nil {
			return nil, err
		}
		actor := a.Caller.Actor()
		result = rec.Next()
		result.State, result.ClosedBy, result.UpdatedAt = api.Withdrawn, &actor, a.Repo.Set.Now().UTC()
		plan := &delivery.Plan{Kind: "withdraw", Subject: id, Writes: Save(rec, result), Entries: []api.AuditEntry{result.Event(api.EventWithdrawn, actor)}}
		if rec.State == api.Published {
			marker := layout.Marker{Decision: api.Rejected, Withdrawn: true, Receipt: rand.Text()}
			plan.Updates, err = rec.Closing(tx, s.Layout, marker, gitstore.Sign(actor.Subject, result.UpdatedAt))
		}
		return plan, err
	})
	if err != nil {
		return api.Proposal{}, err
	}
	dropWorktree(a.Repo, id)
	return answer(a, result)
}
