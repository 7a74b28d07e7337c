package layout_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"anteroom/projection"
	"anteroom/service/internal/domain/layout"
)

type tree map[string]string

func (t tree) read(path string) ([]byte, bool, error) {
	content, ok := t[path]
	return []byte(content), ok, nil
}

func (t tree) with(path, content string) tree {
	t = maps.Clone(t)
	t[path] = content
	return t
}

func (t tree) without(path string) tree {
	t = maps.Clone(t)
	delete(t, path)
	return t
}

func (t tree) replacing(path, old, with string) tree {
	if !strings.Contains(t[path], old) {
		panic(path + " does not hold " + old)
	}
	return t.with(path, strings.Replace(t[path], old, with, 1))
}

const catalog, skills, instructions = "projects.json", "skill-locations.json", "instruction-locations.json"

func harbour() tree {
	return tree{
		layout.SharedConfigPath: `{}`,
		catalog:                 `{"projects":[{"title":"Atlas","id":"atlas","source":{"remotes":["u"],"subpath":"."}},{"id":" Beacon "}],"version":1}`,
		skills: `{"version":1,"collections":[{"id":"global","path":"skills/global"},{"id":"maps","path":"kits/maps"}],"assignments":[
			{"id":"all","collectionId":"global","scope":"shared","providers":["codex","opencode","claude-code"],"exclude":["draft"]},
			{"id":"one","collectionId":"maps","scope":"project","projectIds":["atlas"],"providers":["claude-code"],"include":["notes","tiles"]}]}`,
		instructions: `{"version":1,"collections":[{"id":"team","path":"rules"}],"assignments":[
			{"id":"all","collectionId":"team","scope":"device","files":[{"source":"team.md","target":"AGENTS.md","providers":["codex"]}]}]}`,
		"rules/team.md": "", "projects/atlas/docs/a.md": "", "projects/beacon/docs/b.md": "",
		"skills/global/notes/SKILL.md": "", "skills/global/draft/SKILL.md": "", "skills/global/loose/x.md": "",
		"kits/maps/notes/SKILL.md": "", "kits/maps/tiles/SKILL.md": "", "kits/maps/tiles/bin/run.sh": "", "kits/maps/other/SKILL.md": "",
	}
}

func load(t *testing.T, files tree) *layout.Layout {
	t.Helper()
	l, err := layout.Shared(files.read)
	require.NoError(t, err)
	return l
}

func TestSkeletonIsValidAndComplete(t *testing.T) {
	files := tree{}
	for path, content := range layout.SharedSkeleton() {
		files[path] = string(content)
	}
	assert.Empty(t, load(t, files).Projects())
	assert.Equal(t, "{\n  \"version\": 1,\n  \"projects\": []\n}\n", files[catalog])
	assert.Equal(t, 11, strings.Count(files[layout.SharedConfigPath], "\n  \""))
}

func TestManifestsAsPeopleSaveThem(t *testing.T) {
	files := harbour()
	for path, content := range files {
		files[path] = "\ufeff " + strings.ReplaceAll(content, "\n", "\r\n") + "\r\n"
	}
	assert.Equal(t, load(t, harbour()), load(t, files))
}

func TestInvalidManifests(t *testing.T) {
	h, config := harbour(), layout.SharedConfigPath
	for says, files := range map[string]tree{
		"needs a layout":                          h.without(config),
		"catalog is missing":                      h.without(catalog),
		"line 2 is not valid":                     h.with(config, "{\n,}"),
		"line 2 is not valid JSON: invalid UTF-8": h.with(config, "{\n\"name\":\"caf\xe9\"}"),
		"duplicate":                               h.with(config, `{"name":"a","name":"b"}`),
		"JSON object":                             h.with(config, `null`),
		`"/version" has the`:                      h.with(config, `{"version":"1"}`),
		"version must be 1":                       h.with(config, `{"version":2}`),
		"not a branch name":                       h.with(config, `{"defaultBranch":"a b"}`),
		"end in /":                                h.with(config, `{"proposalPrefix":"p"}`),
		"two things":                              h.with(config, `{"proposalPrefix":"rejected/"}`),
		`"skills" overlap`:                        h.with(config, `{"projectsPath":"skills"}`),
		"only dots":                               h.with(config, `{"projectsPath":"../p"}`),
		"listed twice":                            h.replacing(catalog, " Beacon ", "ATLAS"),
		"cannot be a project's":                   h.replacing(catalog, " Beacon ", "global"),
		"subpath":                                 h.replacing(catalog, `"."`, `"../x"`),
		"collection id":                           h.replacing(skills, `"id":"maps"`, `"id":"global"`),
		"assignment id":                           h.replacing(skills, `"one"`, `"all"`),
		"unknown collection":                      h.replacing(skills, `"collectionId":"maps"`, `"collectionId":"x"`),
		"needs the scope":                         h.replacing(skills, `"shared"`, `"world"`),
		"exactly when":                            h.replacing(skills, `"project"`, `"shared"`),
		"not in the catalog":                      h.replacing(skills, `["atlas"]`, `["x"]`),
		"needs providers":                         h.replacing(skills, `["claude-code"]`, `[]`),
		"stand alone":                             h.replacing(skills, `"notes"`, `"*"`),
		`overlaps ".context-room`:                 h.replacing(skills, "kits/maps", ".context-room/x"),
		"overlaps the collection":                 h.replacing(skills, "kits/maps", "rules/x"),
		"a project's folders":                     h.replacing(skills, "kits/maps", "projects/atlas"),
		"holds the global":                        h.replacing(skills, "skills/global", "skills"),
		"shared or device":                        h.replacing(skills, "skills/global", "x").replacing(skills, "kits/maps", "skills/global/x"),
		"that reaches it":                         h.replacing(skills, "kits/maps", "projects/beacon/docs"),
		"end in .md":                              h.replacing(instructions, "AGENTS.md", ".bashrc"),
		"own folder":                              h.replacing(instructions, "AGENTS.md", ".git/x.md"),
	} {
		_, err := layout.Shared(files.read)
		requireRefused(t, err, projection.InvalidManifest, says)
	}
}

