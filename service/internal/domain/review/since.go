package review

import (
	"cmp"
	"maps"
	"slices"

	"anteroom/service/api"
	"anteroom/service/internal/auth/access"
	"anteroom/service/internal/domain/blob"
	"anteroom/service/internal/domain/internal/repository"
	"anteroom/service/internal/domain/proposal"
	"anteroom/service/internal/domain/tally"
	"anteroom/service/internal/git/gitstore"
)

// Earlier is what the caller has reviewed of a proposal's earlier heads. It is what
// "since my last review" compares with.
type Earlier struct {
	// Head is the last one on which they decided anything, or "".
	Head string
	// Files has, for each file that they decided, the version that they decided last.
	// Any other file is new to them, whatever else they saw.
	Files map[string]EarlierFile
	// Void says why a file that they did decide is new to them all the same.
	Void map[string]Void
	// Dropped are the changes of Head that the review no longer has.
	Dropped []DroppedFile
}

// EarlierFile is the proposed side of a file in an earlier review.
type EarlierFile struct {
	Review, Path string
	// After has what others have had accepted since merged in, which Rebased reports.
	// So all that differs from it now is the authors' doing.
	After   blob.Ref
	Rebased bool
}

// Void is why an earlier version of a file is nothing to compare with.
type Void string

// The reasons.
const (
	// WasDeleted is a file that the proposal deleted then, and keeps now.
	WasDeleted Void = "was_deleted"
	// Overtaken is a version that conflicts with what others have had accepted since.
	Overtaken Void = "overtaken"
)

// DroppedFile is a file as an earlier review had it.
type DroppedFile struct {
	Review, Path, OldPath string
	Status                api.Status
	// Landed is set if the same change has been accepted by another way.
	Landed bool
}

// LastReviewed is the Head of [Since], and reads no file.
func LastReviewed(h *repository.Handle, id string) (head string, err error) {
	err = read(h, id, access.ReadReview, func(st *state) error {
		_, last, err := st.sightings()
		if last != nil {
			head = last.Head
		}
		return err
	})
	return head, err
}

// Since finds the caller's earlier decisions on those of a review's files that are in wanted.
func Since(h *repository.Handle, id string, wanted map[string]Sides) (e Earlier, err error) {
	err = read(h, id, access.ReadReview, func(st *state) error {
		seen, last, err := st.sightings()
		if last == nil {
			return err
		}
		now := map[string]bool{}
		for _, f := range st.review.Files {
			now[origin(&f)] = f.Status != api.Dependent
		}
		st.forgetSplitRenames(seen)
		if err := st.followRenames(seen, now); err != nil {
			return err
		}
		e = Earlier{Head: last.Head, Files: map[string]EarlierFile{}, Void: map[string]Void{}}
		for _, f := range st.review.Files {
			then, decided := seen[origin(&f)]
			if sides := wanted[f.Path]; decided && (sides.Before.Exists() || sides.After.Exists()) {
				if err := st.addEarlier(&e, &f, then); err != nil {
					return err
				}
			}
		}
		e.Dropped, err = st.dropped(last, now)
		return err
	})
	return e, err
}

// origin tells a file from one head to the next, whatever it is renamed to.
func origin(f *tally.File) string { return cmp.Or(f.OldPath, f.Path) }

// forgetSplitRenames makes a renamed file new again once it is so rewritten that it counts as a
// deletion and an addition. Otherwise the text that was decided would be shown as deleted.
func (st *state) forgetSplitRenames(seen map[string]sighting) {
	files := st.review.ByPath()
	for from, then := range seen {
		old, moved := files[from], files[then.file.Path]
		if then.file.Status == api.Renamed && old != nil && old.Status == api.Deleted && moved != nil && moved.Status == api.Added {
			delete(seen, from)
		}
	}
}

// followRenames carries the sighting of an added file to its new name, and counts the old one
// as still there. Such a file has no accepted path to be known by.
func (st *state) followRenames(seen map[string]sighting, now map[string]bool) error {
	var changes []gitstore.Change
	for _, path := range slices.Sorted(maps.Keys(seen)) {
		if f := seen[path].file; f.Status == api.Added && !now[path] {
			changes = append(changes, gitstore.Change{Path: path, Before: f.After()})
		}
	}
	for _, f := range st.review.Files {
		if _, known := seen[f.Path]; f.Status == api.Added && !known {
			changes = append(changes, gitstore.Change{Path: f.Path, After: f.After()})
		}
	}
	sources, err := proposal.FindRenames(st.tx, changes)
	for path, source := range sources {
		seen[path], now[source.Path] = seen[source.Path], true
	}
	return err
}

