package checkout

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"anteroom/config/textfile"
)

// RecordError says that the lock or the state cannot be used.
type RecordError struct {
	// Name is the record's file.
	Name string
	err  error
}

func (e *RecordError) Error() string { return e.err.Error() }
func (e *RecordError) Unwrap() error { return e.err }

// textOf returns the lock or the state as UTF-8, however it was saved.
func textOf(name string, content []byte) (text []byte, err error) {
	if text, err = textfile.Decode(content); err == nil {
		err = textfile.CheckUTF8(text)
	}
	switch {
	case err != nil:
		return nil, fmt.Errorf("%s %w", name, err)
	case len(bytes.TrimSpace(text)) == 0:
		return nil, fmt.Errorf("%s is damaged: it is empty", name)
	}
	return text, nil
}

// decodeRecord decodes the text of the lock or the state.
func decodeRecord(name string, text []byte, into any) error {
	if err := json.Unmarshal(text, into, json.RejectUnknownMembers(true)); err != nil {
		return explainJSON(name, text, err)
	}
	return nil
}

// explainJSON names the line of a fault, and its cause.
func explainJSON(name string, text []byte, err error) error {
	offset, cause := int64(len(text)), err.Error()
	if wrong, ok := errors.AsType[*json.SemanticError](err); ok {
		offset, cause = wrong.ByteOffset, fmt.Sprintf("%q has the wrong kind of value", wrong.JSONPointer.LastToken())
		if errors.Is(err, json.ErrUnknownName) {
			cause = fmt.Sprintf("the field %q is unknown here, or from a newer release", wrong.JSONPointer.LastToken())
		} else if wrong.JSONPointer == "" {
			cause = "it is not a JSON object"
		}
	}
	if broken, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		offset, cause = min(broken.ByteOffset, offset), broken.Err.Error()
		after, comma := bytes.CutPrefix(text[offset:], []byte(","))
		switch after = bytes.TrimSpace(after); {
		case errors.Is(err, jsontext.ErrDuplicateName):
			cause = fmt.Sprintf("%q is there twice", broken.JSONPointer.LastToken())
		case errors.Is(err, io.ErrUnexpectedEOF):
			cause = "it ends too early"
		case comma && len(after) > 0 && (after[0] == '}' || after[0] == ']'):
			cause = "JSON allows no comma after the last item"
		case bytes.HasPrefix(after, []byte("/")), bytes.HasPrefix(after, []byte("#")):
			cause = "JSON allows no comment"
		}
	}
	return fmt.Errorf("%s is damaged: line %d: %s", name, 1+bytes.Count(text[:min(offset, int64(len(text)))], []byte("\n")), cause)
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
