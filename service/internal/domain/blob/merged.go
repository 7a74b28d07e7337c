package blob

import (
	"anteroom/service/internal/domain/history"
	"anteroom/service/internal/domain/layout"
	"anteroom/service/internal/git/gitstore"
	"anteroom/service/internal/text/merge"
)

// Merged refers to the result of cleanly merging a change into an accepted version. If that
// is stored nowhere, it is merged when it is read, and its size is an estimate.
func Merged(tx *gitstore.Tx, s *history.Snapshot, c gitstore.Change, accepted, result gitstore.Version) (Ref, error) {
	if !result.IsFile() || tx.Has(result.ID) {
		return Proposed(tx, s, c.Path, result)
	}
	base, err := history.Size(tx, c.Before)
	if err != nil {
		return Ref{}, err
	}
	sides, err := history.Size(tx, c.After, accepted)
	return Ref{c.Path, result, max(sides-base, sides/2), s.Layout.Rewrites(c.Path), [3]gitstore.Version{c.Before, c.After, accepted}}, err
}

func (r Ref) isMerged() bool { return r.sources != [3]gitstore.Version{} }

// readMerged reads the merged ones among refs, each in a step of its own.
func readMerged(tx *gitstore.Tx, refs []Ref) ([]history.Document, error) {
	files := make([]history.Document, len(refs))
	for i, r := range refs {
		if !r.isMerged() {
			continue
		}
		err := history.Examine(tx, merge.Memory, r.sources[:], func(sides [][]byte) error {
			merged, err := merge.Lines(sides[0], sides[1], sides[2])
			if err != nil {
				return err
			}
			files[i] = history.Document{Content: merged.Text, ContentType: layout.ContentType(r.path, merged.Text), Blob: r.version.ID.String(), Executable: r.Executable()}
			return tx.Job().Keep(int64(len(merged.Text)))
		})
		if err != nil {
			return nil, err
		}
	}
	return files, nil
}
