package delivery_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/domain/maintenance"
	"anteroom/service/internal/domain/proposal"
	"anteroom/service/internal/testkit/gittest"
	st "anteroom/service/internal/testkit/servicetest"
)

func TestPurgingAnOutsideChangeSaysWhatTheHistoryKeeps(t *testing.T) {
	t.Parallel()
	m := newTeam(t, st.Options{})
	m.push(st.Files{"docs/key.md": "secret\n"})
	m.push(st.Files{"docs/key.md": "", "docs/deploy.md": friday, "src/main.go": "package other\n"})
	p := m.outside()
	m.reject(p)
	for range 2 {
		assert.Equal(t, []string{"docs/deploy.md", "docs/key.md"}, st.Must(maintenance.Purge(t.Context(), m.As(st.Admin), p.ID))(t).Remains)
	}
	m.settled()
}

func TestALostAnswerIsSettledAfterARestart(t *testing.T) {
	for _, what := range []string{"adopting", "putting back", "purging"} {
		for _, landed := range []bool{true, false} {
			t.Run(fmt.Sprint(what, ", landed: ", landed), func(t *testing.T) {
				t.Parallel()
				m := newTeam(t, st.Options{})
				closed := m.Publish(m.As(st.Contributor), "docs", st.Files{"docs/key.md": "secret\n"})
				m.reject(closed)
				m.push(st.Files{"docs/deploy.md": friday})
				p := m.outside()
				rv, lost := m.Decide(m.As(st.Admin), p, api.Accept), false
				m.forge.Intercept(func(c *gittest.Call) gittest.Fault {
					if !lost && c.Step != gittest.Push {
						return gittest.None
					}
					if !lost && landed {
						c.Apply()
					}
					lost = true
					return gittest.Drop
				})
				var err error
				want := map[string]api.State{"adopting": api.Accepted, "putting back": api.Rejected, "purging": api.Published}[what]
				if what == "purging" {
					_, err = maintenance.Purge(t.Context(), m.As(st.Admin), closed.ID)
				} else {
					_, err = m.Conclude(m.As(st.Admin), rv.ID, map[api.State]api.Decision{api.Accepted: api.Accept, api.Rejected: api.Reject}[want])
				}
				requireCode(t, projection.DeliveryUnknown, err)
				m.forge.Heal()
				m.Restart()

				assert.Equal(t, want, m.get(p.ID).State)
				assert.Equal(t, want == api.Accepted, m.served("")["docs/deploy.md"] == friday)
				if what == "purging" {
					assert.Len(t, m.forge.Refs(), 1)
					assert.False(t, m.get(closed.ID).Purged, "its bytes are still on the disk")
					assert.True(t, st.Must(maintenance.Purge(t.Context(), m.As(st.Admin), closed.ID))(t).Purged)
					m.reject(p)
				}
				m.settled()
			})
		}
	}
}

func TestAReasonOutlastsALostAnswerAndTheNextFetch(t *testing.T) {
	t.Parallel()
	m := newTeam(t, st.Options{})
	p := m.Publish(m.As(st.Contributor), "docs", st.Files{"docs/a.md": "a\n"})
	lost := false
	m.forge.Intercept(func(c *gittest.Call) gittest.Fault {
		if !lost && c.Step != gittest.Push {
			return gittest.None
		}
		if !lost {
			c.Apply()
		}
		lost = true
		return gittest.Drop
	})
	_, err := proposal.Withdraw(t.Context(), m.As(st.Contributor), p.ID, api.Withdraw{Reason: "The wrong file."})
	requireCode(t, projection.DeliveryUnknown, err)
	m.forge.Heal()
	m.Restart()
	m.settled()
	assert.Equal(t, "The wrong file.", m.get(p.ID).ClosedReason)
	assert.NotContains(t, m.forge.Git("log", "--all"), "The wrong file.")
}
