package checkout

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/domain/layout"
	"anteroom/service/internal/domain/proposal"
)

// Edit is a local file that is to be proposed.
type Edit struct {
	// Path is in the repository, and Target in the folder.
	Path    string     `json:"path"`
	Target  string     `json:"target"`
	Project string     `json:"project"`
	Status  api.Status `json:"status"`
	Content []byte     `json:"-"`
	// Executable is nil on a system that cannot tell.
	Executable *bool `json:"-"`

	// from is the accepted version that the edit began with.
	from version
	// revision has that version, if one is known to.
	revision string
}

// Selection says which local differences count.
type Selection struct {
	// Places narrows the search to some files and folders.
	Places []string
	// Delete counts missing files.
	Delete bool
	// LineEnds counts line ends, which otherwise stay as they were accepted.
	LineEnds bool
	// Resend lists repository paths that count even if they are as accepted,
	// because a proposal that is being updated has them otherwise.
	Resend []string
	// Added are those of Resend that only the proposal has, and Removed those that it deletes.
	Added, Removed []string

	// linked are the links that stand in for synced files.
	linked []string
}

func (s Selection) covers(target string) bool { return len(s.Places) == 0 || below(target, s.Places) }

// Edits are what a search found, and what it passed over.
type Edits struct {
	Files []Edit
	// Ignored stay behind, and Refused keep the others from being sent.
	Ignored []api.Skipped
	Refused []Refusal
	// Renamed are the files and skills that were found under another name.
	Renamed []Rename
	// Untraced are edited files of which the folder's records do not say where they began.
	Untraced []api.InstallFile
}

// A Refusal is a local file that counts, and cannot be sent.
type Refusal struct {
	// Project is empty if it is not known.
	Target, Project string
	Code            api.Code
	Detail          string
}

// A search compares local files with the accepted ones that they came from.
type search struct {
	*Folder
	Selection
	Edits
	// known has the targets that are not new.
	known map[string]bool
	// isForeign tells the files and skills that are another source's.
	isForeign func(name string) bool
	byPath    map[string]Edit
	// size is that of the content in byPath.
	size int
	// modes and names are read when they are first needed: Git's index, and the entries of folders.
	modes map[string]string
	names map[string]map[string]bool
}

func (f *Folder) search(selection Selection) *search {
	return &search{
		Folder: f, Selection: selection, isForeign: func(string) bool { return false },
		known: map[string]bool{}, byPath: map[string]Edit{}, names: map[string]map[string]bool{},
	}
}

// gitMode is empty for what Git does not track.
func (s *search) gitMode(ctx context.Context, name string) string {
	if s.modes == nil {
		s.modes = s.tracked(ctx)
	}
	return s.modes[name]
}

// isRespelled reports whether a file goes by a name of another case now. Some systems
// open it by the old one too. The top folder may be the checkout's own, in its own spelling.
func (s *search) isRespelled(target string) bool {
	for name := target; strings.Contains(name, "/") || name == target; name = path.Dir(name) {
		folder := path.Dir(name)
		if s.names[folder] == nil {
			entries, _ := fs.ReadDir(s.root.FS(), folder)
			s.names[folder] = make(map[string]bool, len(entries))
			for _, entry := range entries {
				s.names[folder][entry.Name()] = true
			}
		}
		if base := path.Base(name); !s.names[folder][base] {
			return slices.ContainsFunc(slices.Collect(maps.Keys(s.names[folder])), func(other string) bool { return strings.EqualFold(other, base) })
		}
	}
	return false
}

// readLocal reads a file that may be proposed.
func (s *search) readLocal(target string) ([]byte, version, error) {
	content, found, err := s.read(target, MaxFileBytes)
	if content != nil && s.Delete && s.isRespelled(target) {
		return nil, version{}, nil
	}
	if info, _ := s.lstat(target); err != nil && info != nil && info.IsDir() {
		return nil, version{}, nil // a folder has taken its name
	}
	return content, found, err
}

// compare notes how the local file differs from its origin, if it does.
func (s *search) compare(o origin) error {
	if s.known[o.Target] = true; !s.covers(o.Target) {
		return nil
	}
	content, found, err := s.readLocal(o.Target)
	found.anyMode = found.anyMode || o.LostBit
	if err != nil {
		s.cannotRead(o.Target, o.Project, err)
		return nil
	}
	return s.note(o, content, found)
}

// compareNew is compare for a file that is not accepted yet.
func (s *search) compareNew(ctx context.Context, file api.InstallFile) error {
	if problem, ok := errors.AsType[*projection.Error](layout.CheckPath(file.Path)); ok {
		s.refuse(file.Target, file.Project, problem.Code, "%s", problem.Detail)
		return nil
	}
	err := s.compare(origin{InstallFile: file})
	if edit := s.byPath[file.Path]; edit.Status == api.Added && edit.Executable == nil && s.gitMode(ctx, file.Target) == gitExecutable {
		edit.Executable = new(true)
		s.byPath[file.Path] = edit
	}
	return err
}

