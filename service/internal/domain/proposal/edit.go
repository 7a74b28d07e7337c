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

// An edit is a FileEdit that is well formed.
type edit struct {
	path       string
	content    []byte // nil keeps the content
	remove     bool
	executable *bool
}

func invalid(field, format string, args ...any) *projection.Error {
	return projection.Fail(projection.InvalidRequest, format, args...).In(field)
}

// readEdits refuses what it can without the repository, and so without its lock.
func readEdits(files []api.FileEdit) ([]edit, error) {
	if len(files) > MaxFiles {
		return nil, tooManyFiles()
	}
	edits, seen := make([]edit, len(files)), make(map[string]bool, len(files))
	for i, f := range files {
		if err := layout.CheckPath(f.Path); err != nil {
			return nil, err
		}
		if seen[f.Path] {
			return nil, projection.Fail(projection.UnsafePath, "%q is given more than once.", f.Path).At(f.Path)
		}
		seen[f.Path] = true
		e := edit{path: f.Path, remove: f.Delete, executable: f.Executable}
		switch hasContent := f.Content != nil || f.ContentBase64 != nil; {
		case f.Content != nil && f.ContentBase64 != nil, f.Delete && (hasContent || f.Executable != nil):
			return nil, invalid("files", "Give %q only one of content, content_base64 and delete; a deleted file has no mode.", f.Path).At(f.Path)
		case !hasContent && !f.Delete && f.Executable == nil:
			return nil, invalid("files", "Give %q content, content_base64, delete or executable.", f.Path).At(f.Path)
		case f.Content != nil:
			e.content = append([]byte{}, *f.Content...)
		case f.ContentBase64 != nil:
			var err error
			if e.content, err = base64.StdEncoding.AppendDecode([]byte{}, []byte(*f.ContentBase64)); err != nil {
				return nil, invalid("files", "The content_base64 of %q is not standard, padded base64.", f.Path).At(f.Path)
			}
		}
		if e.path == layout.RulesFile {
			e.content = layout.AsUTF8(e.content) // so that it can be read, searched and merged
		}
		edits[i] = e
	}
	return edits, nil
}

// applyEdits lays edits over the changes that lead from a base tree to a head.
func applyEdits(tx *gitstore.Tx, base gitstore.ID, changes []gitstore.Change, edits []edit) ([]gitstore.Change, error) {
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
			return nil, err
		}
		if result[e.path] = c; c.Before == c.After {
			delete(result, e.path)
		}
	}
	return slices.SortedFunc(maps.Values(result), byPath), nil
}

func (e edit) on(tx *gitstore.Tx, c gitstore.Change) (v gitstore.Version, err error) {
	switch {
	case e.remove && (c.Before.Exists() || c.After.Exists()):
		return v, nil
	case e.content == nil && !c.After.Exists():
		return v, invalid("files", "There is no file %q to delete or to change the mode of.", e.path).At(e.path)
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
