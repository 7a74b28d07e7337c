package tokens_test

import (
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/domain/tokens"
	st "anteroom/service/internal/testkit/servicetest"
)

func TestTheOperatorsTokenIsRecordedOnceAtFirstUse(t *testing.T) {
	f := start(t)
	made := f.Clock.Now()
	agent, person := new(st.Must(f.Authority.Agent(grant(0)))(t).Caller), new(st.Must(f.Authority.Human(st.Reviewer, 0))(t).Caller)
	require.Empty(t, f.all(f.As(st.Admin), api.AllTokens))
	for range 2 {
		f.Clock.Advance(time.Minute)
		var uses sync.WaitGroup
		for range 16 {
			uses.Go(func() { f.Used(agent, "", "", "") })
			uses.Go(func() { f.Used(person, st.Tenant, st.Repository, "") })
			uses.Go(f.Save)
		}
		uses.Wait()
		require.Equal(t, []api.Token{{
			ID: agent.TokenID, Kind: api.TokenAgent, Subject: st.Contributor, Projects: []string{"docs"}, Operations: []string{"read", "propose"},
			CreatedBy: operator.Subject, CreatedAt: made, ExpiresAt: agent.ExpiresAt, LastUsedAt: f.Clock.Now(), State: api.TokenActive, MayRevoke: true,
		}}, f.all(f.As(st.Admin), ""), "without a kind, the list has only agents' tokens")
		require.Equal(t, f.Clock.Now(), f.listed(f.As(st.Admin), person).LastUsedAt)
		require.Len(t, f.Audit("token_first_used"), 1)
		f.restart()
	}
	require.NoError(t, f.Revoke(f.As(st.Contributor), agent.TokenID))
	require.Error(t, f.Authority.Check(agent))
}

func TestLaterUsesStayInMemoryUntilTheyAreSaved(t *testing.T) {
	f := start(t)
	agent, person := f.made(), f.usedPerson()
	require.Zero(t, f.listed(f.As(st.Admin), agent).LastUsedAt)
	use := func() {
		f.Used(agent, "", "", "")
		f.Used(person, "", "", "")
	}
	lastUses := func() []time.Time {
		return []time.Time{f.listed(f.As(st.Admin), agent).LastUsedAt, f.listed(f.As(st.Admin), person).LastUsedAt}
	}
	use()
	first, reads, writes := lastUses(), f.index.reads.Load(), f.index.writes.Load()
	f.Clock.Advance(time.Minute)
	require.Zero(t, testing.AllocsPerRun(100, use))
	require.Equal(t, []int64{reads, writes}, []int64{f.index.reads.Load(), f.index.writes.Load()})
	now := []time.Time{f.Clock.Now(), f.Clock.Now()}
	require.Equal(t, now, lastUses())

	f.crash()
	require.Equal(t, first, lastUses(), "a first use is stored at once")
	use()
	require.Equal(t, writes, f.index.writes.Load(), "coming back after a restart is no first use")
	f.Save()
	f.Save()
	require.Equal(t, writes+1, f.index.writes.Load())
	f.crash()
	require.Equal(t, now, lastUses())
	require.Empty(t, f.Audit("token_first_used"), "its creation has an entry")
}

func TestATokenThatArrivesOnAFullDiskIsListed(t *testing.T) {
	f := start(t)
	f.index.full.Store(true)
	runner := f.used(f.Authority.Runner("builder", []string{st.Tenant}, time.Minute))
	f.Used(runner, "", "", "")
	require.EqualValues(t, 1, f.index.writes.Load(), "not every request tries again")
	require.Equal(t, api.TokenActive, f.listed(f.As(st.Admin), runner).State)

	f.Clock.Advance(time.Hour)
	f.Save()
	f.Save()
	require.Equal(t, api.TokenExpired, f.listed(f.As(st.Admin), runner).State)
	f.index.full.Store(false)
	f.restart()
	require.Equal(t, runner.IssuedAt, f.listed(f.As(st.Admin), runner).LastUsedAt)
	require.Len(t, f.Audit("token_first_used"), 1)
}

func TestEndedTokensMakeWayAndActiveOnesNever(t *testing.T) {
	f := start(t)
	first := f.made()
	for range tokens.MaxTokens - 1 {
		f.Clock.Advance(time.Second)
		f.made()
	}
	_, err := f.Create(f.As(st.Contributor), laptop)
	require.Equal(t, projection.TooLarge, projection.CodeOf(err))

	late := f.usedAgent()
	f.crash()
	require.Equal(t, api.TokenActive, f.listed(f.As(st.Admin), late).State)
	require.NoError(t, f.Revoke(f.As(st.Admin), first.TokenID))
	f.made() // the operator's do not count against a member

	f.Clock.Advance(366 * 24 * time.Hour)
	f.usedAgent()
	f.Save()
	require.Len(t, f.all(f.As(st.Admin), ""), tokens.MaxTokens)
	require.Zero(t, f.listed(f.As(st.Admin), first))

	for range 30 {
		f.Used(f.usedPerson(), st.Tenant, st.Repository, "")
		f.Clock.Advance(2 * time.Hour)
	}
	f.Save()
	require.Len(t, f.all(f.As(st.Admin), "human"), 20)
	require.Len(t, st.Must(f.ListAll(f.Operator(), "", api.Page{Limit: 1000}))(t).Tokens, tokens.MaxTokens+20)
}
