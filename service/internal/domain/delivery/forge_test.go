package delivery_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/domain/delivery"
	"anteroom/service/internal/domain/library"
	"anteroom/service/internal/domain/maintenance"
	"anteroom/service/internal/domain/proposal"
	"anteroom/service/internal/domain/review"
	"anteroom/service/internal/testkit/domaintest"
	"anteroom/service/internal/testkit/gittest"
	st "anteroom/service/internal/testkit/servicetest"
)

const never = "NEVER deploy on Friday\n"

// A team has imported a remote to which others can push.
type team struct {
	*domaintest.Domain
	t     *testing.T
	forge *gittest.Server
}

func newTeam(t *testing.T, o st.Options) *team {
	return importing(t, o, st.Files{"docs/deploy.md": never, "docs/other.md": "other\n", "src/main.go": "package main\n"})
}

func newSharedTeam(t *testing.T) *team {
	return importing(t, st.Options{Shared: true}, st.Files{
		".context-room/shared-repository.json": "{}", "projects.json": `{"version":1,"projects":[{"id":"docs"}]}`, "projects/docs/docs/deploy.md": never,
	})
}

func importing(t *testing.T, o st.Options, files st.Files) *team {
	o.Remote = gittest.NewServer(t)
	o.Remote.Commit(gittest.Main, "Start", files)
	return &team{domaintest.New(t, o), t, o.Remote}
}

func (m *team) sync() {
	m.t.Helper()
	require.NoError(m.t, delivery.Refresh(m.t.Context(), m.As(st.Admin)))
}

// push commits to the accepted branch, and has the service see it.
func (m *team) push(files st.Files) string {
	m.t.Helper()
	commit := m.forge.Commit(gittest.Main, "By hand", files)
	m.sync()
	return commit
}

// move puts the accepted branch anywhere.
func (m *team) move(to string) {
	m.t.Helper()
	m.forge.Git("update-ref", gittest.Main, to)
	m.sync()
}

func (m *team) condition() api.Repository { return library.Repository(m.As(st.Admin)) }

func (m *team) get(id string) api.Proposal {
	m.t.Helper()
	return st.Must(proposal.Get(m.As(st.Admin), id))(m.t)
}

// outside returns the outside change that waits.
func (m *team) outside() api.Proposal {
	m.t.Helper()
	id := m.condition().OutsideChange
	require.NotEmpty(m.t, id, "nothing is held")
	return m.get(id)
}

// served is all that a member reads at a revision, or nil if it is not an accepted one.
func (m *team) served(revision string) st.Files {
	m.t.Helper()
	reader := m.As(st.Reader)
	list, err := library.Files(reader, library.Filter{Revision: revision}, api.Page{})
	if projection.CodeOf(err) == projection.NotFound {
		return nil
	}
	require.NoError(m.t, err)
	files := st.Files{}
	for _, f := range list.Files {
		files[f.Path] = string(st.Must(domaintest.File(reader, f.Path, revision))(m.t).Content)
	}
	return files
}

// tryAccept has the admin accept every file but some, and then the proposal.
func (m *team) tryAccept(p api.Proposal, rejected ...string) (review.Outcome, error) {
	m.t.Helper()
	admin := m.As(st.Admin)
	rv := m.Decide(admin, p, api.Accept)
	for _, path := range rejected {
		st.Must(review.Decide(m.t.Context(), admin, rv.ID, api.Decide{Decisions: []api.FileDecision{{Path: path, Decision: api.Reject}}}))(m.t)
	}
	return m.Conclude(admin, rv.ID, api.Accept)
}

func (m *team) accept(p api.Proposal, rejected ...string) review.Outcome {
	m.t.Helper()
	return st.Must(m.tryAccept(p, rejected...))(m.t)
}

func (m *team) reject(p api.Proposal) review.Outcome {
	m.t.Helper()
	rv, _, err := review.Open(m.t.Context(), m.As(st.Admin), p.ID, api.OpenReview{Head: p.Head})
	require.NoError(m.t, err)
	return st.Must(m.Conclude(m.As(st.Admin), rv.ID, api.Reject))(m.t)
}

// settled wants nothing held, the remote's branch served, and a store that verifies.
func (m *team) settled() {
	m.t.Helper()
	m.sync()
	now := m.condition()
	require.Equal(m.t, []any{api.RepositoryReady, "", m.forge.Git("rev-parse", "main")}, []any{now.State, now.OutsideChange, now.Revision})
	result := st.Must(maintenance.New(m.Root, m.Registry, m.Log).Verify(m.t.Context(), m.Operator(), st.Tenant, st.Repository))(m.t)
	require.Nil(m.t, result.Repositories[0].Problem)
	m.forge.Git("fsck", "--strict")
}

func requireCode(t *testing.T, want api.Code, err error) {
	t.Helper()
	require.Equal(t, want, projection.CodeOf(err), "%v", err)
}

func pathsOf(p api.Proposal) (paths []string) {
	for _, f := range p.Files {
		paths = append(paths, f.Path)
	}
	return paths
}
