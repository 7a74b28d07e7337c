package runs_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/domain/maintenance"
	"anteroom/service/internal/domain/proposal"
	"anteroom/service/internal/domain/registry"
	st "anteroom/service/internal/testkit/servicetest"
)

// writingSession returns the id of a provisioned session that may change its files.
func (f *fixture) writingSession(h *registry.Handle) string {
	in := api.CreateRun{Head: f.proposal.Head, Kind: api.Session, Command: []string{"sh"}, Policy: []byte(`{"filesystem": {"worktree": "read_write"}}`)}
	id := st.Must(f.runs.Request(h, f.proposal.ID, in, ""))(f.t).ID
	require.NoError(f.t, f.approve(f.As(st.Admin), id))
	f.await(id, api.RunProvisioned)
	return id
}

// write makes these the files that a session has changed.
func (f *fixture) write(files st.Files) {
	sent := f.ordered(api.VerbProvision)[0].Job.Files
	f.mu.Lock()
	defer f.mu.Unlock()
	f.changed = nil
	for path, content := range files {
		file := api.SandboxFile{Path: path, Content: []byte(content)}
		for _, before := range sent {
			if before.Path == path {
				file.Before = before.Digest()
			}
		}
		f.changed = append(f.changed, file)
	}
}

// newSession is a fixture in which the contributor's session has changed some files.
func newSession(t *testing.T, files st.Files) (f *fixture, h *registry.Handle, id string) {
	f = newFixture(t, st.Options{})
	f.connect()
	h = f.As(st.Contributor)
	id = f.writingSession(h)
	f.write(files)
	return f, h, id
}

func TestCollectingBringsExactlyWhatWasShown(t *testing.T) {
	t.Parallel()
	f, h, id := newSession(t, st.Files{"docs/check.sh": "false\n", "docs/a.bin": "\x00", "hr/b.md": "b\n"})
	ctx := t.Context()
	assert.Equal(t, int64(12*3600), f.get(h, id).Life.MaxSeconds)
	all := st.Must(f.runs.Changes(ctx, h, id, api.CollectFiles{}))(t)
	assert.Equal(t, []api.SessionChange{
		{Path: "docs/a.bin", Status: api.Added, Bytes: 1, NoDiff: "It is not text."},
		{Path: "docs/check.sh", Status: api.Modified, Bytes: 6, Diff: "@@ -1,1 +1,1 @@\n-true\n+false\n"},
		{Path: "hr/b.md", Status: api.Added, Bytes: 2, Diff: "@@ -0,0 +1,1 @@\n+b\n"},
	}, all.Files)
	require.Len(t, all.Refused, 1)
	assert.Equal(t, []any{projection.OutOfScope, "hr/b.md"}, []any{all.Refused[0].Code, all.Refused[0].Path})
	_, err := f.runs.Changes(ctx, f.As(st.Reviewer), id, api.CollectFiles{})
	assert.Equal(t, projection.Forbidden, projection.CodeOf(err))

	in := api.CollectFiles{Paths: []string{"docs/check.sh"}}
	in.Shown = st.Must(f.runs.Changes(ctx, h, id, in))(t).Shown
	f.write(st.Files{"docs/check.sh": "something else\n"})
	_, err = f.runs.Collect(ctx, h, id, in)
	assert.Equal(t, projection.RunConflict, projection.CodeOf(err))
	require.Equal(t, f.proposal.Head, st.Must(proposal.Get(h, f.proposal.ID))(t).Head)

	f.write(st.Files{"docs/check.sh": "false\n"})
	updated := st.Must(f.runs.Collect(ctx, h, id, in))(t)
	assert.NotEqual(t, f.proposal.Head, updated.Head)
	assert.Equal(t, updated.Head, st.Must(f.runs.Collect(ctx, h, id, in))(t).Head, "sent twice")
	f.await(id, api.RunDeprovisioned)
	assert.Contains(t, f.get(h, id).Reason, "Its files were brought back.")
	assert.Zero(t, f.get(h, id).KeptFiles)
}

