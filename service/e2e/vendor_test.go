package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"anteroom/service/api"
	"anteroom/service/internal/domain/layout"
	"anteroom/service/internal/testkit/gittest"
	st "anteroom/service/internal/testkit/servicetest"
)

const (
	theirSkill = "---\nname: pdf\ndescription: Fills forms.\n---\n\nRead the form.\n\nFill it in.\n\nSave it.\n"
	ourRule    = "\nNever send a form to a customer.\n"
)

var theirNewSkill = strings.Replace(theirSkill, "Read the form.", "Read all of the form.", 1)

type vendoring struct {
	*workFolder
	service  *st.Service
	ada      st.Member
	upstream *gittest.Repo
	// first is upstream's first commit.
	first string
}

func newVendoring(t *testing.T) *vendoring {
	t.Parallel()
	s, temporary := st.Start(t, st.Options{}), t.TempDir()
	v := &vendoring{workFolder: newWorkFolder(t, s, nil).with("TMPDIR=" + temporary), service: s, ada: s.As(st.Admin), upstream: gittest.NewRepo(t)}
	v.first = v.upstream.Commit(gittest.Main, "Start", map[string]string{"LICENSE": "MIT\n", "pdf/SKILL.md": theirSkill, "pdf/old.md": "old\n", "other/a.md": "1\n"})
	t.Cleanup(func() { require.Empty(t, st.Must(os.ReadDir(temporary))(t)) })
	return v
}

func (v *vendoring) vendor(args ...string) (p api.Proposal) {
	v.t.Helper()
	stdout, _ := v.run(0, append([]string{"vendor", "--json"}, args...)...)
	require.NoError(v.t, json.Unmarshal([]byte(stdout), &p))
	return p
}

// refuses returns the hint, as the arguments of the command that it ends with.
func (v *vendoring) refuses(cause string, args ...string) []string {
	v.t.Helper()
	_, stderr := v.run(1, append([]string{"vendor"}, args...)...)
	require.Contains(v.t, stderr, cause)
	_, hint, _ := strings.Cut(stderr, "anteroom vendor ")
	return strings.Fields(hint)
}

func (v *vendoring) origin(folder string) layout.Origin {
	return st.Must(layout.ParseOrigin([]byte(v.ada.Text(folder + "/" + layout.OriginFile))))(v.t)
}

func TestAnUpdateFromUpstreamKeepsTheTeamsChanges(t *testing.T) {
	v := newVendoring(t)
	source := []string{v.upstream.Dir, "pdf", "--to", "skills/pdf"}
	unread, closed, err := os.Pipe()
	require.NoError(t, err)
	defer closed.Close()
	require.NoError(t, unread.Close())
	dryRun := v.command(append([]string{"vendor", "--dry-run"}, source...)...)
	dryRun.Stdout = closed
	require.NoError(t, dryRun.Run(), "a closed pipe does not cut the cleaning up short")
	require.Empty(t, (&driver{v.ada, t}).byBranch())

	p := v.vendor(append(source, "--draft")...)
	require.Contains(t, p.Description, "- LICENSE")
	published := v.vendor(source...)
	require.Equal(t, []any{p.ID, api.Published}, []any{published.ID, published.State})
	v.ada.Accept(published)
	require.Equal(t, layout.Origin{URL: v.upstream.Dir, Folder: "pdf", Commit: v.first}, v.origin("skills/pdf"))
	v.ada.Land("skills", st.Files{"skills/pdf/SKILL.md": theirSkill + ourRule, "skills/pdf/old.md": st.Deleted, "skills/pdf/ours.md": "ours\n"})
	require.Contains(t, v.refuses("vendored already", source...), "--update")

	v.upstream.Commit(gittest.Main, "Change another", map[string]string{"other/a.md": "2\n"})
	stdout, stderr := v.run(0, "vendor", "--update")
	require.Contains(t, stdout, "nothing new")
	require.Contains(t, stderr, "fetching "+v.upstream.Dir)

	second := v.upstream.Commit(gittest.Main, "Read \x1b[2Jall", map[string]string{"pdf/SKILL.md": theirNewSkill, "pdf/new.md": "new\n"})
	p = v.vendor("--update", "skills/pdf")
	require.Equal(t, "Update skills/pdf from upstream "+v.first[:12]+" to "+second[:12], p.Title)
	for _, part := range []string{v.first, second, second[:12] + ` Read \x1b[2Jall`, "deleted skills/pdf/old.md"} {
		require.Contains(t, p.Description, part)
	}
	v.upstream.Commit(gittest.Main, "Change another again", map[string]string{"other/a.md": "3\n"})
	require.Equal(t, p.ID, v.vendor(append(source, "--update")...).ID)

	v.ada.Accept(p)
	require.Equal(t, st.Files{
		"skills/pdf/SKILL.md": theirNewSkill + ourRule, "skills/pdf/ours.md": "ours\n", "skills/pdf/new.md": "new\n",
		"skills/pdf/" + layout.OriginFile: string(layout.Origin{URL: v.upstream.Dir, Folder: "pdf", Commit: second}.Bytes()),
	}, acceptedFiles(t, v.ada))

	st.Must(v.ada.Recall(t.Context(), api.CreateRecall{Path: "skills/pdf/ours.md", Reason: "Wrong"}))(t)
	v.refuses("cannot read all of skills/pdf", "--update")
}

