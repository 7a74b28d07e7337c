package proposal

import (
	"errors"
	"slices"
	"strings"

	"anteroom/service/api"
	"anteroom/service/internal/auth/pathset"
	"anteroom/service/internal/domain/history"
	"anteroom/service/internal/domain/layout"
	"anteroom/service/internal/domain/rules"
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

	// layout and oldLayout say where files are installed, with and without the proposal.
	layout, oldLayout *layout.Layout
	// mappings and oldMappings are the same for the two sides of the rules, if it changes them.
	mappings, oldMappings []findings.Mapping

	ids, emptied map[string]bool
	err          error
}

func (c *checker) readTargets(l *layout.Layout) error {
	c.layout, c.oldLayout = l, l
	if !l.IsShared {
		return c.readMappings()
	}
	if !slices.ContainsFunc(c.changes, func(change gitstore.Change) bool { return l.IsManifest(change.Path) }) {
		return nil
	}
	return c.tx.Step(history.LayoutMemory, func() error {
		if after, err := layout.Shared(Overlay(c.tx, c.root, c.changes)); err == nil { // the scope check reports a bad one
			c.layout = after
		}
		return nil
	})
}

func (c *checker) readMappings() error {
	if affectingRules(c.changes) == nil {
		return nil
	}
	before, err := history.ReadRules(c.tx, c.root, c.layout)
	if err != nil {
		return err
	}
	after, err := rulesAfter(c.tx, c.layout, c.root, c.changes)
	if err != nil || after.Fault != nil { // such rules cannot land
		return err
	}
	c.layout, c.mappings, c.oldMappings = c.layout.With(after.Rules.Projects), mappingsOf(after.Rules), mappingsOf(before.Rules)
	return nil
}

func mappingsOf(r rules.Rules) (all []findings.Mapping) {
	for _, d := range r.Projects {
		for _, m := range d.Install {
			for _, target := range m.Targets {
				all = append(all, findings.Mapping{Line: m.Line, Project: d.ID, Source: m.Source, Target: target})
			}
		}
	}
	return all
}

// targets has those from before the proposal too, as its manifest or rules may be rejected.
func (c *checker) targets(path string) []string {
	if c.layout == c.oldLayout {
		return c.layout.TargetsOf(path)
	}
	return slices.Concat(c.layout.TargetsOf(path), c.oldLayout.TargetsOf(path))
}

func ofRules(mappings []findings.Mapping) func(string) []findings.Mapping {
	return func(path string) []findings.Mapping {
		if path != layout.RulesFile {
			return nil
		}
		return mappings
	}
}

// Once a proposal's findings pass maxFindingsBytes, a file with more than a few has only
// their kinds and numbers. No flood in other files changes those of a file that has few.
const (
	maxFindingsBytes = 8 << 20
	fewFindingsBytes = 2 << 10
)

// An allowance is the bytes of the findings so far.
type allowance int64

func (a *allowance) admit(list []stored.Finding) []stored.Finding {
	bytes := stored.FindingsBytes(list)
	if *a += allowance(bytes); *a <= maxFindingsBytes || bytes <= fewFindingsBytes {
		return list
	}
	found := make([]api.Finding, len(list))
	for i, f := range list {
		found[i] = api.Finding(f)
	}
	return toStored(findings.Condense(found))
}

// A question is answered from the paths that somebody knows of.
type question func(known pathset.Set, name string) bool

// file returns a file's findings for people and, only if they differ, for agents.
func (c *checker) file(f findings.File) (forPeople, forAgents []stored.Finding) {
	differ := false
	forPeople = toStored(findings.Check(f, c.env(func(ask question, name string) bool {
		answer := ask(c.everyone, name)
		differ = differ || answer != ask(c.project, name)
		return answer
	})))
	if differ {
		forAgents = toStored(findings.Check(f, c.env(func(ask question, name string) bool { return ask(c.project, name) })))
	}
	return forPeople, forAgents
}

func (c *checker) env(answer func(question, string) bool) findings.Env {
	asking := func(q question) func(string) bool { return func(name string) bool { return answer(q, name) } }
	return findings.Env{
		Exists: asking(c.mayExist), HasFile: asking(c.hasFile), HasDocument: asking(c.hasDocument),
		Targets: c.targets, Mappings: ofRules(c.mappings),
		Before: &findings.Env{
			Exists: asking(c.mayHaveExisted), HasFile: asking(c.hadFile), HasDocument: asking(c.hadDocument),
			Targets: c.oldLayout.TargetsOf, Mappings: ofRules(c.oldMappings),
		},
	}
}

func toStored(found []api.Finding) []stored.Finding {
	list := make([]stored.Finding, len(found))
	for i, f := range found {
		list[i] = stored.Finding(f)
	}
	return list
}

func (c *checker) lookup(path string) gitstore.Version {
	v, err := c.tx.Lookup(c.root, path)
	c.err = errors.Join(c.err, err)
	return v
}

func isKnown(known pathset.Set, path string) bool {
	return known.Contains(path) || known.Contains(path+"/")
}

// mayHaveExisted is true of every path outside known.
func (c *checker) mayHaveExisted(known pathset.Set, path string) bool {
	return !isKnown(known, path) || c.lookup(path).Exists()
}

// mayExist is true of every path outside known.
func (c *checker) mayExist(known pathset.Set, path string) bool {
	v, changed := c.after[path]
	if changed && v.Exists() || !changed && !isKnown(known, path) {
		return true
	}
	next, _ := slices.BinarySearchFunc(c.changes, gitstore.Change{Path: path + "/"}, byPath)
	if next < len(c.changes) && strings.HasPrefix(c.changes[next].Path, path+"/") {
		return !c.isEmptied(path, c.changes[next:])
	}
	return !changed && c.lookup(path).Exists()
}

// isEmptied reports whether the proposal deletes all of a folder. changes start with those in it.
func (c *checker) isEmptied(folder string, changes []gitstore.Change) bool {
	if emptied, known := c.emptied[folder]; known {
		return emptied
	}
	end, _ := slices.BinarySearchFunc(changes, gitstore.Change{Path: folder + "0"}, byPath) // the byte after a slash
	emptied := !slices.ContainsFunc(changes[:end], func(change gitstore.Change) bool { return change.After.Exists() }) &&
		c.allChanged(folder, c.lookup(folder))
	if c.emptied == nil {
		c.emptied = map[string]bool{}
	}
	c.emptied[folder] = emptied
	return emptied
}

func (c *checker) allChanged(path string, v gitstore.Version) bool {
	if _, changed := c.after[path]; changed || v.Mode != gitstore.Folder {
		return changed
	}
	tree, err := c.tx.Tree(v.ID)
	c.err = errors.Join(c.err, err)
	for _, e := range tree {
		if !c.allChanged(path+"/"+e.Name, e.Version) {
			return false
		}
	}
	return true
}

// hadFile is false of every path outside known.
func (c *checker) hadFile(known pathset.Set, path string) bool {
	return known.Contains(path) && c.lookup(path).IsFile()
}

func (c *checker) hasFile(known pathset.Set, path string) bool {
	if v, changed := c.after[path]; changed {
		return v.IsFile()
	}
	return c.hadFile(known, path)
}

func (c *checker) hadDocument(known pathset.Set, id string) bool {
	return slices.ContainsFunc(history.Documents(c.tx, id), known.Contains)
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
