package review

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strconv"

	"anteroom/service/internal/domain/history"
	"anteroom/service/internal/domain/layout"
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
			d := layout.ProofDocument{Path: c.Path, Blob: v.ID.String(), Mode: strconv.FormatUint(uint64(v.Mode), 8), Dependencies: map[string]string{}}
			var id string
			var dependsOn []string
			err = history.Examine(st.tx, frontmatter.Memory, []gitstore.Version{v}, func(content [][]byte) error {
				d.ContentHash = hash(content[0])
				id, dependsOn = frontmatter.Dependencies(c.Path, content[0])
				return nil
			})
			if err != nil {
				return nil, err
			}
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
					v, err := st.tx.Leaf(result, path)
					if err == nil {
						err = history.Examine(st.tx, history.InPlace, []gitstore.Version{v}, func(content [][]byte) error {
							hashes[id] = append(hashes[id], hash(content[0]))
							return nil
						})
					}
					if err != nil {
						return nil, err
					}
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
