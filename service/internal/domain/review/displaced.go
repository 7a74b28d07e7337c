package review

import (
	"path"
	"slices"

	"anteroom/projection"
	"anteroom/service/internal/domain/install"
	"anteroom/service/internal/domain/layout"
	"anteroom/service/internal/domain/rules"
	"anteroom/service/internal/git/gitstore"
)

// planBytes is about what one file takes in two plans of a checkout, beside its names.
const planBytes = 1 << 10

// needNothingDisplaced refuses a new file that would take the place of another team's in a
// project's checkouts, as a skill of the same name does. Its owners would never be asked.
func (st *state) needNothingDisplaced(kept []gitstore.Change) error {
	l := st.accepted.Layout
	if l.IsShared || !slices.ContainsFunc(st.accepted.Rules.List, func(r rules.Rule) bool { return len(r.Owners) > 0 }) {
		return nil
	}
	for _, project := range l.Projects() {
		own := l.Writable(project.ID)
		var placed []string // the new files that do not simply lie at their own paths
		for _, c := range kept {
			if !c.Before.IsFile() && c.After.IsFile() && (path.Base(c.Path) == layout.SkillFile || l.TargetsIn(project.ID, c.Path) != nil) && own.Contains(c.Path) {
				placed = append(placed, c.Path)
			}
		}
		if placed == nil {
			continue
		}
		if err := st.needPlacesKept(project.ID, placed, kept); err != nil {
			return err
		}
	}
	return nil
}

func (st *state) needPlacesKept(project string, placed []string, kept []gitstore.Change) error {
	l, own := st.accepted.Layout, st.accepted.Layout.Writable(project)
	walk := func(visit func(name string)) error {
		seen := 0
		enter := func(folder string) bool { seen++; return seen <= 2*install.MaxFiles && own.Enters(folder) }
		return st.tx.Walk(st.accepted.Tree, "", enter, func(name string, v gitstore.Version) error {
			if v.IsFile() && own.Contains(name) {
				if seen++; seen > 2*install.MaxFiles {
					return gitstore.ErrStop // no checkout can take this project
				}
				visit(name)
			}
			return st.tx.Job().Err()
		})
	}
	var memory int64
	if err := walk(func(name string) {
		memory += int64((planBytes + 4*len(name)) * max(1, len(l.TargetsIn(project, name))))
	}); err != nil {
		return err
	}
	return st.tx.Step(memory, func() error {
		changed := map[string]bool{}
		var before, after []string
		for _, c := range kept {
			if changed[c.Path] = true; c.After.IsFile() {
				after = append(after, c.Path)
			}
		}
		err := walk(func(name string) {
			if before = append(before, name); !changed[name] {
				after = append(after, name)
			}
		})
		if err != nil {
			return err
		}
		slices.Sort(before)
		slices.Sort(after)
		was, _ := l.Installs(project, before)
		now, _ := l.Installs(project, after)
		stays := make(map[[2]string]bool, len(now))
		for _, i := range now {
			stays[[2]string{i.Path, i.Target}] = true
		}
		matcher, asked := st.accepted.Rules.Matcher(), map[*rules.Match]bool{}
		for _, i := range was {
			if stays[[2]string{i.Path, i.Target}] || changed[i.Path] {
				continue
			}
			lost := matcher.For(i.Path, false)
			if asked[lost] {
				continue
			}
			asked[lost] = true
			for _, name := range placed {
				if !matcher.For(name, false).HasOwnersOf(lost) {
					return projection.Fail(projection.UnsafePath, "With %q, checkouts of %s would no longer have %q at %q, and its owners were not asked. Choose another name or folder.",
						name, project, i.Path, i.Target).At(name)
				}
			}
		}
		return nil
	})
}
