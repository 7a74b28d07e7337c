package web

import (
	"net/http"

	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/domain/maintenance"
	"anteroom/service/internal/domain/review"
)

var (
	confirmationPage = newPage("queue", "confirmation", "standing")
	rejectionsPage   = newPage("queue", "rejections")
	purgedPage       = newPage("queue", "purged")
)

// confirmation is a final decision that is about to be made, or why it cannot be.
type confirmation struct {
	api.Review
	Challenge string
	Problem   *projection.Problem
	FileCount int
}

// brief drops what a page of many proposals does not show.
func (d confirmation) brief() confirmation {
	d.FileCount, d.Files, d.Proposal.Files, d.Proposal.Conflicts = len(d.Proposal.Files), nil, nil, nil
	return d
}

// announce takes the challenge first: if the review changes after that, the
// challenge is refused, so nothing can land that the page did not show.
func (v *pageRequest) announce(h handle, id string, action api.Decision) (d confirmation, err error) {
	challenge, refusal := review.Challenge(h, id, api.CreateChallenge{Action: action})
	if d.Review, err = review.Get(h, id); err == nil && refusal != nil {
		d.Problem = v.problem(refusal)
	}
	d.Challenge = challenge.Challenge
	return d, err
}

type fileGroup struct {
	ID, Title string
	Files     []*fileView
}

func (v *pageRequest) confirmation(h handle, id string) (answer, error) {
	action := api.Decision(v.Query.Get("action"))
	d, err := v.announce(h, id, action)
	if err != nil {
		return answer{}, err
	} else if action != api.Accept && action != api.Reject {
		return toHub()
	}
	open, landing := &fileGroup{ID: "undecided", Title: "Still to settle"}, &fileGroup{ID: "landing", Title: "Will land"}
	dropped, dependents := &fileGroup{ID: "dropped", Title: "Will not land"}, &fileGroup{ID: "dependents", Title: "Checked, and unchanged"}
	for _, f := range d.Files {
		g := open
		switch {
		case action == api.Reject || f.Decision == api.Reject && f.Status != api.Dependent:
			g = dropped
		case f.Decision == api.Pending || f.Decision == api.NeedsChanges:
		case f.Status == api.Dependent:
			g = dependents
		default:
			g = landing
		}
		g.Files = append(g.Files, fileViewOf(f))
	}
	status := http.StatusOK
	if d.Problem != nil {
		status = d.Problem.Status
	}
	return v.showAs(status, confirmationPage, "Confirm: "+d.Proposal.Title, struct {
		confirmation
		URL       string
		Action    api.Decision
		Accepting bool
		Landing   int
		Groups    []*fileGroup
	}{d, reviewURL(id), action, action == api.Accept, len(landing.Files), []*fileGroup{open, landing, dropped, dependents}})
}

func (v *pageRequest) conclude(h handle, id string) (answer, error) {
	_, err := review.Conclude(v.Context(), h, id, api.Decision(v.field("action")), api.Confirm{Challenge: v.field("challenge")})
	return projection.Redirect(reviewURL(id)), err
}

func (v *pageRequest) purge(h handle, id string) (answer, error) {
	rv, err := review.Get(h, id)
	if err != nil {
		return answer{}, err
	}
	purged, err := maintenance.Purge(v.Context(), h, rv.Proposal.ID)
	if err != nil {
		return answer{}, err
	}
	return v.show(purgedPage, "Purged: "+purged.Title, purged)
}

type rejections struct {
	Items, Failed []confirmation
	Ready         int
	Done          bool
}

func (v *pageRequest) rejectionsPage() (answer, error) {
	var page rejections
	ids := v.Query["review"]
	if len(ids) == 0 || len(ids) > 2*listed {
		return toHub()
	}
	for _, id := range ids {
		if err := v.Context().Err(); err != nil {
			return answer{}, err
		}
		h, err := v.Repositories.OpenReview(v.Context(), v.caller, id)
		var d confirmation
		if err == nil {
			d, err = v.announce(h, id, api.Reject)
		}
		switch {
		case projection.CodeOf(err) == projection.NotFound:
			return toHub()
		case err != nil:
			return answer{}, err
		case d.Problem != nil:
			page.Failed = append(page.Failed, d.brief())
		default:
			page.Items, page.Ready = append(page.Items, d.brief()), page.Ready+1
		}
	}
	return v.show(rejectionsPage, "Reject proposals", page)
}

// rejectAll uses one challenge a proposal. One that fails holds up no other.
func (v *pageRequest) rejectAll() (answer, error) {
	page := rejections{Done: true}
	ids, challenges := v.HTTP.PostForm["review"], v.HTTP.PostForm["challenge"]
	if len(ids) != len(challenges) {
		return answer{}, projection.Fail(projection.InvalidRequest, "Each review needs its own challenge.")
	}
	for i, id := range ids {
		d := confirmation{Review: api.Review{ID: id, Proposal: api.Proposal{Title: id}}}
		h, err := v.Repositories.OpenReview(v.Context(), v.caller, id)
		if err == nil {
			if _, err = review.Conclude(v.Context(), h, id, api.Reject, api.Confirm{Challenge: challenges[i]}); err == nil {
				page.Ready++
				continue
			}
			if rv, err := review.Get(h, id); err == nil {
				d.Review = rv
			}
		}
		d.Problem = v.problem(err)
		page.Failed = append(page.Failed, d.brief())
	}
	if len(page.Failed) == 0 {
		return toHub()
	}
	return v.showAs(http.StatusConflict, rejectionsPage, "Not all were rejected", page)
}
