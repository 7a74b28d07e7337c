package mcp

import (
	"strings"
	"unicode/utf8"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/domain/blob"
	"anteroom/service/internal/domain/history"
	"anteroom/service/internal/domain/layout"
	"anteroom/service/internal/domain/library"
	"anteroom/service/internal/domain/proposal"
)

// listedAtOnce keeps a list to a few thousand of a model's tokens.
const listedAtOnce = 300

func addReadingTools(server *sdk.Server) {
	addTool(server, "list_documents", reads,
		"List the paths of the accepted documents, skills and instructions, and the projects with the paths that each may change. "+
			"A skill is a folder with a SKILL.md.", (*call).listDocuments)
	addTool(server, "search_documents", reads,
		"Search the accepted files for a few keywords. Gives the best files first, each with a heading and a snippet. "+
			"Case and accents do not matter.", (*call).searchDocuments)
	addTool(server, "read_document", reads,
		"Read one accepted file whole. Gives its revision, which is the base for a change to it, and then its exact content.", (*call).readDocument)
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

	content sdk.Content
}

func (*document) View() {}

// locate refuses a file that is too large for a message, before it is read.
func (c *call) locate(path, revision string) (library.Located, error) {
	file, err := library.Locate(c.Handle, path, revision)
	if err == nil && file.Size() > layout.MaxTextBytes {
		err = tooLargeToRead(path)
	}
	return file, err
}

func tooLargeToRead(path string) error {
	return projection.Fail(projection.TooLarge, "This file has more than %d bytes. The HTTP API and anteroom sync give it.", layout.MaxTextBytes).At(path)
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
	if utf8.Valid(d.Content) {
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
	switch {
	case err != nil:
		return nil, err
	case strings.HasPrefix(file.ContentType, "image/"):
		d.content = &sdk.ImageContent{MIMEType: file.ContentType, Data: file.Content}
	case utf8.Valid(file.Content):
		d.content = &sdk.TextContent{Text: string(file.Content)}
	default:
		d.content = &sdk.EmbeddedResource{Resource: contentsOf(in.Path, file)}
	}
	return d, nil
}
