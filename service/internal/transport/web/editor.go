package web

import (
	"cmp"
	"html/template"
	"net/http"
	"path"
	"strings"

	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/auth/access"
	"anteroom/service/internal/domain/blob"
	"anteroom/service/internal/domain/history"
	"anteroom/service/internal/domain/layout"
	"anteroom/service/internal/domain/library"
	"anteroom/service/internal/domain/proposal"
	"anteroom/service/internal/text/findings"
	"anteroom/service/internal/text/lineends"
	"anteroom/service/internal/text/merge"
	"anteroom/service/internal/text/prose"
)

var (
	editorPage   = newPage("library", "proposing", "editor")
	deletionPage = newPage("library", "deletion")
)

// An editorForm is what the editor sends. Original is the file being changed, and Proposal
// the open proposal that it is changed in; either may be empty.
type editorForm struct {
	Body                           *body
	Place                          place
	Base, Original, Proposal, Head string
	Path, Content                  string
	Title, Description             string
	Project, ProjectTitle          string
	NewProject, Returned           bool
	AllowCredentials               bool
	// OnlyDeletes is set for a file that cannot be edited.
	OnlyDeletes bool
	Problem     *projection.Problem
	Findings    findingList
	Preview     template.HTML
}

// Keep names what the browser stores while it is typed.
func (d *editorForm) Keep() string {
	return strings.Join([]string{d.Place.Home(), d.Proposal, d.Original, map[bool]string{true: "project"}[d.NewProject]}, " ")
}

func (d *editorForm) DefaultTitle() string {
	switch {
	case d.NewProject:
		return "Add a project"
	case d.OnlyDeletes:
		return "Delete " + path.Base(d.Original)
	case d.Original == "":
		_, name := path.Split(d.Path)
		return "Add " + cmp.Or(name, "a document")
	}
	return "Edit " + path.Base(d.Original)
}

// editable is original, if that is text.
func (d *editorForm) editable(h handle) (history.Document, error) {
	file, err := d.original(h)
	if err == nil && !layout.IsText(file.Content) {
		err = projection.Fail(projection.UnsupportedFile, "Only text can be edited here.").At(d.Original)
	}
	return file, err
}

func (d *editorForm) original(h handle) (history.Document, error) {
	if d.Proposal != "" {
		return proposal.Text(h, d.Proposal, d.Original)
	}
	file, err := library.Locate(h, d.Original, d.Base)
	if err != nil {
		return history.Document{}, err
	} else if file.Size() > layout.MaxTextBytes {
		return history.Document{}, projection.Fail(projection.TooLarge, "A file of more than %d bytes cannot be edited.", layout.MaxTextBytes).At(d.Original)
	}
	return blob.Load(h, file.Ref, 1)
}

// editorMemory holds the largest file, as bytes and as text, and its preview.
const editorMemory = 2*layout.MaxTextBytes + prose.MaxHTML

func (v *pageRequest) editor(h handle) (answer, error) {
	if err := h.Check(access.Propose, access.Target{}); err != nil {
		return answer{}, err
	}
	d := &editorForm{Original: v.Query.Get("path"), Proposal: v.Query.Get("proposal"), NewProject: v.Query.Has("new"), Base: library.Repository(h).Revision}
	if d.Path = cmp.Or(d.Original, v.Query.Get("folder")); d.NewProject {
		d.Path = "README.md"
	}
	if d.NewProject && (v.Query.Get("new") != "project" || d.Original != "") || d.Proposal != "" && d.Original == "" {
		return toHub()
	}
	if d.Original == layout.RulesFile {
		return projection.Redirect(rulesEditorURL(h, d.Proposal)), nil
	}
	if d.Original != "" {
		if err := h.Job.Reserve(editorMemory); err != nil {
			return answer{}, err
		}
	}
	if d.Proposal != "" {
		p, err := proposal.Get(h, d.Proposal)
		if err != nil {
			return answer{}, err
		}
		d.Base, d.Head, d.Title, d.Description = p.Base, p.Head, p.Title, p.Description
	}
	if d.Original != "" {
		file, err := d.editable(h)
		if code := projection.CodeOf(err); d.Proposal == "" && (code == projection.UnsupportedFile || code == projection.TooLarge) {
			d.OnlyDeletes = true
			return v.showEditor(h, d, http.StatusOK)
		} else if err != nil {
			return answer{}, err
		}
		d.Content = string(file.Content)
		if err := h.Job.Keep(int64(len(d.Content))); err != nil {
			return answer{}, err
		}
	}
	return v.showEditor(h, d, http.StatusOK)
}

func (v *pageRequest) showEditor(h handle, d *editorForm, status int) (answer, error) {
	d.Body, d.Place = v.body, placeOf(h).At(d.Original)
	if d.OnlyDeletes {
		return v.showAs(status, deletionPage, d.DefaultTitle(), d)
	}
	if len(d.Content) <= layout.MaxTextBytes {
		// What was typed comes back even when there is no room to preview it.
		if err := d.preview(h); projection.CodeOf(err) == projection.Overloaded {
			if d.Preview = ""; d.Problem == nil {
				d.Problem = v.problem(err)
				status = d.Problem.Status
			}
		} else if err != nil {
			return answer{}, err
		}
	}
	return v.showAs(status, editorPage, d.DefaultTitle(), d)
}

