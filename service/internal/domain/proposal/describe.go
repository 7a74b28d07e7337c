package proposal

import (
	"errors"
	"slices"
	"strings"

	"anteroom/service/api"
	"anteroom/service/internal/domain/layout"
	"anteroom/service/internal/domain/repository"
	"anteroom/service/internal/git/gitstore"
	"anteroom/service/internal/text/findings"
	"anteroom/service/internal/text/frontmatter"
	"anteroom/service/internal/text/merge"
)

// Past this many pairs of a deleted and an added file, only an unchanged file counts as renamed.
const maxRenamePairs = 100

// Describe presents changes to a tree as a reviewer sees them: with renames,
// sizes and findings.
func Describe(tx *gitstore.Tx, l *layout.Layout, root gitstore.ID, changes []gitstore.Change) ([]api.ChangedFile, error) {
	sources, err := findRenames(tx, changes)
	if err != nil {
		return nil, err
	}
	moved := map[string]bool{}
	for _, source := range sources {
		moved[source.Path] = true
	}
	env := &surroundings{tx: tx, root: root, changes: changes, after: versions(changes)}
	files := make([]api.ChangedFile, 0, len(changes))
	for _, c := range changes {
		if moved[c.Path] {
			continue
		}
		f := api.ChangedFile{Path: c.Path, Status: repository.StatusOf(c)}
		if source, ok := sources[c.Path]; ok {
			f.Status, f.OldPath, c.Before = api.Renamed, source.Path, source.Before
		}
		before, errBefore := Content(tx, c.Before)
		after, errAfter := Content(tx, c.After)
		if err := errors.Join(errBefore, errAfter); err != nil {
			return nil, err
		}
		before, after = l.Shown(c.Path, before), l.Shown(c.Path, after)
		f.Executable, f.WasExecutable = c.After.Mode == gitstore.Executable, c.Before.Mode == gitstore.Executable
		f.LinesAdded, f.LinesRemoved = merge.Stat(before, after)
		f.Findings = findings.Check(
			findings.File{Path: c.Path, Before: before, After: after, Executable: f.Executable, WasExecutable: f.WasExecutable},
			findings.Env{Exists: env.exists, HasDocument: env.hasDocument})
		files = append(files, f)
	}
	return files, env.err
}

// findRenames maps an added path to the deletion that it most resembles.
func findRenames(tx *gitstore.Tx, changes []gitstore.Change) (map[string]gitstore.Change, error) {
	gone := map[gitstore.ID][]gitstore.Change{}
	for _, c := range changes {
		if c.Before.IsFile() && !c.After.Exists() {
			gone[c.Before.ID] = append(gone[c.Before.ID], c)
		}
	}
	sources := map[string]gitstore.Change{}
	var added, deleted []gitstore.Change
	for _, c := range changes {
		switch same := gone[c.After.ID]; {
		case c.Before.Exists() || !c.After.IsFile():
		case len(same) > 0:
			sources[c.Path], gone[c.After.ID] = same[0], same[1:]
		default:
			added = append(added, c)
		}
	}
	for _, rest := range gone {
		deleted = append(deleted, rest...)
	}
	if len(added)*len(deleted) > maxRenamePairs {
		return sources, nil
	}
	slices.SortFunc(deleted, byPath)
	for _, c := range added {
		best, score := -1, 49
		for i, candidate := range deleted {
			before, errBefore := tx.Blob(candidate.Before.ID)
			after, errAfter := tx.Blob(c.After.ID)
			if err := errors.Join(errBefore, errAfter); err != nil {
				return nil, err
			}
			if similarity := merge.Similarity(before, after); similarity > score {
				best, score = i, similarity
			}
		}
		if best >= 0 {
			sources[c.Path] = deleted[best]
			deleted = slices.Delete(deleted, best, best+1)
		}
	}
	return sources, nil
}

func byPath(a, b gitstore.Change) int { return strings.Compare(a.Path, b.Path) }

// surroundings answer the findings' questions about the repository as changed.
type surroundings struct {
	tx      *gitstore.Tx
	root    gitstore.ID
	changes []gitstore.Change
	after   map[string]gitstore.Version
	ids     map[string]bool
	err     error
}

func (s *surroundings) exists(path string) bool {
	if v, changed := s.after[path]; changed {
		return v.Exists()
	}
	v, err := s.tx.Lookup(s.root, path)
	s.err = errors.Join(s.err, err)
	next, _ := slices.BinarySearchFunc(s.changes, gitstore.Change{Path: path + "/"}, byPath)
	return v.Exists() || next < len(s.changes) && strings.HasPrefix(s.changes[next].Path, path+"/")
}

func (s *surroundings) hasDocument(id string) bool {
	if s.ids == nil {
		s.ids = map[string]bool{}
		for _, c := range s.changes {
			declared, _, err := repository.Declaration(s.tx, c.Path, c.After)
			s.ids[declared], s.err = true, errors.Join(s.err, err)
		}
	}
	return frontmatter.ValidID(id) && s.ids[id] || slices.ContainsFunc(repository.Documents(s.tx, id), func(path string) bool {
		_, changed := s.after[path]
		return !changed
	})
}
