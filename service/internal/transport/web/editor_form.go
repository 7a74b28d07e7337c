package web

import (
	"strings"

	"anteroom/projection"
	"anteroom/service/internal/domain/editing"
)

// A changeForm is what the pages that change one file have in common.
type changeForm struct {
	editing.Change
	Body     *body
	Place    place
	Returned bool
	Problem  *projection.Problem
}

func (v *pageRequest) readChange(kind editing.Kind) changeForm {
	ticked := func(name string) bool { return v.field(name) != "" }
	c := editing.Change{
		Origin: editing.Origin{Proposal: v.field("proposal"), Original: v.field("original"), Head: v.field("head"), Base: v.field("base")},
		Kind:   kind, Path: v.field("path"), Content: v.field("content"), Marked: ticked("marked"),
		Title: v.field("title"), Description: v.field("description"), FirstTitle: v.field("first_title"), FirstDescription: v.field("first_description"),
		AllowCredentials: ticked("allow_credentials"), AllowEmpty: ticked(editing.EmptyField), Key: v.sendingID,
	}
	if c.Path != c.Original {
		c.Path = strings.TrimSpace(c.Path)
	}
	return changeForm{Change: c, Returned: true}
}

// save leads to the review, or answers a failure with the form as it was typed.
func (v *pageRequest) save(h handle, f *changeForm, defaultTitle string, showAgain func(status int) (answer, error)) (answer, error) {
	p, err := f.Save(v.Context(), h, defaultTitle)
	if err == nil {
		return toReviewOf(p), nil
	}
	f.Problem = v.problem(err)
	return showAgain(f.Problem.Status)
}

// ProposalURL is the address of the proposal that is changed, or "".
func (f *changeForm) ProposalURL() string {
	if f.Proposal == "" {
		return ""
	}
	return f.Place.Proposal(f.Proposal)
}

// Passages are those that a newer version has just been found to contest.
func (f *changeForm) Passages() passages {
	room := pageHunks
	return quote(f.Hunks, &room, passages{First: "Newer", Second: "Yours", Field: "content"})
}

// AsksAboutEmpty reports whether the form has the box that lets an empty file through.
func (f *changeForm) AsksAboutEmpty() bool {
	return f.AllowEmpty || f.Problem != nil && f.Problem.Field == editing.EmptyField
}
