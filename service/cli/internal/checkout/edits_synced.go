package checkout

import (
	"context"
	"maps"
	"path"
	"slices"
	"strings"

	"anteroom/service/api"
	"anteroom/service/internal/auth/pathset"
	"anteroom/service/internal/domain/layout"
)

// Synced is a search of a synced folder.
type Synced struct {
	Selection
	// Lock tells which places are other sources'.
	Lock *Lock
	// Traced overrides the folder's records, for the files that it has.
	Traced Trace
	// Projects are those that could take a new file.
	Projects []api.Project
	// Fetch returns nil for a version that cannot be had.
	Fetch Fetch
}

type syncedSearch struct {
	*search
	placing
	fetch   Fetch
	origins map[string]origin
	// was has the origin of each file that is here under another name, by that name.
	was map[string]origin
}

// SyncedEdits finds what was edited since a sync. A checkout has files of its own, so a new
// file counts only inside a synced skill, as the new name of a missing one, or where Places names it.
func (f *Folder) SyncedEdits(ctx context.Context, source *Source, in Synced) (Edits, error) {
	st, err := f.stateOf(source)
	if err != nil {
		return Edits{}, err
	}
	s := &syncedSearch{
		search: f.search(in.Selection), placing: placing{source.Docs, in.Projects, map[string]skillSource{}},
		fetch: in.Fetch, origins: st.origins, was: map[string]origin{},
	}
	s.isForeign = func(name string) bool {
		holder := in.Lock.Holder(name)
		return holder != nil && holder.Name() != source.Name()
	}
	for _, file := range in.Traced.Origins {
		s.origins[file.Target] = origin{InstallFile: file, Revision: in.Traced.Revision}
	}
	for _, file := range source.Files {
		switch _, known := s.origins[file.Target]; {
		case known:
		case slices.Contains(s.Places, file.Target):
			// It was edited before this machine saw it, so it counts only if the user names it.
			s.origins[file.Target] = origin{InstallFile: file}
		default:
			if s.known[file.Target] = true; s.covers(file.Target) && f.Has(file.Target) {
				s.ignore(file.Target, "sync did not write it; name it to propose it")
			}
		}
	}
	return s.run(ctx)
}

func (s *syncedSearch) run(ctx context.Context) (Edits, error) {
	var missing []origin
	for _, target := range slices.Sorted(maps.Keys(s.origins)) {
		o := s.origins[target]
		if o.Path == "" { // only the lock's digests know it
			if o.Path, o.Project = s.sourceOf(target); o.Project == "" {
				if found, _ := s.versionAt(target); found.blob != "" && s.covers(target) && !found.is(versionOf(o.InstallFile)) {
					s.ignore(target, isOutside)
				}
				s.known[target] = true
				continue
			}
			s.origins[target] = o
		}
		if o.Kind == api.InstallSkill {
			s.noteSkill(o.InstallFile)
		}
		if err := s.compare(o); err != nil {
			return Edits{}, err
		}
		if info, err := s.lstat(target); o.Blob != "" && !slices.Contains(s.Removed, o.Path) && err == nil && (info == nil || s.Delete && s.isRespelled(target)) {
			missing = append(missing, o)
		}
	}
	if err := s.followAdded(); err != nil {
		return Edits{}, err
	}
	places := slices.Clone(s.Places)
	if len(places) == 0 {
		places = mapped(slices.Collect(maps.Keys(s.skills)), path.Clean)
	}
	for _, o := range missing {
		if !s.Delete && s.covers(o.Target) && !slices.Contains(s.Places, o.Target) {
			s.ignore(s.outermostMissing(o.Target), "missing here; --delete proposes its deletion, or its new name")
		}
	}
	if s.Delete || len(s.Places) > 0 {
		renamed, err := s.findRenames(ctx, missing)
		if err != nil {
			return Edits{}, err
		}
		if len(s.Places) == 0 {
			places = append(places, renamed...)
		}
		// What was accepted counts under its new name too, whatever would keep a new file behind.
		for target := range s.was {
			if info, _ := s.lstat(target); info != nil && !info.IsDir() && s.covers(target) {
				places = append(places, target)
			}
		}
	}
	if err := s.addNew(ctx, places); err != nil {
		return Edits{}, err
	}
	if err := s.mentionMapped(ctx); err != nil {
		return Edits{}, err
	}
	s.resend(s.origins, true)
	return s.result(), nil
}

