package web

import (
	"cmp"
	"html/template"
	"strconv"
	"strings"

	"anteroom/service/api"
	"anteroom/service/internal/domain/proposal"
	"anteroom/service/internal/text/prose"
)

const (
	// A page ends its comments with the one that takes their HTML past pageComments.
	pageComments = 2 << 20
	commentBatch = 50
	// commentsMemory holds them, the last one at its longest, and one batch as it is stored.
	commentsMemory = pageComments + (40+commentBatch)*proposal.MaxCommentBytes
	// laterComments starts the view of a page that has only comments. A cursor follows.
	laterComments = "comments-"
)

type thread struct {
	Body               *body
	Comments           []commentView
	Action, Path, Keep string
}

type commentView struct {
	api.Comment
	HTML template.HTML
	// At is the line that the comment still belongs beside.
	At    int
	Where string
}

// readComments returns a page's comments, oldest first, and the cursor of the rest.
func readComments(h handle, proposalID, cursor string) (views []commentView, next string, err error) {
	for left := pageComments; ; {
		list, err := proposal.Comments(h, proposalID, api.Page{Limit: commentBatch, Cursor: cursor})
		if err != nil {
			return nil, "", err
		}
		for i, c := range list.Comments {
			view := commentView{Comment: c, HTML: prose.Text(c.Body)}
			view.Body = ""
			if err := h.Job.Keep(int64(len(view.HTML))); err != nil {
				return nil, "", err
			}
			if views, left = append(views, view), left-len(view.HTML); left < 0 {
				list, err = proposal.Comments(h, proposalID, api.Page{Limit: i + 1, Cursor: cursor})
				return views, list.Next, err
			}
		}
		if cursor = list.Next; cursor == "" {
			return views, "", nil
		}
	}
}

// showComments puts each reply after what it answers, and each thread with its file.
func (r *reviewView) showComments(comments []commentView) {
	threadOf := map[string]*thread{"": &r.Thread}
	for _, f := range r.Files {
		if !r.Later {
			threadOf[f.Path] = &f.Thread
		}
	}
	for name, t := range threadOf {
		if t.Path, t.Keep = name, r.Proposal.ID+" "+name; r.Proposal.May.Has(api.MayComment) && !r.Stale {
			t.Action = r.URL + "/comments"
		}
	}
	first, threads := map[string]string{}, map[string][]commentView{}
	for _, c := range comments {
		first[c.ID] = cmp.Or(first[c.ReplyTo], c.ID)
		threads[first[c.ID]] = append(threads[first[c.ID]], c)
	}
	for _, opening := range comments {
		t, at, where := threadOf[opening.Path], 0, ""
		switch line := "line " + strconv.Itoa(opening.Line); {
		case t == nil:
			t, where = &r.Thread, "on "+opening.Path
		case opening.Line > 0 && opening.Head == r.Head:
			at, where = opening.Line, line
		case opening.Line > 0:
			where = line + " of another version"
		}
		if opening.ReplyTo != "" {
			where = strings.TrimSpace("a reply to a comment on an earlier page " + where)
		}
		for _, view := range threads[opening.ID] {
			view.At, view.Where = at, where
			t.Comments, where = append(t.Comments, view), ""
		}
	}
}
