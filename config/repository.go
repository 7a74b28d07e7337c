package config

import (
	"io/fs"
	"slices"
	"strings"
	"unicode"

	"github.com/go-git/go-git/v5/plumbing"

	"anteroom/config/names"
)

func (l *loader) repository(v value, ids seenNames) (r Repository) {
	m, ok := v.mapping()
	if !ok {
		return r
	}
	r.ID = ids.id(m.get("id"))
	r.Remote = l.remote(m.get("remote"), m.get("credential"), m.get("ca_file"))
	r.Layout = layout(m.get("layout"))
	m.refuseUnknownKeys()
	return r
}

func layout(v value) *Layout {
	const example = "give each project its paths, such as {docs: [docs/, README.md]}"
	m, ok := v.mapping()
	if !ok {
		return nil
	}
	defer m.refuseUnknownKeys()
	layout := &Layout{Branch: branch(m.get("branch")), Projects: map[string][]string{}}
	projects, ok := m.get("projects").required(example).mapping()
	if !ok {
		return layout
	}
	if len(projects.keys) == 0 {
		projects.fault("is empty; %s", example)
	}
	for _, id := range projects.keys {
		project := projects.get(id)
		if !names.IsID(id) {
			project.fault("is not an id; %s", idAdvice)
		}
		for _, item := range project.nonEmptyList("list its folders and files, such as [docs/, README.md]") {
			layout.Projects[id] = append(layout.Projects[id], projectPath(item))
		}
	}
	return layout
}

func branch(v value) string {
	name, ok := v.text()
	first, _, _ := strings.Cut(name, "/")
	switch {
	case !ok:
		return "main"
	case first == "refs" || name == "HEAD" || plumbing.NewBranchReferenceName(name).Validate() != nil:
		v.fault("is not a branch's short name; write it like main")
	case first == "proposal":
		v.fault("is where proposals go; name the branch that holds accepted work, such as main")
	}
	return name
}

func projectPath(v value) string {
	path, ok := v.text()
	if !ok {
		return ""
	}
	path = strings.TrimPrefix(path, "./")
	name := strings.TrimSuffix(path, "/")
	isGit := func(part string) bool { return strings.EqualFold(part, ".git") }
	switch {
	case name == "" || name == ".":
		v.fault("is the whole repository; list the project's folders and files, such as docs/ and README.md")
	case strings.ContainsAny(name, "*?"):
		v.fault("is a pattern, and paths are exact; a folder such as docs/ covers everything below it")
	case !fs.ValidPath(name) || strings.Contains(name, `\`) || strings.ContainsFunc(name, unicode.IsControl):
		v.fault("must be a path from the repository's top, with / and without \"..\", such as docs/ or README.md")
	case slices.ContainsFunc(strings.Split(name, "/"), isGit):
		v.fault("is inside .git, which no project may hold; remove it")
	}
	return path
}
