package web

import (
	"slices"
	"strings"

	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/auth/pathset"
	"anteroom/service/internal/domain/install"
	"anteroom/service/internal/domain/layout"
	"anteroom/service/internal/domain/library"
	"anteroom/service/internal/domain/recall"
)

// deliveryView is what the Library says of a file or a folder on its way to agents.
type deliveryView struct {
	Recalled    *recalledView
	LeftOut     []api.Skipped
	MoreLeftOut int
	// Recall and Skill are the addresses of its recall's form and of its page as a skill, if it has them.
	Recall, Skill string
}

// deliveryOf takes a folder with its final slash.
func deliveryOf(h handle, name string, recalled *api.RecallNotice) (deliveryView, error) {
	d := deliveryView{Recall: recallURL(h, name)}
	if recalled != nil {
		d.Recalled = placeOf(h).Recalled(recalled)
	}
	omissions, err := install.LeftOut(h)
	if projection.CodeOf(err) == projection.InvalidManifest {
		return d, nil // the page says that the rules are invalid
	}
	if d.LeftOut = omissions.Below(strings.TrimSuffix(name, "/")); pathset.IsFolder(name) {
		d.MoreLeftOut = omissions.More
	}
	return d, err
}

func folderDelivery(h handle, folder string, list library.Listing) (deliveryView, error) {
	var recalled *api.RecallNotice
	if id := list.Recalled[""]; id != "" {
		r, err := recall.Get(h, id)
		if err != nil {
			return deliveryView{}, err
		}
		recalled = &api.RecallNotice{ID: r.ID, Path: r.Path, Reason: r.Reason}
	}
	d, err := deliveryOf(h, folder, recalled)
	if err != nil || !slices.Contains(list.Names, layout.SkillFile) {
		return d, err
	}
	here := placeOf(h).At(folder)
	if all, _ := install.Skills(h); slices.ContainsFunc(all, func(s install.Skill) bool { return s.Folder == here.Path }) { // else there is no link
		d.Skill = here.Skill()
	}
	return d, nil
}

func recallURL(h handle, name string) string {
	if name == "" || pathset.IsOwn(name) || !recall.May(h, name) {
		return ""
	}
	return with(placeOf(h).Home()+"/recall", "path", name)
}
