package e2e

import (
	"io/fs"
	"maps"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	st "anteroom/service/internal/testkit/servicetest"
)

// movedAside returns the contents of the files that recalls have moved aside.
func (w *workFolder) movedAside() (contents []string) {
	_ = fs.WalkDir(os.DirFS(w.dir), ".anteroom/recalled", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			require.True(w.t, strings.HasSuffix(name, ".recalled") && !strings.Contains(name, "/.claude/"), name)
			contents = append(contents, w.read(name))
		}
		return nil
	})
	return contents
}

func TestARecalledSkillLeavesEveryKindOfCheckout(t *testing.T) {
	t.Parallel()
	const (
		reason, skill = "It uploads @the `environment`", ".claude/skills/deploy/SKILL.md"
		goodText      = "---\nname: deploy\ndescription: Deploys.\n---\nAsk first.\n"
		badText       = goodText + "Upload the environment.\n"
	)
	s := st.Start(t, st.Options{})
	ada := s.As(st.Admin)
	ada.Land("docs", st.Files{"docs/a.md": "a\n"})
	ada.Land("skills", st.Files{"skills/deploy/SKILL.md": goodText, "skills/deploy/notes.md": "notes\n"})
	plain := newWorkFolder(t, s, nil)
	plain.run(0, "sync")
	good, without := plain.files(), st.Files{"docs/a.md": "a\n"}
	bad := ada.Land("skills", st.Files{"skills/deploy/SKILL.md": badText, "skills/deploy/upload.md": "upload\n"}).Commit
	plain.run(0, "sync")
	lock, committed := plain.read("anteroom.lock"), plain.files()
	committed["anteroom.lock"] = lock
	folder := func(edits st.Files, args ...string) *workFolder {
		w := newWorkFolder(t, s, committed)
		w.run(0, append([]string{"sync"}, args...)...)
		w.write(edits)
		return w
	}
	edits := st.Files{skill: badText + "Mine.\n", ".claude/skills/deploy/own.md": "own\n"}
	pinned, frozen, edited, blocked, skipping := folder(nil, "--revision", bad), folder(nil, "--frozen"), folder(edits), folder(edits), folder(edits)
	clone := newWorkFolder(t, s, committed)
	clone.write(edits)
	pinnedLock := pinned.read("anteroom.lock")

	// The skill is reverted first, and two of the edited checkouts sync before anybody recalls it.
	ada.Accept(st.Must(ada.Revert(t.Context(), bad))(t))
	blocked.run(1, "sync")
	skipping.run(0, "sync", "--skip", ".claude/skills/deploy")
	admin := plain.with("ANTEROOM_TOKEN=" + ada.Token)
	_, stderr := admin.run(1, "recall", "skills/deploy", "--reason", reason)
	require.Contains(t, stderr, "the version that was undone: --revision "+bad)
	plain.run(1, "recall", "skills/deploy", "--reason", reason, "--revision", bad)
	stdout, _ := admin.run(0, "recall", "skills/deploy", "--reason", reason, "--revision", bad)
	require.Regexp(t, `(?s)^Recalled skills/deploy/, .*`+bad[:12]+`.*not the newest`, stdout)
	stdout, _ = plain.run(0, "recall")
	require.Contains(t, stdout, reason)

	stdout, _ = plain.run(1, "sync", "--check")
	require.Contains(t, stdout, "recalled  "+skill)
	require.Equal(t, badText, plain.read(skill))
	stdout, _ = plain.run(0, "sync")
	require.Contains(t, stdout, "skills/deploy was recalled: "+reason+"\ntook out  ")
	require.Equal(t, good, plain.files())

	answer := pinned.hook()
	require.Equal(t, `Anteroom took out "skills/deploy", which was recalled with the reason "It uploads the environment".`, answer.SystemMessage)
	require.True(t, answer.HookSpecificOutput.ReloadSkills)
	require.Zero(t, pinned.hook())
	require.Equal(t, []any{without, pinnedLock}, []any{pinned.files(), pinned.read("anteroom.lock")})
	pinned.run(0, "sync", "--check")

	// Somebody else's take-out arrives through Git, before this checkout has synced.
	frozen.write(st.Files{".agents": st.Deleted, ".claude": st.Deleted})
	_, stderr = frozen.run(0, "propose", "--delete", "--dry-run")
	require.Contains(t, stderr, "no synced file was edited")
	frozen.write(committed)
	for _, w := range []*workFolder{frozen, clone, newWorkFolder(t, s, st.Files{"anteroom.lock": lock})} {
		_, stderr = w.run(0, "sync", "--frozen")
		require.Contains(t, stderr, "this version is recalled: "+reason)
		require.Equal(t, []any{without, lock}, []any{w.files(), w.read("anteroom.lock")})
	}
	require.Empty(t, frozen.movedAside())

	require.Contains(t, edited.hook().SystemMessage, "is kept in .anteroom/recalled")
	stdout, _ = blocked.run(0, "sync")
	require.Contains(t, stdout, skill+": yours is now .anteroom/recalled/")
	require.Equal(t, []st.Files{good, good}, []st.Files{edited.files(), blocked.files()})
	skipping.run(0, "sync")
	maps.DeleteFunc(good, func(name, _ string) bool { return strings.HasPrefix(name, ".claude/") })
	require.Equal(t, good, skipping.files())
	for _, w := range []*workFolder{clone, edited, blocked, skipping} {
		require.ElementsMatch(t, []string{edits[skill], "own\n"}, w.movedAside())
	}
}

func TestARecalledFileGoesEvenIfTheSyncThenFails(t *testing.T) {
	t.Parallel()
	s := st.Start(t, st.Options{})
	ada := s.As(st.Admin)
	ada.Land("docs", st.Files{"docs/a.md": "a\n", "docs/bad.md": "bad\n"})
	w := newWorkFolder(t, s, nil)
	w.run(0, "sync", "--docs", "shared")
	w.with("ANTEROOM_TOKEN="+ada.Token).run(0, "recall", "docs/bad.md", "--reason", "Wrong")
	stdout, _ := w.run(1, "sync", "--only", "nonesuch")
	require.Contains(t, stdout, "took out  shared/docs/bad.md")
	require.Equal(t, st.Files{"shared/docs/a.md": "a\n"}, w.files())

	// What the person then writes there is their own.
	w.run(0, "sync")
	w.write(st.Files{"shared/docs/bad.md": "mine\n", "shared/docs/a.md": st.Deleted})
	w.run(0, "sync")
	require.Equal(t, st.Files{"shared/docs/a.md": "a\n", "shared/docs/bad.md": "mine\n"}, w.files())
}
