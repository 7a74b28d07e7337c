package proposal

import (
	"errors"
	"slices"
	"strings"

	"anteroom/service/api"
	"anteroom/service/internal/auth/pathset"
	"anteroom/service/internal/domain/history"
	"anteroom/service/internal/domain/stored"
	"anteroom/service/internal/git/gitstore"
	"anteroom/service/internal/text/findings"
	"anteroom/service/internal/text/frontmatter"
)

// A checker gets a proposal's findings. Whether a link or a dependency is broken
// says what exists, so it answers only from what the reader of a finding may know of.
type checker struct {
	tx      *gitstore.Tx
	root    gitstore.ID
	changes []gitstore.Change
	after   map[string]gitstore.Version
	// everyone is what a person sees, and project what every agent sees that sees the proposal.
	everyone, project pathset.Set

	ids map[string]bool
	err error
}

// file returns a file's findings for people and, only if they differ, for agents.
func (c *checker) file(f findings.File) (forPeople, forAgents []stored.Finding) {
	differ := false
	both := func(ask func(pathset.Set, string) bool) func(string) bool {
		return func(name string) bool {
			answer := ask(c.everyone, name)
			differ = differ || answer != ask(c.project, name)
			return answer
		}
	}
	forPeople = toStored(findings.Check(f, findings.Env{Exists: both(c.mayExist), HasDocument: both(c.hasDocument)}))
	if differ {
		forAgents = toStored(findings.Check(f, findings.Env{
			Exists:      func(path string) bool { return c.mayExist(c.project, path) },
			HasDocument: func(id string) bool { return c.hasDocument(c.project, id) },
		}))
	}
	return forPeople, forAgents
}

func toStored(found []api.Finding) []stored.Finding {
	list := make([]stored.Finding, len(found))
	for i, f := range found {
		list[i] = stored.Finding(f)
	}
	return list
}

// mayExist is true of every path outside known.
func (c *checker) mayExist(known pathset.Set, path string) bool {
	if v, changed := c.after[path]; changed {
		return v.Exists()
	}
	if !known.Contains(path) && !known.Contains(path+"/") {
		return true
	}
	v, err := c.tx.Lookup(c.root, path)
	c.err = errors.Join(c.err, err)
	next, _ := slices.BinarySearchFunc(c.changes, gitstore.Change{Path: path + "/"}, byPath)
	return v.Exists() || next < len(c.changes) && strings.HasPrefix(c.changes[next].Path, path+"/")
}

func (c *checker) hasDocument(known pathset.Set, id string) bool {
	if c.ids == nil {
		c.ids = map[string]bool{}
		for _, change := range c.changes {
			declared, _, err := history.Declaration(c.tx, change.Path, change.After)
			c.ids[declared], c.err = true, errors.Join(c.err, err)
		}
	}
	return frontmatter.ValidID(id) && c.ids[id] || slices.ContainsFunc(history.Documents(c.tx, id), func(path string) bool {
		_, changed := c.after[path]
		return !changed && known.Contains(path)
	})
}
