package web

import (
	"errors"

	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/auth/pathset"
	"anteroom/service/internal/domain/install"
	"anteroom/service/internal/domain/library"
	"anteroom/service/internal/domain/marketplace"
	"anteroom/service/internal/domain/recall"
)

// deliveryView is what the Library says of a file or a folder on its way to agents.
type deliveryView struct {
	Recalled *recalledView
	LeftOut  install.Omissions
	// NotInGit is what checkouts get, and some project's Git address lacks.
	NotInGit install.Omissions
	// Look is the address of the page with LeftOut, if that was too much work for this one.
	Look string
	// Recall and Skill are the addresses of its recall's form and of its page as a skill, if it has them.
	Recall, Skill string
}

// deliveryOf takes a folder with its final slash.
func (v *pageRequest) deliveryOf(h handle, name string, recalled *api.RecallNotice) (deliveryView, error) {
	d := deliveryView{Recall: recallURL(h, name)}
	if recalled != nil {
		d.Recalled = placeOf(h).Recalled(recalled)
	}
	here := placeOf(h).At(name)
	omissions, err := v.leftOut(h, here.Path)
	if err == nil {
		d.NotInGit, err = v.notInGit(h, here.Path)
	}
	switch {
	case projection.CodeOf(err) == projection.InvalidManifest: // the page says that the rules are invalid
	case errors.Is(err, install.ErrNotQuick):
		d.Look = with(here.URL(), "look", flag(true))
	case err != nil:
		return d, err
	default:
		if d.LeftOut = omissions[0]; d.LeftOut.IsSkill {
			d.Skill = here.Skill()
		}
	}
	return d, nil
}

func (v *pageRequest) leftOut(h handle, name string) ([]install.Omissions, error) {
	if v.Query.Get("look") == flag(true) {
		return install.LeftOut(h, name)
	}
	return install.LeftOutIfQuick(v.Context(), h, name)
}

func (v *pageRequest) notInGit(h handle, name string) (o install.Omissions, err error) {
	if v.Query.Get("look") == flag(true) {
		return marketplace.LeftOutAt(h, name)
	}
	err = install.Briefly(v.Context(), h, func(h handle) (err error) {
		o, err = marketplace.LeftOutAt(h, name)
		return err
	})
	return o, err
}

func (v *pageRequest) folderDelivery(h handle, folder string, list library.Listing) (deliveryView, error) {
	var recalled *api.RecallNotice
	if id := list.Recalled[""]; id != "" {
		r, err := recall.Get(h, id)
		if err != nil {
			return deliveryView{}, err
		}
		recalled = &api.RecallNotice{ID: r.ID, Path: r.Path, Reason: r.Reason}
	}
	return v.deliveryOf(h, folder, recalled)
}

func recallURL(h handle, name string) string {
	if name == "" || pathset.IsOwn(name) || !recall.May(h, name) {
		return ""
	}
	return with(placeOf(h).Home()+"/recall", "path", name)
}
