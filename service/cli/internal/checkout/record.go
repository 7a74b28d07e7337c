package checkout

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"anteroom/config/textfile"
)

// These read and write what package encoding/json does, in half its time.
var (
	lenient  = json.JoinOptions(json.MatchCaseInsensitiveNames(true), jsontext.AllowDuplicateNames(true))
	compact  = json.JoinOptions(jsontext.EscapeForHTML(true), jsontext.EscapeForJS(true), jsontext.AllowDuplicateNames(true))
	indented = json.JoinOptions(compact, jsontext.WithIndent("  "))
)

// RecordError says that the lock or the state cannot be used.
type RecordError struct {
	// Name is the record's file.
	Name string
	err  error
}

func (e *RecordError) Error() string { return e.err.Error() }
func (e *RecordError) Unwrap() error { return e.err }

// decodeRecord decodes the lock or the state.
func decodeRecord(name string, content []byte, into any) (err error) {
	if content, err = textfile.Decode(content); err == nil {
		err = textfile.CheckUTF8(content)
	}
	if err != nil {
		return fmt.Errorf("%s %w", name, err)
	}
	if bytes.Contains(content, []byte("\n<<<<<<<")) {
		return fmt.Errorf("%s holds a merge conflict: keep either side, then sync again", name)
	}
	if err := json.Unmarshal(content, into, lenient, json.RejectUnknownMembers(true)); err != nil {
		return fmt.Errorf("%s is damaged, or from a newer release: %w", name, err)
	}
	return nil
}

// writeRecord makes a file of our own hold content, in one step that outlasts a power cut.
// It returns the file's version.
func (f *Folder) writeRecord(name string, content []byte) (version, error) {
	found, err := f.versionAt(name)
	written := version{blob: BlobID(content)}
	if err != nil || found.blob == written.blob {
		return found, err
	}
	if err := f.writeNew(temporaryName, content, false, (*os.File).Sync); err != nil {
		return found, err
	}
	return written, f.root.Rename(temporaryName, name)
}

// cache writes a file whose loss costs only time, whatever is in its place.
func (f *Folder) cache(name string, content []byte) {
	if folder := path.Dir(name); folder != privateFolder {
		if info, _ := f.lstat(folder); (info == nil || !info.IsDir()) && (f.root.RemoveAll(folder) != nil || f.root.Mkdir(folder, 0o777) != nil) {
			return
		}
	}
	if f.writeNew(temporaryName, content, false, func(*os.File) error { return nil }) == nil &&
		f.root.Rename(temporaryName, name) != nil && f.root.RemoveAll(name) == nil {
		_ = f.root.Rename(temporaryName, name)
	}
}

// writeNew writes a file in the private folder. It never truncates one, which could be a hard link.
func (f *Folder) writeNew(name string, content []byte, executable bool, flush func(*os.File) error) error {
	if err := f.root.RemoveAll(name); err != nil {
		return err
	}
	c := cursor{top: f.root}
	defer c.close()
	_, file, err := c.create(name, executable)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	return errors.Join(err, flush(file), file.Close())
}

// discard removes something from the private folder or, if part of it is not ours to remove, sets it aside.
func (f *Folder) discard(name string) (err error) {
	if f.root.RemoveAll(name) != nil {
		_, err = f.setAside(name)
	}
	return err
}

func (f *Folder) setAside(name string) (string, error) {
	aside := privateFolder + "/old-" + rand.Text()
	return aside, f.root.Rename(name, aside)
}
