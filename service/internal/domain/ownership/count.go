package ownership

import (
	"slices"
	"strings"

	"anteroom/service/api"
	"anteroom/service/internal/auth/pathset"
	"anteroom/service/internal/domain/history"
	"anteroom/service/internal/domain/layout"
	"anteroom/service/internal/git/gitstore"
	"anteroom/service/internal/text/findings"
)

const (
	// MaxFiles bounds the files that a preview counts, and also their folders.
	MaxFiles = 100_000
	// MaxExamined and maxExaminedBytes bound the files that are read to learn whether they run.
	MaxExamined      = 2000
	maxExaminedBytes = 16 << 20
)

// A candidate is a file whose content decides which rules apply to it.
type candidate struct {
	path    string
	version gitstore.Version
	area    *area
}

type counter struct {
	*areas
	preview    *api.RulesPreview
	candidates []candidate
	unowned    map[string]int
}

// count adds the accepted files to their areas, and lists those without an owner.
func (as *areas) count(tx *gitstore.Tx, tree gitstore.ID, served pathset.Set, l *layout.Layout, p *api.RulesPreview) error {
	c := &counter{areas: as, preview: p, unowned: map[string]int{}}
	if err := tx.Step(0, func() error { return c.walk(tx, tree, served) }); err != nil {
		return err
	}
	left := int64(maxExaminedBytes)
	for _, file := range c.candidates {
		size, err := history.Size(tx, file.version)
		executable := true
		switch {
		case err != nil:
		case size > min(left, layout.MaxTextBytes):
			p.Unexamined++
		default:
			left -= size
			var reasons []string
			reasons, err = history.Executes(tx, l, file.path, file.version)
			executable = reasons != nil
		}
		if err != nil {
			return err
		}
		c.add(file.path, file.area, executable)
	}
	for name, files := range c.unowned {
		p.Unowned = append(p.Unowned, api.CountedPath{Path: name, Files: files})
	}
	slices.SortFunc(p.Unowned, func(a, b api.CountedPath) int { return strings.Compare(a.Path, b.Path) })
	return nil
}

func (c *counter) walk(tx *gitstore.Tx, tree gitstore.ID, served pathset.Set) error {
	p, folders := c.preview, 0
	enter := func(folder string) bool {
		if p.Partial || !served.Enters(folder) {
			return false
		}
		folders++
		p.Partial = folders > MaxFiles
		return !p.Partial
	}
	return tx.Walk(tree, "", enter, func(name string, v gitstore.Version) error {
		if !v.IsFile() || !served.Contains(name) {
			return nil
		}
		if p.Partial = p.Partial || p.Files == MaxFiles; p.Partial {
			return gitstore.ErrStop
		}
		p.Files++
		switch a := c.of(name); {
		case !a.divided():
			c.add(name, a, false)
		case (findings.File{Path: name, After: []byte{}, Executable: v.Mode == gitstore.Executable}).IsScript():
			c.add(name, a, true)
		case len(c.candidates) < MaxExamined:
			c.candidates = append(c.candidates, candidate{name, v, a})
		default:
			p.Unexamined++
			c.add(name, a, true)
		}
		return tx.Job().Err()
	})
}

func (c *counter) add(file string, a *area, executable bool) {
	s := &a.other
	if executable {
		s = &a.executable
	}
	if s.files++; len(s.after.Owners) > 0 || s.after.Governs {
		return
	}
	c.preview.UnownedFiles++
	if around := c.unownedAround(file); c.unowned[around] > 0 || len(c.unowned) < maxEntries {
		c.unowned[around]++
	} else {
		c.preview.UnlistedFiles++
	}
}
