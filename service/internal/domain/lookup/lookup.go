// Package lookup finds the file that somebody means by a path as they see it: in a
// checkout, in a plugin, or from the root of their disk. It knows only what the caller may read.
package lookup

import (
	"path"
	"slices"
	"strings"

	"anteroom/projection"
	"anteroom/service/internal/auth/access"
	"anteroom/service/internal/auth/pathset"
	"anteroom/service/internal/domain/history"
	"anteroom/service/internal/domain/install"
	"anteroom/service/internal/domain/internal/repository"
	"anteroom/service/internal/domain/layout"
	"anteroom/service/internal/git/gitstore"
)

// Fit is how well a path fits a repository. A better one wins over a worse.
type Fit int

// The fits, from the worst.
const (
	Unknown Fit = iota
	// Possible is a new file in a new folder.
	Possible
	// Likely is a new file beside others.
	Likely
	// InSkill is a new file in an installed skill.
	InSkill
	// Installed is a file that exists, by another path than its own.
	Installed
	// Exact is a file that exists, by its own path.
	Exact
)

// Match has the paths in the repository that one path can mean. If it is Unknown, that is the path as it came.
type Match struct {
	Paths []string
	Fit   Fit
	// Named is set if the path names this repository's plugin.
	Named bool
}

// Query is some paths, and what else is known of them.
type Query struct {
	Paths []string
	// Project, if it has checkouts, is the only one whose checkouts count.
	Project string
	// Files count as existing if they are at Revision, by default the newest, or among Proposed.
	Revision string
	Proposed []string
}

// Result has a Match for each path of a query.
type Result struct {
	Matches []Match
	// HasRevision is unset if the repository lacks the query's revision.
	HasRevision bool
}

// maxBytes is about the longest path that a disk has.
const maxBytes = 4096

// Find says what some paths mean in one repository. It refuses none: whoever uses a path does that.
func Find(h *repository.Handle, q Query) (r Result, err error) {
	searches := make([]*search, len(q.Paths))
	var traced []*search
	err = repository.View(h, func(tx *gitstore.Tx, s *history.Snapshot) error {
		v := &view{tx: tx, handle: h, layout: s.Layout, tree: s.Tree, proposed: q.Proposed, reads: h.May(access.Read, access.Target{})}
		v.readable, v.maps = h.Readable(s.Layout), s.Layout.IsShared || s.Layout.MappedSources() != nil
		if at, err := s.At(tx, q.Revision, "revision"); err == nil {
			v.tree, r.HasRevision = at.Tree, true
		}
		if s.Layout.Has(q.Project) && s.Layout.ScopeOf(q.Project) == layout.ProjectScope && h.SeesProject(q.Project) {
			v.project = q.Project
		}
		return tx.Step(int64(len(q.Paths))*maxBytes, func() error {
			for i, given := range q.Paths {
				if searches[i] = v.begin(given); v.mayBeMoved(searches[i]) {
					traced = append(traced, searches[i])
				}
			}
			return v.err
		})
	})
	if err == nil && traced != nil {
		err = install.Trace(h, func(c install.Checkouts) {
			collections := map[string][]string{}
			for _, s := range traced {
				s.trace(c, collections)
			}
		})
		if projection.CodeOf(err) == projection.InvalidManifest {
			err = nil // nothing is installed, and paths mean what they say
		}
	}
	if err != nil {
		return r, err
	}
	for _, s := range searches {
		r.Matches = append(r.Matches, s.match(q.Proposed))
	}
	return r, nil
}

// view is what the caller sees of one revision.
type view struct {
	tx       *gitstore.Tx
	handle   *repository.Handle
	layout   *layout.Layout
	tree     gitstore.ID
	project  string
	proposed []string
	readable pathset.Set
	// reads is set if the caller may, and maps if more than skills have other places in a checkout.
	reads, maps bool
	err         error
}

// begin finds what a path can mean without regard to any checkout.
func (v *view) begin(given string) *search {
	s := &search{given: given, project: v.project}
	if v.fitOf(given) == Exact {
		s.exact = given
		return s
	}
	names, rooted := split(given)
	if len(given) > maxBytes || len(names) == 0 || slices.Contains(names, "..") {
		return s
	}
	if clean := strings.Join(names, "/"); !rooted && v.fitOf(clean) == Exact {
		s.exact = clean
		return s
	}
	plugin := v.pluginIn(s, names, rooted)
	for _, e := range endings(names, rooted, plugin) {
		// Any path ends in some new file's, so that needs a folder which is there.
		top, _, inFolder := strings.Cut(e.path, "/")
		if fit := min(v.fitOf(e.path), Installed); fit == Installed || fit > Unknown && (!e.cut || inFolder && v.reads && v.lookup(top).Exists()) {
			e.add(e.path, fit)
		}
		s.endings = append(s.endings, e)
	}
	return s
}

// pluginIn reports whether a path leads into a plugin, and notes the project if it names one.
func (v *view) pluginIn(s *search, names []string, rooted bool) bool {
	at := slices.Index(names, "plugins")
	if at < 0 {
		return strings.Contains(names[0], "PLUGIN_ROOT")
	}
	tenant, id := v.handle.Names()
	for _, p := range v.layout.Projects() {
		named := slices.Contains(names, tenant+"-"+id+"-"+p.ID)
		if v.handle.SeesProject(p.ID) && (named || at+1 < len(names) && names[at+1] == p.ID) {
			s.project, s.named = p.ID, named
			return true
		}
	}
	return rooted
}

// fitOf takes a path at its word.
func (v *view) fitOf(file string) Fit {
	switch {
	case slices.Contains(v.proposed, file):
		return Exact
	case len(file) > layout.MaxPathBytes || strings.HasPrefix(file, "/") || !v.readable.Contains(file):
		return Unknown
	case !v.reads:
		return Possible
	case v.lookup(file).IsFile():
		return Exact
	}
	if folder := path.Dir(file); folder == "." || v.lookup(folder).Mode == gitstore.Folder {
		return Likely
	}
	return Possible
}

func (v *view) lookup(file string) (found gitstore.Version) {
	if v.err == nil {
		found, v.err = v.tx.Lookup(v.tree, file)
	}
	return found
}

// mayBeMoved spares most paths the making of a plan.
func (v *view) mayBeMoved(s *search) bool {
	return v.reads && s.endings != nil && (v.maps || slices.ContainsFunc(s.endings, func(e *ending) bool { return e.places != nil }))
}