func TestWhoSeesWhat(t *testing.T) {
	l := load(t, harbour())
	assert.ElementsMatch(t, []string{"projects/beacon/docs/", "projects/beacon/skills/", "skills/global/", "rules/"}, l.Readable([]string{"beacon"}))
	assert.True(t, l.Readable([]string{"atlas"}).Contains("kits/maps/x"))
	assert.Empty(t, l.Readable(nil))
	assert.Empty(t, l.Readable([]string{"unknown"}))
	assert.False(t, l.All().Contains(catalog))

	paths := layout.Plain("main", map[string][]string{"p": {"docs", "a/b/", "README.md"}}).Readable([]string{"p"})
	for path, want := range map[string]bool{"docs/x": true, "a/b/c/d": true, "README.md": true, "docs-private/x": false, "a/x": false, "README.md.bak": false} {
		assert.Equal(t, want, paths.Contains(path), path)
	}
	for folder, want := range map[string]bool{"a/": true, "a/b/c/": true, "docs/": true, "docs-private/": false, "a/c/": false} {
		assert.Equal(t, want, paths.Enters(folder), folder)
	}
}

func TestScopes(t *testing.T) {
	h := harbour()
	moved := h.replacing(skills, "kits/maps", "kits/new")
	for _, c := range []struct {
		project, path       string
		head                tree
		forPerson, forAgent bool
	}{
		{"atlas", "projects/atlas/skills/x/SKILL.md", h, true, true},
		{"atlas", "projects/atlas/x.md", h, false, false},
		{"atlas", "projects/atlas-2/docs/x.md", h, false, false},
		{"atlas", "kits/maps/x.md", h, false, false},
		{"atlas", catalog, h, false, false},
		{"global", "skills/global/x.md", h, true, true},
		{"global", skills, h, false, false},
		{"skills", skills, moved, true, true},
		{"skills", "kits/maps/x.md", h, true, true},
		{"skills", "kits/new/x.md", moved, true, false},
		{"skills", "kits/maps/x.md", moved, false, false},
		{"skills", "projects/beacon/skills/x.md", h.without(skills), true, false},
		{"skills", layout.SharedConfigPath, h, false, false},
		{"instructions", "rules/x.md", h, true, true},
		{"instructions", "kits/maps/x.md", h, false, false},
	} {
		for agent, allowed := range map[bool]bool{false: c.forPerson, true: c.forAgent} {
			creates, err := load(t, h).CheckScope(c.project, []string{c.path}, h.read, c.head.read, agent)
			assert.False(t, creates)
			if allowed {
				assert.NoError(t, err)
			} else {
				requireRefused(t, err, projection.OutOfScope, c.path)
			}
		}
	}
}

func TestNewProject(t *testing.T) {
	const first = "projects/dock/docs/a.md"
	h := harbour()
	l := load(t, h)
	path, content, err := l.CatalogWith(h.read, "dock", "Dry <dock>")
	require.NoError(t, err)
	assert.Equal(t, `{"projects":[{"title":"Atlas","id":"atlas","source":{"remotes":["u"],"subpath":"."}},{"id":"Beacon"},{"id":"dock","title":"Dry<dock>"}],"version":1}`,
		strings.Join(strings.Fields(string(content)), ""))
	assert.True(t, strings.HasSuffix(string(content), "    {\n      \"id\": \"dock\",\n      \"title\": \"Dry <dock>\"\n    }\n  ],\n  \"version\": 1\n}\n"), string(content))
	good, both := h.with(path, string(content)).with(first, "#"), []string{catalog, first}

	for _, head := range []tree{good, good.replacing(catalog, "\n", ""), good.replacing(catalog, "<", `\u003c`)} {
		creates, err := l.CheckScope("dock", both, h.read, head.read, true)
		require.NoError(t, err)
		assert.True(t, creates)
	}
	for _, changed := range [][]string{{catalog}, {first}, {catalog, first, "projects/dock/docs/b.md"}, {catalog, "projects/dock/docs/a.txt"}} {
		_, err := l.CheckScope("dock", changed, h.read, good.read, false)
		requireRefused(t, err, projection.OutOfScope, "exactly one .md file")
	}
	for _, head := range []tree{good.replacing(catalog, `"u"`, `"v"`), good.replacing(catalog, `"dock",`, `"dock","x":1,`), good.replacing(catalog, `"dock"`, `"quay"`)} {
		_, err := l.CheckScope("dock", both, h.read, head.read, false)
		requireRefused(t, err, projection.OutOfScope, "plus one last entry")
	}

	require.NoError(t, l.CheckResult(both, good.read))
	requireRefused(t, l.CheckResult([]string{catalog}, good.without(first).read), projection.InvalidManifest, "together")
	requireRefused(t, l.CheckResult([]string{first}, h.with(first, "#").read), projection.InvalidManifest, "together")
	_, _, err = l.CatalogWith(h.read, "atlas", "Again")
	requireRefused(t, err, projection.InvalidRequest, "exists already")
}

