package runs

import (
	"crypto/sha256"
	"fmt"

	"anteroom/service/api"
	"anteroom/service/internal/auth/access"
	"anteroom/service/internal/domain/internal/repository"
	"anteroom/service/internal/domain/proposal"
	"anteroom/service/internal/git/gitstore"
)

// A page lists every run that has not ended or has kept files, and this many others.
const rowsOfHead, rowsOfOtherHeads = 100, 20

// maxRowCommand is how many bytes of a command a row gets.
const maxRowCommand = 400

// Rows are a proposal's runs as its page lists them, newest first.
type Rows struct {
	// Here are those of the page's head.
	Here, Elsewhere []Row
	// LeftOut counts the older ones.
	LeftOut int
	// Approves is set if the caller approves runs, and ToApprove counts those that wait for that.
	Approves  bool
	ToApprove int
	// Stamp changes with the rows.
	Stamp string
}

// Row is a run with the start of its command.
type Row struct {
	api.RunSummary
	Command []string
	// Cut is set if the command goes on.
	Cut       bool
	Reason    string
	KeptFiles int
	// Overtaken is set if the proposal moved on or closed before the run had ended.
	Overtaken bool
}

// Rows lists a proposal's runs for those who may read each. They outlast execution being turned off.
func (s *Service) Rows(h *repository.Handle, proposalID, head string) (rows Rows, err error) {
	if err := checkHead(head); err != nil {
		return rows, err
	}
	if s.Enabled() {
		if err := s.ready(h); err != nil {
			return rows, err
		}
	}
	rows.Approves = s.Enabled() && h.May(access.ApproveRun, access.Target{})
	digest := sha256.New()
	err = repository.Of(h).Store.View(func(tx *gitstore.Tx) error {
		if _, err := proposal.LoadWhole(tx, h, proposalID); err != nil {
			return err
		}
		for id, itsHead := range tx.ScanBack(byProposal, gitstore.Key(proposalID, ""), "") {
			list, most := &rows.Elsewhere, rowsOfOtherHeads
			if string(itsHead) == head {
				list, most = &rows.Here, rowsOfHead
			}
			if len(*list) >= most && tx.Value(unended, gitstore.Key(proposalID, id)) == nil && tx.Value(gitstore.Bucket(kept), id) == nil {
				rows.LeftOut++
				continue
			}
			r, err := load(tx, id)
			if err != nil {
				return err
			}
			if *list = append(*list, r.row()); rows.Approves && r.State == api.RunRequested {
				rows.ToApprove++
			}
			fmt.Fprintln(digest, r.ID, r.State, r.KeptFiles)
		}
		return nil
	})
	rows.Stamp = fmt.Sprintf("%x", digest.Sum(nil)[:8])
	return rows, err
}

func (r *record) row() Row {
	row, room := Row{RunSummary: r.summary(), Reason: r.Reason, KeptFiles: r.KeptFiles, Overtaken: r.Overtaken}, maxRowCommand
	for _, word := range r.Command {
		shown := fmt.Sprintf("%.*s", max(room, 0), word)
		row.Command, room = append(row.Command, shown), room-len(shown)-1
		if row.Cut = shown != word; row.Cut {
			break
		}
	}
	return row
}
