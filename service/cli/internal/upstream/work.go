package upstream

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"runtime"
	"strings"

	"anteroom/config/textfile"
	"anteroom/service/api"
	"anteroom/service/cli/internal/checkout"
	"anteroom/service/internal/domain/layout"
	"anteroom/service/internal/text/lineends"
	"anteroom/service/internal/text/merge"
)

// The names that a work folder has besides those of the merged files.
const (
	NoteFile    = ".anteroom-merge.json"
	OurSuffix   = ".anteroom-ours"
	TheirSuffix = ".anteroom-upstream"
)

func isWorkFile(name string) bool {
	return name == NoteFile || strings.HasSuffix(name, OurSuffix) || strings.HasSuffix(name, TheirSuffix)
}

// A Note says which merge a work folder holds, so that the same one can be made again.
type Note struct {
	Tenant     string `json:"tenant"`
	Repository string `json:"repository"`
	To         string `json:"to"`
	// Revision is the accepted one that was ours.
	Revision string `json:"revision"`
	// Base is upstream's commit that the merge started from, if there was one.
	Base   string        `json:"base"`
	Origin layout.Origin `json:"origin"`
}

// Write writes a merge to a new or empty folder, for a person to settle.
func Write(dir string, r Result, note Note) error {
	if entries, err := os.ReadDir(dir); err == nil && len(entries) > 0 {
		return fmt.Errorf("%s is not empty, and nothing in it is overwritten", dir)
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for name, file := range r.spelledOut() {
		if err := create(root, name, file); err != nil {
			return err
		}
	}
	// The note comes last: a folder that was cut short would read as if files had been deleted.
	content, err := json.MarshalIndent(note, "", "  ")
	if err != nil {
		return err
	}
	return create(root, NoteFile, File{Content: append(content, '\n')})
}

// spelledOut has each conflict as a file with markers, or as its sides under names of their own.
func (r *Result) spelledOut() Files {
	files := maps.Clone(r.Files)
	for _, c := range r.Conflicts {
		if c.Marked != nil {
			files[c.Path] = *c.Marked
			continue
		}
		if c.Ours != nil {
			files[c.Path+OurSuffix] = *c.Ours
		}
		if c.Theirs != nil {
			files[c.Path+TheirSuffix] = *c.Theirs
		}
	}
	return files
}

func create(root *os.Root, name string, file File) error {
	if err := root.MkdirAll(path.Dir(name), 0o777); err != nil {
		return err
	}
	mode := fs.FileMode(0o666)
	if file.Executable {
		mode = 0o777
	}
	// Two names may be one file on this disk.
	f, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = f.Write(file.Content)
	return errors.Join(err, f.Close())
}

// ReadNote reads the note that Write left in a folder.
func ReadNote(dir string) (note Note, _ error) {
	content, err := textfile.Read(path.Join(dir, NoteFile))
	if err == nil {
		err = json.Unmarshal(content, &note)
	}
	if err == nil {
		err = note.Origin.Check()
	}
	if err != nil {
		return Note{}, fmt.Errorf("%s is not a folder that --write filled: %s: %w", dir, NoteFile, err)
	}
	return note, nil
}

// An UnsettledError lists what is still to do in a work folder.
type UnsettledError struct{ Faults []string }

func (e *UnsettledError) Error() string { return "not everything is settled:" }

// Settled reads back a folder to which r was written. New files are chosen as for any proposal.
func Settled(ctx context.Context, dir string, r Result) (Folder, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return Folder{}, err
	}
	defer root.Close()
	s := settling{root: root, written: r.spelledOut(), conflicts: map[string]Conflict{}, Folder: Folder{Files: Files{}}}
	for _, c := range r.Conflicts {
		s.conflicts[c.Path] = c
	}
	local, err := checkout.Open(dir)
	if err != nil {
		return Folder{}, err
	}
	defer local.Close()
	if s.unwanted, err = local.Unwanted(ctx, r.paths()); err != nil {
		return Folder{}, err
	}
	if err := fs.WalkDir(root.FS(), ".", s.visit); err != nil {
		return Folder{}, err
	}
	if s.faults != nil {
		return Folder{}, &UnsettledError{s.faults}
	}
	return s.Folder, nil
}

type settling struct {
	Folder
	root      *os.Root
	written   Files
	conflicts map[string]Conflict
	unwanted  map[string]string
	faults    []string
	size      int64
}

func (s *settling) visit(name string, entry fs.DirEntry, err error) error {
	if err != nil || name == "." || name == NoteFile {
		return err
	}
	fault := func(why string) { s.faults = append(s.faults, name+": "+why) }
	switch {
	case isWorkFile(name):
		fault("rename it to keep this version, or delete it")
	case name == layout.OriginFile:
		s.LeftOut = append(s.LeftOut, api.Skipped{Path: name, Reason: "the command writes it"})
	case s.unwanted[name] != "", entry.Name() == ".git":
		if s.LeftOut = append(s.LeftOut, api.Skipped{Path: name, Reason: cmp.Or(s.unwanted[name], "Git's own")}); entry.IsDir() {
			return fs.SkipDir
		}
	case entry.IsDir():
	case !entry.Type().IsRegular():
		fault("it is not a regular file")
	default:
		file, err := s.read(name, entry)
		if err != nil {
			return err
		}
		if line := s.markerLeftIn(name, file.Content); line > 0 {
			fault(fmt.Sprintf("line %d is a conflict marker", line))
		}
		s.Files[name] = file
	}
	return nil
}

func (s *settling) read(name string, entry fs.DirEntry) (File, error) {
	info, err := entry.Info()
	if err != nil {
		return File{}, err
	}
	if s.size += info.Size(); s.size > 2*MaxFolderBytes || len(s.Files) >= 2*MaxFolderFiles {
		return File{}, fmt.Errorf("%s holds far more than can be proposed", s.root.Name())
	}
	content, err := s.root.ReadFile(name)
	file := File{content, info.Mode()&0o100 != 0}
	was, written := s.written[name]
	if runtime.GOOS == "windows" {
		file.Executable = was.Executable || s.written[name+OurSuffix].Executable || s.written[name+TheirSuffix].Executable
	}
	if written && !bytes.Equal(content, was.Content) && layout.IsText(was.Content) {
		file.Content = savedLike(was.Content, content)
	}
	return file, err
}

// savedLike undoes what an editor did to a text's encoding and line ends.
func savedLike(original, edited []byte) []byte {
	if edited = layout.AsUTF8(edited); !layout.IsText(edited) {
		return edited
	}
	if !textfile.HasMark(original) {
		edited = textfile.TrimMark(edited)
	}
	return []byte(lineends.Keep(string(original), lineends.Normalize(string(edited))))
}

// markerLeftIn looks at every file, since one with markers may have been renamed or copied.
func (s *settling) markerLeftIn(name string, content []byte) int {
	var merged [][]byte
	if c, ok := s.conflicts[name]; ok {
		for _, side := range []*File{c.Ours, c.Theirs} {
			if side != nil {
				merged = append(merged, side.Content)
			}
		}
	} else if content = layout.AsUTF8(content); bytes.Contains(content, []byte(ourMarker)) || bytes.Contains(content, []byte(theirMarker)) {
		merged = append(merged, s.written[name].Content)
	} else {
		return 0
	}
	return merge.LeftMarker(content, merged...)
}
