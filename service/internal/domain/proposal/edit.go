package proposal

import (
	"encoding/base64"
	"errors"
	"maps"
	"slices"

	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/domain/layout"
	"anteroom/service/internal/git/gitstore"
)

// An edit is a FileEdit that has been read.
type edit struct {
	path       string
	content    []byte // nil keeps the content
	remove     bool
	executable *bool
	// drop takes the file out of the proposal.
	drop bool
	// keep settles the file's conflict with the version that the proposal has, which may be none.
	keep *gitstore.Version
	// retyped is set for content that a model wrote out, perhaps having seen only a part of the file.
	retyped bool
	// fault is what is wrong with it whatever the repository holds. It waits to be named with the others.
	fault error
}

func invalid(field, format string, args ...any) *projection.Error {
	return projection.Fail(projection.InvalidRequest, format, args...).In(field)
}

// readEdits does what it can without the repository, and so without its lock.
func readEdits(files []api.FileEdit) ([]edit, error) {
	if len(files) > MaxFiles {
		return nil, tooManyFiles()
	}
	edits, seen := make([]edit, len(files)), make(map[string]bool, len(files))
	for i, f := range files {
		if edits[i] = readEdit(f); seen[f.Path] && edits[i].fault == nil {
			edits[i].fault = projection.Fail(projection.UnsafePath, "%.1024q is given more than once.", f.Path).At(f.Path)
		}
		seen[f.Path] = true
	}
	return edits, nil
}

func readEdit(f api.FileEdit) edit {
	e := edit{path: f.Path, remove: f.Delete, drop: f.Drop, executable: f.Executable, fault: layout.CheckChangedPath(f.Path, f.Delete || f.Drop)}
	switch hasContent := f.Content != nil || f.ContentBase64 != nil; {
	case e.fault != nil:
	case f.Drop && (hasContent || f.Delete || f.Executable != nil):
		e.fault = invalid("files", "Give %q drop alone.", f.Path).At(f.Path)
	case f.Drop:
	case f.Content != nil && f.ContentBase64 != nil, f.Delete && (hasContent || f.Executable != nil):
		e.fault = invalid("files", "Give %q only one of content, content_base64 and delete; a deleted file has no mode.", f.Path).At(f.Path)
	case !hasContent && !f.Delete && f.Executable == nil:
		e.fault = invalid("files", "Give %q content, content_base64, delete or executable.", f.Path).At(f.Path)
	case f.Content != nil:
		e.content = append([]byte{}, *f.Content...)
	case f.ContentBase64 != nil:
		var err error
		if e.content, err = base64.StdEncoding.AppendDecode([]byte{}, []byte(*f.ContentBase64)); err != nil {
			e.fault = invalid("files", "The content_base64 of %q is not standard, padded base64.", f.Path).At(f.Path)
		}
	}
	if e.path == layout.RulesFile {
		e.content = layout.AsUTF8(e.content) // so that it can be read, searched and merged
	}
	return e
}

// admit refuses the edits that are malformed, unsafe or outside the project, before
// anything is read at their paths. It returns the others.
func (v *amendment) admit(edits []edit) ([]edit, error) {
	for _, e := range edits {
		if err := v.faults.Add(v.faultOf(e)); err != nil {
			return nil, err
		}
	}
	refused := func(e edit) bool { return e.fault != nil || v.faults.Has(e.path) }
	edits = slices.DeleteFunc(slices.Clone(edits), refused)
	// Whatever a proposal has come to hold can be dropped.
	changing := slices.DeleteFunc(slices.Clone(edits), func(e edit) bool { return e.drop })
	err := v.faults.Add(v.accepted.Layout.CheckEdits(v.rec.Project, pathsOf(changing), v.rec.ByAgent))
	return slices.DeleteFunc(edits, refused), err
}

// faultOf lets an unsafe path be named only to delete a file that the project has there.
func (v *amendment) faultOf(e edit) error {
	if _, changed := v.rec.change(e.path); e.fault == nil && e.drop && (!changed || !v.rec.ViewFor(v.handle, v.accepted).Lists(e.path)) {
		return invalid("files", "The proposal does not change %.1024q, so there is nothing to drop.", e.path).At(e.path)
	}
	if e.fault != nil || !e.remove {
		return e.fault
	}
	unsafe := layout.CheckPath(e.path)
	if unsafe == nil || !v.accepted.Layout.Writable(v.rec.Project).Contains(e.path) {
		return unsafe
	}
	if _, changed := v.rec.change(e.path); changed {
		return nil
	}
	if accepted, err := v.tx.Leaf(v.accepted.Tree, e.path); err != nil || accepted.Exists() {
		return err
	}
	return unsafe
}

// applyEdits lays edits over the changes that lead from a base tree to the head.
func (v *amendment) applyEdits(base gitstore.ID, edits []edit) ([]gitstore.Change, error) {
	tx, changes := v.tx, v.rec.Changes
	result := make(map[string]gitstore.Change, len(changes)+len(edits))
	for _, c := range changes {
		result[c.Path] = c
	}
	for _, e := range edits {
		c, touched := result[e.path]
		if !touched {
			before, err := tx.Leaf(base, e.path)
			if err != nil {
				return nil, err
			}
			c = gitstore.Change{Path: e.path, Before: before, After: before}
		}
		var err error
		if c.After, err = e.on(tx, c); err != nil {
			if err := v.faults.Add(err); err != nil {
				return nil, err
			}
			continue
		}
		if result[e.path] = c; c.Before == c.After {
			delete(result, e.path)
		}
	}
	return slices.SortedFunc(maps.Values(result), byPath), nil
}

func (e edit) on(tx *gitstore.Tx, c gitstore.Change) (v gitstore.Version, err error) {
	switch {
	case e.drop:
		return c.Before, nil
	case e.keep != nil:
		return *e.keep, nil
	case e.remove && (c.Before.Exists() || c.After.Exists()):
		return v, nil
	case e.content == nil && !c.After.Exists():
		return v, invalid("files", "There is no file %q to delete or to change the mode of.", e.path).At(e.path)
	case e.content == nil && !c.After.IsFile():
		return v, projection.Fail(projection.UnsupportedFile, "%q is a symlink or a submodule, which has no mode to change. Delete it, or give content.", e.path).At(e.path)
	}
	v = gitstore.Version{Mode: gitstore.Regular, ID: c.After.ID}
	wasExecutable := c.After.Mode == gitstore.Executable || !c.After.Exists() && c.Before.Mode == gitstore.Executable
	if e.executable == nil && wasExecutable || e.executable != nil && *e.executable {
		v.Mode = gitstore.Executable
	}
	if e.content != nil {
		err = tx.Step(int64(len(e.content)), func() (err error) {
			v.ID, err = tx.PutBlob(e.content)
			return err
		})
		if errors.Is(err, gitstore.ErrMalformed) {
			return v, projection.Fail(projection.UnsupportedFile, "%q is one half of a known SHA-1 collision.", e.path).At(e.path)
		}
	}
	return v, err
}

func pathsOf(edits []edit) []string {
	names := make([]string, len(edits))
	for i, e := range edits {
		names[i] = e.path
	}
	return names
}
