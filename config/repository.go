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
	m, ok := v.Mapping()
	if !ok {
		return r
	}
	r.ID = ids.id(m.Get("id"))
	r.Remote = l.remote(m.Get("remote"), m.Get("credential"), m.Get("ca_file"))
	r.Layout = layout(m.Get("layout"))
	r.ServeOutsideChanges = servesOutsideChanges(m.Get("outside_changes"), m.Get("remote").Present())
	r.Committer = committer(m.Get("committer"))
	m.RefuseUnknownKeys()
	return r
}

func servesOutsideChanges(v value, hasRemote bool) bool {
	switch word, ok := v.Text(); {
	case !ok || word == "review":
	case word != "serve":
		v.Fault("is neither review nor serve; review holds a direct push to the accepted branch until people accept it")
	case !hasRemote:
		v.Fault("needs a remote, as nobody else can push to an embedded repository; remove it")
	default:
		return true
	}
	return false
}

func committer(v value) Committer {
	c := Committer{Name: "Anteroom", Email: "anteroom@anteroom.invalid"}
	m, ok := v.Mapping()
	if !ok {
		return c
	}
	defer m.RefuseUnknownKeys()
	name, email := m.Get("name"), m.Get("email").Required("give the address of Anteroom's account at the forge")
	if text, ok := name.Text(); ok {
		if c.Name = strings.TrimSpace(text); c.Name == "" || strings.ContainsAny(text, "<>") || strings.ContainsFunc(text, unicode.IsControl) {
			name.Fault("must be one line without angle brackets, such as Anteroom")
		}
	}
	if text, ok := email.Text(); ok {
		// The address also stands in an allowed_signers line, where these are patterns.
		if c.Email = text; names.CheckSubject(text) != nil || strings.Count(text, "@") != 1 || strings.ContainsAny(text, "?!#") {
			email.Fault("is not a plain address; write it like anteroom@example.test")
		}
	}
	return c
}

func layout(v value) *Layout {
	const example = "give each project its paths, such as {docs: [docs/, README.md]}"
	m, ok := v.Mapping()
	if !ok {
		return nil
	}
	defer m.RefuseUnknownKeys()
	layout := &Layout{Branch: branch(m.Get("branch")), Projects: map[string][]string{}}
	projects, ok := m.Get("projects").Required(example).Mapping()
	if !ok {
		return layout
	}
	if len(projects.Keys) == 0 {
		projects.Fault("is empty; %s", example)
	}
	for _, id := range projects.Keys {
		project := projects.Get(id)
		if !names.IsID(id) {
			project.Fault("is not an id; %s", idAdvice)
		}
		for _, item := range project.NonEmptyList("list its folders and files, such as [docs/, README.md]") {
			layout.Projects[id] = append(layout.Projects[id], projectPath(item))
		}
	}
	return layout
}

func branch(v value) string {
	name, ok := v.Text()
	first, _, _ := strings.Cut(name, "/")
	switch {
	case !ok:
		return "main"
	case first == "refs" || name == "HEAD" || plumbing.NewBranchReferenceName(name).Validate() != nil:
		v.Fault("is not a branch's short name; write it like main")
	case first == "proposal":
		v.Fault("is where proposals go; name the branch that holds accepted work, such as main")
	}
	return name
}

func projectPath(v value) string {
	path, ok := v.Text()
	if !ok {
		return ""
	}
	if path == "./" || path == "." {
		return "./"
	}
	path = strings.TrimPrefix(path, "./")
	name := strings.TrimSuffix(path, "/")
	isGit := func(part string) bool { return strings.EqualFold(part, ".git") }
	switch top, _, _ := strings.Cut(name, "/"); {
	case name == "" || name == ".":
		v.Fault("is not a path; write ./ for the whole repository")
	case strings.EqualFold(top, ".anteroom"):
		v.Fault("is in .anteroom, which holds the rules and belongs to no project; remove it")
	case strings.ContainsAny(name, "*?"):
		v.Fault("is a pattern, and paths are exact; a folder such as docs/ covers everything below it")
	case !fs.ValidPath(name) || strings.Contains(name, `\`) || strings.ContainsFunc(name, unicode.IsControl):
		v.Fault("must be a path from the repository's top, with / and without \"..\", such as docs/ or README.md")
	case slices.ContainsFunc(strings.Split(name, "/"), isGit):
		v.Fault("is inside .git, which no project may hold; remove it")
	}
	return path
}
