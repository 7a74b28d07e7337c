package delivery

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"

	"anteroom/projection"
	"anteroom/service/internal/auth/pathset"
	"anteroom/service/internal/domain/audit"
	"anteroom/service/internal/domain/history"
	"anteroom/service/internal/domain/internal/repository"
	"anteroom/service/internal/domain/layout"
	"anteroom/service/internal/git/gitstore"
)

// voided has the acceptances whose signature no longer counts: those that never
// landed, and those that a confirmed rewrite took out. Whoever kept a copy could
// otherwise push one again.
const voided gitstore.Bucket = "delivery.voided"

// voidKey leaves out the signature, which has more than one spelling.
func voidKey(c *gitstore.Commit) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%v %v %s", c.Tree, c.Parents, c.Message))
	return string(sum[:])
}

func void(tx *gitstore.Tx, commits ...gitstore.ID) error {
	for _, id := range commits {
		c, err := tx.Commit(id)
		if err == nil {
			err = tx.Apply(gitstore.Write{Bucket: voided, Key: voidKey(c), Value: []byte{1}})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// accept makes commits accepted revisions, and ends any hold.
func accept(tx *gitstore.Tx, r *repository.Repository, revisions ...gitstore.ID) error {
	dropped, err := r.Advance(tx, revisions...)
	if err != nil {
		return err
	}
	s, err := r.Snapshot(tx)
	if err != nil {
		return err
	}
	if len(dropped) > 0 {
		// What was once acknowledged stays in the store and in every export.
		newest := dropped[len(dropped)-1]
		err = errors.Join(tx.SetRef("refs/anteroom/superseded/"+newest.String(), newest), void(tx, dropped...))
	}
	return errors.Join(err, tx.SetRef(s.Layout.BranchRef(), s.Revision), hold(tx, gitstore.ID{}, gitstore.ID{}))
}

func hold(tx *gitstore.Tx, tip, confirmed gitstore.ID) error {
	return errors.Join(tx.SetRef(heldRef, tip), tx.SetRef(confirmedRef, confirmed))
}

// reviews reports whether outside pushes are held. The first import never is.
func reviews(r *repository.Repository, local *history.Snapshot) bool {
	return !r.Config().ServeOutsideChanges && !local.Revision.IsZero()
}

// advance follows the accepted branch as far as needs no review, and holds the rest.
func (f *follower) advance(ctx context.Context, local *history.Snapshot, ref string) error {
	r, tip := f.repo, f.remote.Refs[ref]
	var line []gitstore.ID
	var held, confirmed gitstore.ID
	err := r.Store.View(func(tx *gitstore.Tx) (err error) {
		if held = Held(tx); tip != local.Revision {
			line, confirmed, err = f.candidates(tx, local, tip)
		}
		return err
	})
	if err != nil || len(line) == 0 && held.IsZero() {
		return err
	}
	if reviews(r, local) {
		if line, err = f.withoutReview(ctx, local, line); err != nil {
			return err
		}
	}
	f.advanced = true
	return r.Store.For(r.Job(ctx)).Update(func(tx *gitstore.Tx) error {
		revision := local.Revision
		if len(line) > 0 {
			revision, confirmed = line[len(line)-1], gitstore.ID{}
			entry := audit.Entry{Kind: "external_change", Commit: revision.String(), Parent: local.Revision.String()}
			if err := errors.Join(accept(tx, r, line...), r.Record(tx, entry)); err != nil {
				return err
			}
		}
		if tip == revision {
			tip = gitstore.ID{}
		}
		if err := hold(tx, tip, confirmed); err != nil {
			return err
		}
		return r.DiscoverOutside(tx, r)
	})
}

// candidates returns the commits that could be the next revisions, oldest first and
// ending in tip. If the history was rewritten, it also returns what an admin confirmed.
func (f *follower) candidates(tx *gitstore.Tx, local *history.Snapshot, tip gitstore.ID) (line []gitstore.ID, confirmed gitstore.ID, err error) {
	if line, err = history.LineAfter(tx, local.Revision, tip); err != nil || len(line) > 0 {
		return line, confirmed, err
	}
	if confirmed = tx.Ref(confirmedRef); tip.String() == f.confirmed {
		confirmed = tip
	}
	if builds, err := history.Descends(tx, tip, confirmed); err != nil {
		return nil, confirmed, err
	} else if !builds || confirmed.IsZero() {
		f.rewrittenTo = tip.String()
		return nil, confirmed, projection.Fail(projection.RepositoryStopped,
			"The remote's history was rewritten and no longer holds the accepted revision %.12s. Restore it there, or have an admin confirm the rewrite.", local.Revision.String())
	}
	if line, err = history.LineAfter(tx, gitstore.ID{}, tip); len(line) == 0 {
		line = []gitstore.ID{tip} // the branch was put back to a commit that we know
	}
	return line, confirmed, err
}

// withoutReview picks from a line the commits whose guarded files people have accepted
// just so: our own acceptances, and those that change none of them. The others never
// become revisions, so that no agent can ask for one.
func (f *follower) withoutReview(ctx context.Context, local *history.Snapshot, line []gitstore.ID) (revisions []gitstore.ID, err error) {
	adoptions, err := f.adoptions(ctx, local.Layout, line)
	if err != nil {
		return nil, err
	}
	err = f.repo.Store.For(f.repo.Job(ctx)).View(func(tx *gitstore.Tx) error {
		tree, l, certain := local.Tree, local.Layout, 0
		for i, id := range line {
			c, err := tx.Commit(id)
			if err != nil {
				return err
			}
			signed, differs := f.signedFor(tx, c, adoptions[id]), false
			if signed {
				l, err = f.repo.LayoutAt(tx, id)
			} else {
				differs, err = differIn(tx, tree, c.Tree, l.Guarded())
			}
			if err != nil {
				return err
			}
			if differs {
				continue
			}
			if revisions, tree = append(revisions, id), c.Tree; signed || i == len(line)-1 {
				certain = len(revisions)
			}
		}
		// What came just before a held commit stays with it, so that the pusher can take both back.
		revisions = revisions[:certain]
		return nil
	})
	return revisions, err
}

// adoptions fetches the markers that claim to adopt commits. Anybody can push
// one, so one that cannot be used is only absent.
func (f *follower) adoptions(ctx context.Context, l *layout.Layout, line []gitstore.ID) (map[gitstore.ID][]gitstore.ID, error) {
	inLog, err := newlyLogged(ctx, f.repo, l, f.remote.Refs)
	if mayPass(ctx, err) {
		return nil, err
	}
	markers := map[gitstore.ID][]gitstore.ID{}
	for _, id := range line {
		ref := layout.AdoptionRef(id.String())
		if len(inLog[ref]) > 0 {
			markers[id] = inLog[ref]
		}
		if marker := f.remote.Refs[ref]; !marker.IsZero() {
			if err := fetch(ctx, f.repo, []gitstore.ID{marker}); mayPass(ctx, err) {
				return nil, err
			} else if err == nil {
				markers[id] = append(markers[id], marker)
			}
		}
	}
	return markers, nil
}

// signedFor reports whether this repository's key accepted a commit that the store
// knows nothing of, as after a restore: by signing it, or a marker on top of it.
func (f *follower) signedFor(tx *gitstore.Tx, c *gitstore.Commit, adoptions []gitstore.ID) bool {
	if position, _ := history.Position(tx, c.ID); position > 0 || tx.Value(voided, voidKey(c)) != nil {
		return false
	}
	signed := func(id gitstore.ID) bool {
		_, data, err := tx.Get(id)
		return err == nil && f.repo.Key.Signed(data)
	}
	// A marker changes nothing, and vouches only for the commit below it.
	if parent, err := tx.Commit(c.FirstParent()); err == nil && parent.Tree != c.Tree && signed(c.ID) {
		return true
	}
	return slices.ContainsFunc(slices.Concat(adoptions, Logged(tx, layout.AdoptionRef(c.ID.String()))), func(id gitstore.ID) bool {
		marker, err := tx.Commit(id)
		return err == nil && slices.Equal(marker.Parents, []gitstore.ID{c.ID}) && marker.Tree == c.Tree && signed(id)
	})
}

func differIn(tx *gitstore.Tx, before, after gitstore.ID, paths pathset.Set) (differs bool, err error) {
	err = tx.DiffIn(before, after, paths.Enters, func(c gitstore.Change) error {
		if differs = paths.Contains(c.Path); differs {
			return gitstore.ErrStop
		}
		return nil
	})
	return differs, err
}