func TestConflictsWithUpstreamAreSettledInALocalFolder(t *testing.T) {
	v := newVendoring(t)
	v.vendor(v.upstream.Dir, "pdf", "--to", "skills/pdf", "--write", "first")
	v.ada.Land("docs", st.Files{"docs/a.md": "meanwhile\n"})
	v.ada.Accept(v.vendor(v.upstream.Dir, "pdf", "--to", "skills/pdf", "--from", "first"))
	v.ada.Land("skills", st.Files{"skills/pdf/SKILL.md": strings.Replace(theirSkill, "the form", "our form", 1), "skills/pdf/old.md": "still needed\n"})
	second := v.upstream.Commit(gittest.Main, "Clash", map[string]string{"pdf/SKILL.md": theirNewSkill, "pdf/old.md": ""})

	write := v.refuses("skills/pdf/SKILL.md: we and upstream changed the same lines\n  skills/pdf/old.md: we changed it, and upstream deleted it", "--update")
	require.Empty(t, v.vendor(write...).ID)
	v.refuses("SKILL.md: line 6 is a conflict marker", "--update", "--from", "DIR")

	settled := strings.Replace(theirSkill, "the form", "all of our form", 1)
	v.write(st.Files{"DIR/SKILL.md": settled})
	require.NoError(t, os.Rename(filepath.Join(v.dir, "DIR/old.md.anteroom-ours"), filepath.Join(v.dir, "DIR/old.md")))
	// Both sides go on meanwhile.
	v.ada.Land("skills", st.Files{"skills/pdf/later.md": "later\n"})
	v.upstream.Commit(gittest.Main, "Later", map[string]string{"pdf/newest.md": "newest\n"})
	p := v.vendor("--update", "--from", "DIR")
	require.Equal(t, p.ID, v.vendor("--update", "--from", "DIR").ID)

	v.ada.Accept(p)
	require.Equal(t, second, v.origin("skills/pdf").Commit)
	files := acceptedFiles(t, v.ada)
	delete(files, "skills/pdf/"+layout.OriginFile)
	delete(files, "docs/a.md")
	require.Equal(t, st.Files{"skills/pdf/SKILL.md": settled, "skills/pdf/old.md": "still needed\n", "skills/pdf/later.md": "later\n"}, files)
	v.refuses("another update", "--update", "--from", "DIR")
}

