package skills_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/domain/install"
	"anteroom/service/internal/domain/layout"
	"anteroom/service/internal/domain/recall"
	"anteroom/service/internal/domain/skills"
	"anteroom/service/internal/testkit/domaintest"
	st "anteroom/service/internal/testkit/servicetest"
)

func TestMain(m *testing.M) { st.Main(m) }

func skill(name, rest string) string {
	return "---\nname: " + name + "\ndescription: Use it for " + name + ".\n" + rest + "---\n"
}

func TestASkillIsDescribedByItsFilesAndTheRules(t *testing.T) {
	t.Parallel()
	d := domaintest.New(t, st.Options{})
	origin := layout.Origin{URL: "https://example.test/kits.git", Folder: "skills", Commit: strings.Repeat("a", 40)}
	d.Land("skills", st.Files{
		"skills/theirs/deploy/SKILL.md": "\ufeff" + strings.ReplaceAll(skill("deploy", "allowed-tools: Bash\n"), "\n", "\r\n"),
		"skills/theirs/deploy/run.py":   "print()\n", "skills/theirs/deploy/notes.md": "# Notes\n",
		"skills/theirs/deploy/logo.png":      "version https://git-lfs.github.com/spec/v1\noid sha256:" + strings.Repeat("a", 64) + "\nsize 12\n",
		"skills/theirs/" + layout.OriginFile: string(origin.Bytes()),
		"skills/plain/SKILL.md":              "# No front matter\n",
	})
	d.Land(api.RulesProject, st.Files{layout.RulesFile: "rules:\n  - paths: [skills/]\n    only: executable\n    owners: [" + st.Contributor + "]\n"})

	list := st.Must(skills.List(t.Context(), d.As(st.Reader), "", api.Page{}))(t)
	require.Len(t, list.Skills, 2)
	deploy, plain := list.Skills[0], list.Skills[1]
	require.Equal(t, "Use it for deploy.", deploy.Description)
	require.Equal(t, []string{st.Contributor}, deploy.Owners)
	require.Equal(t, &skills.Origin{Origin: origin, File: "skills/theirs/" + layout.OriginFile}, deploy.Origin)
	require.Len(t, deploy.Executes, 2)
	require.Equal(t, "skills/theirs/deploy/SKILL.md", deploy.Executes[0].Path)
	require.Equal(t, "skills/theirs/deploy/run.py", deploy.Executes[1].Path)
	require.Len(t, deploy.LeftOut.First, 1)
	require.Equal(t, "skills/theirs/deploy/logo.png", deploy.LeftOut.First[0].Path)
	require.False(t, deploy.MayRecall || deploy.MaySeeCheckouts)
	require.Equal(t, skills.Skill{Skill: plain.Skill, Files: 1, Last: deploy.Last, LeftOut: install.Omissions{IsSkill: true}}, plain)

	_, _, err := recall.Create(d.As(st.Admin), api.CreateRecall{Path: "skills/theirs/deploy/run.py", Reason: "It deletes"})
	require.NoError(t, err)
	deploy = st.Must(skills.Get(t.Context(), d.As(st.Admin), "skills/theirs/deploy"))(t)
	require.Equal(t, "It deletes", deploy.Recall.Reason)
	require.True(t, deploy.MayRecall && deploy.MaySeeCheckouts)

	_, err = skills.Get(t.Context(), d.As(st.Admin), "skills/theirs")
	require.Equal(t, projection.NotFound, projection.CodeOf(err))
	_, err = skills.List(t.Context(), d.Agent(st.Admin), "", api.Page{})
	require.Equal(t, projection.Forbidden, projection.CodeOf(err))
}

func TestPagesHoldEachMatchingSkillOnce(t *testing.T) {
	t.Parallel()
	d, files := domaintest.New(t, st.Options{}), st.Files{}
	for i := range 12 {
		files[fmt.Sprintf("skills/team%d/s%02d/SKILL.md", i%2, i)] = skill(fmt.Sprintf("s%02d", i), "")
	}
	d.Land("skills", files)
	var names []string
	for page := (api.Page{Limit: 4}); names == nil || page.Cursor != ""; {
		list := st.Must(skills.List(t.Context(), d.As(st.Reader), "TEAM1", page))(t)
		require.Equal(t, 6, list.Total)
		for _, s := range list.Skills {
			names = append(names, s.Name)
		}
		page.Cursor = list.Next
	}
	require.Equal(t, []string{"s01", "s03", "s05", "s07", "s09", "s11"}, names)
}

func TestTextThatIsTooLargeToCheckCountsAsInAReview(t *testing.T) {
	t.Parallel()
	d := domaintest.New(t, st.Options{})
	d.Land("skills", st.Files{"skills/kit/SKILL.md": skill("kit", ""), "skills/kit/a.csv": strings.Repeat(" \n", layout.MaxTextBytes/2+1)})
	executes := st.Must(skills.Get(t.Context(), d.As(st.Reader), "skills/kit"))(t).Executes
	require.Len(t, executes, 1)
	require.Contains(t, fmt.Sprint(executes[0]), "too large")
}
