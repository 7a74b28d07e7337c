package delivery

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/domain/classify"
	"anteroom/service/internal/domain/history"
	"anteroom/service/internal/domain/internal/repository"
	"anteroom/service/internal/domain/layout"
	"anteroom/service/internal/git/gitremote"
	"anteroom/service/internal/git/gitstore"
)

// Sync brings the local copy up to the remote as it is now. An embedded
// repository always is.
func Sync(ctx context.Context, r *repository.Repository) error {
	if r.Remote == nil {
		return nil
	}
	// Looking needs no lock, so a remote that hangs holds up no local work.
	remote, err := r.Remote.List(ctx)
	if err != nil {
		return report(ctx, r, err, "")
	}
	if r.State() == api.RepositoryReady && !r.Unsettled.Load() {
		var moved map[string]gitstore.ID
		err := r.View(r.Job(ctx), func(tx *gitstore.Tx, s *history.Snapshot) error {
			moved = difference(tx, s.Layout, remote.Refs)
			return nil
		})
		if err != nil || len(moved) == 0 {
			return err
		}
	}
	if err := r.Lock(ctx); err != nil {
		return err
	}
	defer r.Unlock()
	return syncLocked(ctx, r, "")
}

// A follower takes one look at the remote into the local copy.
type follower struct {
	repo   *repository.Repository
	remote gitremote.Advertisement
	// confirmed is a rewritten tip that an admin has agreed to.
	confirmed   string
	rewrittenTo string
	advanced    bool
}

func syncLocked(ctx context.Context, r *repository.Repository, confirmed string) (err error) {
	f := &follower{repo: r, confirmed: confirmed}
	for range 3 {
		// A ref can vanish between the listing and the fetch.
		err = f.follow(ctx)
		if e, ok := errors.AsType[*gitremote.Error](err); !ok || e.Kind != gitremote.LeaseLost {
			break
		}
	}
	return report(ctx, r, err, f.rewrittenTo)
}

func report(ctx context.Context, r *repository.Repository, err error, rewrittenTo string) error {
	if err == nil {
		r.Report(nil, "")
		return nil
	}
	if ctx.Err() != nil {
		return ctx.Err() // which says nothing about the remote
	}
	problem := cmp.Or(classify.Error(err),
		projection.Fail(projection.RepositoryUnavailable, "What the remote sent could not be used. The service's log has the cause.").Because(err))
	r.Report(problem, rewrittenTo)
	return problem
}

func (f *follower) follow(ctx context.Context) (err error) {
	bound, err := isBound(f.repo)
	if err != nil {
		return err
	}
	if bound {
		if err := resume(ctx, f.repo); err != nil {
			return err
		}
	}
	if f.remote, err = f.repo.Remote.List(ctx); err != nil {
		return err
	}
	var local *history.Snapshot
	if err := f.repo.Store.View(func(tx *gitstore.Tx) (err error) { local, err = f.repo.Snapshot(tx); return err }); err != nil {
		return err
	}
	l, err := f.findBranch(ctx, local)
	if err != nil {
		return err
	}
	if !bound {
		if err := f.bind(ctx, local, l); err != nil {
			return err
		}
	}
	if err := f.advance(ctx, local, l.BranchRef()); err != nil {
		return err
	}
	return f.followProposals(ctx, l.BranchRef())
}

// findBranch fetches the accepted branch and returns its layout. A Shared
// repository names its branch itself, starting from the remote's default one; but
// settings that wait for review name nothing.
func (f *follower) findBranch(ctx context.Context, local *history.Snapshot) (l *layout.Layout, err error) {
	ref := local.Layout.BranchRef()
	if local.Layout.IsShared && local.Revision.IsZero() {
		ref = cmp.Or(f.remote.Head, ref)
	}
	for range 2 {
		tip := f.remote.Refs[ref]
		if tip.IsZero() {
			return local.Layout, f.withoutBranch(local, ref)
		}
		if err := fetch(ctx, f.repo, []gitstore.ID{tip}); err != nil {
			return nil, err
		}
		if reviews(f.repo, local) {
			return local.Layout, nil
		}
		named := ref
		err := f.repo.Store.View(func(tx *gitstore.Tx) error {
			c, err := tx.Commit(tip)
			if err == nil && local.Layout.IsShared {
				named = cmp.Or(layout.NamedBranch(tx.Files(c.Tree)), ref)
			}
			if err == nil && named == ref {
				l, err = f.repo.LayoutAt(tx, tip)
			}
			return err
		})
		if err != nil || named == ref {
			return l, err
		}
		ref = named
	}
	return nil, projection.Fail(projection.RepositoryUnavailable, "The branch that %s names as defaultBranch must name itself.", layout.SharedConfigPath)
}

// withoutBranch lets a remote pass that holds nothing but proposals.
func (f *follower) withoutBranch(local *history.Snapshot, ref string) error {
	branch := strings.TrimPrefix(ref, "refs/heads/")
	if !local.Revision.IsZero() {
		return projection.Fail(projection.RepositoryStopped,
			"The remote does not hold the accepted history: it has no branch %q. Push that branch there, from a clone or from anteroom export.", branch)
	}
	for name := range f.remote.Refs {
		if strings.HasPrefix(name, "refs/heads/") && !local.Layout.Tracks(name) {
			return projection.Fail(projection.RepositoryUnavailable, "The remote has branches, but none named %q.", branch)
		}
	}
	return nil
}

func (f *follower) followProposals(ctx context.Context, followed string) error {
	r := f.repo
	var moved map[string]gitstore.ID
	err := r.Store.View(func(tx *gitstore.Tx) error {
		s, err := r.Snapshot(tx)
		if err != nil {
			return err
		}
		moved = difference(tx, s.Layout, f.remote.Refs)
		if branch := s.Layout.BranchRef(); branch != followed {
			delete(moved, branch)
			r.Wake() // the settings that were just followed name another branch
		}
		return nil
	})
	if err != nil {
		return err
	}
	if len(moved) == 0 && !f.advanced {
		return nil
	}
	if err := fetch(ctx, r, distinct(moved)); errors.Is(err, gitstore.ErrMalformed) {
		// One branch that Git would refuse must not hide the rest.
		maps.DeleteFunc(moved, func(_ string, id gitstore.ID) bool { return fetch(ctx, r, []gitstore.ID{id}) != nil })
		r.Log.Warn("a branch with a malformed object is left out", "cause", err)
	} else if err != nil {
		return err
	}
	refs := slices.Sorted(maps.Keys(moved))
	return r.Store.Update(func(tx *gitstore.Tx) error {
		for _, ref := range refs {
			if err := tx.SetRef(ref, moved[ref]); err != nil {
				return err
			}
		}
		return discover(tx, r, refs)
	})
}

// difference returns the remote's value of each ref that matters and is not as we have it.
func difference(tx *gitstore.Tx, l *layout.Layout, remote map[string]gitstore.ID) map[string]gitstore.ID {
	moved, local := map[string]gitstore.ID{}, tx.Refs()
	local[l.BranchRef()] = cmp.Or(Held(tx), local[l.BranchRef()])
	for _, refs := range []map[string]gitstore.ID{local, remote} {
		for ref := range refs {
			if local[ref] != remote[ref] && l.Tracks(ref) {
				moved[ref] = remote[ref]
			}
		}
	}
	return moved
}
