package proposal

import (
	"cmp"

	"anteroom/service/api"
	"anteroom/service/internal/domain/audit"
	"anteroom/service/internal/domain/history"
	"anteroom/service/internal/domain/internal/repository"
	"anteroom/service/internal/domain/layout"
	"anteroom/service/internal/git/gitstore"
)

// DescribeRevision says who made the accepted revision at a position. It is external unless
// it has a receipt: anyone with push access can write trailers.
func DescribeRevision(tx *gitstore.Tx, h *repository.Handle, position uint64) (api.Revision, error) {
	c, err := tx.Commit(history.CommitAt(tx, position))
	if err != nil {
		return api.Revision{}, err
	}
	note, isAcceptance := layout.ParseAcceptanceNote(c.Message)
	r := api.Revision{Commit: c.ID.String(), Title: note.Title, Time: history.TimeOf(c.Committer), ProposedBy: api.Actor(ExternalActor(c.Author)), External: true}
	id := DecidedOutside(tx, c.ID)
	if id == "" && !isAcceptance {
		return r, nil
	}
	r.AcceptedBy = note.ReviewedBy
	rec, err := Glance(tx, cmp.Or(id, ID(repository.Of(h), note.Proposal)))
	if rec == nil || rec.Commit != r.Commit {
		return r, err
	}
	if r.ProposedBy = api.Actor(rec.Author); h.SeesProject(rec.Project) {
		r.Proposal = rec.ID
	}
	if r.Proposal != "" && !rec.Outside {
		r.Title = rec.Title
	}
	receipt, err := audit.Receipts.Get(tx, rec.ID)
	if receipt != nil && receipt.Commit == r.Commit {
		r.AcceptedBy, r.External = receipt.DecidedBy, false
	}
	return r, err
}
