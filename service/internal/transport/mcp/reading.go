package mcp

import (
	"cmp"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/domain/blob"
	"anteroom/service/internal/domain/history"
	"anteroom/service/internal/domain/inventory"
	"anteroom/service/internal/domain/layout"
	"anteroom/service/internal/domain/library"
	"anteroom/service/internal/domain/lookup"
	"anteroom/service/internal/domain/proposal"
	"anteroom/service/internal/text/excerpt"
	"anteroom/service/internal/text/opaque"
)

// listedEntries is how much of one archive an answer lists.
const listedEntries = 20

func addReadingTool(server *sdk.Server) {
	addTool(server, "read_document", reads,
		"Read one accepted file, or one section of it. Gives its revision, which is the base for a change to it, and then its exact content. "+
			"A long file comes in pages, the first with an outline.", (*call).readDocument)
}

type readInput struct {
	Path     string `json:"path" jsonschema:"As listed, or as it is in your checkout, or its address in the Library."`
	Section  string `json:"section,omitempty" jsonschema:"A Markdown heading: read only what lies under it."`
	Line     int    `json:"line,omitempty" jsonschema:"With section, a line in it, for a heading that repeats. Alone, read from this line on."`
	Outline  bool   `json:"outline,omitempty" jsonschema:"Give all headings, with their lines, in place of the content."`
	Cursor   string `json:"cursor,omitempty" jsonschema:"A result's next."`
	Revision string `json:"revision,omitempty" jsonschema:"An earlier accepted revision. By default, the newest."`
	Proposal string `json:"proposal,omitempty" jsonschema:"Read this proposal's version instead, which no one has accepted."`
	anywhere
}

type document struct {
	Path string `json:"path"`
	*api.Snapshot
	Accepted bool `json:"accepted"`
	// Opaque describes a file that is not text.
	Opaque  *api.Opaque `json:"opaque,omitempty"`
	Next    string      `json:"next,omitempty"`
	Outline []string    `json:"outline,omitempty"`

	content sdk.Content
}

func (*document) View() {}

func (d *document) attachment() sdk.Content { return d.content }

// locate refuses a file that is too large for a message, before it is read.
func (c *call) locate(path, revision string) (library.Located, error) {
	file, err := library.Locate(c.Handle, path, revision)
	if err != nil || file.Size() <= layout.MaxTextBytes {
		return file, err
	}
	about, err := blob.Describe(c.Handle, file.Ref)
	if err != nil {
		return file, err
	}
	return file, tooLargeToRead(path, about)
}

func tooLargeToRead(path string, about *api.Opaque) error {
	what := "This file"
	if about != nil {
		what += " (" + opaque.Summary(*about) + ")"
	}
	return projection.Fail(projection.TooLarge, "%s has more than %d bytes. The HTTP API and anteroom sync give it.", what, layout.MaxTextBytes).At(path)
}

// pictureCopies is the memory of an answer with a picture, which comes whole, in multiples of its size.
const pictureCopies = 1 + answerCopies*3/2

func isText(file history.Document) bool { return strings.HasPrefix(file.ContentType, "text/") }

func isPicture(file history.Document) bool { return strings.HasPrefix(file.ContentType, "image/") }

func (c *call) readAccepted(path, revision string) (d history.Document, at api.Snapshot, err error) {
	file, err := c.locate(path, revision)
	if err == nil {
		d, err = c.load(file.Ref)
	}
	if err == nil {
		err = c.Job.Keep(int64(len(d.Content)))
	}
	return d, file.Snapshot, err
}

// pagedFile is the cache's key for a file of several pages, which would otherwise be read once for each.
type pagedFile blob.Ref

func (c *call) load(file blob.Ref) (history.Document, error) {
	if d, ok := c.Job.Cached(pagedFile(file)); ok {
		return d.(history.Document), c.Job.Reserve(file.Size())
	}
	d, err := blob.Load(c.Handle, file, pictureCopies+1)
	if err == nil && len(d.Content) > excerpt.PageBytes && !isPicture(d) {
		c.Job.Cache(pagedFile(file), d, int64(cap(d.Content)))
	}
	return d, err
}

func (c *call) readProposed(id, path string) (d history.Document, err error) {
	if err := c.Job.Reserve(2 * layout.MaxTextBytes); err != nil { // its size is not known
		return d, err
	}
	return proposal.Text(c.Handle, id, path)
}

// fetch finds and reads the file that a call names. A bookmark holds it to the repository and revision of the first page.
func (c *call) fetch(in readInput, mark bookmark) (file history.Document, d *document, err error) {
	ref, err := c.documentAt(in.Path)
	if err != nil {
		return file, nil, err
	}
	revision, repository := cmp.Or(in.Revision, ref.revision), cmp.Or(in.Repository, mark.Repository)
	if in.Proposal != "" {
		if revision != "" {
			return file, nil, projection.Fail(projection.InvalidRequest, "Give a revision or a proposal, not both.")
		}
		p, err := c.enterProposal(repository, in.Proposal)
		if err != nil {
			return file, nil, err
		}
		paths, err := c.pathsIn(p, in.Path)
		if err != nil {
			return file, nil, err
		}
		file, err = c.readProposed(p.id, paths[0])
		return file, &document{Path: paths[0]}, err
	}
	revision = cmp.Or(revision, mark.Revision)
	paths, err := c.enterFiles(repository, lookup.Query{Paths: []string{in.Path}, Revision: revision})
	if err != nil {
		return file, nil, err
	}
	d = &document{Path: paths[0], Accepted: true, Snapshot: new(api.Snapshot)}
	file, *d.Snapshot, err = c.readAccepted(d.Path, revision)
	return file, d, err
}

func (c *call) readDocument(in readInput) (projection.View, error) {
	mark, err := readBookmark(in.Cursor)
	if err != nil {
		return nil, err
	}
	file, d, err := c.fetch(in, mark)
	if err != nil {
		return nil, err
	}
	size, r := int64(len(file.Content)), &reading{call: c, readInput: in, file: file, document: d, mark: mark}
	if err := c.Job.Step(max(opaque.Memory(size), excerpt.Memory(size)), r.fill); err != nil {
		return nil, err
	}
	if isPicture(file) {
		err = c.Job.Keep(pictureCopies * size)
	}
	if err == nil && d.Accepted && in.Cursor == "" {
		inventory.CountRead(c.Handle, d.Path)
	}
	return d, err
}
