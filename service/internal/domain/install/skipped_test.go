package install_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/domain/delivery"
	"anteroom/service/internal/domain/install"
	"anteroom/service/internal/domain/layout"
	"anteroom/service/internal/testkit/domaintest"
	"anteroom/service/internal/testkit/gittest"
	st "anteroom/service/internal/testkit/servicetest"
)

const submodule = "(a submodule)"

var pointer = "version https://git-lfs.github.com/spec/v1\noid sha256:" + strings.Repeat("4d", 32) + "\nsize 12345\n"

// push makes files the whole of a forge's branch. Content that starts with "-> " is a symlink.
func push(t *testing.T, forge *gittest.Server, files st.Files) {
	script := "commit " + gittest.Main + "\ncommitter Pat <pat@example.test> 1 +0000\ndata 1\n.\n"
	if parent := forge.Refs()[gittest.Main]; parent != "" {
		script += "from " + parent + "\ndeleteall\n"
	}
	for name, content := range files {
		if link, ok := strings.CutPrefix(content, "-> "); ok {
			script += fmt.Sprintf("M 120000 inline %s\ndata %d\n%s\n", name, len(link), link)
		} else if content == submodule {
			script += fmt.Sprintf("M 160000 %s %s\n", strings.Repeat("1", 40), name)
		} else {
			script += fmt.Sprintf("M 100644 inline %s\ndata %d\n%s\n", name, len(content), content)
		}
	}
	gittest.Pipe(t, forge.Dir, script, "fast-import", "--quiet")
}

func imported(t *testing.T, o st.Options, files st.Files) *domaintest.Domain {
	o.Remote = gittest.NewServer(t)
	push(t, o.Remote, files)
	return domaintest.New(t, o)
}

// requireReasons takes a part of each path's reason.
func requireReasons(t *testing.T, want map[string]string, skipped []api.Skipped) {
	t.Helper()
	got := map[string]string{}
	for _, s := range skipped {
		got[s.Path] += s.Reason
	}
	require.Equal(t, slices.Sorted(maps.Keys(want)), slices.Sorted(maps.Keys(got)))
	for name, part := range want {
		assert.Contains(t, got[name], part, name)
	}
}

