package install_test

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"anteroom/service/api"
	"anteroom/service/internal/domain/delivery"
	"anteroom/service/internal/domain/history"
	"anteroom/service/internal/domain/install"
	"anteroom/service/internal/domain/internal/repository"
	"anteroom/service/internal/domain/layout"
	"anteroom/service/internal/testkit/domaintest"
	"anteroom/service/internal/testkit/gittest"
	st "anteroom/service/internal/testkit/servicetest"
)

func TestOfTwoSkillsOfOneNameTheFirstAcceptedIsInstalled(t *testing.T) {
	t.Parallel()
	const old = "skills/web/deploy/SKILL.md"
	// Each newcomer is listed first: in the same project, and in an earlier one.
	for _, newcomer := range []string{"skills/data/deploy/SKILL.md", "docs/Deploy/SKILL.md"} {
		forge := gittest.NewServer(t)
		forge.Commit(gittest.Main, "Start", st.Files{old: "1\n"})
		d := domaintest.New(t, st.Options{Remote: forge, Repository: st.Fields{"outside_changes": "serve"}})
		h := d.As(st.Admin)
		require.NoError(t, delivery.Refresh(t.Context(), h))
		arrive := func(files st.Files) string {
			commit := forge.Commit(gittest.Main, "Import", files)
			require.NoError(t, delivery.Refresh(t.Context(), h))
			return commit
		}
		installs := func(revision, winner, loser string) {
			t.Helper()
			var (
				out  bytes.Buffer
				plan api.Install
			)
			if skills := st.Must(install.Skills(h))(t); revision == "" && len(skills) == 1 {
				require.Equal(t, winner, skills[0].Folder+"/SKILL.md")
			}
			require.NoError(t, install.WritePlan(t.Context(), h, install.Selection{Revision: revision}, &out))
			require.NoError(t, json.Unmarshal(out.Bytes(), &plan))
			require.Len(t, plan.Files, 2)
			require.Equal(t, []string{winner, winner}, []string{plan.Files[0].Path, plan.Files[1].Path})
			require.NotEmpty(t, plan.Skipped)
			require.Contains(t, loser, plan.Skipped[0].Path)
			require.Contains(t, plan.Skipped[0].Reason, winner[:len(winner)-len("/SKILL.md")])
		}
		arrive(st.Files{newcomer: "new\n"})
		installs("", old, newcomer)
		updated := arrive(st.Files{old: "2\n"})
		installs("", old, newcomer)

		// The same tree with another history has another plan.
		arrive(st.Files{old: ""})
		arrive(st.Files{old: "2\n"})
		installs("", newcomer, old)
		installs(updated, old, newcomer)

		require.NoError(t, history.IndexFiles(t.Context(), repository.Of(h).Store.For(h.Job)))
		arrive(st.Files{newcomer: "newer\n"})
		installs("", newcomer, old)
	}
}

func TestOfTwoSharedSkillsOfOneNameTheFirstAcceptedIsInstalled(t *testing.T) {
	t.Parallel()
	forge := gittest.NewServer(t)
	forge.Commit(gittest.Main, "Start", st.Files{
		layout.SharedConfigPath: `{}`, "projects.json": `{"version":1,"projects":[{"id":"docs"},{"id":"web"}]}`,
		"skill-locations.json": `{"version":1,"collections":[{"id":"a","path":"a"},{"id":"b","path":"b"},{"id":"own","path":"own"}],"assignments":[
			{"id":"a","collectionId":"a","scope":"shared","providers":["codex"]},{"id":"b","collectionId":"b","scope":"shared","providers":["codex"]},
			{"id":"own","collectionId":"own","scope":"project","projectIds":["web"],"providers":["codex"]}]}`,
		"b/deploy/SKILL.md": "old\n",
	})
	h := domaintest.New(t, st.Options{Remote: forge, Shared: true, Repository: st.Fields{"outside_changes": "serve"}}).As(st.Admin)
	require.NoError(t, delivery.Refresh(t.Context(), h))
	forge.Commit(gittest.Main, "Import", st.Files{"a/deploy/SKILL.md": "new\n", "own/deploy/SKILL.md": "new\n"})
	require.NoError(t, delivery.Refresh(t.Context(), h))
	// What is assigned to a project by name still wins there.
	for projects, winner := range map[string]string{"docs": "b", "web": "own", "docs web": "b"} {
		plan := planOf(t, h, install.Selection{Projects: strings.Fields(projects)})
		require.Len(t, plan.Files, 1, projects)
		require.Equal(t, winner+"/deploy/SKILL.md", plan.Files[0].Path, projects)
		require.Equal(t, "a/deploy", plan.Skipped[0].Path, projects)
	}
	requireReasons(t, map[string]string{"a/deploy": `taken by "b/deploy"`}, st.Must(install.LeftOut(h, "a/deploy/SKILL.md"))(t)[0].First)
}
