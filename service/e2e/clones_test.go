package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"anteroom/service/api"
	"anteroom/service/internal/testkit/gittest"
	st "anteroom/service/internal/testkit/servicetest"
)

// cloneOf is another folder with the same token, made by Git with some settings.
func (w *workFolder) cloneOf(source string, settings ...string) *workFolder {
	clone, args := &workFolder{w.t, w.t.TempDir(), w.environ}, []string{"clone", "--quiet"}
	for _, setting := range settings {
		args = append(args, "--config", setting)
	}
	gittest.Git(w.t, clone.dir, append(args, source, ".")...)
	return clone
}

func (w *workFolder) link(name, to string) {
	require.NoError(w.t, os.MkdirAll(filepath.Dir(filepath.Join(w.dir, name)), 0o777))
	require.NoError(w.t, os.Symlink(to, filepath.Join(w.dir, name)))
}

// proposes returns what the proposal has.
func (w *workFolder) proposes(reader st.Member, args ...string) st.Files {
	w.t.Helper()
	stdout, _ := w.run(0, append([]string{"propose", "--json", "-m", "Edit"}, args...)...)
	var p api.Proposal
	require.NoError(w.t, json.Unmarshal([]byte(stdout), &p))
	files := st.Files{}
	for _, file := range p.Files {
		files[file.Path] = string(st.Must(reader.ProposedFile(w.t.Context(), p.ID, file.Path))(w.t))
	}
	return files
}

func TestWhatGitDoesToACloneIsNoEdit(t *testing.T) {
	t.Parallel()
	s := st.Start(t, st.Options{})
	admin := &driver{s.As(st.Admin), t}
	in := change("skills", "Add", texts{
		"skills/a/SKILL.md": "one\ntwo\n", "skills/a/run.bat": "one\r\ntwo\r\n", "skills/a/mixed.md": "one\r\ntwo\nthree\n", "skills/a/tool.sh": "true\n",
	})
	in.Files[3].Executable = new(true)
	admin.conclude(admin.propose(in), api.Accept)
	admin.Land("docs", st.Files{"docs/a.md": "one\n", "docs/mixed.md": "one\ntwo\r\n"})

	// It is committed as on Windows, which loses the CRs and the executable bit.
	w := newWorkFolder(t, s, nil)
	w.run(0, "sync")
	gittest.Git(t, w.dir, "init", "--quiet")
	gittest.Git(t, w.dir, "-c", "core.autocrlf=true", "-c", "core.fileMode=false", "-c", "core.safecrlf=false", "add", ".")
	gittest.Git(t, w.dir, "commit", "--quiet", "-m", "Sync")
	windows, linux := w.cloneOf(w.dir, "core.autocrlf=true", "core.fileMode=false"), w.cloneOf(w.dir)
	w.write(st.Files{".gitattributes": "* text eol=crlf\n"})
	gittest.Git(t, w.dir, "add", ".gitattributes")
	gittest.Git(t, w.dir, "commit", "--quiet", "-m", "Choose line ends")
	clones := []*workFolder{windows, linux, w.cloneOf(w.dir)}
	require.Equal(t, "one\r\n", windows.read("docs/a.md"))
	require.Equal(t, "one\ntwo\n", linux.read(".claude/skills/a/run.bat"))
	for _, clone := range clones {
		clone.with("ANTEROOM_URL=").run(0, "sync", "--frozen", "--check")
		clone.run(0, "sync", "--check")
		_, stderr := clone.run(1, "propose", "-m", "Nothing")
		require.Contains(t, stderr, "no synced file was edited")
		require.NotContains(t, stderr, "left out")
	}

	admin.Land("docs", st.Files{"docs/a.md": "new\n", "docs/mixed.md": "new\ntwo\r\n"})
	for _, clone := range clones {
		clone.run(0, "sync")
		require.Equal(t, "new\ntwo\r\n", clone.read("docs/mixed.md"))
		clone.run(0, "sync", "--frozen", "--check")
	}
	require.NotZero(t, st.Must(os.Stat(filepath.Join(linux.dir, ".claude/skills/a/tool.sh")))(t).Mode()&0o100)

	windows.write(st.Files{".claude/skills/a/SKILL.md": "one\r\n2\r\n", ".claude/skills/a/mixed.md": "one\r\ntwo\r\n3\r\n"})
	require.Equal(t, st.Files{"skills/a/SKILL.md": "one\n2\n", "skills/a/mixed.md": "one\r\ntwo\n3\n"}, windows.proposes(admin.Member))
	linux.write(st.Files{".agents/skills/a/run.bat": "one\n2\n"})
	require.Equal(t, st.Files{"skills/a/run.bat": "one\r\n2\r\n"}, linux.proposes(admin.Member))
	require.Equal(t, st.Files{"skills/a/run.bat": "one\n2\n"}, linux.proposes(admin.Member, "--line-ends", ".agents/skills/a/run.bat"))
}

