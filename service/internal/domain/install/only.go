package install

import (
	"maps"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"anteroom/projection"
	"anteroom/service/api"
)

const (
	// MaxOnly bounds the skills that are chosen by name.
	MaxOnly = 200
	// MaxOnlyBytes bounds their names together.
	MaxOnlyBytes = 4 << 10
	// namesShown is enough to find a typing error by.
	namesShown = 100
)

func chooseSkills(names []string) ([]string, error) {
	if len(names) == 0 {
		return nil, nil
	}
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	switch all := strings.Join(names, ","); {
	case len(names) > MaxOnly || len(all) > MaxOnlyBytes:
		return nil, projection.Fail(projection.TooLarge, "At most %d skills can be chosen by name, in %d bytes.", MaxOnly, MaxOnlyBytes).In("only")
	case !utf8.ValidString(all):
		return nil, projection.Fail(projection.InvalidRequest, "The names of skills are UTF-8.").In("only")
	}
	return names, nil
}

// wants takes a skill's folder, or "" for a file of none.
func (b *builder) wants(skill string) bool {
	if b.only != nil && skill != "" {
		b.names[path.Base(skill)] = true
	}
	return isChosen(skill, b.only)
}

func isChosen(skill string, only []string) bool {
	if skill == "" || only == nil {
		return true
	}
	_, ok := slices.BinarySearch(only, path.Base(skill))
	return ok
}

// choice does not refuse an unknown name: a skill that was deleted must not stop every later sync.
func (b *builder) choice() api.Choice {
	c := api.Choice{Only: cloned(b.only)}
	for _, name := range c.Only {
		if !b.names[name] {
			c.NoSuchSkills = append(c.NoSuchSkills, name)
		}
	}
	if c.NoSuchSkills != nil {
		c.Skills = cloned(slices.Sorted(maps.Keys(b.names))[:min(len(b.names), namesShown)])
		c.MoreSkills = len(b.names) - len(c.Skills)
	}
	return c
}

// cloned is for names that outlast the request, or the paths, that they are parts of.
func cloned(names []string) (copies []string) {
	for _, name := range names {
		copies = append(copies, strings.Clone(name))
	}
	return copies
}