// outermostMissing is a missing file's skill, if all of that is missing, or else the file.
func (s *syncedSearch) outermostMissing(target string) string {
	if skill := skillOf(target); skill != "" && !s.Has(path.Clean(skill)) {
		return skill
	}
	return target
}

// followAdded counts the files that the proposal added, without their being named again.
func (s *syncedSearch) followAdded() error {
	for _, name := range s.Added {
		owner := slices.IndexFunc(s.projects, func(p api.Project) bool { return pathset.Set(p.Paths).Contains(name) })
		if path.Base(name) != layout.SkillFile || owner < 0 {
			continue
		}
		for _, folder := range SkillFolders {
			skill := folder + path.Base(path.Dir(name)) + "/"
			if _, taken := s.skills[skill]; !taken && s.Has(skill+layout.SkillFile) {
				s.skills[skill] = skillSource{path.Dir(name) + "/", s.projects[owner].ID}
			}
		}
	}
	for _, name := range s.Added {
		for _, file := range s.placesOf(name) {
			if s.known[file.Target] || s.isForeign(file.Target) {
				continue
			}
			s.origins[file.Target] = origin{InstallFile: file}
			if err := s.compare(s.origins[file.Target]); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *syncedSearch) addNew(ctx context.Context, places []string) error {
	targets, left, err := s.newFiles(ctx, places, s.mayHold)
	if err != nil {
		return err
	}
	for _, skipped := range left {
		s.ignore(skipped.Path, skipped.Reason)
	}
	for _, target := range targets {
		if was, renamed := s.was[target]; renamed {
			err = s.compareRenamed(ctx, s.fileAt(target), was)
		} else {
			err = s.compareNew(ctx, s.fileAt(target))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// mayHold reports whether a project could have a file, or any in a folder that is named with its final slash.
func (s *syncedSearch) mayHold(name string) bool {
	if !pathset.IsFolder(name) {
		return s.fileAt(name).Project != ""
	}
	leadsThere := func(place string) bool { return strings.HasPrefix(place+"/", name) }
	return s.fileAt(name+layout.SkillFile).Project != "" || slices.ContainsFunc(s.projects, func(p api.Project) bool {
		return slices.ContainsFunc(p.Paths, func(entry string) bool { return leadsThere(path.Join(s.docs, entry)) })
	}) || slices.ContainsFunc(slices.Concat(SkillFolders, s.mappedTargets(), s.documentFolders()), leadsThere)
}

// mentionMapped names the new files in mapped folders. They may be the checkout's own, so none is sent unasked.
func (s *syncedSearch) mentionMapped(ctx context.Context) error {
	var folders []string
	for _, target := range s.mappedTargets() {
		if len(s.Places) == 0 && strings.HasSuffix(target, "/") && !s.root.home {
			folders = append(folders, path.Clean(target))
		}
	}
	targets, err := s.strangers(ctx, folders, s.mayHold)
	for _, target := range targets {
		if _, synced := s.skills[skillOf(target)]; !synced {
			s.ignore(target, "new, and perhaps this checkout's own; name it to propose it")
		}
	}
	return err
}

// strangers lists new files that nobody has asked for, so whatever is wrong with them is no refusal.
func (s *syncedSearch) strangers(ctx context.Context, places []string, wants func(name string) bool) ([]string, error) {
	refused, ignored := len(s.Refused), len(s.Ignored)
	targets, _, err := s.newFiles(ctx, places, wants)
	s.Refused, s.Ignored = s.Refused[:refused], s.Ignored[:ignored]
	return targets, err
}

// SyncedPlaces lists where the folder holds synced files, and those of now that are missing here.
func (f *Folder) SyncedPlaces(lock, now *Source) ([]api.InstallFile, error) {
	st, err := f.stateOf(lock)
	if err != nil {
		return nil, err
	}
	for _, file := range slices.Concat(lock.Files, now.installed()) {
		if _, known := st.origins[file.Target]; known || slices.Contains(lock.emptied, file.Target) {
			continue
		}
		if info, err := f.lstat(file.Target); info == nil && err == nil {
			st.origins[file.Target] = origin{InstallFile: file}
		}
	}
	var places []api.InstallFile
	for _, o := range st.sorted() {
		places = append(places, o.InstallFile)
	}
	return places, nil
}
