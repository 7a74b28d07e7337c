package review

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	"anteroom/service/api"
	"anteroom/service/internal/domain/history"
	"anteroom/service/internal/domain/proposal"
	"anteroom/service/internal/domain/stored"
	"anteroom/service/internal/git/gitstore"
)

// build works out the review of the proposal as it stands, and stores the
// merged files, so that what lands is what was shown.
func (st *state) build() error {
	tx, s, rec := st.tx, st.accepted, st.proposal
	rv := &record{Proposal: rec.ID, Generation: st.generation, Head: rec.Head, Revision: rec.Base}
	if st.review = rv; !rec.State.Open() {
		rv.Files = bind(rec.Files, rec.Changes, nil)
		return nil
	}
	landing, err := proposal.Land(tx, s, rec)
	if err != nil {
		return err
	}
	if err := rec.PutMerged(tx, landing.Changes); err != nil {
		return err
	}
	revealed, err := st.revealed(landing.Changes)
	if err != nil {
		return err
	}
	changes, shown := withRevealed(landing.Changes, revealed)
	described := rec.Files
	if !slices.Equal(shown, rec.Changes) {
		if described, err = rec.Describe(tx, s.Layout, s.Tree, shown); err != nil {
			return err
		}
	}
	rv.Revision, rv.Files = s.Revision.String(), bind(described, changes, revealed)
	known := rv.seen()
	for _, c := range slices.Concat(rec.Changes, changes) {
		accepted, err := tx.Leaf(s.Tree, c.Path)
		if err != nil {
			return err
		}
		if v, ok := known[c.Path]; !ok || v != accepted {
			rv.Seen, known[c.Path] = append(rv.Seen, seen{c.Path, accepted}), accepted
		}
	}
	if rec.Invalid == nil {
		if err := st.addDependents(changes); err != nil {
			return err
		}
	}
	err = st.carryOver()
	rv.weigh(st.handle, rec)
	return cmp.Or(err, tx.Job().Keep(rv.bytes()))
}

func bind(described []stored.ChangedFile, changes []gitstore.Change, revealed map[string]gitstore.Version) []file {
	byPath := make(map[string]gitstore.Change, len(changes))
	for _, c := range changes {
		byPath[c.Path] = c
	}
	files := make([]file, len(described))
	for i, d := range described {
		bound := []gitstore.Change{byPath[d.Path]}
		if d.Status == api.Renamed {
			bound = append(bound, byPath[d.OldPath])
		}
		d.ProjectFindings, d.ProjectAside = nil, stored.Aside{} // no agent reads a review
		files[i] = file{ChangedFile: d, Changes: bound, Revealed: revealed[d.Path].Exists() && bound[0].After.Exists()}
	}
	return files
}

// addDependents brings in the project's unchanged documents that depend
// directly on a changed one.
func (st *state) addDependents(changes []gitstore.Change) error {
	tx, rv := st.tx, st.review
	project := st.accepted.Layout.Writable(st.proposal.Project)
	if st.proposal.Project == api.OutsideProject {
		project = st.accepted.Layout.All()
	}
	reasons, seen := map[string][]string{}, rv.seen()
	for _, c := range changes {
		if c.Before.ID == c.After.ID {
			continue
		}
		was, _, errBefore := history.Declaration(tx, c.Path, c.Before)
		now, _, errAfter := history.Declaration(tx, c.Path, c.After)
		if err := errors.Join(errBefore, errAfter); err != nil {
			return err
		}
		for _, id := range slices.Compact([]string{was, now}) {
			for _, path := range history.Dependents(tx, id) {
				if _, changed := seen[path]; !changed && project.Contains(path) {
					reasons[path] = append(reasons[path], c.Path)
				}
			}
		}
	}
	for _, path := range slices.Sorted(maps.Keys(reasons)) {
		v, err := tx.Leaf(st.accepted.Tree, path)
		if err != nil {
			return err
		}
		executable := v.Mode == gitstore.Executable
		f := file{
			ChangedFile: stored.ChangedFile{Path: path, Status: api.Dependent, Executable: executable, WasExecutable: executable},
			Changes:     []gitstore.Change{{Path: path, Before: v, After: v}}, DependsOn: slices.Compact(reasons[path]),
		}
		rv.Files = append(rv.Files, f)
	}
	return nil
}

func (rv *record) byPath() map[string]*file {
	files := make(map[string]*file, len(rv.Files))
	for i := range rv.Files {
		files[rv.Files[i].Path] = &rv.Files[i]
	}
	return files
}
