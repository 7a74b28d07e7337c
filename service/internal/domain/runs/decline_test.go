package runs_test

import (
	"crypto/ed25519"
	"crypto/x509"
	"encoding/pem"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/domain/library"
	"anteroom/service/internal/domain/proposal"
	"anteroom/service/internal/domain/registry"
	st "anteroom/service/internal/testkit/servicetest"
)

// credential is a private key that guards nothing.
func credential(t *testing.T) string {
	key := st.Must(x509.MarshalPKCS8PrivateKey(ed25519.NewKeyFromSeed([]byte("the seed of a key for tests only"))))(t)
	return string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}))
}

func (f *fixture) runEvents(h *registry.Handle) (events []api.Event) {
	for _, e := range st.Must(library.Events(f.t.Context(), h, api.Page{}, 0))(f.t).Events {
		if e.Run != "" {
			events = append(events, e)
		}
	}
	return events
}

func TestAWaitingRunIsTheAdminsTurnAndAnEvent(t *testing.T) {
	t.Parallel()
	f := newFixture(t, st.Options{})
	admin := f.As(st.Admin)
	f.Decide(admin, f.proposal, api.NeedsChanges)
	turn := func(h *registry.Handle) (counts []int) {
		for _, p := range st.Must(proposal.List(h, proposal.Filter{YourTurn: new(true)}, api.Page{}))(t).Proposals {
			counts = append(counts, p.RunsToApprove)
		}
		return counts
	}
	require.Empty(t, turn(admin))

	run := st.Must(f.request(f.Agent(st.Contributor), api.OneShot))(t)
	assert.Equal(t, []int{1}, turn(admin))
	assert.Empty(t, turn(f.As(st.Reviewer)))
	assert.Empty(t, turn(f.Agent(st.Admin)))
	events := f.runEvents(admin)
	require.Len(t, events, 1)
	assert.Equal(t, []any{api.EventRunRequested, run.ID, f.proposal.Title}, []any{events[0].Kind, events[0].Run, events[0].Title})
	assert.ElementsMatch(t, []string{st.Admin, st.OtherAdmin}, events[0].Needed)
	assert.Empty(t, f.runEvents(f.Agent(st.Contributor, api.OperationPropose)), "a token that only proposes has no runs")

	require.NoError(t, f.approve(admin, run.ID))
	assert.Empty(t, turn(admin))
}

func TestDecliningTakesAReasonThatTheRequesterGets(t *testing.T) {
	t.Parallel()
	f := newFixture(t, st.Options{})
	admin, agent := f.As(st.Admin), f.Agent(st.Contributor)
	id := st.Must(f.request(agent, api.OneShot))(t).ID
	decline := func(h *registry.Handle, id, reason string) api.Code {
		if _, err := f.runs.Decline(h, id, api.DeclineRun{Reason: reason}); err != nil {
			return projection.CodeOf(err)
		}
		return ""
	}
	for reason, code := range map[string]api.Code{
		" ": projection.InvalidRequest, "a\x1b[2Jb": projection.InvalidRequest, strings.Repeat("x", 1001): projection.TooLarge,
		strings.ReplaceAll(credential(t), "\n", `\n`): projection.CredentialFound,
	} {
		assert.Equal(t, code, decline(admin, id, reason))
	}
	for _, other := range []*registry.Handle{agent, f.As(st.Reviewer), f.Agent(st.Admin)} {
		assert.Equal(t, projection.Forbidden, decline(other, id, "No"))
	}
	for range 2 {
		require.Empty(t, decline(admin, id, "It needs no network"))
	}

	run, said := f.get(agent, id), "Declined by "+st.Admin+": It needs no network"
	assert.Equal(t, []any{api.RunDeclined, said}, []any{run.State, run.Reason})
	assert.Equal(t, api.EventRunDeclined, f.runEvents(agent)[1].Kind)
	assert.Len(t, f.Audit(api.EventRunDeclined), 1)
	assert.Equal(t, projection.RunConflict, projection.CodeOf(f.approve(admin, id)))

	approved := f.approved(agent, api.OneShot)
	assert.Equal(t, projection.RunConflict, decline(admin, approved, "Too late"))
	assert.Equal(t, api.RunApproved, f.get(agent, approved).State)
}
