package review

import (
	"slices"

	"anteroom/service/api"
	"anteroom/service/internal/domain/history"
	"anteroom/service/internal/domain/internal/repository"
	"anteroom/service/internal/domain/layout"
	"anteroom/service/internal/domain/proposal"
	"anteroom/service/internal/git/gitstore"
)

// commit squashes the kept changes onto the accepted revision, and signs the result.
func (st *state) commit(kept []gitstore.Change, by gitstore.Ident, receiptID string) (id gitstore.ID, err error) {
	tx, r, rec := st.tx, repository.Of(st.handle), st.proposal
	proposed := make(map[gitstore.Change]bool, len(rec.Changes))
	for _, c := range rec.Changes {
		proposed[c] = true
	}
	// A merged file was never checked, and the remote has never seen it.
	merged := slices.DeleteFunc(slices.Clone(kept), func(c gitstore.Change) bool { return proposed[c] || !c.After.Exists() })
	if err := proposal.CheckFiles(tx, st.accepted.Layout, merged); err != nil {
		return id, err
	}
	for _, c := range merged {
		size, err := history.Size(tx, c.After)
		if err == nil {
			err = tx.Job().Keep(size)
		}
		if err == nil {
			err = tx.Step(size, func() error { return tx.Resend(c.After.ID) })
		}
		if err != nil {
			return id, err
		}
	}
	tree, err := proposal.Apply(tx, st.accepted.Tree, kept)
	if err != nil {
		return id, err
	}
	note := st.note(by, receiptID)
	if note.Proof, err = st.proof(tree); err != nil {
		return id, err
	}
	return tx.PutSignedCommit(tree, st.accepted.Revision, gitstore.NewIdent(rec.Author.Subject, by.When), r.Committer(by.When), note.Message(), r.Key.Sign)
}

// note names the people behind a commit, as its committer is the service.
func (st *state) note(by gitstore.Ident, receiptID string) layout.AcceptanceNote {
	rec := st.proposal
	note := layout.AcceptanceNote{
		Title: rec.Title, Proposal: rec.Branch, Head: rec.Head, Session: rec.Task, Project: rec.Project, ReviewedBy: by.Name, Receipt: receiptID,
	}
	if by.Email == by.Name {
		note.ReviewerEmail = by.Email
	}
	for _, f := range st.review.Files {
		for _, d := range f.Decisions {
			if f.Is(api.Accept) && d.Approves() && !slices.Contains(note.ApprovedBy, d.By) {
				note.ApprovedBy = append(note.ApprovedBy, d.By)
			}
		}
	}
	return note
}
