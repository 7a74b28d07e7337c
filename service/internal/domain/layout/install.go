package layout

import (
	"fmt"
	"path"
	"slices"
	"strings"
)

// The kinds of file that a checkout installs.
const (
	Document    = "document"
	Skill       = "skill"
	Instruction = "instruction"
)

const skillFile = "SKILL.md"

// skillFolders is where each provider looks for a checkout's skills.
var skillFolders = map[string]string{codex: ".agents/skills", opencode: ".agents/skills", claudeCode: ".claude/skills"}

// Install puts one accepted file at one place in a checkout.
type Install struct {
	// Path is in the repository, and Target relative to the checkout.
	Path, Target string
	Kind         string
}

// Skipped is a file, or a skill's folder, that cannot be installed.
type Skipped struct{ Path, Reason string }

// Installs says where a project's files go in a checkout. files are the accepted
// paths within Readable of that project, in order.
//
// A skill goes to each of its providers' folders under its own name, an
// instruction to its target, and a Shared project's document below docs/. Any
// other file keeps its path. Targets pass CheckPath and never collide: what is
// assigned to the project by name wins over what everyone gets.
func (l *Layout) Installs(project string, files []string) ([]Install, []Skipped) {
	p := plan{installs: make([]Install, 0, len(files)), owners: map[string]string{}, folders: map[string]string{}}
	if !l.IsShared || l.ScopeOf(project) != ProjectScope {
		p.addFolders(slices.DeleteFunc(slices.Clone(files), func(file string) bool { return !l.writable[project].Contains(file) }))
		return p.installs, p.skipped
	}
	if !l.Has(project) {
		return nil, nil
	}
	for _, a := range l.instructions.assignmentsFor(project) {
		for _, f := range a.Files {
			if _, ok := slices.BinarySearch(files, a.folder+"/"+f.Source); ok {
				p.add(Install{a.folder + "/" + f.Source, f.Target, Instruction})
			}
		}
	}
	for _, a := range l.skills.assignmentsFor(project) {
		for _, file := range filesBelow(files, a.folder) {
			if name, rest, _ := strings.Cut(file[len(a.folder)+1:], "/"); rest == skillFile && a.includes(name) {
				p.addSkill(path.Dir(file), files, a.Providers)
			}
		}
	}
	docs := l.settings.docsOf(project)
	for _, file := range filesBelow(files, docs) {
		p.add(Install{file, "docs" + file[len(docs):], Document})
	}
	return p.installs, p.skipped
}

// InstructionTargets maps each instruction's path to the places where some checkout installs it.
func (l *Layout) InstructionTargets() map[string][]string {
	targets := map[string][]string{}
	for _, a := range l.instructions.Assignments {
		for _, f := range a.Files {
			targets[a.folder+"/"+f.Source] = append(targets[a.folder+"/"+f.Source], f.Target)
		}
	}
	return targets
}

// IsManifest reports whether a file says which skills or instructions are installed where.
func (l *Layout) IsManifest(path string) bool {
	return l.IsShared && (path == l.skills.file || path == l.instructions.file)
}

func (a assignment) includes(skill string) bool {
	return (len(a.Include) == 0 || a.Include[0] == "*" || slices.Contains(a.Include, skill)) && !slices.Contains(a.Exclude, skill)
}

func filesBelow(sorted []string, folder string) []string {
	start, _ := slices.BinarySearch(sorted, folder+"/")
	end, _ := slices.BinarySearch(sorted, folder+"0") // the byte after a slash
	return sorted[start:end]
}

type plan struct {
	installs []Install
	skipped  []Skipped
	// owners maps a folded target, of a file or a whole skill, to its source;
	// folders maps the folders above the targets to a source below them.
	owners, folders map[string]string
}

// addFolders needs no manifest: the outermost folder with a SKILL.md is a skill.
func (p *plan) addFolders(files []string) {
	skills := map[string]bool{}
	for _, file := range files {
		if path.Base(file) == skillFile {
			skills[path.Dir(file)] = true
		}
	}
	var documents []string
	for _, file := range files {
		skill := ""
		for folder := range foldersAbove(file) {
			if skills[folder] {
				skill = folder
				break
			}
		}
		if skill == "" {
			documents = append(documents, file)
		} else if file == skill+"/"+skillFile {
			p.addSkill(skill, files, []string{codex, claudeCode})
		}
	}
	for _, file := range documents {
		p.add(Install{file, file, Document})
	}
}

// addSkill installs a skill whole or not at all, so that two never mix.
func (p *plan) addSkill(folder string, files, providers []string) {
	for _, provider := range providers {
		target := skillFolders[provider] + "/" + path.Base(folder)
		if !p.reserve(folder, target) {
			continue
		}
		inner := plan{p.installs, p.skipped, map[string]string{}, map[string]string{}}
		for _, file := range filesBelow(files, folder) {
			inner.add(Install{file, target + file[len(folder):], Skill})
		}
		p.installs, p.skipped = inner.installs, inner.skipped
	}
}

func (p *plan) add(install Install) {
	if p.reserve(install.Path, install.Target) {
		p.installs = append(p.installs, install)
	}
}

// reserve reports whether target is safe and was free. Reserving it twice for one
// source is not reported as skipped.
func (p *plan) reserve(source, target string) bool {
	if CheckPath(target) != nil {
		p.skipped = append(p.skipped, Skipped{source, fmt.Sprintf("%q is not a safe place to write", target)})
		return false
	}
	folded := Fold(target)
	takenBy := p.owners[folded] + p.folders[folded]
	for folder := range foldersAbove(folded) {
		takenBy += p.owners[folder]
	}
	if takenBy != "" {
		if p.owners[folded] != source {
			p.skipped = append(p.skipped, Skipped{source, fmt.Sprintf("%q is taken by %q", target, takenBy)})
		}
		return false
	}
	p.owners[folded] = source
	for folder := range foldersAbove(folded) {
		p.folders[folder] = source
	}
	return true
}

// foldersAbove yields the folders that hold a file, outermost first.
func foldersAbove(file string) func(yield func(string) bool) {
	return func(yield func(string) bool) {
		for i := range len(file) {
			if file[i] == '/' && !yield(file[:i]) {
				return
			}
		}
	}
}
