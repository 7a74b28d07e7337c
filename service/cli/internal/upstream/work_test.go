package upstream

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"anteroom/service/api"
	"anteroom/service/internal/domain/layout"
)

func TestAWorkFolderIsTakenOnlyOnceItIsSettled(t *testing.T) {
	t.Parallel()
	const aboutGit = "<<<<<<< HEAD\n=======\n>>>>>>> main\n\n"
	r := Merge(
		texts{"a.md": aboutGit + "base\n", "font": "\x000", "run": "#!1", ".keep": ""}.files(),
		texts{"a.md": aboutGit + "ours\n", "font": "\x001", "run": "#!1", ".keep": ""}.files(),
		Folder{Files: texts{"a.md": aboutGit + "theirs\n", "font": "\x002", "run": "#!2", ".keep": ""}.files()})
	dir := filepath.Join(t.TempDir(), "work")
	note := Note{To: "skills/a", Origin: layout.Origin{URL: "/srv/a", Commit: strings.Repeat("a", 40)}}
	require.NoError(t, Write(dir, r, note))
	require.ErrorContains(t, Write(dir, r, note), "not empty")
	read, err := ReadNote(dir)
	require.NoError(t, err)
	require.Equal(t, note, read)

	save := func(name, content string) {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o666))
	}
	unsettled := func(faults ...string) {
		t.Helper()
		_, err := Settled(t.Context(), dir, r)
		require.Equal(t, &UnsettledError{faults}, err)
	}
	const choose = ": rename it to keep this version, or delete it"
	unsettled("a.md: line 5 is a conflict marker", "font"+OurSuffix+choose, "font"+TheirSuffix+choose)

	require.NoError(t, os.Rename(filepath.Join(dir, "font"+OurSuffix), filepath.Join(dir, "font")))
	require.NoError(t, os.Remove(filepath.Join(dir, "font"+TheirSuffix)))
	require.NoError(t, os.Rename(filepath.Join(dir, "a.md"), filepath.Join(dir, "b.md")))
	unsettled("b.md: line 1 is a conflict marker")
	require.NoError(t, os.Remove(filepath.Join(dir, "b.md")))

	wide := func(text string) string {
		return "\xff\xfe" + strings.Join(strings.Split(crlf(text), ""), "\x00") + "\x00"
	}
	save("a.md", wide(aboutGit+"ours\n=======\ntheirs\n"))
	unsettled("a.md: line 6 is a conflict marker")

	save(".DS_Store", "litter")
	save("a.md~", "<<<<<<< ours\n")
	const both = aboutGit + "ours\ntheirs\n"
	for _, saved := range []string{both, "\uFEFF" + crlf(both), wide(both)} {
		save("a.md", saved)
		settled, err := Settled(t.Context(), dir, r)
		require.NoError(t, err)
		require.Equal(t, texts{"a.md": both, "font": "\x001", "run": "#!2", ".keep": ""}.files(), settled.Files)
		require.Len(t, settled.LeftOut, 2)
	}
}

func TestWhatTryingASkillLeavesInAWorkFolderStaysBehind(t *testing.T) {
	t.Parallel()
	r, dir := Result{Files: texts{"SKILL.md": "a\n", ".gitignore": "out/\n", "out/.keep": ""}.files()}, t.TempDir()
	require.NoError(t, Write(dir, r, Note{}))
	strays := []string{".env", ".git/HEAD", "SKILL.md.orig", "out/customers.csv", "venv/bin/activate"}
	for _, name := range append(strays, "ours.md") {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o777))
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte("new\n"), 0o666))
	}
	settled, err := Settled(t.Context(), dir, r)
	require.NoError(t, err)
	r.Files["ours.md"] = File{Content: []byte("new\n")}
	require.Equal(t, r.Files, settled.Files)
	require.Len(t, settled.LeftOut, len(strays))
	require.Contains(t, settled.LeftOut, api.Skipped{Path: "out/customers.csv", Reason: "ignored by .gitignore"})
}
