package runs_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"anteroom/service/api"
	"anteroom/service/internal/domain/delivery"
	"anteroom/service/internal/domain/recall"
	"anteroom/service/internal/testkit/domaintest"
	"anteroom/service/internal/testkit/gittest"
	st "anteroom/service/internal/testkit/servicetest"
)

// pushedOnTop is a fixture in which another writer has added files to the agent's branch.
func pushedOnTop(t *testing.T, files st.Files) *fixture {
	remote := gittest.NewServer(t)
	follow := func(d *domaintest.Domain) {
		require.NoError(t, delivery.Sync(t.Context(), d.Registry.Find(st.Tenant, st.Repository)))
	}
	f := newFixture(t, st.Options{Remote: remote}, follow)
	f.proposal.Head = remote.Commit("refs/heads/"+f.proposal.Branch, "More", files)
	follow(f.Domain)
	return f
}

func TestARefusedRunNamesNoPathOutsideTheAgentsProject(t *testing.T) {
	t.Parallel()
	f := pushedOnTop(t, st.Files{"skills/layoffs.md": "not\x00text"})
	_, err := f.request(f.Agent(st.Contributor), api.OneShot)
	require.Error(t, err)
	assert.NotContains(t, api.FaultOf(err).Detail+api.FaultOf(err).Path, "layoffs")
}

func TestASandboxGetsNoFileOutsideTheProject(t *testing.T) {
	t.Parallel()
	f := pushedOnTop(t, st.Files{"hr/layoffs.md": "names\n"})
	f.connect()
	run := st.Must(f.request(f.Agent(st.Contributor), api.OneShot))(t)
	require.NoError(t, f.approve(f.As(st.Admin), run.ID))
	st.Eventually(t, "the sandbox", func() bool { return len(f.ordered(api.VerbProvision)) == 1 })
	files := f.ordered(api.VerbProvision)[0].Job.Files
	require.Len(t, files, 1)
	assert.Equal(t, "docs/check.sh", files[0].Path)
}

func TestASandboxGetsNoRecalledFile(t *testing.T) {
	t.Parallel()
	f := newFixture(t, st.Options{})
	f.Land("docs", st.Files{"docs/bad.md": "bad\n", "docs/good.md": "good\n"})
	f.proposal = f.Publish(f.Agent(st.Contributor), "docs", st.Files{"docs/new.md": "new\n"})
	_, _, err := recall.Create(f.As(st.Admin), api.CreateRecall{Path: "docs/bad.md", Reason: "Wrong"})
	require.NoError(t, err)
	f.connect()
	require.NoError(t, f.approve(f.As(st.Admin), st.Must(f.request(f.Agent(st.Contributor), api.OneShot))(t).ID))
	st.Eventually(t, "the sandbox", func() bool { return len(f.ordered(api.VerbProvision)) == 1 })
	var paths []string
	for _, file := range f.ordered(api.VerbProvision)[0].Job.Files {
		paths = append(paths, file.Path)
	}
	assert.ElementsMatch(t, []string{"docs/good.md", "docs/new.md"}, paths)
}