func TestAnAcceptanceLeavesTheManifestsValid(t *testing.T) {
	h := harbour()
	l, renamed := load(t, h), h.replacing(instructions, "team.md", "new.md")
	requireRefused(t, l.CheckResult([]string{"rules/team.md"}, h.without("rules/team.md").read), projection.InvalidManifest, "must exist")
	requireRefused(t, l.CheckResult([]string{instructions}, renamed.read), projection.InvalidManifest, "rules/new.md")
	requireRefused(t, l.CheckResult([]string{skills}, h.with(skills, "{").read), projection.InvalidManifest, skills)
	require.NoError(t, l.CheckResult([]string{instructions, "rules/new.md"}, renamed.with("rules/new.md", "").read))
}

func installs(l *layout.Layout, project string, files tree) (sources map[string]string, skipped []string) {
	done, left := l.Installs(project, slices.Sorted(maps.Keys(files)))
	sources = map[string]string{}
	for _, install := range done {
		sources[install.Target] += install.Path
	}
	for _, s := range left {
		skipped = append(skipped, s.Path)
	}
	return sources, skipped
}

func TestInstallsFollowAssignments(t *testing.T) {
	sources, skipped := installs(load(t, harbour()), "atlas", harbour())
	assert.Equal(t, map[string]string{
		"AGENTS.md":                       "rules/team.md",
		"docs/a.md":                       "projects/atlas/docs/a.md",
		".agents/skills/notes/SKILL.md":   "skills/global/notes/SKILL.md",
		".claude/skills/notes/SKILL.md":   "kits/maps/notes/SKILL.md",
		".claude/skills/tiles/SKILL.md":   "kits/maps/tiles/SKILL.md",
		".claude/skills/tiles/bin/run.sh": "kits/maps/tiles/bin/run.sh",
	}, sources)
	assert.Equal(t, []string{"skills/global/loose", "skills/global/notes"}, skipped)

	implied := harbour().without(skills).with("projects/beacon/skills/own/SKILL.md", "")
	sources, _ = installs(load(t, implied), "beacon", implied)
	assert.Subset(t, slices.Collect(maps.Keys(sources)), []string{".agents/skills/own/SKILL.md", ".claude/skills/draft/SKILL.md"})
}

func TestInstallsInAPlainRepository(t *testing.T) {
	l := layout.Plain("main", map[string][]string{"p": {"docs/", "kits/"}})
	sources, skipped := installs(l, "p", tree{
		"docs/A.md": "", "docs/a.md": "", "docs/.git/config": "", "other/x.md": "",
		"kits/a/lint/SKILL.md": "", "kits/a/lint/sample/SKILL.md": "", "kits/b/lint/SKILL.md": "",
	})
	assert.Equal(t, map[string]string{
		"docs/A.md":                           "docs/A.md",
		".agents/skills/lint/SKILL.md":        "kits/a/lint/SKILL.md",
		".claude/skills/lint/SKILL.md":        "kits/a/lint/SKILL.md",
		".agents/skills/lint/sample/SKILL.md": "kits/a/lint/sample/SKILL.md",
		".claude/skills/lint/sample/SKILL.md": "kits/a/lint/sample/SKILL.md",
	}, sources)
	assert.Equal(t, []string{"kits/b/lint", "kits/b/lint", "docs/.git/config", "docs/a.md"}, skipped)
}

func FuzzShared(f *testing.F) {
	h := harbour()
	f.Add(h[catalog], h[skills], h[instructions])
	f.Add(`{"a":{"projects":1},"projects" : null}`, `{}`, `{"collections":[null]}`)
	f.Fuzz(func(t *testing.T, c, s, i string) {
		files := h.with(catalog, c).with(skills, s).with(instructions, i)
		l, err := layout.Shared(files.read)
		if err != nil {
			require.Equal(t, projection.InvalidManifest, projection.CodeOf(err))
			return
		}
		require.False(t, l.All().Contains(layout.SharedConfigPath) || l.All().Contains(catalog))
		if _, content, err := l.CatalogWith(files.read, "new-one", "New"); err == nil {
			require.True(t, load(t, h.with(catalog, string(content)).without(skills).without(instructions)).Has("new-one"))
		}
	})
}
