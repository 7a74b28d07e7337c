//go:build unix

package checkout

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"anteroom/service/api"
	"anteroom/service/internal/domain/layout"
	"anteroom/service/internal/testkit/gittest"
)

// unsynced makes a folder with some files. A name without content gets some.
func unsynced(t *testing.T, files map[string]string, names ...string) string {
	dir := t.TempDir()
	put := func(name, content string) {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o777))
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o666))
	}
	for name, content := range files {
		put(name, content)
	}
	for _, name := range names {
		put(name, name)
	}
	return dir
}

// offered returns what would be sent of a folder, and why the rest would not.
func offered(t *testing.T, dir string, accepted []api.File, places ...string) (sent []string, left, refused map[string]string) {
	folder := must(Open(dir))
	defer folder.Close()
	edits := must(folder.Differences(t.Context(), api.FileList{Files: accepted}, "", api.Project{ID: "all", Paths: []string{""}}, Selection{Places: places}))
	left, refused = map[string]string{}, map[string]string{}
	for _, skipped := range edits.Ignored {
		left[skipped.Path] = skipped.Reason
	}
	for _, refusal := range edits.Refused {
		refused[refusal.Target] = refusal.Detail
	}
	for _, edit := range edits.Files {
		sent = append(sent, edit.Target)
		for name := range left {
			require.False(t, below(edit.Target, []string{strings.TrimSuffix(name, "/")}), "%s is said to stay behind, and %s is sent", name, edit.Target)
		}
	}
	return sent, left, refused
}

func TestWhatStaysBehindIsNamedWithItsReason(t *testing.T) {
	t.Parallel()
	dir := unsynced(t, map[string]string{"s/.gitignore": "out/\n*.log\n!keep.log\n"},
		"s/SKILL.md", "s/.config/a.json", "s/.env.example", "s/keep.log", "s/.env", "s/a.log", "s/out/customers.csv", "s/venv/bin/x",
		"s/Thumbs.db", "s/lib/__pycache__/a.pyc", "s/.github/workflows/ci.yml", "Jenkinsfile", ".cursor/a.mdc", "s/anteroom.lock")
	require.NoError(t, os.Symlink("SKILL.md", filepath.Join(dir, "s/link.md")))
	require.NoError(t, syscall.Mkfifo(filepath.Join(dir, "s/pipe"), 0o600))
	sent, left, refused := offered(t, dir, nil)
	require.Empty(t, refused)
	require.Equal(t, []string{"s/.config/a.json", "s/.env.example", "s/.gitignore", "s/SKILL.md", "s/keep.log"}, sent)
	const ignored = "ignored by s/.gitignore; name it to send it"
	require.Equal(t, map[string]string{
		"s/.env": isPrivate, "s/a.log": ignored, "s/out/": ignored, "s/venv/": isLeftover, "s/Thumbs.db": isLeftover, "s/lib/__pycache__/": isLeftover,
		"s/.github/workflows/": isWorkflow, "Jenkinsfile": isWorkflow, ".cursor/": isHiddenNew, "s/link.md": isSymlink, "s/pipe": isSpecial,
		"s/anteroom.lock": isOwnRecord,
	}, left)

	sent, _, refused = offered(t, dir, nil, "s/.env", "s/a.log", "s/link.md", "s/none", "s/out", "s/pipe")
	require.Equal(t, []string{"s/.env", "s/a.log", "s/out/customers.csv"}, sent)
	require.Len(t, refused, 3)
}

func TestANamedPlaceInsideAnotherIsSentAndNoMore(t *testing.T) {
	t.Parallel()
	dir := unsynced(t, map[string]string{".gitignore": "out/\n"}, "web/a.md", "web/.cursor/a.mdc", "web/.cursor/b.mdc", "web/out/keep/a", "web/out/b")
	sent, left, _ := offered(t, dir, nil, "web", "web/.cursor")
	require.Equal(t, []string{"web/.cursor/a.mdc", "web/.cursor/b.mdc", "web/a.md"}, sent)
	require.Len(t, left, 1)
	sent, left, _ = offered(t, dir, nil, "web", "web/.cursor/a.mdc", "web/out/keep")
	require.Equal(t, []string{"web/.cursor/a.mdc", "web/a.md", "web/out/keep/a"}, sent)
	require.Len(t, left, 2)
	sent, _, _ = offered(t, dir, []api.File{{Path: "web/.cursor/b.mdc", Blob: BlobID(nil)}, {Path: "web/out/b", Blob: BlobID(nil)}})
	require.Equal(t, []string{"web/.cursor/b.mdc", "web/a.md", "web/out/b"}, sent, "what is accepted counts")
}

func TestIgnoreRulesAsPeopleSaveThem(t *testing.T) {
	t.Parallel()
	for _, rules := range []string{"out/\r\n", "\ufeffout/\n", "out/", "\xff\xfeo\x00u\x00t\x00/\x00\r\x00\n\x00"} {
		sent, _, _ := offered(t, filepath.Join(unsynced(t, map[string]string{".gitignore": rules}, "in/a", "in/out/b"), "in"), nil)
		require.Equal(t, []string{"a"}, sent, "%q", rules)
	}
	folder := must(Open(unsynced(t, map[string]string{".gitignore": "o\x00u\x00t\x00"}, "a")))
	defer folder.Close()
	_, err := folder.Differences(t.Context(), api.FileList{}, "", api.Project{Paths: []string{""}}, Selection{})
	require.ErrorContains(t, err, ".gitignore: is not text")
}