func TestAPlainPlanNamesWhatItLeavesOut(t *testing.T) {
	t.Parallel()
	d := imported(t, st.Options{}, st.Files{
		layout.RulesFile: `projects: {docs: {paths: [docs/], install: {docs/gone.md: GONE.md, docs/RULES.md: [RULES.md, docs/SAME.md]}}}`,
		"README.md":      "in no project",
		"docs/CLAUDE.md": "text", "docs/AGENTS.md": "-> CLAUDE.md", "docs/RULES.md": "text", "docs/SAME.md": "-> RULES.md",
		"docs/guide/a.md": "text", "docs/manual": "-> guide", "docs/out.md": "-> /etc/passwd", "docs/theme": submodule,
		"docs/logo.png": pointer, "docs/crlf.md": strings.ReplaceAll(pointer, "\n", "\r\n"), "docs/about-lfs.md": pointer + "is a pointer",
		"docs/packed.bin": strings.Replace(pointer, "oid", "ext-0-zip sha256:"+strings.Repeat("0", 64)+"\noid", 1),
		"docs/aux.md":     "text", "docs/Why?.md": "text", "docs/.envrc": "text", "docs/empty/.gitkeep": "",
		"skills/a/SKILL.md": "text", "skills/a/helper.sh": "-> ../b/helper.sh",
		"skills/b/SKILL.md": "-> ../a/SKILL.md", "skills/b/helper.sh": "text", "skills/b/font.ttf": pointer,
		"skills/c": "-> a", "skills/d": submodule, "private/link": "-> secret",
	})
	inDocs := map[string]string{
		"docs/AGENTS.md": `symlink to "CLAUDE.md", and links are not followed: give the project install: {"docs/CLAUDE.md": ["docs/CLAUDE.md", "docs/AGENTS.md"]}`,
		"docs/manual":    `{"docs/guide/": ["docs/guide/", "docs/manual/"]}`, "docs/out.md": `"/etc/passwd", and links are not followed: put a copy`,
		"docs/theme": "submodule", "docs/logo.png": "LFS", "docs/crlf.md": "LFS", "docs/packed.bin": "LFS",
		"docs/gone.md": "not there",
	}
	plan := planOf(t, d.Agent(st.Reader, api.OperationRead), install.Selection{})
	requireReasons(t, inDocs, plan.Skipped)
	require.Equal(t, []string{"RULES.md", "docs/.envrc", "docs/CLAUDE.md", "docs/SAME.md", "docs/Why?.md", "docs/about-lfs.md", "docs/aux.md", "docs/empty/.gitkeep", "docs/guide/a.md"}, targetsOf(plan))

	person := d.As(st.Reader)
	inSkills := map[string]string{"skills/a/helper.sh": `"../b/helper.sh"`, "skills/b": "its SKILL.md is a symlink", "skills/c": `own name, "a"`, "skills/d": "submodule"}
	plan = planOf(t, person, install.Selection{Projects: []string{"skills"}})
	requireReasons(t, inSkills, plan.Skipped)
	require.Equal(t, []string{".agents/skills/a/SKILL.md", ".claude/skills/a/SKILL.md"}, targetsOf(plan))
	require.Empty(t, planOf(t, person, install.Selection{Only: []string{"b", "c", "d"}}).NoSuchSkills, "their reasons say more")

	maps.Copy(inDocs, inSkills)
	inDocs["README.md"], inDocs["docs/.envrc"] = "no project has it", "hidden"
	requireReasons(t, inDocs, st.Must(install.LeftOut(person, ""))(t)[0].First)
	_, err := install.LeftOut(d.Agent(st.Reader, api.OperationRead))
	require.Equal(t, projection.Forbidden, projection.CodeOf(err))
	require.Equal(t, []install.Skill{{Name: "a", Folder: "skills/a", Projects: []string{"skills"}, Targets: []string{".agents/skills/a", ".claude/skills/a"}}},
		st.Must(install.Skills(person))(t))
	require.Empty(t, st.Must(install.Skills(d.Agent(st.Reader, api.OperationRead)))(t))
}

