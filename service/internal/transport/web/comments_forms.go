package web

import (
	"strconv"

	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/domain/proposal"
	"anteroom/service/internal/domain/review"
)

func (v *pageRequest) comment(h handle, id string) (answer, error) {
	rv, err := review.Get(h, id)
	if err != nil {
		return answer{}, err
	}
	in := api.CreateComment{Body: v.field("body"), Path: v.field("path"), ReplyTo: v.field("reply_to"), Head: rv.Head}
	if line := v.field("line"); line != "" {
		if in.Line, err = strconv.Atoi(line); err != nil {
			return answer{}, projection.Fail(projection.InvalidRequest, "A line is a whole number.").In("line")
		}
	}
	c, err := proposal.Comment(h, rv.Proposal.ID, in)
	return projection.Redirect(reviewURL(id) + "#c-" + c.ID), err
}
