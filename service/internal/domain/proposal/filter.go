package proposal

import (
	"slices"
	"strings"

	"anteroom/service/api"
	"anteroom/service/internal/git/gitstore"
)

// Filter narrows a list. An empty field takes all.
type Filter struct {
	// State is a proposal's state, or "open" for the three that are.
	State   string
	Project string
	// Reviewable leaves out drafts, also those that were withdrawn as drafts.
	Reviewable bool
	// YourTurn takes those that wait for the caller, or those that do not.
	YourTurn *bool
	// Author is a subject. ByAgent takes what agents wrote, or what people did.
	Author  string
	ByAgent *bool
	// Words must each be in the title, the author, the project or a path, in any case and order.
	Words []string
}

// searches reports whether a page may have to pass over many proposals to find one.
func (f Filter) searches() bool {
	return f.Reviewable || f.YourTurn != nil || f.Author != "" || f.ByAgent != nil || len(f.Words) > 0
}

// mayTake judges by the index alone.
func (f Filter) mayTake(e entry) bool {
	wanted, draft := api.State(f.State), e.state == api.Draft
	return (f.Project == "" || f.Project == e.project) && (!wanted.Open() || (wanted == api.Draft) == draft) && (!f.Reviewable || !draft)
}

// takes asks the cheap questions first.
func (f Filter) takes(tx *gitstore.Tx, v View) (bool, error) {
	rec := v.rec
	if f.Reviewable && rec.Generation == 0 || f.Author != "" && f.Author != rec.Author.Subject || f.ByAgent != nil && *f.ByAgent != rec.Author.Agent ||
		slices.ContainsFunc(f.Words, func(word string) bool { return !v.mentions(word) }) {
		return false, nil
	}
	if wanted := api.State(f.State); wanted.Open() {
		if state, err := v.State(tx); err != nil || state != wanted {
			return false, err
		}
	}
	if f.YourTurn == nil {
		return true, nil
	}
	mine, err := v.waitsForCaller(tx)
	return mine == *f.YourTurn, err
}

func (v View) mentions(word string) bool {
	word = strings.ToLower(word)
	has := func(text string) bool { return strings.Contains(strings.ToLower(text), word) }
	return has(v.rec.Title) || has(v.rec.Author.Subject) || has(v.rec.Project) ||
		slices.ContainsFunc(v.rec.Changes, func(c gitstore.Change) bool { return has(c.Path) && v.Lists(c.Path) })
}
