package web

import (
	"cmp"
	"net/url"
	"path"
	"strconv"

	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/domain/proposal"
)

func (v *pageRequest) comment(h handle, id string) (answer, error) {
	// A draft that was begun on an earlier review still counts its lines there.
	in := api.CreateComment{
		Body: v.field("body"), Path: v.field("path"), Side: api.Side(v.field("side")), ReplyTo: v.field("reply_to"), Review: cmp.Or(v.field("review"), id),
	}
	for name, number := range map[string]*int{"line": &in.Line, "end_line": &in.EndLine} {
		var err error
		if *number, err = strconv.Atoi(cmp.Or(v.field(name), "0")); err != nil {
			return answer{}, projection.Fail(projection.InvalidRequest, "A line is a whole number.").In(name)
		}
	}
	if v.field("suggests") != "" {
		in.Suggestion = new(v.field("suggestion"))
	}
	c, err := proposal.CommentOnSelection(h, proposal.IDIn(h, id), in, v.field("selected"))
	return projection.Redirect(reviewURL(id) + "#c-" + c.ID), err
}

func (v *pageRequest) updateComment(h handle, id string) (answer, error) {
	var in api.UpdateComment
	target := "#c-"
	if v.HTTP.PostForm.Has("body") {
		in.Body = new(v.field("body"))
	}
	if v.HTTP.PostForm.Has("resolved") {
		resolved, err := strconv.ParseBool(v.field("resolved"))
		if err != nil {
			return answer{}, projection.Fail(projection.InvalidRequest, "resolved is true or false.").In("resolved")
		}
		in.Resolved, target = &resolved, "#t-"
	}
	c, err := proposal.UpdateComment(h, proposal.IDIn(h, id), v.Param("comment"), in)
	return projection.Redirect(reviewURL(id) + target + c.ID), err
}

func (v *pageRequest) applySuggestion(h handle, id string) (answer, error) {
	p, err := proposal.ApplySuggestion(v.Context(), h, proposal.IDIn(h, id), v.Param("comment"), api.ApplySuggestion{})
	return projection.Redirect(reviewURL(path.Base(p.ReviewURL)) + "#c-" + url.PathEscape(v.Param("comment"))), err
}
