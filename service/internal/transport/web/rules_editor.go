package web

import (
	"cmp"
	"net/http"
	"strings"
	"unicode/utf8"

	"anteroom/config/textfile"
	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/auth/access"
	"anteroom/service/internal/domain/layout"
	"anteroom/service/internal/domain/library"
	"anteroom/service/internal/domain/ownership"
	"anteroom/service/internal/domain/proposal"
	"anteroom/service/internal/text/lineends"
)

var rulesEditorPage = newPage("library", "proposing", "rules-editor", "ownership")

// The example is all comments, so that proposing it unread changes nothing.
const (
	exampleGroups = `# Who must accept a change to what. To use a line, remove its "# ".
# Every rule that matches a file applies. A file without owners is left to reviewers.

# groups:
#   web: [ada@example.test, bo@example.test]

# rules:
#   - paths: [docs/web/]        # folders and files; ./ is everything
#     owners: ["group:web"]     # groups or people, from contributor up
#   - paths: [skills/]
#     only: executable          # scripts, and what an agent's client runs
#     approvals: 2              # different people; an author is not one
`
	exampleProjects = `
# projects:                     # what an agent's token can name
#   web:
#     paths: [docs/web/]
#     install: {docs/web/AGENTS.md: AGENTS.md}
`
)

// A rulesForm is what the rules editor sends. Proposal is the open proposal that it changes, if any.
type rulesForm struct {
	Body                        *body
	Place                       place
	Base, Proposal, Head        string
	Content, Title, Description string
	Returned, AllowCredentials  bool
	Problem                     *projection.Problem
	Ownership                   *ownershipView
}

// DefaultTitle is for a proposal that is given none.
func (*rulesForm) DefaultTitle() string { return "Change the rules" }

func rulesEditorURL(h handle, proposalID string) string {
	return with(placeOf(h).Home()+"/rules/edit", "proposal", proposalID)
}

// original is the file that the form started from.
func (f *rulesForm) original(h handle) (content []byte, exists bool, err error) {
	if f.Proposal == "" {
		return acceptedRules(h, f.Base)
	}
	d, err := proposal.Text(h, f.Proposal, layout.RulesFile)
	return d.Content, true, err
}

func (v *pageRequest) rulesEditor(h handle) (answer, error) {
	if err := h.Check(access.Propose, access.Target{}); err != nil {
		return answer{}, err
	}
	condition := library.Repository(h)
	f := &rulesForm{Proposal: v.Query.Get("proposal"), Base: condition.Revision}
	if f.Proposal != "" {
		if err := h.Job.Reserve(editorMemory); err != nil {
			return answer{}, err
		}
		p, err := proposal.Get(h, f.Proposal)
		if err != nil {
			return answer{}, err
		}
		f.Base, f.Head, f.Title, f.Description = p.Base, p.Head, p.Title, p.Description
	}
	content, exists, err := f.original(h)
	switch {
	case err != nil:
		return answer{}, err
	case exists:
		f.Content = rulesText(content)
	case condition.Layout == "shared": // its own catalog lists the projects
		f.Content = exampleGroups
	default:
		f.Content = exampleGroups + exampleProjects
	}
	return v.showRulesEditor(h, f, http.StatusOK)
}

func (v *pageRequest) showRulesEditor(h handle, f *rulesForm, status int) (answer, error) {
	f.Body, f.Place = v.body, placeOf(h)
	preview, err := ownership.Preview(h, api.PreviewRules{Content: f.Content})
	f.Ownership = v.explain(&ownershipView{RulesPreview: preview, Proposed: true, Editing: true}, f.Content, err)
	return v.showAs(status, rulesEditorPage, "Edit the rules", f)
}

// editRules answers every failure with the form as it was typed.
func (v *pageRequest) editRules(h handle) (_ answer, err error) {
	defer h.RecordRefusal(&err)
	if err := h.Check(access.Propose, access.Target{}); err != nil {
		return answer{}, err
	}
	f := &rulesForm{
		Base: v.field("base"), Proposal: v.field("proposal"), Head: v.field("head"), Content: v.field("content"),
		Title: v.field("title"), Description: v.field("description"), Returned: true, AllowCredentials: v.field("allow_credentials") != "",
	}
	if v.field("do") == "preview" {
		return v.showRulesEditor(h, f, http.StatusOK)
	}
	p, err := v.proposeRules(h, f)
	if err != nil {
		f.Problem = v.problem(err)
		return v.showRulesEditor(h, f, f.Problem.Status)
	}
	return toReviewOf(p), nil
}

func (v *pageRequest) proposeRules(h handle, f *rulesForm) (p api.Proposal, err error) {
	original, _, err := f.original(h)
	content, title := f.Content, cmp.Or(strings.TrimSpace(f.Title), f.DefaultTitle())
	if err == nil && utf8.Valid(original) { // any other encoding is replaced
		err = h.Job.Step(lineEndsMemory(int64(len(original)+len(content))), func() error {
			mark := original[:len(original)-len(textfile.TrimMark(original))]
			content = lineends.Keep(string(original), string(mark)+strings.TrimPrefix(content, string(mark)))
			return nil
		})
	}
	if err != nil {
		return p, err
	}
	files := []api.FileEdit{{Path: layout.RulesFile, Content: &content}}
	if f.Proposal != "" {
		return proposal.Update(v.Context(), h, f.Proposal, api.UpdateProposal{
			Head: f.Head, Base: f.Base, Files: files, Title: &title, Description: &f.Description, AllowCredentials: f.AllowCredentials,
		})
	}
	p, _, err = proposal.Create(v.Context(), h, api.CreateProposal{
		Project: api.RulesProject, Title: title, Description: f.Description, Base: f.Base, Files: files, Publish: true, AllowCredentials: f.AllowCredentials,
	}, v.sendingID)
	return p, err
}
