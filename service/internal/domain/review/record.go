// Package review is where people decide.
//
// A review is one exact head against one accepted revision. It holds the merged
// result of every file, a decision binds to both sides of one, and [Conclude]
// writes those blobs and no others. It goes stale when the head, or a path that
// it looked at, moves; the next review keeps the decisions that still hold.
//
// Each person's decisions are kept apart: decisions.go says what they come to.
package review

import (
	"anteroom/service/api"
	"anteroom/service/internal/domain/stored"
	"anteroom/service/internal/git/gitstore"
)

type record struct {
	Proposal   string `json:"proposal"`
	Generation uint64 `json:"generation"`
	Head       string `json:"head"`
	Revision   string `json:"revision"`
	// Weight holds for all files, whatever their stored decisions say.
	Weight weight `json:"weight,omitzero"`
	contents
	// Parts is how many parts of its contents are stored beside it.
	Parts int `json:"parts,omitempty"`
}

type file struct {
	stored.ChangedFile
	// Changes are what a decision binds to: two for a rename, and for a
	// dependent one that changes nothing.
	Changes   []gitstore.Change `json:"changes"`
	DependsOn []string          `json:"depends_on,omitempty"`
	Decisions decisions         `json:"decisions,omitempty"`
	// ExtraAccepts is how many accepts the file needs beyond the first.
	ExtraAccepts int `json:"-"`
	// Revealed marks a file that is on the accepted branch, but was never served.
	Revealed bool `json:"revealed,omitempty"`
}

// before is the side that people have accepted earlier.
func (f *file) before() gitstore.Version {
	if f.Status == api.Added {
		return gitstore.Version{}
	}
	return f.Changes[len(f.Changes)-1].Before
}

func (f *file) after() gitstore.Version { return f.Changes[0].After }

func (f *file) accepts() int { return 1 + f.ExtraAccepts }

func (f *file) decision() api.Decision {
	result, _ := f.Decisions.result(f.accepts())
	return result
}

func (f *file) wire(changed api.ChangedFile) api.ReviewFile {
	w := api.ReviewFile{ChangedFile: changed, DependsOn: f.DependsOn, Revealed: f.Revealed, Decisions: make([]api.PersonDecision, len(f.Decisions))}
	w.Decision, w.DecidedBy = f.Decisions.result(f.accepts())
	w.AcceptsRequired = f.accepts()
	for i, d := range f.Decisions {
		w.Decisions[i] = api.PersonDecision(d)
	}
	if before := f.before(); before.Exists() {
		w.Before = before.ID.String()
	}
	if after := f.after(); after.Exists() {
		w.After = after.ID.String()
	}
	return w
}

// changes lists what the review's files bind to.
func (rv *record) changes() (all []gitstore.Change) {
	for _, f := range rv.Files {
		all = append(all, f.Changes...)
	}
	return all
}

// seen is the accepted version of every path that the result depends on.
func (rv *record) seen() map[string]gitstore.Version {
	versions := make(map[string]gitstore.Version, len(rv.Files)+len(rv.Seen))
	for _, c := range rv.changes() {
		versions[c.Path] = c.Before
	}
	for _, s := range rv.Seen {
		versions[s.Path] = s.Version
	}
	return versions
}
