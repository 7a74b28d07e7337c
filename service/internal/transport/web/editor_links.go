package web

import (
	"anteroom/service/api"
	"anteroom/service/internal/domain/layout"
)

// editLinks lead from a file of a review to the pages that change it in the proposal.
func editLinks(home place, rv api.Review, f api.ReviewFile) []link {
	if rv.Stale || !rv.Proposal.May.Has(api.MayUpdate) || f.After == "" || f.Status == api.Dependent || f.OpaqueAfter != nil || layout.NamesImage(f.Path) {
		return nil
	}
	return []link{{"Edit", with(home.Home()+"/edit", "path", f.Path, "proposal", rv.Proposal.ID)}}
}
