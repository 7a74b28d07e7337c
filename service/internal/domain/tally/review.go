// Package tally keeps who decided what on each file of a review, and works out what
// that comes to under the rules and the members as they are now.
//
// A [Review] is what is stored. [Weigh] judges its decisions anew whenever somebody
// looks, so a change of rules or members needs no work for open proposals. A closed
// proposal's review stays as it was weighed last.
package tally

import (
	"anteroom/service/api"
	"anteroom/service/internal/domain/stored"
	"anteroom/service/internal/git/gitstore"
)

// Review is one exact head against one accepted revision.
type Review struct {
	Proposal   string `json:"proposal"`
	Generation uint64 `json:"generation"`
	Head       string `json:"head"`
	Revision   string `json:"revision"`
	contents
	// Parts is how many parts of its contents are stored beside it.
	Parts int `json:"parts,omitempty"`
}

// File is one file of a review.
type File struct {
	stored.ChangedFile
	// Changes are what a decision binds to: two for a rename, and for a
	// dependent one that changes nothing.
	Changes   []gitstore.Change `json:"changes"`
	DependsOn []string          `json:"depends_on,omitempty"`
	Decisions Decisions         `json:"decisions,omitempty"`
	// Revealed marks a file that is on the accepted branch, but was never served.
	Revealed bool `json:"revealed,omitempty"`
	Weight
}

// Weight is what the rules asked of a file when it was last weighed. Its zero value is one reviewer's accept.
type Weight struct {
	// ExtraAccepts is how many accepts the file needs beyond the first.
	ExtraAccepts int `json:"extra_accepts,omitempty"`
	// Short is set if the file has some accepts that count, but not all that it needs.
	Short  bool     `json:"short,omitempty"`
	Owners []string `json:"owners,omitempty"`
	Checks []string `json:"checks,omitempty"`
}

// Bind ties the files of a proposal to their changes.
func Bind(described []stored.ChangedFile, changes []gitstore.Change) []File {
	byPath := changesByPath(changes)
	files := make([]File, len(described))
	for i, d := range described {
		bound := []gitstore.Change{byPath[d.Path]}
		if d.Status == api.Renamed {
			bound = append(bound, byPath[d.OldPath])
		}
		d.ProjectFindings, d.ProjectAside = nil, stored.Aside{} // no agent reads a review
		files[i] = File{ChangedFile: d, Changes: bound}
	}
	return files
}

// changesByPath keeps the last change of each path.
func changesByPath(changes []gitstore.Change) map[string]gitstore.Change {
	byPath := make(map[string]gitstore.Change, len(changes))
	for _, c := range changes {
		byPath[c.Path] = c
	}
	return byPath
}

// Before is the side that people have accepted earlier.
func (f *File) Before() gitstore.Version {
	if f.Status == api.Added {
		return gitstore.Version{}
	}
	return f.Changes[len(f.Changes)-1].Before
}

// After is the proposed side.
func (f *File) After() gitstore.Version { return f.Changes[0].After }

// Accepts is how many different people have to accept the file.
func (f *File) Accepts() int { return 1 + f.ExtraAccepts }

// ByPath indexes the files.
func (rv *Review) ByPath() map[string]*File {
	files := make(map[string]*File, len(rv.Files))
	for i := range rv.Files {
		files[rv.Files[i].Path] = &rv.Files[i]
	}
	return files
}

// Changes lists what the review's files bind to.
func (rv *Review) Changes() (all []gitstore.Change) {
	for _, f := range rv.Files {
		all = append(all, f.Changes...)
	}
	return all
}

// Versions is the accepted version of every path that the result depends on.
func (rv *Review) Versions() map[string]gitstore.Version {
	versions := make(map[string]gitstore.Version, len(rv.Files)+len(rv.Seen))
	for _, c := range rv.Changes() {
		versions[c.Path] = c.Before
	}
	for _, s := range rv.Seen {
		versions[s.Path] = s.Version
	}
	return versions
}