func (s *search) note(o origin, content []byte, found version) error {
	if from := versionOf(o.InstallFile); found.isExactly(from) || found.is(from) && !s.LineEnds {
		return nil
	}
	edit := editOf(o, content, found)
	other, twice := s.byPath[o.Path]
	switch {
	case edit.Status == api.Deleted && !s.Delete:
		return nil
	case len(content) > layout.MaxFileBytes:
		s.refuseLarge(o.Target, o.Project, int64(len(content)))
		return nil
	// A skill has two copies here, and one source.
	case twice && (other.Status != edit.Status || content != nil && !found.has(BlobID(other.Content)) ||
		other.Executable != nil && *other.Executable != found.executable):
		s.refuse(o.Target, o.Project, projection.InvalidRequest,
			"%s and %s are copies of one file, and were changed differently: make them the same, or name one", other.Target, o.Target)
		return nil
	case !twice:
		s.size += len(content)
	}
	if s.byPath[o.Path] = edit; o.Blob != "" && o.Revision == "" {
		s.Untraced = append(s.Untraced, o.InstallFile)
	}
	if len(s.byPath) > proposal.MaxFiles || s.size > proposal.MaxBytes {
		return fmt.Errorf("more differs here than a proposal holds, which is %d files and %d MiB; propose it in parts, by naming folders", proposal.MaxFiles, proposal.MaxBytes>>20)
	}
	return nil
}

func editOf(o origin, content []byte, found version) Edit {
	edit := Edit{Path: o.Path, Target: o.Target, Project: o.Project, Status: api.Modified, Content: content, from: versionOf(o.InstallFile), revision: o.Revision}
	switch {
	case found.blob == "":
		edit.Status = api.Deleted
		return edit
	case o.Blob == "":
		edit.Status = api.Added
	}
	if !found.anyMode {
		edit.Executable = &found.executable
	}
	return edit
}

// resend adds the files that the proposal changes and that are as accepted here, so that it no longer does.
// keepsDeleted is for a synced folder, where sync puts back what a proposal deletes.
func (s *search) resend(origins map[string]origin, keepsDeleted bool) {
	proposed := map[string]bool{}
	for _, name := range s.Resend {
		proposed[name] = true
	}
	for _, o := range origins {
		if _, edited := s.byPath[o.Path]; edited || !proposed[o.Path] || !s.covers(o.Target) {
			continue
		}
		switch content, found, err := s.readLocal(o.Target); {
		case err != nil: // compare has said so
		case found.blob != "" && keepsDeleted && slices.Contains(s.Removed, o.Path) && len(s.Places) == 0:
			s.ignore(o.Target, "the proposal deletes it; name it to keep it")
		case found.blob != "", s.Delete && o.Blob == "" && slices.Contains(s.Added, o.Path):
			s.byPath[o.Path] = editOf(o, content, found)
		}
	}
}

func (s *search) result() Edits {
	s.Files = slices.SortedFunc(maps.Values(s.byPath), func(a, b Edit) int { return strings.Compare(a.Path, b.Path) })
	for _, place := range s.Places {
		info, err := s.lstat(place)
		if place != "" && info == nil && err == nil && !slices.ContainsFunc(s.Files, func(e Edit) bool { return below(e.Target, []string{place}) }) {
			s.refuse(place, "", projection.NotFound, "%s does not exist; to propose deleting an accepted file, give --delete", place)
		}
	}
	slices.SortStableFunc(s.Ignored, func(a, b api.Skipped) int { return strings.Compare(a.Path, b.Path) })
	s.Ignored = slices.CompactFunc(s.Ignored, func(a, b api.Skipped) bool { return a.Path == b.Path })
	slices.SortStableFunc(s.Refused, func(a, b Refusal) int { return strings.Compare(a.Target, b.Target) })
	s.Refused = slices.Compact(s.Refused)
	return s.Edits
}

// ignore passes over something, unless the user asked for it.
func (s *search) ignore(target, reason string) {
	switch {
	case slices.Contains(s.linked, target):
	case !slices.Contains(s.Places, strings.TrimSuffix(target, "/")):
		s.Ignored = append(s.Ignored, api.Skipped{Path: target, Reason: reason})
	case reason == isOutside:
		s.refuse(target, "", projection.OutOfScope, "%s is outside the project; leave it out, or name the project that covers it", target)
	default:
		s.refuse(target, "", projection.UnsupportedFile, "%s is %s", target, reason)
	}
}

func (s *search) refuse(target, project string, code api.Code, format string, args ...any) {
	s.Refused = append(s.Refused, Refusal{target, project, code, fmt.Sprintf(format, args...)})
}

func (s *search) refuseLarge(target, project string, size int64) {
	s.refuse(target, project, projection.TooLarge, "%q has %d bytes, and the limit for a file is %d", target, size, layout.MaxFileBytes)
}

// cannotRead passes over what is no file, and refuses a file.
func (s *search) cannotRead(target, project string, err error) {
	blocked, ok := errors.AsType[*blockedPathError](err)
	if !ok {
		if cause, ok := errors.AsType[*fs.PathError](err); ok {
			err = cause.Err
		}
		s.refuse(target, project, projection.UnsupportedFile, "%q cannot be read: %v", target, err)
		return
	}
	switch info, _ := s.root.Lstat(blocked.name); {
	case info != nil && info.Mode().IsRegular() && blocked.name == target:
		s.refuseLarge(target, project, info.Size())
	case blocked.name != target && slices.Contains(s.Places, target):
		s.refuse(target, project, projection.UnsupportedFile, "%q cannot be read: %v", target, err)
	case info != nil && info.Mode()&fs.ModeSymlink != 0:
		s.ignore(blocked.name, isSymlink)
	case blocked.name == target:
		s.ignore(target, isSpecial)
	default:
		s.ignore(target, err.Error())
	}
}
