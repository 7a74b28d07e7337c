package layout

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"anteroom/service/internal/auth/pathset"
)

// The kinds of file that a checkout installs.
const (
	Document    = "document"
	Skill       = "skill"
	Instruction = "instruction"
	// Mapped is any file at a place that the rules name.
	Mapped = "mapped"
)

// SkillFile makes its folder a skill.
const SkillFile = "SKILL.md"

// skillFolders is where each provider looks for a checkout's skills.
var skillFolders = map[string]string{codex: ".agents/skills", opencode: ".agents/skills", claudeCode: ".claude/skills"}

// Install puts one accepted file at one place in a checkout.
type Install struct {
	// Path is in the repository, and Target relative to the checkout.
	Path, Target string
	Kind         string
	// Skill is the folder of the skill that it is installed with, if any.
	Skill string
}

// Skipped is a file, or a skill's folder, that cannot be installed.
type Skipped struct {
	Path, Reason string
	// Skill is as in an Install.
	Skill string
}

// Installs says where a project's files go in a checkout. files are the accepted
// paths within Readable of that project, in order.
//
// A skill goes to each of its providers' folders under its own name, an
// instruction to its target, and a Shared project's document below docs/. Any other
// file keeps its path, unless the rules map it. Targets pass CheckPath and never collide:
// what is mapped, or assigned to the project by name, wins over the rest.
func (l *Layout) Installs(project string, files []string) ([]Install, []Skipped) {
	p := plan{installs: make([]Install, 0, len(files)), owners: map[string]string{}, folders: map[string]string{}}
	if !l.IsShared || l.ScopeOf(project) != ProjectScope {
		p.addFolders(slices.DeleteFunc(slices.Clone(files), func(file string) bool { return !l.writable[project].Contains(file) }),
			func(path string) []placed { return l.placesIn(project, path) })
		return p.installs, p.skipped
	}
	if !l.Has(project) {
		return nil, nil
	}
	for _, a := range l.instructions.assignmentsFor(project) {
		for _, f := range a.Files {
			if _, ok := slices.BinarySearch(files, a.folder+"/"+f.Source); ok {
				p.add(a.folder+"/"+f.Source, f.Target, Instruction)
			}
		}
	}
	for _, a := range l.skills.assignmentsFor(project) {
		for _, file := range filesBelow(files, a.folder) {
			if name, rest, _ := strings.Cut(file[len(a.folder)+1:], "/"); rest == SkillFile && a.includes(name) {
				p.addSkill(path.Dir(file), files, a.Providers)
			}
		}
	}
	docs := l.settings.docsOf(project)
	for _, file := range filesBelow(files, docs) {
		p.add(file, "docs"+file[len(docs):], Document)
	}
	return p.installs, p.skipped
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
	// skill is the folder of the skill that is being added.
	skill string
}

// addFolders needs no manifest: the outermost folder with a SKILL.md is a skill.
func (p *plan) addFolders(files []string, placesOf func(path string) []placed) {
	hasSkillFile := map[string]bool{}
	for _, file := range files {
		if path.Base(file) == SkillFile {
			hasSkillFile[path.Dir(file)] = true
		}
	}
	var skills, documents []string
	for _, file := range files {
		skill, places := "", placesOf(file)
		for folder := range FoldersAbove(file) {
			if hasSkillFile[folder] {
				skill = folder
				break
			}
		}
		if skill == "" && places == nil {
			documents = append(documents, file)
		}
		for _, at := range places {
			// A skill stays whole, so a part of it that is mapped by itself is a further copy.
			if skill == "" || len(at.below) < len(file)-len(skill)-1 {
				p.addMapped(file, at)
			}
		}
		if file != skill+"/"+SkillFile {
			continue
		}
		if places = placesOf(skill + "/"); places == nil {
			skills = append(skills, skill)
		}
		for _, at := range places {
			p.addMappedSkill(skill, files, at)
		}
	}
	for _, skill := range skills {
		p.addSkill(skill, files, []string{codex, claudeCode})
	}
	for _, file := range documents {
		p.add(file, file, Document)
	}
}

// addMapped installs settings only where the rules name the hidden place. Otherwise mapping
// a folder would let whoever adds a file to it choose which tool runs that.
func (p *plan) addMapped(file string, at placed) {
	if MayBeSettings(at.below) && path.Base(file) != ".gitkeep" {
		p.skip(file, "%q is hidden and could be a tool's settings, so the rules' install must name it", at.target())
		return
	}
	p.add(file, at.target(), Mapped)
}

func (p *plan) addMappedSkill(folder string, files []string, at placed) {
	target := strings.TrimSuffix(at.target(), "/")
	if slices.Contains(slices.Collect(maps.Values(skillFolders)), path.Dir(target)) {
		p.addSkillAt(folder, files, target)
		return
	}
	p.skill = folder
	defer func() { p.skill = "" }()
	if skill := at.target() + SkillFile; p.owners[Fold(skill)] != "" {
		p.reserve(folder, skill) // says that it is taken, before two skills mix
		return
	}
	for _, file := range filesBelow(files, folder) {
		p.addMapped(file, placed{at.named, at.below + file[len(folder)+1:]})
	}
}

func (p *plan) addSkill(folder string, files, providers []string) {
	for _, provider := range providers {
		p.addSkillAt(folder, files, skillFolders[provider]+"/"+path.Base(folder))
	}
}

// addSkillAt installs a skill whole or not at all, so that two never mix.
func (p *plan) addSkillAt(folder string, files []string, target string) {
	p.skill = folder
	defer func() { p.skill = "" }()
	if !p.reserve(folder, target) {
		return
	}
	inner := plan{p.installs, p.skipped, map[string]string{}, map[string]string{}, folder}
	for _, file := range filesBelow(files, folder) {
		inner.add(file, target+file[len(folder):], Skill)
	}
	p.installs, p.skipped = inner.installs, inner.skipped
}

func (p *plan) add(source, target, kind string) {
	if p.reserve(source, target) {
		p.installs = append(p.installs, Install{source, target, kind, p.skill})
	}
}

func (p *plan) skip(source, format string, args ...any) {
	p.skipped = append(p.skipped, Skipped{source, fmt.Sprintf(format, args...), p.skill})
}

// reserve reports whether target is safe and was free. Reserving it twice for one
// source is not reported as skipped.
func (p *plan) reserve(source, target string) bool {
	if CheckPath(target) != nil || pathset.IsOwn(target) {
		p.skip(source, "%q is not a safe place to write", target)
		return false
	}
	folded := Fold(target)
	takenBy := p.owners[folded] + p.folders[folded]
	for folder := range FoldersAbove(folded) {
		takenBy += p.owners[folder]
	}
	if takenBy != "" {
		if p.owners[folded] != source {
			p.skip(source, "%q is taken by %q", target, takenBy)
		}
		return false
	}
	p.owners[folded] = source
	for folder := range FoldersAbove(folded) {
		p.folders[folder] = source
	}
	return true
}

// FoldersAbove yields the folders that hold a file, outermost first.
func FoldersAbove(file string) func(yield func(string) bool) {
	return func(yield func(string) bool) {
		for i := range len(file) {
			if file[i] == '/' && !yield(file[:i]) {
				return
			}
		}
	}
}
