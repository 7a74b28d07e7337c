package checkout

import (
	"context"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"

	"anteroom/service/api"
	"anteroom/service/internal/domain/layout"
)

// Resolve returns a source of the folder's lock with its Files. If this machine has not
// synced it, they come from the service. Should that not have them, a file's Path and
// Project are empty, and a skill that was changed here is left out.
func (f *Folder) Resolve(ctx context.Context, source *Source, service Service) (*Source, error) {
	r := f.start(Request{})
	s, err := r.savedStateFor(&Lock{Sources: []*Source{source}})
	if err != nil {
		return nil, err
	}
	from := newFeed(Order{Service: service})
	was, err := r.lookBack(ctx, s, from, source)
	if err != nil {
		return nil, err
	}
	return r.withRecalled(ctx, from, was.Source)
}

// prior is a source of the lock that a sync starts from, with all of its files that can be known.
type prior struct {
	*Source
	// held is what its revision holds, if that is known. It may be the same source.
	held *Source
}

// isTrue reports whether a sync at its revision would have written it.
func (p prior) isTrue() bool { return p.held != nil && p.Equal(p.held) }

// lookBack finds a source's files. It asks the service only if the state cannot tell.
func (r *run) lookBack(ctx context.Context, s *state, f *feed, source *Source) (prior, error) {
	var held *Source
	if f.next != nil && f.next.Revision == source.Revision && f.next.Choices.Equal(source.Choices) {
		held = f.next.without(source.Taken).pinnedLike(source)
	} else if files := s.filesOf(source.Name()); s.sources[source.Name()].confirmed == source.fingerprint() && maps.Equal(digestsOf(files), source.digests) {
		held = source.withFiles(files)
	} else {
		var err error
		if held, err = r.heldAt(ctx, f, source); err != nil {
			return prior{}, err
		}
	}
	if held != nil && held.Equal(source) {
		return prior{held, held}, nil
	}
	source, _, err := r.recognize(ctx, s, source, held, false)
	return prior{source, held}, err
}

// recognize finds the files for a source's digests without the service: in held, which may
// be nil, in the state, or in the folder. It also returns the skills that it found nowhere.
func (v *survey) recognize(ctx context.Context, s *state, source, held *Source, askGit bool) (_ *Source, unknown []string, err error) {
	known := [][]api.InstallFile{s.filesOf(source.Name()), source.Files}
	if held != nil {
		known = append(known, held.Files)
	}
	found, anywhere := map[string][]api.InstallFile{}, map[digest]string{}
	take := func(entry string, files []api.InstallFile) {
		if found[entry] = files; isSkillEntry(entry) {
			anywhere[source.digests[entry]] = entry
		}
	}
	for _, files := range known {
		for entry, files := range byEntry(files) {
			if digestOfEntry(entry, files) == source.digests[entry] {
				take(entry, files)
			}
		}
	}
	ignored := sync.OnceValue(func() map[string]bool {
		if !askGit { // a hook starts no program
			return nil
		}
		return v.ignoredInSkills(ctx)
	})
	entries := slices.Sorted(maps.Keys(source.digests))
	for _, entry := range entries {
		switch d := source.digests[entry]; {
		case found[entry] != nil:
		case !isSkillEntry(entry):
			take(entry, []api.InstallFile{{Target: entry, Kind: api.InstallMapped, File: api.File{Blob: d.content, Executable: d.modes != ""}}})
		case anywhere[d] == "":
			if files, err := v.skillWith(ctx, entry, d, source.crlf[d.content], ignored()); err != nil {
				return nil, nil, err
			} else if files != nil {
				take(entry, files)
			}
		}
	}
	var files []api.InstallFile
	for _, entry := range entries {
		// One copy of a skill tells what the other should have.
		switch twin := anywhere[source.digests[entry]]; {
		case found[entry] != nil:
			files = append(files, found[entry]...)
		case twin == "":
			unknown = append(unknown, entry)
		default:
			for _, file := range found[twin] {
				file.Target = entry + file.Target[len(twin):]
				files = append(files, file)
			}
		}
	}
	return source.withFiles(files), unknown, nil
}

// skillWith returns the files of a skill's folder that have a digest, or nil. A digest does not
// say which those are, so it tries without and with what tools leave behind, and what Git ignores.
func (v *survey) skillWith(ctx context.Context, skill string, want digest, note string, ignored map[string]bool) ([]api.InstallFile, error) {
	if info, err := v.lstat(path.Clean(skill)); err != nil || info == nil || !info.IsDir() {
		return nil, nil //nolint:nilerr // whoever wants the skill will get the same error
	}
	var names []string
	err := fs.WalkDir(v.root.FS(), path.Clean(skill), func(name string, e fs.DirEntry, err error) error {
		if err == nil && e.Type().IsRegular() && layout.CheckPath(name) == nil && !isReserved(layout.Fold(name)) {
			names = append(names, name)
		}
		return ctx.Err()
	})
	if err != nil {
		return nil, err
	}
	slices.Sort(names)
	litter := func(name string) bool { return isLitter(name[len(skill):]) }
	for _, stray := range []func(string) bool{
		func(name string) bool { return ignored[name] || litter(name) },
		func(name string) bool { return ignored[name] },
		litter,
		func(string) bool { return false },
	} {
		some := slices.DeleteFunc(slices.Clone(names), stray)
		if err := v.look(ctx, some); err != nil {
			return nil, err
		}
		if files := v.withDigest(skill, some, want, note); files != nil {
			return files, nil
		}
	}
	return nil, nil
}

// withDigest returns some files of a skill if they have a digest, as they are or with the
// line ends of a note. Git may have lost all their executable bits.
func (v *survey) withDigest(skill string, names []string, want digest, note string) []api.InstallFile {
	asIs, plain, anyMode := make([]api.InstallFile, len(names)), make([]api.InstallFile, len(names)), !hasModes
	for i, name := range names {
		found, err := v.found(name)
		if err != nil {
			return nil
		}
		asIs[i] = api.InstallFile{Target: name, Kind: api.InstallSkill, File: api.File{Blob: found.blob, Executable: found.executable}}
		anyMode = anyMode || found.anyMode
	}
	matches := func(files []api.InstallFile) bool {
		d := digestOfEntry(skill, files)
		return d.content == want.content && (anyMode || d.modes == want.modes || d.modes == "")
	}
	if matches(asIs) {
		return asIs
	}
	ends := endsIn(note, len(names))
	for i, file := range asIs {
		plain[i] = file
		if content, err := v.content(file.Target, MaxFileBytes); err == nil && hasLines(content) {
			plain[i].Blob = BlobID(withEnds(content, ends[i]))
		}
	}
	if matches(plain) {
		return plain
	}
	return nil
}

// isLitter reports whether a system or a tool leaves such a file behind.
func isLitter(name string) bool {
	return slices.ContainsFunc(strings.Split(name, "/"), func(part string) bool { return isNamedAs(part, leftovers) })
}

// ignoredInSkills returns the files in the skill folders that Git ignores and does not track. Without Git there are none.
func (f *Folder) ignoredInSkills(ctx context.Context) map[string]bool {
	output, _ := f.git(ctx, append([]string{"ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--"}, SkillFolders...)...)
	ignored := map[string]bool{}
	for name := range strings.SplitSeq(output, "\x00") {
		ignored[name] = true
	}
	return ignored
}
