package lookup

import (
	"path"
	"slices"
	"strings"

	"anteroom/service/internal/domain/install"
	"anteroom/service/internal/domain/layout"
)

// A search gathers what one path can mean.
type search struct {
	given, exact string
	// project, if set, is the only one whose checkouts count.
	project string
	named   bool
	// endings has the longest first.
	endings []*ending
}

// An ending is what a path would be from the top of a checkout.
type ending struct {
	path string
	// cut is set if something came before it.
	cut bool
	// places are where sync puts the same file, if it is in a client's folder or a plugin.
	places []string
	// inPlugin rules out a new skill, as the plugin may be somebody else's.
	inPlugin bool
	found    map[string]Fit
}

func (e *ending) add(file string, fit Fit) {
	if e.found == nil {
		e.found = map[string]Fit{}
	}
	if file != "" {
		e.found[file] = max(e.found[file], fit)
	}
}

// split returns a path's names, and whether it starts somewhere else than at the top of a checkout.
func split(given string) (names []string, rooted bool) {
	given = strings.TrimPrefix(strings.ReplaceAll(given, `\`, "/"), "file://")
	names = strings.Split(given, "/")
	if names[len(names)-1] == "" {
		return nil, false // it is no file
	}
	first := names[0]
	rooted = first == "" || first == "~" || len(first) == 2 && first[1] == ':' || strings.Contains(first, "PLUGIN_ROOT") ||
		len(names) > 1 && isHidden(first) && names[1] == "plugins"
	return slices.DeleteFunc(names, func(name string) bool { return name == "" || name == "." }), rooted
}

func isHidden(name string) bool { return len(name) > 1 && name[0] == '.' }

// endings lists the parts of a path that could start at the top of a checkout or of a plugin.
func endings(names []string, rooted, plugin bool) (all []*ending) {
	last := 0
	if rooted || plugin {
		last = len(names) - 1
	}
	for i, name := range slices.Backward(names[:last]) {
		if name == "skills" && plugin {
			last = i // a skill's README.md is not the checkout's
			break
		}
	}
	for i := range last + 1 {
		if len(names)-i > layout.MaxPathDepth {
			continue
		}
		e, rest := &ending{path: strings.Join(names[i:], "/"), cut: i > 0 || rooted}, names[i:]
		all = append(all, e)
		switch {
		case len(rest) > 2 && isHidden(rest[0]) && rest[1] == "skills":
			_, below, _ := strings.Cut(e.path, "/")
			e.places = []string{".claude/" + below, ".agents/" + below}
			return all
		case plugin && len(rest) > 1 && slices.Contains([]string{"skills", "agents", "commands"}, rest[0]):
			e.places, e.inPlugin = []string{".claude/" + e.path, ".agents/" + e.path}, true
		}
	}
	return all
}

// trace adds what one project's checkouts have. collections remembers those of its folders of skills.
func (s *search) trace(c install.Checkouts, collections map[string][]string) {
	if s.project != "" && s.project != c.Project {
		return
	}
	for _, e := range s.endings {
		for _, place := range append([]string{e.path}, e.places...) {
			e.add(c.Installed(place), Installed)
			e.add(c.InSkill(place), InSkill)
		}
		for _, file := range c.Mapped(e.path) {
			e.add(file, Possible)
		}
		if e.inPlugin {
			continue
		}
		for _, place := range e.places {
			names := strings.SplitN(place, "/", 3)
			folder := names[0] + "/" + names[1]
			if _, known := collections[folder]; !known {
				collections[folder] = c.Collections(folder)
			}
			for _, collection := range collections[folder] {
				if strings.Contains(names[2], "/") {
					e.add(path.Join(collection, names[2]), Possible)
				}
			}
		}
	}
}

// best has an ending's files that fit best. A new file stays where it is named, if it can be there.
func (e *ending) best(proposed []string) (files []string, best Fit) {
	for file, fit := range e.found {
		if slices.Contains(proposed, file) {
			fit = Installed
		}
		if fit > best {
			files, best = nil, fit
		}
		if fit == best {
			files = append(files, file)
		}
	}
	if e.found[e.path] != Unknown && best <= Likely {
		return []string{e.path}, e.found[e.path]
	}
	return files, best
}

func (s *search) match(proposed []string) Match {
	if s.exact != "" {
		return Match{Paths: []string{s.exact}, Fit: Exact}
	}
	m := Match{Named: s.named}
	for _, e := range s.endings {
		files, fit := e.best(proposed)
		switch {
		case e.places != nil && fit >= InSkill && m.Fit < Installed:
			m.Paths, m.Fit = files, fit
		case e.places != nil && fit >= InSkill, fit == Unknown:
		case m.Fit <= Possible && fit > m.Fit:
			m.Paths, m.Fit = files, fit
		case fit >= m.Fit:
			// Where the checkout starts is not known, so a shorter ending that fits as well is as good.
			m.Paths, m.Fit = append(m.Paths, files...), fit
		}
		if e.places != nil && fit >= InSkill {
			break
		}
	}
	if m.Fit == Unknown {
		m.Paths = []string{s.given}
	}
	slices.Sort(m.Paths)
	m.Paths = slices.Compact(m.Paths)
	return m
}
