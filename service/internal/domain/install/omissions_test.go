package install_test

import (
	"context"
	"fmt"
	"runtime"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"anteroom/service/internal/domain/install"
	st "anteroom/service/internal/testkit/servicetest"
)

func TestAPagePaysOnlyForItsOwnProjectsAndNotForLargeOnes(t *testing.T) {
	h := holding(t, install.QuickFiles+2, func(i int) string {
		if i == 0 {
			return "skills/a/.envrc"
		}
		return fmt.Sprintf("docs/%d/.%d", i%10, i)
	}).As(st.Reader)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	small := st.Must(install.LeftOut(h, "skills/a/.envrc"))(t)[0]
	runtime.ReadMemStats(&after)
	requireReasons(t, map[string]string{"skills/a/.envrc": "hidden"}, small.First)
	require.Less(t, after.Mallocs-before.Mallocs, uint64(install.QuickFiles))

	for _, name := range []string{"", "docs/9/.9999"} {
		_, err := install.LeftOutIfQuick(t.Context(), h, name)
		require.ErrorIs(t, err, install.ErrNotQuick)
	}
	all := st.Must(install.LeftOut(h, "", "docs/9/.9999"))(t)
	require.Len(t, all[0].First, install.MaxOmissions)
	require.Equal(t, install.QuickFiles+2, all[0].Total)
	require.Len(t, all[1].First, 1, "its own page names what the top's has no room for")
}

func TestAPageDoesNotWaitOutABusyBudget(t *testing.T) {
	t.Parallel()
	h := holding(t, 1, document).As(st.Reader)
	busy, release := context.WithCancel(t.Context())
	var started, steps sync.WaitGroup
	for range runtime.GOMAXPROCS(0) {
		started.Add(1)
		steps.Go(func() { _ = h.Job.Step(1<<20, func() error { started.Done(); <-busy.Done(); return nil }) })
	}
	started.Wait()
	_, err := install.LeftOutIfQuick(t.Context(), h, document(0))
	release()
	steps.Wait()
	require.ErrorIs(t, err, install.ErrNotQuick)
}
