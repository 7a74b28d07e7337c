package quota_test

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"path/filepath"
	"testing"
	"testing/iotest"
	"testing/synctest"

	"github.com/stretchr/testify/require"

	"anteroom/dataroot"
	"anteroom/projection"
	"anteroom/service/internal/domain/quota"
	"anteroom/service/internal/host/budget"
	"anteroom/service/internal/host/connections"
	st "anteroom/service/internal/testkit/servicetest"
)

var ada, agentsOfAda = quota.Member{Subject: "ada"}, quota.Member{Subject: "ada", Agents: true}

// A machine has 512 MiB.
type machine struct {
	*quota.Machine
	budget *budget.Budget
	files  int
}

func inBubble(t *testing.T, test func(*testing.T, *machine)) {
	t.Helper()
	root := st.Must(dataroot.Open(filepath.Join(t.TempDir(), "data")))(t)
	defer root.Close()
	synctest.Test(t, func(t *testing.T) {
		m := &machine{budget: budget.New(512 << 20)}
		m.Machine = quota.NewMachine(m.budget, connections.New(m.budget.Connections()).MaxOwned(), func() (*dataroot.Spool, error) {
			m.files++
			return root.Spool()
		})
		test(t, m)
	})
}

func holdAll(t *testing.T, tenant *quota.Tenant, member func(int) quota.Member) (releases []func()) {
	for {
		release, err := tenant.Hold(member(len(releases)))
		if err != nil {
			require.Equal(t, projection.RateLimited, projection.CodeOf(err))
			return releases
		}
		releases = append(releases, release)
	}
}

func enter(t *testing.T, tenant *quota.Tenant, m quota.Member) (*quota.Visit, func()) {
	ctx, end := budget.Begin(t.Context())
	return st.Must(tenant.Enter(ctx, m, nil))(t), end
}

func TestAgentsThatWaitLeaveRoomForEverybodyElse(t *testing.T) {
	for name, member := range map[string]func(int) quota.Member{
		"of one member": func(int) quota.Member { return agentsOfAda },
		"of many":       func(i int) quota.Member { return quota.Member{Subject: fmt.Sprint(i), Agents: true} },
	} {
		inBubble(t, func(t *testing.T, m *machine) {
			acme := m.NewTenant(1)
			releases := holdAll(t, acme, member)
			require.GreaterOrEqual(t, len(releases), 2000, name)
			for range 100 {
				st.Must(acme.Hold(ada))(t)
				st.Must(m.NewTenant(1).Hold(quota.Member{Subject: "bo", Agents: true}))(t)
			}
			for _, release := range releases {
				release()
			}
			require.Greater(t, len(holdAll(t, acme, member)), len(releases)-200, "a release frees a place, and a refusal takes none")
		})
	}
}

func TestOpenRequestsOfOneMemberLeaveRoomForTheNext(t *testing.T) {
	inBubble(t, func(t *testing.T, m *machine) {
		acme := m.NewTenant(1)
		ctx, end := budget.Begin(t.Context())
		var err error
		for range 3000 {
			if _, err = acme.Enter(ctx, agentsOfAda, nil); err != nil {
				break
			}
		}
		require.Equal(t, projection.RateLimited, projection.CodeOf(err))
		enter(t, acme, ada)
		enter(t, acme, quota.Member{Subject: "bo", Agents: true})
		end()
		enter(t, acme, agentsOfAda)
	})
}

func TestABodyTakesMemoryOnlyOnceItHasArrived(t *testing.T) {
	inBubble(t, func(t *testing.T, m *machine) {
		for _, size := range []int{0, 100, 100_000, 3 << 20} {
			body := make([]byte, size)
			_, _ = rand.NewChaCha8([32]byte{}).Read(body)
			for _, declared := range []int64{int64(size), 32 << 20} {
				visit, end := enter(t, m.NewTenant(1), ada)
				from, client := io.Pipe()
				go func() {
					_, _ = client.Write(body)
					client.CloseWithError(map[bool]error{false: io.ErrNoProgress}[m.budget.Usage().KeptBytes == 0])
				}()
				require.True(t, bytes.Equal(body, st.Must(visit.Receive(from, declared, 4))(t)))
				require.GreaterOrEqual(t, m.budget.Usage().KeptBytes, int64(4*size-16<<10))
				end()
			}
		}
		visit, end := enter(t, m.NewTenant(1), ada)
		defer end()
		_, err := visit.Receive(iotest.ErrReader(io.ErrUnexpectedEOF), 3<<20, 4)
		require.ErrorIs(t, err, io.ErrUnexpectedEOF)
	})
}

func TestAnswersThatNobodyTakesGoToTheDisk(t *testing.T) {
	inBubble(t, func(t *testing.T, m *machine) {
		acme, answer := m.NewTenant(1), bytes.Repeat([]byte("0123456789"), 100_000)
		stream := func(member quota.Member) (io.ReadWriter, error) {
			ctx, end := budget.Begin(t.Context())
			t.Cleanup(end)
			visit := st.Must(acme.Enter(ctx, member, nil))(t)
			require.NoError(t, acme.Job(ctx).Reserve(1<<20))
			return visit.Detour(0, false)
		}
		var detour io.ReadWriter
		for detour == nil {
			require.Zero(t, m.budget.Usage().KeptBytes, "memory for work is not the client's to hold")
			detour = st.Must(stream(ada))(t)
		}
		require.Equal(t, 1, m.files)
		st.Must(detour.Write(answer))(t)
		require.NotZero(t, m.budget.Usage().KeptBytes)
		require.True(t, bytes.Equal(answer, st.Must(io.ReadAll(detour))(t)))
		require.Zero(t, m.budget.Usage().KeptBytes)
		require.Nil(t, st.Must(stream(quota.Member{Subject: "bo"}))(t), "somebody else still finds memory")

		var err error
		for i := 0; err == nil && i < 1000; i++ {
			visit, end := enter(t, acme, ada)
			t.Cleanup(end)
			_, err = visit.Detour(5<<20, true)
		}
		require.Equal(t, projection.RateLimited, projection.CodeOf(err))
		visit, end := enter(t, acme, quota.Member{Subject: "bo"})
		defer end()
		require.NotNil(t, st.Must(visit.Detour(5<<20, true))(t))
	})
}

func TestFewOfAMembersReadsAreWorkedOnAtOnce(t *testing.T) {
	inBubble(t, func(t *testing.T, m *machine) {
		acme := m.NewTenant(1)
		for _, answer := range []func(*quota.Visit){
			(*quota.Visit).Finish,
			func(v *quota.Visit) { st.Must(v.Detour(100, true))(t) },
			func(v *quota.Visit) { st.Must(io.ReadAll(st.Must(v.Detour(20<<20, true))(t)))(t) },
		} {
			var (
				working []*quota.Visit
				ends    []func()
			)
			for {
				visit, end := enter(t, acme, ada)
				ends = append(ends, end)
				if err := visit.AwaitTurn(t.Context()); err != nil {
					require.Equal(t, projection.Overloaded, projection.CodeOf(err))
					break
				}
				working = append(working, visit)
			}
			require.Len(t, working, 8)
			st.Must(acme.Turn(t.Context(), agentsOfAda))(t)()
			answer(working[0])
			st.Must(acme.Turn(t.Context(), ada))(t)() // a client that is slow to read has no turn
			for _, end := range ends {
				end()
			}
		}
	})
}
