package marketplace

import (
	"context"
	"errors"
	"slices"
	"time"

	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/domain/history"
	"anteroom/service/internal/domain/install"
	"anteroom/service/internal/domain/internal/repository"
	"anteroom/service/internal/domain/recall"
	"anteroom/service/internal/git/gitstore"
)

const (
	// MaxCommits bounds a history. The change after that many starts it anew.
	MaxCommits = 10_000
	// MaxCatchUp bounds the commits that one request adds, and catchUpFiles the files of
	// those together. Older changes that nobody has fetched share one commit.
	MaxCatchUp, catchUpFiles = 256, 300_000
	// rounds is the number of transactions that so many take, which bounds the trees in memory.
	rounds = 16
)

// catchUp brings the history to the newest revision.
func (d *Derived) catchUp(ctx context.Context) error {
	r := repository.Of(d.h)
	// After an acceptance many ask at once, and all but one find the work done.
	patient, cancel := d.h.Job.Patience(ctx)
	defer cancel()
	select {
	case r.Deriving <- struct{}{}:
		defer func() { <-r.Deriving }()
	case <-patient.Done():
		return context.Cause(patient)
	}
	for reached, reload := false, true; !reached; {
		err := d.read(func(tx *gitstore.Tx, newest *history.Snapshot) (err error) {
			if reload {
				if d.state, err = load(tx, r, d.project); err != nil {
					return err
				}
			}
			a := advance{source: source{tx, r, newest, d.project}, state: &d.state}
			reached, err = a.round()
			return err
		})
		if err == nil && d.state.unsaved != nil {
			err = d.state.save(d.h, d.project)
		}
		if reload = errors.Is(err, errOvertaken); reload {
			reached = false
		} else if err != nil {
			return err
		}
	}
	return d.h.Job.Keep(d.state.bytes())
}

// advance is one transaction's part in catching up.
type advance struct {
	source
	*state
	// places is nil if they are not known.
	places *places
}

// round adds some commits, and reports whether they lead to the newest revision.
func (a *advance) round() (reached bool, err error) {
	tx := a.tx
	if err := tx.Keep(a.unsaved); err != nil || a.isCurrent(tx, a.newest, a.project) {
		return true, err
	}
	changes, err := a.due()
	if err != nil {
		return false, err
	}
	most := max(1, min(MaxCatchUp, catchUpFiles/max(a.Files, 1)))
	if len(changes) > most {
		changes = changes[len(changes)-most:]
		changes[0].single = false
	}
	a.findPlaces()
	now := changes[:min(len(changes), max(1, most/rounds))]
	for _, c := range now {
		// A revision that was too large must not block those after it.
		if err := a.commit(c); err != nil && (c == changes[len(changes)-1] || projection.CodeOf(err) != projection.TooLarge) {
			return false, err
		}
	}
	if reached = len(now) == len(changes); reached {
		a.Position = a.newest.Position
	}
	a.Revision, a.Recalls = history.CommitAt(tx, a.Position).String(), recall.Newest(tx)
	a.rememberPlaces()
	staged, err := tx.Staged(a.head())
	a.unsaved = joined(a.unsaved, staged)
	return reached, err
}

// due lists the changes that the history lacks. It empties one that may not go on.
func (a *advance) due() ([]change, error) {
	stands, err := a.stands(a.tx, a.newest.Layout, a.project)
	if err != nil {
		return nil, err
	}
	if stands {
		if changes, narrowed, err := a.changesAfter(a.Position, a.Scope); err != nil || !narrowed {
			return changes, err
		}
	}
	a.record, a.unsaved = record{}, nil
	c, err := a.present()
	return []change{c}, err
}

// commit adds a commit, unless the tree stays as it is.
func (a *advance) commit(c change) error {
	tx := a.tx
	parent, err := tx.Commit(a.head())
	if err != nil {
		return err
	}
	tree, err := a.treeAfter(c, parent.Tree)
	if a.Position, a.Scope = c.position, scopeOf(c.layout, a.project); err != nil || tree == parent.Tree {
		return err
	}
	// An acceptance's own words and people could tell of more than this project.
	message := "Update " + a.project + "\n"
	if a.Length == 0 || a.Length >= MaxCommits {
		parent, message, a.Length, a.From = &gitstore.Commit{}, "Start "+a.project+"\n", 0, c.position
	}
	when, err := a.timeAt(c.dated)
	if err != nil {
		return err
	}
	ident := gitstore.NewIdent("Anteroom", when)
	head, err := tx.PutCommit(tree, parent.ID, ident, ident, message)
	a.Head, a.Length = head.String(), a.Length+1
	return err
}

func (a *advance) treeAfter(c change, before gitstore.ID) (tree gitstore.ID, err error) {
	at, err := a.snapshotAt(c.position)
	if err == nil && c.single && a.places != nil {
		tree, err = a.edited(before, at)
	}
	if err != nil || !tree.IsZero() {
		return tree, err
	}
	a.places = nil
	err = install.VisitPlan(a.tx, a.newest, at, c.layout, a.project, func(files []install.Placed, skipped []api.Skipped) (err error) {
		arranged := arrange(a.project, files, skipped)
		if tree, a.Files, err = arranged.write(a.tx, before, addressOf(a.repository, a.project)); err == nil {
			a.places = arranged.places
		}
		return err
	})
	return tree, err
}

// timeAt is when a revision says it was made, as far as every Git can read that.
func (s source) timeAt(position uint64) (time.Time, error) {
	c, err := s.tx.Commit(history.CommitAt(s.tx, position))
	if err != nil {
		return time.Time{}, err
	}
	const latest = 1<<32 - 1
	return time.Unix(min(max(c.Committer.When.Unix(), 1), latest), 0), nil
}

// joined is never nil, and has each object once.
func joined(earlier, later []gitstore.Object) []gitstore.Object {
	known := make(map[gitstore.ID]bool, len(earlier))
	for _, o := range earlier {
		known[o.ID] = true
	}
	return append(append([]gitstore.Object{}, earlier...), slices.DeleteFunc(later, func(o gitstore.Object) bool { return known[o.ID] })...)
}
