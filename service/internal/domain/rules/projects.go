package rules

import (
	"slices"
	"strings"

	"anteroom/config/names"
	"anteroom/config/yamlfile"
	"anteroom/service/internal/auth/pathset"
	"anteroom/service/internal/domain/layout"
)

// MaxTargets bounds the places of one source, and so how much larger than a project its checkout is.
const MaxTargets = 8

func (p *parser) projects(v yamlfile.Value) {
	m, ok := v.Mapping()
	if !ok {
		return
	}
	for i, id := range m.Keys {
		project := m.Get(id)
		if i == MaxProjects {
			project.Fault("is past the limit of %d projects", MaxProjects)
		}
		if !names.IsID(id) {
			project.Fault("is not a project's id; %s", idAdvice)
		}
		p.project(project, id)
	}
}

func (p *parser) project(v yamlfile.Value, id string) {
	const advice = "list its folders and files, such as [web/, README.md]"
	if v.IsList() {
		v.Fault("must have keys; write its list after paths:")
		return
	}
	m, ok := v.Mapping()
	if !ok {
		return
	}
	d := layout.Definition{ID: id, Line: v.Line}
	paths, install := m.Get("paths"), m.Get("install")
	if paths.Present() || !install.Present() {
		for item, text := range texts(paths, advice) {
			d.Paths, d.PathLines = append(d.Paths, p.projectPath(item, text)), append(d.PathLines, item.Line)
		}
	}
	if sources, ok := install.Mapping(); ok {
		sourceLines, targetLines := map[string]int{}, map[string]int{}
		for _, source := range sources.Keys {
			d.Install = append(d.Install, p.mapping(sources.Get(source), source, sourceLines, targetLines))
		}
	}
	m.RefuseUnknownKeys()
	p.rules.Projects = append(p.rules.Projects, d)
}

func (p *parser) projectPath(v yamlfile.Value, text string) string {
	path := p.path(v, text)
	if pathset.IsOwn(path) {
		v.Fault("is in .anteroom, which no project may hold")
	}
	return path
}

// mapping reads one line of install. The maps hold the project's earlier sources and targets.
func (p *parser) mapping(v yamlfile.Value, source string, sources, targets map[string]int) layout.Mapping {
	m := layout.Mapping{Line: v.Line, Source: p.projectPath(v, source)}
	name, isFolder := strings.TrimSuffix(m.Source, "/"), pathset.IsFolder(m.Source)
	if line, taken := sources[name]; taken {
		v.Fault("is the same source as on line %d; give it one list of targets", line)
	}
	sources[name] = v.Line
	for item, text := range texts(v, "say where it goes in a checkout") {
		before := len(p.faults)
		target := p.path(item, text)
		if isFolder && !pathset.IsFolder(target) {
			target += "/"
		}
		// Folders may share a target: only their files can collide, which the plan reports.
		line, taken := targets[layout.Fold(target)]
		switch problem := layout.TargetProblem(strings.TrimSuffix(target, "/")); {
		case len(p.faults) > before:
		case text[0] == '/' || text[0] == '~':
			item.Fault("is outside the checkout; give a path from its top, such as AGENTS.md")
		case target != "" && problem != "":
			item.Fault("has a target that %s", problem)
		case !isFolder && pathset.IsFolder(target):
			item.Fault("has a folder as its target; end the source in / if it is a folder, or name the target file")
		case taken && !isFolder, slices.Contains(m.Targets, target):
			item.Fault("has the same target as line %d; two files cannot lie in one place", line)
		case len(m.Targets) == MaxTargets:
			item.Fault("is past the limit of %d targets for one source", MaxTargets)
		}
		m.Targets, targets[layout.Fold(target)] = append(m.Targets, target), item.Line
	}
	return m
}