func (st *state) addEarlier(e *Earlier, f *tally.File, then sighting) error {
	if then.file.Status == api.Deleted && f.Status != api.Deleted {
		e.Void[f.Path] = WasDeleted
		return nil
	}
	sides, err := st.sides(then.file)
	if err != nil || sides.After.Exists() != then.file.After().Exists() {
		return err // it is not shown
	}
	earlier := EarlierFile{st.idOf(then.generation), then.file.Path, sides.After, then.file.Before() != f.Before()}
	if earlier.Rebased {
		change := gitstore.Change{Path: f.Path, Before: then.file.Before(), After: then.file.After()}
		merged, clean, err := proposal.Rebase(st.tx, change, f.Before())
		if err != nil || !clean {
			e.Void[f.Path] = Overtaken
			return err
		}
		if earlier.After, err = blob.Merged(st.tx, st.accepted, change, f.Before(), merged); err != nil {
			return err
		}
	}
	e.Files[f.Path] = earlier
	return nil
}

func (st *state) dropped(last *tally.Review, now map[string]bool) (files []DroppedFile, err error) {
	proposed, current := st.review.Versions(), st.review.ByPath()
	for _, f := range last.Files {
		// An added file is still there if it has become the new name of another.
		same := current[f.Path]
		if f.Status == api.Dependent || now[origin(&f)] || f.Status == api.Added && same != nil && same.Status == api.Renamed {
			continue
		}
		accepted, err := st.tx.Leaf(st.accepted.Tree, f.Path)
		if err != nil {
			return nil, err
		}
		// What a head still changes is missing from its review only if it has landed.
		_, landed := proposed[f.Path]
		_, dependent := now[f.Path]
		files = append(files, DroppedFile{st.idOf(last.Generation), f.Path, f.OldPath, f.Status, landed && !dependent || accepted == f.After()})
	}
	return files, nil
}

func (st *state) idOf(generation uint64) string {
	return (&proposal.Record{ID: st.proposal.ID, Generation: generation}).ReviewID(repository.Of(st.handle))
}

// A sighting is one person's decision on one version of a file.
type sighting struct {
	file       *tally.File
	decision   api.Decision
	generation uint64
}

// sightings finds the caller's last one of each origin in the earlier heads' reviews, and the last
// review with any. A decision that was only carried over is the same sighting again.
func (st *state) sightings() (seen map[string]sighting, last *tally.Review, err error) {
	if st.generation == 1 || st.review == nil {
		return nil, nil, nil
	}
	seen = map[string]sighting{}
	for rv, err := range tally.All(st.tx, st.proposal.ID) {
		if err := cmp.Or(err, st.handle.Job.Err()); err != nil {
			return nil, nil, err
		}
		if rv.Generation >= st.generation || rv.Head == st.review.Head {
			continue
		}
		for _, f := range rv.Files {
			at := f.Decisions.IndexOf(st.handle.Caller.Subject)
			if at < 0 || cameWithDeletion(rv, &f, f.Decisions[at]) {
				continue
			}
			decision := f.Decisions[at].Choice()
			if was, known := seen[origin(&f)]; !known || was.decision != decision || was.file.Changes[0] != f.Changes[0] {
				seen[origin(&f)], last = sighting{&f, decision, rv.Generation}, rv
			}
		}
	}
	return seen, last, nil
}

// cameWithDeletion reports an objection to deleting a file that has become part of a
// rename since. Its maker has not seen the new file.
func cameWithDeletion(rv *tally.Review, f *tally.File, d tally.Decision) bool {
	return f.Status == api.Renamed && d.Choice() != api.Accept && slices.ContainsFunc(rv.Objected, func(o tally.Objected) bool {
		return o.Change == f.Changes[1] && o.Decisions.IndexOf(d.By) >= 0
	})
}
