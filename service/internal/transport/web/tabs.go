package web

import "anteroom/service/internal/domain/inventory"

// A tab leads to one of the Library's views of a whole repository.
type tab struct {
	Name, URL string
	Current   bool
}

func tabsOf(h handle, current string) []tab {
	home := placeOf(h).Home()
	tabs := []tab{{Name: "Files", URL: home}, {Name: "Skills", URL: home + "/skills"}, {Name: "Recalls", URL: home + "/recalls"}}
	if inventory.May(h, "") {
		tabs = append(tabs, tab{Name: "Checkouts", URL: home + "/installs"}, tab{Name: "Reads", URL: home + "/usage"})
	}
	for i := range tabs {
		tabs[i].Current = tabs[i].Name == current
	}
	return tabs
}
