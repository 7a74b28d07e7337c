package proposal

import (
	"bytes"
	"slices"

	"anteroom/projection"
	"anteroom/service/internal/auth/access"
	"anteroom/service/internal/domain/history"
	"anteroom/service/internal/domain/layout"
	"anteroom/service/internal/git/gitstore"
	"anteroom/service/internal/text/merge"
)

// needNoMarkers refuses a half-resolved text for a file that is in conflict.
func (v *amendment) needNoMarkers(edits []edit) error {
	if v.before == nil {
		return nil
	}
	edits = slices.DeleteFunc(slices.Clone(edits), func(e edit) bool {
		return len(e.content) > layout.MaxTextBytes || merge.LeftMarker(e.content) == 0 || !layout.IsText(e.content)
	})
	if len(edits) == 0 {
		return nil
	}
	landing, err := Land(v.tx, v.accepted, v.before)
	if err != nil {
		return err
	}
	sources, moved := map[string]string{}, v.before.movedTo()
	for _, c := range landing.Conflicts {
		sources[c.Path] = c.Path
		if to, ok := moved[c.Path]; ok {
			sources[to] = c.Path
		}
	}
	for _, e := range edits {
		if source, conflicts := sources[e.path]; conflicts {
			if err := v.faults.Add(v.needNoMarker(e, source)); err != nil {
				return err
			}
		}
	}
	return nil
}

// needNoMarker allows the lines of the sides that the caller can read. It adds them
// up, as each side may have added one, such as the ======= under a heading.
func (v *amendment) needNoMarker(e edit, source string) error {
	own, _ := v.before.change(e.path)
	accepted, err := v.tx.Leaf(v.accepted.Tree, source)
	if err != nil {
		return err
	}
	sides := []gitstore.Version{own.After}
	if v.handle.May(access.Read, access.Target{Path: source, Layout: v.accepted.Layout}) {
		sides = append(sides, accepted)
	}
	if oversized, err := history.Oversized(v.tx, sides...); err != nil || oversized {
		return err
	}
	return history.Examine(v.tx, merge.MarkedMemory, sides, func(texts [][]byte) error {
		if line := merge.LeftMarker(e.content, bytes.Join(texts, []byte("\n"))); line > 0 {
			return projection.Fail(projection.InvalidRequest,
				"Line %d of %q is still a conflict's marker. Keep the words that you want, and take the markers out. If the line belongs to your text, add it in a later update.",
				line, e.path).At(e.path).OnLine(line)
		}
		return nil
	})
}
