package checkout

import (
	"context"
	"maps"
	"path"
	"slices"
)

// EditedSources lists, for each source of a lock that has several, the selected files that are not as synced.
// It asks no service, as there may be no token for a source.
func (f *Folder) EditedSources(ctx context.Context, lock *Lock, selection Selection) (map[*Source][]string, error) {
	if len(lock.Sources) < 2 {
		return nil, nil
	}
	saved, err := f.savedStateFor(lock)
	if err != nil {
		return nil, err
	}
	edited := map[*Source][]string{}
	for _, source := range lock.Sources {
		targets, err := f.editedOf(ctx, saved, source, selection)
		if err != nil {
			return nil, err
		}
		if len(targets) > 0 {
			edited[source] = targets
		}
	}
	return edited, nil
}

func (f *Folder) editedOf(ctx context.Context, saved *state, source *Source, selection Selection) (targets []string, _ error) {
	v, s := f.survey(), f.search(selection)
	source, changedSkills, err := v.recognize(ctx, saved, source, nil, false)
	if err != nil {
		return nil, err
	}
	st, err := f.stateOf(source)
	if err != nil {
		return nil, err
	}
	for _, file := range source.Files {
		if _, known := st.origins[file.Target]; !known {
			st.origins[file.Target] = origin{InstallFile: file}
		}
	}
	skills := map[string]bool{}
	for target, o := range st.origins {
		if s.known[target] = true; skillOf(target) != "" {
			skills[path.Clean(skillOf(target))] = true
		}
		if !s.covers(target) {
			continue
		}
		if found, err := f.versionAt(target); err == nil && !found.is(versionOf(o.InstallFile)) && (!o.LostBit || !found.has(o.Blob)) && (found.blob != "" || s.Delete) {
			targets = append(targets, target)
		}
	}
	for _, skill := range changedSkills {
		skills[path.Clean(skill)] = true
	}
	places := slices.DeleteFunc(slices.Collect(maps.Keys(skills)), func(skill string) bool { return !s.covers(skill) })
	for _, place := range s.Places {
		if skills[path.Clean(skillOf(place))] {
			places = append(places, place)
		}
	}
	added, _, err := s.newFiles(ctx, places, func(string) bool { return true })
	return sortedSet(targets, added), err
}
