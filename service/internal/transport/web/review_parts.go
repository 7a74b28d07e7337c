package web

import (
	"net/http"
	"slices"

	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/domain/proposal"
	"anteroom/service/internal/domain/review"
)

// changes gives the page's script one file's changes, and reads no other file.
func (v *pageRequest) changes(h handle, id string) (answer, error) {
	name := v.Query.Get("file")
	m, known := parseMode(v.Query.Get("view"))
	if name == "" || !known {
		return answer{}, projection.Fail(projection.InvalidRequest, "Name a file of the review, and a view that it has.")
	}
	contents, err := review.Locate(h, id, name)
	if err != nil {
		return answer{}, err
	}
	sides, readable := contents.Sides[name]
	if !readable {
		return answer{}, projection.Absent()
	}
	c, err := newComparison(h, id, contents, name, m, v.Query.Has("since"))
	if err != nil {
		return answer{}, err
	}
	if err := h.Job.Reserve(c.expectedHTML(h) + chunkBytes); err != nil {
		return answer{}, err
	}
	view, entries := &fileView{Body: v.body}, proposal.MaxListedEntries
	view.ChangedFile = api.ChangedFile{Path: name, Status: sides.Status, OpaqueBefore: sides.OpaqueBefore, OpaqueAfter: sides.OpaqueAfter}
	if err := view.prepare(h, c, &entries); err != nil {
		return answer{}, err
	}
	if err := v.compare(h, c, map[string]*fileView{name: view}); err != nil {
		return answer{}, err
	}
	return v.showPart("changes-part", view)
}

// standing gives the page's script the words that a decision on one file changes.
func (v *pageRequest) standing(h handle, id string) (answer, error) {
	name := v.Query.Get("file")
	if name == "" {
		return answer{}, projection.Fail(projection.InvalidRequest, "Name a file of the review.")
	}
	rv, err := review.Get(h, id)
	if err != nil {
		return answer{}, err
	}
	at := slices.IndexFunc(rv.Files, func(f api.ReviewFile) bool { return f.Path == name })
	if at < 0 {
		return answer{}, projection.Absent()
	}
	r := newReviewView(h, rv)
	r.Only, r.Files = name, []*fileView{r.fileView(h, at)}
	return v.showPart("standing-part", r)
}

func (v *pageRequest) showPart(name string, data any) (answer, error) {
	if err := reviewPage.template().ExecuteTemplate(v.body, name, data); err != nil {
		return answer{}, err
	}
	return v.body.answer(http.StatusOK), nil
}