func TestACheckoutsOwnRulesAndIndexCount(t *testing.T) {
	t.Parallel()
	dir := unsynced(t, map[string]string{".gitignore": "out/\n"}, "out/tracked", "out/other", "venv/tracked", "venv/other", "a.info", "a.global", "sub/file")
	gittest.Git(t, dir, "init")
	gittest.Git(t, dir, "add", "-f", "out/tracked", "venv/tracked")
	gittest.Git(t, dir, "update-index", "--add", "--cacheinfo", "160000,"+BlobID(nil)+",sub")
	gittest.Git(t, dir, "config", "core.excludesFile", filepath.Join(unsynced(t, map[string]string{"ignore": "*.global\n"}), "ignore"))
	require.NoError(t, os.MkdirAll(filepath.Join(dir, ".git/info"), 0o777))
	require.NoError(t, os.WriteFile(filepath.Join(dir, ".git/info/exclude"), []byte("*.info\n"), 0o666))
	sent, left, _ := offered(t, dir, nil)
	require.Equal(t, []string{"out/tracked", "venv/tracked"}, sent)
	require.Equal(t, isSubmodule, left["sub/"])
}

func TestHiddenFilesCountIfGitTracksThemOrTheirSkillIsAccepted(t *testing.T) {
	t.Parallel()
	const skill = ".claude/skills/a/"
	dir := unsynced(t, nil, ".claude-plugin/plugin.json", ".cursor/rules/a.mdc", ".cursor/mine.json", ".npmrc", ".github/workflows/ci.yml",
		skill+"SKILL.md", skill+"new.py", skill+".env", ".claude/settings.local.json")
	gittest.Git(t, dir, "init")
	gittest.Git(t, dir, "add", ".claude-plugin", ".cursor/rules", ".npmrc", ".github")
	sent, left, _ := offered(t, dir, []api.File{{Path: skill + "SKILL.md", Blob: BlobID([]byte(skill + "SKILL.md"))}})
	require.Equal(t, []string{".claude-plugin/plugin.json", skill + "new.py", ".cursor/rules/a.mdc"}, sent)
	require.Equal(t, map[string]string{
		".cursor/mine.json": isHiddenNew, ".claude/settings.local.json": isHiddenNew,
		".npmrc": isPrivate, skill + ".env": isPrivate, ".github/workflows/": isWorkflow,
	}, left)
}

func TestARuleThatHidesAllSkillsLeavesTheOthersInForce(t *testing.T) {
	t.Parallel()
	const skill = ".claude/skills/a[1]"
	for file, rule := range map[string][]string{".gitignore": {".claude/", ".claude/**", ".claude/skills/*/*", "*"}, ".claude/.gitignore": {"*"}} {
		for _, rule := range rule {
			files := map[string]string{".gitignore": "*.log\n", skill + "/.gitignore": "/out\n"}
			files[file] += rule + "\n"
			sent, _, _ := offered(t, unsynced(t, files, skill+"/lib/new.py", skill+"/lib/a.log", skill+"/out/a"), nil, skill)
			require.Equal(t, []string{skill + "/.gitignore", skill + "/lib/new.py"}, sent, rule)
		}
	}
}

func TestNewFilesAreThoseThatGitWouldAdd(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(3, 4))
	pick := func(words string) string { all := strings.Fields(words); return all[random.IntN(len(all))] }
	for range 10 {
		files := map[string]string{}
		for range 20 {
			files[pick("./ a/ b/ a/b/ a/a/b/ b/a/")+pick("x y.md :z *")] = "text"
		}
		for range 5 {
			files[pick("./ a/ b/")+gitignoreName] += fmt.Sprintln(strings.Trim(pick("! - -"), "-") + pick(`* */ a b/ /x *.md **/a/b a/** [!x] \* a/*/x`))
		}
		dir := unsynced(t, files)
		gittest.Git(t, dir, "init")
		want := slices.DeleteFunc(strings.Fields(gittest.Git(t, dir, "ls-files", "--others", "--exclude-standard")), func(name string) bool {
			return strings.HasSuffix(name, gitignoreName)
		})
		sent, _, _ := offered(t, dir, nil)
		require.ElementsMatch(t, want, sent, "%q", files)
	}
}

func TestEveryFileThatCannotBeSentIsRefusedAtOnce(t *testing.T) {
	t.Parallel()
	dir := unsynced(t, nil, "fine.md", "big", "huge", "bad\xff.md")
	require.NoError(t, os.Truncate(filepath.Join(dir, "big"), layout.MaxFileBytes+1))
	require.NoError(t, os.Truncate(filepath.Join(dir, "huge"), 1<<33))
	sent, _, refused := offered(t, dir, nil)
	require.Equal(t, []string{"fine.md"}, sent)
	require.Contains(t, refused["big"], "has 16777217 bytes, and the limit for a file is 16777216")
	require.Contains(t, refused["huge"], "has 8589934592 bytes")
	require.Contains(t, refused["bad\xff.md"], "is not UTF-8")
}
