package cli

import (
	"cmp"
	"context"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"anteroom/service/api"
	"anteroom/service/cli/internal/checkout"
	"anteroom/service/client"
	"anteroom/service/internal/domain/layout"
)

// openFolder opens the folder, and turns paths into places in it. They are
// relative to --dir or, without it, to where the user is.
func (r *proposeRequest) openFolder(at place, paths []string) (*checkout.Folder, *checkout.Lock, error) {
	dir, err := filepath.Abs(at.dir)
	if err != nil {
		return nil, nil, err
	}
	for _, typed := range paths {
		name := typed
		if !filepath.IsAbs(name) {
			name = filepath.Join(r.dir, name)
		}
		if name, err = filepath.Abs(name); err == nil {
			name, err = filepath.Rel(dir, name)
		}
		if (err != nil || !filepath.IsLocal(name)) && at.home {
			return nil, nil, misuse("--user sends only your skills, and %s is not in your home", typed)
		} else if err != nil || !filepath.IsLocal(name) {
			return nil, nil, misuse("%s is not inside %s", typed, dir).withHint("Name another folder with --dir.")
		}
		place, err := checkout.CleanPath(name)
		if err != nil {
			return nil, nil, misuse("%w", cmp.Or(layout.CheckPath(filepath.ToSlash(name)), err))
		}
		r.Places = append(r.Places, place)
	}
	if r.prefix, err = checkout.CleanPath(r.prefix); err != nil {
		return nil, nil, misuse("--prefix: %w", err)
	}
	folder, err := at.open()
	if err != nil {
		return nil, nil, err
	}
	lock, err := r.readLock(folder, at)
	if err != nil {
		folder.Close()
		return nil, nil, err
	}
	return folder, lock, nil
}

// readLock returns nil for a folder that is not synced.
func (r *proposeRequest) readLock(folder *checkout.Folder, at place) (*checkout.Lock, error) {
	lock, err := folder.Lock()
	switch {
	case err != nil, lock.Unmerged() != nil:
		return nil, cmp.Or(err, lock.Unmerged())
	case lock == nil && at.home:
		return nil, failed("no skills were synced for you").withHint(`"anteroom sync" installs them.`)
	case lock == nil && r.again:
		return nil, misuse("--again is for a synced folder, and there is no %s here", checkout.LockName)
	case lock == nil:
		return nil, nil
	case r.prefix != "":
		return nil, misuse("this folder is synced, so its files' places are known and --prefix does not apply")
	case at.home && r.isForRules():
		return nil, misuse("--user sends only your skills, and not the rules")
	}
	if err := folder.CheckPlaces(r.Places); err != nil {
		return nil, misuse("--user sends only your skills, and %w", err)
	}
	r.LookBehindLinks(folder, lock)
	return lock, nil
}

// isForRules reports whether the user names the rules' project, or their file and no other project.
func (r *proposeRequest) isForRules() bool {
	return r.Project == api.RulesProject ||
		r.Project == "" && slices.ContainsFunc(r.Places, func(place string) bool { return layout.AffectsRules(path.Join(r.prefix, place)) })
}

// differences compares a folder that is not synced, and sets Project and Base.
func (p *proposer) differences(ctx context.Context) (checkout.Edits, error) {
	prefix := strings.TrimPrefix(p.prefix+"/", "/")
	project, err := p.chooseProject(ctx, prefix)
	if err != nil {
		return checkout.Edits{}, err
	}
	if p.Base != "" {
		accepted, err := p.session.AllFiles(ctx, client.FileFilter{Revision: p.Base})
		if err != nil {
			return checkout.Edits{}, err
		}
		edits, err := p.folder.Differences(ctx, accepted, prefix, project, p.Selection)
		if err == nil {
			err = edits.KeepLineEnds(ctx, p.Selection, p.fetchOrigin)
		}
		return edits, err
	}

	if err := p.readHistory(ctx); err != nil {
		return checkout.Edits{}, err
	}
	ancestor, err := p.gitAncestor(ctx, prefix)
	if err != nil {
		return checkout.Edits{}, err
	}
	trace, err := p.trace(ctx, p.history.Places(prefix, project), ancestor)
	if err != nil {
		return checkout.Edits{}, err
	}
	origins := api.FileList{Snapshot: api.Snapshot{Revision: trace.Revision}}
	for _, origin := range trace.Origins {
		if origin.Blob != "" {
			origins.Files = append(origins.Files, origin.File)
		}
	}
	edits, err := p.folder.Differences(ctx, origins, prefix, project, p.Selection)
	if err == nil {
		err = edits.KeepLineEnds(ctx, p.Selection, p.fetchOrigin)
	}
	if err != nil {
		return edits, err
	}
	return edits, p.chooseBase(ctx, edits.Files, trace.Revision)
}

// syncedEdits finds the edits of one project in a synced folder, and sets Project and Base.
func (p *proposer) syncedEdits(ctx context.Context, lock *checkout.Source) (checkout.Edits, error) {
	projects, scopes, err := p.session.projects(ctx)
	if err != nil {
		return checkout.Edits{}, err
	}
	projects = slices.DeleteFunc(append(projects, p.widen(ctx, scopes, "", lock.Docs)...), func(other api.Project) bool {
		return other.ID != p.Project && (p.Project != "" || !slices.Contains(lock.Projects, other.ID))
	})
	search := checkout.Synced{Selection: p.Selection, Lock: p.lock, Projects: projects, Fetch: p.fetchOrigin}
	if p.evidence = checkout.LockName; p.again {
		if search.Traced, err = p.traceAgain(ctx, lock); err != nil {
			return checkout.Edits{}, err
		}
	}
	edits, err := p.folder.SyncedEdits(ctx, lock, search)
	if err == nil && edits.Untraced != nil && p.Base == "" {
		if err = cmp.Or(p.session.mustPropose(cmp.Or(p.Project, edits.Untraced[0].Project)), p.readHistory(ctx)); err == nil {
			search.Traced, err = p.trace(ctx, edits.Untraced, "")
		}
		if err == nil {
			edits, err = p.folder.SyncedEdits(ctx, lock, search)
		}
	}
	if err == nil {
		err = edits.KeepLineEnds(ctx, p.Selection, p.fetchOrigin)
	}
	if err != nil {
		return edits, err
	}
	if err := p.keepToOneProject(&edits); err != nil || len(edits.Files) == 0 {
		return edits, err
	}
	if err = p.session.mustPropose(p.Project); err == nil && p.Base == "" {
		err = p.chooseBase(ctx, edits.Files, cmp.Or(search.Traced.Revision, lock.Revision))
	}
	return edits, err
}

// traceAgain compares every synced file with what the service has, in place of what was synced.
func (p *proposer) traceAgain(ctx context.Context, lock *checkout.Source) (checkout.Trace, error) {
	plan, err := p.session.InstallAt(ctx, p.Base, lock.Projects...)
	if err != nil {
		return checkout.Trace{}, err
	}
	now, _, err := p.folder.NewSource(lock.Tenant, lock.Repository, lock.Choices, plan)
	if err != nil {
		return checkout.Trace{}, err
	}
	places, err := p.folder.SyncedPlaces(lock, now)
	if err != nil {
		return checkout.Trace{}, err
	}
	if p.Base != "" {
		accepted, err := p.session.AllFiles(ctx, client.FileFilter{Revision: p.Base})
		return checkout.TraceTo(accepted, places), err
	}
	if err := p.readHistory(ctx); err != nil {
		return checkout.Trace{}, err
	}
	return p.trace(ctx, places, "")
}