func TestFilesOfAnOvertakenSessionAreKeptAndOverwriteNothing(t *testing.T) {
	t.Parallel()
	f, h, id := newSession(t, st.Files{
		"docs/check.sh": "mine\n", "docs/new.md": "new\n", "docs/key": credential(t), "docs/huge.bin": strings.Repeat("\x00", 8<<20),
	})
	ctx := t.Context()
	f.update(st.Files{"docs/check.sh": "theirs\n"})
	f.await(id, api.RunDeprovisioned)
	run := f.get(h, id)
	assert.Equal(t, []any{2, []string{"collect"}}, []any{run.KeptFiles, run.May})
	assert.Regexp(t, `^The proposal moved on.*not kept: "docs/key" \(it has .*"docs/huge.bin" \(past 8 MiB`, run.Reason)
	assert.Equal(t, 2, st.Must(f.runs.Rows(h, f.proposal.ID, f.proposal.Head))(t).Elsewhere[0].KeptFiles)

	_, err := f.runs.Collect(ctx, h, id, api.CollectFiles{})
	assert.Equal(t, []any{projection.ProposalConflict, "docs/check.sh"}, []any{projection.CodeOf(err), api.FaultOf(err).Path})
	assert.Len(t, st.Must(f.runs.Collect(ctx, h, id, api.CollectFiles{Paths: []string{"docs/new.md"}}))(t).Files, 2)
	assert.Equal(t, 1, f.get(h, id).KeptFiles)

	f.withdraw()
	left := st.Must(f.runs.Changes(ctx, h, id, api.CollectFiles{}))(t)
	assert.Contains(t, left.Files[0].Diff, "+mine\n", "it can still be copied")
	assert.Equal(t, projection.ProposalClosed, left.Refused[0].Code)
	st.Must(maintenance.Purge(ctx, f.As(st.Admin), f.proposal.ID))(t)
	_, err = f.runs.Changes(ctx, h, id, api.CollectFiles{})
	assert.Equal(t, projection.StaleID, projection.CodeOf(err))
}

func TestALinkIsRefusedByNameAndCostsNoOtherFile(t *testing.T) {
	t.Parallel()
	f, h, id := newSession(t, nil)
	f.mu.Lock()
	f.changed = []api.SandboxFile{{Path: "docs/link", Irregular: true}, {Path: "docs/new.md", Content: []byte("new\n")}}
	f.mu.Unlock()
	changes := st.Must(f.runs.Changes(t.Context(), h, id, api.CollectFiles{}))(t)
	assert.Len(t, changes.Files, 2)
	assert.Equal(t, []any{projection.UnsafePath, "docs/link"}, []any{changes.Refused[0].Code, changes.Refused[0].Path})
	_, err := f.runs.Collect(t.Context(), h, id, api.CollectFiles{})
	assert.Equal(t, projection.UnsafePath, projection.CodeOf(err))
	ended := st.Must(f.runs.Kill(t.Context(), h, id))(t)
	assert.Equal(t, 1, ended.KeptFiles)
	assert.Contains(t, ended.Reason, `not kept: "docs/link" (a link`)
}

func TestOnlyASessionsOwnerGivesUpItsFiles(t *testing.T) {
	t.Parallel()
	f, h, id := newSession(t, st.Files{"docs/new.md": "new\n"})
	ctx := t.Context()
	assert.Equal(t, 1, st.Must(f.runs.Kill(ctx, f.As(st.Reviewer), id))(t).KeptFiles)
	assert.Equal(t, 1, st.Must(f.runs.Step(ctx, f.As(st.Admin), f.writingSession(h), api.VerbRelease, api.SessionStep{}))(t).KeptFiles)
	own := st.Must(f.runs.Step(ctx, h, f.writingSession(h), api.VerbRelease, api.SessionStep{}))(t)
	assert.Zero(t, own.KeptFiles)
	assert.Contains(t, own.Reason, "are gone")
}
