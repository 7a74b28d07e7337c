package mcp

import (
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/domain/blob"
	"anteroom/service/internal/domain/history"
	"anteroom/service/internal/domain/inventory"
	"anteroom/service/internal/domain/layout"
	"anteroom/service/internal/domain/library"
	"anteroom/service/internal/domain/proposal"
	"anteroom/service/internal/text/opaque"
)

// listedAtOnce keeps a list to a few thousand of a model's tokens.
const listedAtOnce = 300

// listedEntries is how much of one archive an answer lists.
const listedEntries = 20

func addReadingTools(server *sdk.Server) {
	addTool(server, "list_documents", reads,
		"List the paths of the accepted documents, skills and instructions, and the projects with the paths that each may change. "+
			"A skill is a folder with a SKILL.md.", (*call).listDocuments)
	addTool(server, "search_documents", reads,
		"Search the accepted files for a few keywords. Gives the best files first, each with a heading and a snippet. "+
			"Case and accents do not matter.", (*call).searchDocuments)
	addTool(server, "read_document", reads,
		"Read one accepted file whole. Gives its revision, which is the base for a change to it, and then its exact content. "+
			"A file that is not text is also described.", (*call).readDocument)
}

type listInput struct {
	Project string `json:"project,omitempty" jsonschema:"Only this project's files."`
	Cursor  string `json:"cursor,omitempty" jsonschema:"The next of the page before."`
}

type listing struct {
	api.Snapshot
	Projects []api.Project `json:"projects,omitempty"`
	Paths    []string      `json:"paths"`
	Next     string        `json:"next,omitempty"`
}

func (listing) View() {}

func (c *call) listDocuments(in listInput) (projection.View, error) {
	files, err := library.Files(c.Handle, library.Filter{Project: in.Project}, api.Page{Limit: listedAtOnce, Cursor: in.Cursor})
	if err != nil {
		return nil, err
	}
	list := listing{Snapshot: files.Snapshot, Paths: []string{}, Next: files.Next}
	for _, file := range files.Files {
		list.Paths = append(list.Paths, file.Path)
	}
	if in.Cursor == "" {
		list.Projects, err = c.projects()
	}
	return list, err
}

// projects lists the token's projects and scopes. A token names fewer than a page holds.
func (c *call) projects() ([]api.Project, error) {
	list, err := library.Projects(c.Handle, api.Page{})
	return append(list.Projects, list.Scopes...), err
}

type searchInput struct {
	Query   string `json:"query" jsonschema:"Keywords. Files that hold all of them are found."`
	Project string `json:"project,omitempty" jsonschema:"Only this project's files."`
	Cursor  string `json:"cursor,omitempty" jsonschema:"The next of the page before."`
}

func (c *call) searchDocuments(in searchInput) (projection.View, error) {
	return c.Search.Find(c.Handle, in.Query, in.Project, api.Page{Cursor: in.Cursor})
}

type readInput struct {
	Path     string `json:"path" jsonschema:"From the top of the repository, as listed."`
	Revision string `json:"revision,omitempty" jsonschema:"An earlier accepted revision. By default, the newest."`
	Proposal string `json:"proposal,omitempty" jsonschema:"Read this proposal's version instead, which no one has accepted."`
}

// document is said in JSON, and then follows as it is, so that an agent can quote it exactly.
type document struct {
	Path string `json:"path"`
	*api.Snapshot
	Accepted bool `json:"accepted"`
	// Opaque describes a file that is not text.
	Opaque *api.Opaque `json:"opaque,omitempty"`

	content sdk.Content
}

func (*document) View() {}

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

// readCopies is the memory of an answer with a usual file, in multiples of the file's size.
const readCopies = 2 + answerCopies*3/2

func (c *call) readAccepted(path, revision string) (d history.Document, at api.Snapshot, err error) {
	file, err := c.locate(path, revision)
	if err == nil {
		d, err = blob.Load(c.Handle, file.Ref, readCopies)
	}
	if err == nil {
		err = c.keepAnswer(d)
	}
	if err == nil {
		inventory.CountRead(c.Handle, path)
	}
	return d, file.Snapshot, err
}

func (c *call) readProposed(id, path string) (d history.Document, err error) {
	if err := c.Job.Reserve(2 * layout.MaxTextBytes); err != nil { // its size is not known
		return d, err
	}
	if d, err = proposal.Text(c.Handle, id, path); err != nil {
		return d, err
	}
	return d, c.keepAnswer(d)
}

func (c *call) keepAnswer(d history.Document) error {
	size := int64(len(d.Content))
	encoded := size * 4 / 3
	if !opaque.Is(d.Content) {
		encoded = jsonSize(d.Content)
	}
	return c.Job.Keep(2*size + answerCopies*encoded)
}

func (c *call) readDocument(in readInput) (projection.View, error) {
	var (
		file history.Document
		err  error
	)
	d := &document{Path: in.Path, Accepted: in.Proposal == ""}
	switch {
	case d.Accepted:
		d.Snapshot = new(api.Snapshot)
		file, *d.Snapshot, err = c.readAccepted(in.Path, in.Revision)
	case in.Revision != "":
		err = projection.Fail(projection.InvalidRequest, "Give a revision or a proposal, not both.")
	default:
		file, err = c.readProposed(in.Proposal, in.Path)
	}
	if err == nil && opaque.Is(file.Content) {
		err = c.Job.Step(opaque.Memory(int64(len(file.Content))), func() error {
			d.Opaque = opaque.Abridge(new(opaque.Describe(in.Path, file.Content)), listedEntries)
			return nil
		})
	}
	switch {
	case err != nil:
		return nil, err
	case strings.HasPrefix(file.ContentType, "image/"):
		d.content = &sdk.ImageContent{MIMEType: file.ContentType, Data: file.Content}
	case d.Opaque == nil:
		d.content = &sdk.TextContent{Text: string(file.Content)}
	default:
		d.content = &sdk.EmbeddedResource{Resource: contentsOf(in.Path, file)}
	}
	return d, nil
}
