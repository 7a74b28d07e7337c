package web

import "anteroom/service/api"

// pageHunks bounds the text of the conflicts that a page quotes.
const pageHunks = 128 << 10

type conflictView struct {
	api.Conflict
	LeftOut int
}

func listConflicts(conflicts []api.Conflict) (views []conflictView) {
	const tagBytes = 64 // so that empty hunks count too
	left := pageHunks
	for _, c := range conflicts {
		view := conflictView{Conflict: c, LeftOut: c.HunksOmitted}
		view.Hunks = nil
		for _, hunk := range c.Hunks {
			if size := len(hunk.Accepted) + len(hunk.Proposed) + tagBytes; size <= left {
				view.Hunks, left = append(view.Hunks, hunk), left-size
			} else {
				view.LeftOut++
			}
		}
		views = append(views, view)
	}
	return views
}
