package review

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strconv"

	"anteroom/service/internal/domain/history"
	"anteroom/service/internal/domain/layout"
	"anteroom/service/internal/domain/proposal"
	"anteroom/service/internal/git/gitstore"
	"anteroom/service/internal/text/frontmatter"
)

// proof lists each reviewed file as it lands, with the hashes of the documents
// that it depends on, as the Shared format's Dependency-Proof asks.
func (st *state) proof(result gitstore.ID) ([]layout.ProofDocument, error) {
	var documents []layout.ProofDocument
	var needs [][]string
	reviewed, hashes := map[string]bool{}, map[string][]string{}
	for _, f := range st.review.Files {
		for _, c := range f.Changes {
			reviewed[c.Path] = true
			v, err := st.tx.Leaf(result, c.Path)
			if err != nil {
				return nil, err
			}
			if !v.IsFile() {
				continue
			}
			content, err := st.tx.Blob(v.ID)
			if err != nil {
				return nil, err
			}
			d := layout.ProofDocument{
				Path: c.Path, Blob: v.ID.String(), Mode: strconv.FormatUint(uint64(v.Mode), 8), ContentHash: hash(content), Dependencies: map[string]string{},
			}
			id, dependsOn := frontmatter.Dependencies(c.Path, content)
			documents, needs, hashes[id] = append(documents, d), append(needs, dependsOn), append(hashes[id], d.ContentHash)
		}
	}
	project, complete := st.accepted.Layout.Writable(st.proposal.Project), map[string]bool{}
	for i, d := range documents {
		for _, id := range needs[i] {
			if !complete[id] {
				others := slices.DeleteFunc(history.Documents(st.tx, id), func(path string) bool { return reviewed[path] || !project.Contains(path) })
				// Two are enough to know that an id is ambiguous.
				for _, path := range others[:min(2, len(others))] {
					content, _, err := st.tx.Files(result)(path)
					if err != nil {
						return nil, err
					}
					hashes[id] = append(hashes[id], hash(content))
				}
			}
			if complete[id] = true; len(hashes[id]) == 1 {
				d.Dependencies[id] = hashes[id][0]
			}
		}
	}
	return documents, nil
}

func hash(content []byte) string {
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:])
}

// commit squashes the kept changes onto the accepted revision.
func (st *state) commit(kept []gitstore.Change, by gitstore.Ident, receiptID string) (id gitstore.ID, err error) {
	tx, rec := st.tx, st.proposal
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
		content, err := tx.Blob(c.After.ID)
		if err == nil {
			_, err = tx.PutBlob(content)
		}
		if err != nil {
			return id, err
		}
	}
	tree, err := proposal.Apply(tx, st.accepted.Tree, kept)
	if err != nil {
		return id, err
	}
	note := layout.AcceptanceNote{
		Title: rec.Title, Proposal: rec.Branch, Head: rec.Head, Session: rec.Task, Project: rec.Project, ReviewedBy: by.Name, Receipt: receiptID,
	}
	if by.Email == by.Name {
		note.ReviewerEmail = by.Email
	}
	if note.Proof, err = st.proof(tree); err != nil {
		return id, err
	}
	return tx.PutCommit(tree, st.accepted.Revision, gitstore.NewIdent(rec.Author.Subject, by.When), by, note.Message())
}