func (d *editorForm) preview(h handle) error {
	name, size := d.Path, int64(len(d.Content))
	if name == "" || strings.HasSuffix(name, "/") {
		name += "new.md"
	}
	var accepted blob.Ref
	if d.Original != "" {
		if file, err := library.Locate(h, d.Original, d.Base); err == nil && file.Size() <= layout.MaxTextBytes { // otherwise every finding is new
			accepted = file.Ref
		}
	}
	err := blob.Read(h, findings.Memory(size+accepted.Size()), []blob.Ref{accepted}, func(files []history.Document) {
		d.Findings = listFindings(findings.Check(findings.File{Path: name, OldPath: accepted.Path(), Before: files[0].Content, After: []byte(d.Content)}, findings.Env{}))
	})
	if err != nil {
		return err
	}
	o := d.Place.options(name, "")
	o.Part = nil // what is typed has no address
	return h.Job.Step(o.Memory(size), func() error {
		d.Preview = prose.Render([]byte(d.Content), o)
		return h.Job.Keep(int64(len(d.Preview)))
	})
}

// lineEndsMemory holds a comparison, and the copies of both sides that it is made from.
func lineEndsMemory(size int64) int64 { return merge.Memory(size) + 3*size }

// edit answers every failure with the form as it was typed.
func (v *pageRequest) edit(h handle) (_ answer, err error) {
	defer h.RecordRefusal(&err)
	if err := h.Check(access.Propose, access.Target{}); err != nil {
		return answer{}, err
	}
	d := &editorForm{
		Base: v.field("base"), Original: v.field("original"), Proposal: v.field("proposal"), Head: v.field("head"),
		Path: strings.TrimSpace(v.field("path")), Content: v.field("content"), Title: v.field("title"), Description: v.field("description"),
		Project: strings.TrimSpace(v.field("project")), ProjectTitle: v.field("project_title"), NewProject: v.field("new") != "", Returned: true,
		AllowCredentials: v.field("allow_credentials") != "", OnlyDeletes: v.field("only_deletes") != "",
	}
	if v.field("do") == "preview" {
		return v.showEditor(h, d, http.StatusOK)
	}
	if d.Path == layout.RulesFile && d.Original == "" && !d.NewProject { // what was typed moves to the editor that previews it
		return v.showRulesEditor(h, &rulesForm{Base: d.Base, Content: d.Content, Title: d.Title, Description: d.Description, Returned: true}, http.StatusOK)
	}
	p, err := v.propose(h, d, v.field("do") == "delete" || d.OnlyDeletes)
	if err != nil {
		d.Problem = v.problem(err)
		return v.showEditor(h, d, d.Problem.Status)
	}
	return toReviewOf(p), nil
}

func (v *pageRequest) propose(h handle, d *editorForm, deleting bool) (p api.Proposal, err error) {
	in := api.CreateProposal{Title: cmp.Or(strings.TrimSpace(d.Title), d.DefaultTitle()), Description: d.Description, Base: d.Base, Publish: true, AllowCredentials: d.AllowCredentials}
	if deleting {
		in.Files, in.Title = []api.FileEdit{{Path: d.Original, Delete: true}}, cmp.Or(strings.TrimSpace(d.Title), "Delete "+path.Base(d.Original))
	} else if in.Files, err = d.edits(h); err != nil {
		return p, err
	}
	switch {
	case d.Proposal != "":
		return proposal.Update(v.Context(), h, d.Proposal, api.UpdateProposal{
			Head: d.Head, Base: d.Base, Files: in.Files, Title: &in.Title, Description: &in.Description, AllowCredentials: d.AllowCredentials,
		})
	case d.NewProject:
		in.Project, in.ProjectTitle = d.Project, d.ProjectTitle
	default:
		if in.Project, err = library.ProjectOf(h, in.Files); err != nil {
			return p, err
		}
	}
	p, _, err = proposal.Create(v.Context(), h, in, v.sendingID)
	return p, err
}

func (d *editorForm) edits(h handle) ([]api.FileEdit, error) {
	edits := []api.FileEdit{{Path: d.Path, Content: new(d.Content)}}
	if d.NewProject {
		folder, err := library.DocumentsOf(h, d.Project)
		edits[0].Path = folder + d.Path
		return edits, err
	}
	if _, err := library.Locate(h, d.Path, ""); err == nil && d.Path != d.Original {
		return nil, projection.Fail(projection.InvalidRequest, "That file exists already. Choose another path, or edit it.").At(d.Path)
	}
	if d.Original == "" {
		return edits, nil
	}
	file, err := d.editable(h)
	if err != nil {
		return nil, err
	}
	err = h.Job.Step(lineEndsMemory(int64(len(file.Content)+len(d.Content))), func() error {
		edits[0].Content = new(lineends.Keep(string(file.Content), d.Content)) // a browser forgets which a file had
		return nil
	})
	if edits[0].Executable = &file.Executable; d.Path != d.Original {
		edits = append(edits, api.FileEdit{Path: d.Original, Delete: true})
	}
	return edits, err
}