func TestASharedPlanNamesWhatItLeavesOut(t *testing.T) {
	t.Parallel()
	d := imported(t, st.Options{Shared: true}, st.Files{
		layout.SharedConfigPath: `{}`, "projects.json": `{"version":1,"projects":[{"id":"docs"},{"id":"web"}]}`,
		"skill-locations.json": `{"version":1,"collections":[{"id":"all","path":"kits"},{"id":"some","path":"some"},{"id":"idle","path":"idle"}],"assignments":[
			{"id":"a","collectionId":"all","scope":"shared","providers":["codex"],"exclude":["draft"]},
			{"id":"b","collectionId":"some","scope":"project","projectIds":["docs"],"providers":["codex"],"include":["one","gone"]}]}`,
		"instruction-locations.json": `{"version":1,"collections":[{"id":"team","path":"rules"}],"assignments":[{"id":"a","collectionId":"team","scope":"shared","files":[
			{"source":"gone.md","target":"AGENTS.md","providers":["codex"]},{"source":"link.md","target":"CLAUDE.md","providers":["codex"]}]}]}`,
		"rules/link.md": "-> spare.md", "rules/spare.md": "text",
		"kits/good/SKILL.md": "text", "kits/good/logo.png": pointer, "kits/linked": "-> good", "kits/hollow/SKILL.md": pointer, "kits/hollow/a.md": "text",
		"kits/group/deep/SKILL.md": "text", "kits/draft/SKILL.md": "text", "kits/draft/link": "-> SKILL.md", "kits/.gitkeep": "",
		"some/one/SKILL.md": "text", "some/two/SKILL.md": "text", "idle/x/SKILL.md": "text", "idle/y/SKILL.md": "text",
		"projects/docs/docs/a.md": "-> b.md", "projects/docs/skills/own/SKILL.md": "text", "projects/web/docs": submodule,
	})
	want := map[string]string{
		"rules/gone.md": "no such file", "rules/link.md": `"spare.md"`, "some/gone": "no such skill",
		"kits/good/logo.png": "LFS", "kits/linked": `"good"`, "kits/hollow": "its SKILL.md is a Git LFS", "kits/group": "only the folders in it that have a SKILL.md",
		"projects/docs/docs/a.md": `"b.md"`, "projects/docs/skills/own": "no assignment",
	}
	plan := planOf(t, d.Agent(st.Reader, api.OperationRead), install.Selection{})
	requireReasons(t, want, plan.Skipped)
	require.Equal(t, []string{".agents/skills/good/SKILL.md", ".agents/skills/one/SKILL.md"}, targetsOf(plan))

	want["projects/web/docs"] = "submodule"
	require.Len(t, planOf(t, d.As(st.Reader), install.Selection{}).Skipped, len(want), "what both projects lack is said once")
	want["kits/draft"], want["some/two"], want["idle"], want["rules"] = "no assignment", "no assignment", "no assignment", "no assignment"
	requireReasons(t, want, st.Must(install.LeftOut(d.As(st.Reader), ""))(t)[0].First)
	for name, want := range map[string]map[string]string{
		"kits/hollow/a.md": {"kits/hollow": "LFS"}, "idle/x": {"idle/x": "no assignment"}, "some": {"some/two": "no assignment", "some/gone": "no such skill"},
		"kits/good/SKILL.md": {}, "kits/hollow/absent.md": {},
	} {
		requireReasons(t, want, st.Must(install.LeftOut(d.As(st.Reader), name))(t)[0].First)
	}
	require.Equal(t, []string{"docs", "web"}, st.Must(install.Skills(d.As(st.Reader)))(t)[0].Projects)
}

func TestALinkAboveAProjectIsNamedWithoutItsWords(t *testing.T) {
	t.Parallel()
	o := st.Options{Remote: gittest.NewServer(t), Repository: st.Fields{"layout": st.Fields{"branch": "main", "projects": st.Fields{"docs": []string{"teams/docs/"}}}}}
	push(t, o.Remote, st.Files{"other.md": "text"})
	agent := domaintest.New(t, o).Agent(st.Reader, api.OperationRead)
	require.Empty(t, planOf(t, agent, install.Selection{}).Skipped)
	push(t, o.Remote, st.Files{"teams": "-> nobody reviewed this"})
	require.NoError(t, delivery.Refresh(t.Context(), agent))
	require.Equal(t, []api.Skipped{{Path: "teams", Reason: "it is a symlink, and links are not followed: put a copy in its place"}}, planOf(t, agent, install.Selection{}).Skipped)
}

func TestEveryPathIsInstalledOrNamed(t *testing.T) {
	t.Parallel()
	random, files := rand.New(rand.NewPCG(15, 4)), st.Files{}
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	for range 600 {
		name := path.Join(pick("docs", "skills"), fmt.Sprint(random.IntN(40)), pick("", "a", "A", "b", "con"), pick("SKILL.md", "skill.md", "x.md", "y:z", "Jenkinsfile"))
		files[name] = pick("text", "text", "text", "-> nowhere", pointer, submodule)
	}
	plan := planOf(t, imported(t, st.Options{}, files).As(st.Reader), install.Selection{})
	named := map[string]bool{}
	for _, file := range plan.Files {
		require.Equal(t, "text", files[file.Path])
		named[file.Path] = true
	}
	for _, s := range plan.Skipped {
		named[s.Path] = true
	}
	for name := range files {
		require.True(t, named[name] || slices.ContainsFunc(slices.Collect(layout.FoldersAbove(name)), func(folder string) bool { return named[folder] }), name)
	}
}
