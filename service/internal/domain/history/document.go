package history

import (
	"anteroom/projection"
	"anteroom/service/internal/domain/layout"
	"anteroom/service/internal/git/gitstore"
)

// Document is a file's bytes, with what a transport needs in order to serve them.
type Document struct {
	Content     []byte
	ContentType string
	// Blob is the Git object id of the bytes.
	Blob       string
	Executable bool
}

// ReadDocument reads a regular file. A symlink or a submodule is absent.
func ReadDocument(tx *gitstore.Tx, path string, v gitstore.Version) (Document, error) {
	if !v.IsFile() {
		return Document{}, projection.Absent()
	}
	content, err := tx.Blob(v.ID)
	return Document{content, layout.ContentType(path, content), v.ID.String(), v.Mode == gitstore.Executable}, err
}