func TestProposingFromAPlainCloneWithOtherLineEnds(t *testing.T) {
	t.Parallel()
	forge := gittest.NewServer(t)
	forge.Commit(gittest.Main, "Start", st.Files{"docs/a.md": "one\ntwo\n", "docs/b.md": "one\n", "docs/mixed.md": "one\r\ntwo\n", ".gitattributes": "* text\n"})
	s := st.Start(t, st.Options{Remote: forge})
	w := newWorkFolder(t, s, nil).cloneOf(forge.Dir, "core.autocrlf=true")
	require.Equal(t, "one\r\ntwo\r\n", w.read("docs/mixed.md"))
	w.write(st.Files{"docs/a.md": "one\r\n2\r\n"})
	require.Equal(t, st.Files{"docs/a.md": "one\n2\n"}, w.proposes(s.As(st.Admin), "--project", "docs"))
}

func TestALinkedSkillFolderIsInStep(t *testing.T) {
	t.Parallel()
	s := st.Start(t, st.Options{})
	admin := s.As(st.Admin)
	admin.Land("skills", st.Files{"skills/a/SKILL.md": "one\n"})
	w := newWorkFolder(t, s, nil)
	w.link(".claude/skills", "../.agents/skills")
	w.run(0, "sync")
	w.run(0, "sync", "--check")
	admin.Land("skills", st.Files{"skills/a/SKILL.md": "two\n"})
	require.NotZero(t, w.hook().HookSpecificOutput)

	edits := st.Files{"skills/a/SKILL.md": "mine\n", "skills/a/new.md": "new\n"}
	w.write(st.Files{".claude/skills/a/SKILL.md": "mine\n", ".claude/skills/a/new.md": "new\n"})
	for _, places := range [][]string{nil, {".claude"}, {".claude/skills"}, {".claude/skills/a/SKILL.md", ".claude/skills/a/new.md"}} {
		require.Equal(t, edits, w.proposes(admin, places...), places)
	}

	other := newWorkFolder(t, s, nil)
	other.link(".claude/skills", t.TempDir())
	stdout, stderr := other.run(1, "sync")
	require.Contains(t, stdout, ".claude/skills is a symlink")
	require.NotContains(t, stdout+stderr, "--skip")
}

func TestSyncingAPersonsOwnSkillFolders(t *testing.T) {
	t.Parallel()
	s := st.Start(t, st.Options{})
	admin := s.As(st.Admin)
	admin.Land("docs", st.Files{"docs/a.md": "one\n"})
	first := admin.Land("skills", st.Files{"skills/a/SKILL.md": "one\n", "skills/b/SKILL.md": "b\n"}).Commit
	admin.Land("skills", st.Files{"skills/a/SKILL.md": "two\n"})
	home := newWorkFolder(t, s, nil)
	w := newWorkFolder(t, s, nil).with("HOME=" + home.dir)
	for _, flag := range []string{"--dir", "--docs"} {
		_, stderr := w.run(2, "sync", "--user", flag, "x")
		require.Contains(t, stderr, flag+" does not apply")
		require.Contains(t, w.hook("--user", flag, "x").SystemMessage, flag)
	}
	_, stderr := w.run(1, "propose", "--user", "-m", "Nothing")
	require.Contains(t, stderr, "anteroom sync --user")
	work := w.with("CLAUDE_CONFIG_DIR=" + filepath.Join(home.dir, "work"))
	_, stderr = work.run(1, "sync", "--user")
	require.Contains(t, stderr, "CLAUDE_CONFIG_DIR")
	require.Empty(t, st.Must(os.ReadDir(home.dir))(t))

	dotfiles := newWorkFolder(t, s, nil)
	home.link(".claude", dotfiles.dir)
	_, stderr = w.run(1, "sync", "--user", "--only", "a", "--revision", first)
	require.Contains(t, stderr, "make ~/.claude/skills a link to ~/.agents/skills")
	require.Empty(t, dotfiles.files())
	dotfiles.link("skills", filepath.Join(home.dir, ".agents/skills"))
	home.link("work/skills", "../.claude/skills")
	stdout, _ := work.run(0, "sync", "--user")
	require.Contains(t, stdout, "as --user installs only skills: 1 file.")
	require.Equal(t, "one\n", home.read(".claude/skills/a/SKILL.md"))
	require.NoDirExists(t, filepath.Join(home.dir, ".agents/skills/b"))

	w.run(0, "sync", "--user", "--latest")
	admin.Land("skills", st.Files{"skills/a/SKILL.md": "three\n"})
	w.run(1, "sync", "--user", "--check")
	require.NotZero(t, w.hook("--user").HookSpecificOutput)
	w.run(0, "sync", "--user", "--frozen", "--check")
	home.write(st.Files{".agents/skills/a/SKILL.md": "mine\n"})
	require.Equal(t, st.Files{"skills/a/SKILL.md": "mine\n"}, w.proposes(admin, "--user"))
	require.Equal(t, st.Files{"skills/a/SKILL.md": "mine\n"}, w.proposes(admin, "--user", filepath.Join(home.dir, ".claude/skills/a")))
	require.Empty(t, st.Must(os.ReadDir(w.dir))(t))
	require.Len(t, st.Must(os.ReadDir(home.dir))(t), 3)
}