func TestACopyByHandFollowsAnUpstreamThatMovesAndIsRewritten(t *testing.T) {
	v := newVendoring(t)
	v.ada.Land("skills", st.Files{"skills/pdf/SKILL.md": theirSkill + ourRule})
	adopt := v.refuses("cannot be told from your team's", v.upstream.Dir, "pdf", "--to", "skills/pdf")
	adopt[len(adopt)-1] = v.first[:8]
	p := v.vendor(adopt...)
	require.Len(t, p.Files, 1)
	v.ada.Accept(p)

	v.upstream.Commit(gittest.Main, "Move", map[string]string{"pdf/SKILL.md": "", "pdf/old.md": "", "all/pdf/SKILL.md": theirNewSkill})
	v.refuses("upstream has all/pdf", "--update")
	v.ada.Accept(v.vendor("--update", v.upstream.Dir, "all/pdf", "--to", "skills/pdf"))
	require.Equal(t, theirNewSkill+ourRule, v.ada.Text("skills/pdf/SKILL.md"))

	v.upstream.Git("update-ref", "-d", gittest.Main)
	squashed := v.upstream.Commit(gittest.Main, "Squash", map[string]string{"all/pdf/SKILL.md": theirNewSkill})
	newest := v.upstream.Commit(gittest.Main, "Add", map[string]string{"all/pdf/new.md": "new\n"})
	v.upstream.Git("gc", "--quiet", "--prune=now")
	restart := v.refuses("may have been rewritten", "--update")
	restart[len(restart)-1] = "none"
	v.refuses("SKILL.md: we and upstream added it", restart...)
	restart[len(restart)-1] = squashed
	v.ada.Accept(v.vendor(restart...))
	require.Equal(t, theirNewSkill+ourRule, v.ada.Text("skills/pdf/SKILL.md"))
	require.Equal(t, newest, v.origin("skills/pdf").Commit)
}

func TestAnOriginThatSomebodyElseRecordedIsNotTrusted(t *testing.T) {
	v := newVendoring(t)
	v.ada.Accept(v.vendor("file://"+v.upstream.Dir, ".", "--to", "docs/all", "--ref", "main"))
	origin := func(url string) string {
		return string(layout.Origin{URL: url, Folder: "pdf", Commit: v.first}.Bytes())
	}
	v.ada.Land("skills", st.Files{
		"skills/local/" + layout.OriginFile: origin(v.upstream.Dir), "skills/local/SKILL.md": theirSkill,
		"skills/helper/" + layout.OriginFile: origin("ext::true"), "skills/option/" + layout.OriginFile: origin("--upload-pack=true"),
	})
	v.upstream.Commit(gittest.Main, "Private", map[string]string{"pdf/private.md": "private\n"})

	stdout, stderr := v.run(1, "vendor", "--update", "--json")
	var p api.Proposal
	require.NoError(t, json.Unmarshal([]byte(stdout), &p), "only the caller's own copy is updated")
	require.Equal(t, "docs", p.Project)
	require.Contains(t, p.Description, "Follows: main")
	require.Contains(t, stderr, "3 of 4 copies")
	require.Equal(t, 2, strings.Count(stderr, "the url must be"))
	require.Equal(t, 1, strings.Count(stderr, "fetching"))

	require.Len(t, v.vendor(v.refuses("somebody else recorded it", "--update", "skills/local")...).Files, 2)
}

func TestAProposalThatOnlyClaimsTheOriginIsNotVouchedFor(t *testing.T) {
	v := newVendoring(t)
	args := []string{"vendor", v.upstream.Dir, "pdf", "--to", "skills/pdf"}
	v.run(0, args...)
	_, stderr := v.run(0, args...)
	require.NotContains(t, stderr, "its files differ")

	origin := layout.Origin{URL: v.upstream.Dir, Folder: "pdf", Commit: v.first}
	p := v.ada.Publish("skills", "Vendor", st.Files{
		"skills/forms/SKILL.md": theirSkill + ourRule, "skills/forms/old.md": "old\n", "skills/forms/" + layout.OriginFile: string(origin.Bytes()),
	})
	args[4] = "skills/forms"
	_, stderr = v.with("ANTEROOM_TOKEN="+v.service.Token(st.Admin)).run(0, args...)
	require.Contains(t, stderr, p.ID+" names this origin, but its files differ")

	stdout, stderr := v.run(0, args...)
	require.Contains(t, stderr, p.ID+" also changes the origin", "an agent cannot read it")
	require.NotContains(t, stdout, p.ID)
}
