package web

import (
	"strings"

	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/domain/inventory"
	"anteroom/service/internal/domain/library"
	"anteroom/service/internal/domain/recall"
)

var (
	recallsPage   = newPage("library", "recalls")
	recallPage    = newPage("library", "recall", "checkouts")
	newRecallPage = newPage("library", "new-recall", "recall-form")
)

type recalledView struct {
	*api.RecallNotice
	URL string
}

// versionsShown is how many of a path's last versions a recall's form offers.
const versionsShown = 10

// recallForm names each version by its revision, so that one accepted meanwhile is not the one recalled.
type recallForm struct {
	api.CreateRecall
	Place    place
	Versions []api.Revision
	Older    string
	Problem  *projection.Problem
}

func (recallForm) MaxReason() int { return recall.MaxReason }

// recallFormFor takes a folder with its final slash.
func (v *pageRequest) recallFormFor(h handle, in api.CreateRecall) (*recallForm, error) {
	list, err := library.History(v.Context(), h, in.Path, api.Page{Limit: versionsShown, Cursor: v.Query.Get("cursor")})
	here := placeOf(h).At(in.Path)
	return &recallForm{CreateRecall: in, Place: here, Versions: list.History, Older: more(here.Home()+"/recall", list.Next, "path", in.Path)}, err
}

func (v *pageRequest) newRecall(h handle) (answer, error) {
	in := api.CreateRecall{Path: v.Query.Get("path")}
	if in.Path == "" {
		return projection.Redirect(placeOf(h).Home() + "/recalls"), nil
	}
	form, err := v.recallFormFor(h, in)
	if err != nil {
		return answer{}, err
	}
	if !recall.May(h, in.Path) {
		return answer{}, projection.Fail(projection.Forbidden, "Only an admin or an owner of that path can recall it.")
	}
	return v.show(newRecallPage, "Recall "+form.Place.Name(), form)
}

func (v *pageRequest) createRecall(h handle) (answer, error) {
	in := api.CreateRecall{Path: v.field("path"), Revision: v.field("revision"), Reason: v.field("reason")}
	standing, created, refusal := recall.Create(h, in)
	if refusal == nil && !created && standing.Reason != strings.TrimSpace(in.Reason) {
		refusal = projection.Fail(projection.Recalled, "That version has been recalled already, so your reason was not saved. The reason given was: %s", standing.Reason)
	}
	if refusal == nil {
		return projection.Redirect(placeOf(h).Recall(standing.ID)), nil
	}
	form, err := v.recallFormFor(h, in)
	if err != nil {
		return answer{}, refusal
	}
	form.Problem = v.problem(refusal)
	return v.showAs(form.Problem.Status, newRecallPage, "Recall "+form.Place.Name(), form)
}

func (v *pageRequest) recalls(h handle) (answer, error) {
	list, err := recall.List(h, api.Page{Cursor: v.Query.Get("cursor")})
	if err != nil {
		return answer{}, err
	}
	here := placeOf(h)
	return v.show(recallsPage, "Recalls", struct {
		Place   place
		Tabs    []tab
		Recalls []api.Recall
		Next    string
	}{here, tabsOf(h, "Recalls"), list.Recalls, more(here.Home()+"/recalls", list.Next)})
}

func (v *pageRequest) recall(h handle) (answer, error) {
	r, err := recall.Get(h, v.Param("recall"))
	if err != nil {
		return answer{}, err
	}
	view := struct {
		api.Recall
		Place place
		// Named is the path as the history and the form take it.
		Named   string
		Holders *checkoutsView
	}{Recall: r, Place: placeOf(h), Named: r.Path}
	if r.Folder {
		view.Named += "/"
	}
	if inventory.May(h, r.Path) {
		if view.Holders, err = v.checkoutsOf(h, api.InstallationFilter{Recall: r.ID}, api.Page{Limit: checkoutsShown}); err != nil {
			return answer{}, err
		}
	}
	return v.show(recallPage, "Recall of "+view.Place.At(r.Path).Name(), view)
}
