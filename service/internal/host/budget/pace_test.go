package budget

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// A client sends one request after another, each of so much work, with a pause between them.
type client struct {
	share       *Share
	work, pause time.Duration
}

// run says how many requests each tenant got through in two seconds, and which were ever delayed.
func run(ctx context.Context, clients ...client) (served map[*Share]*atomic.Int64, delayed *sync.Map) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	served, delayed = map[*Share]*atomic.Int64{}, &sync.Map{}
	for _, c := range clients {
		served[c.share] = &atomic.Int64{}
	}
	var all sync.WaitGroup
	for _, c := range clients {
		all.Go(func() {
			for ctx.Err() == nil {
				began := time.Now()
				if c.share.Pace(ctx); time.Since(began) > 0 { //nolint:errcheck // it fails only at the end
					delayed.Store(c.share, true)
				}
				time.Sleep(requestWork + c.work)
				c.share.Charge(c.work)
				served[c.share].Add(1)
				time.Sleep(c.pause)
			}
		})
	}
	all.Wait()
	return served, delayed
}

func wasDelayed(delayed *sync.Map, s *Share) bool {
	_, was := delayed.Load(s)
	return was
}

func TestPacingFollowsContention(t *testing.T) {
	const alone = 2 * int64(2*time.Second/requestWork)
	for name, c := range map[string]struct {
		pause       time.Duration
		least, most float64
	}{
		"two requests a second cost a busy tenant little": {500 * time.Millisecond, 0.9, 1},
		"a steady neighbour is given room":                {2 * time.Millisecond, 0.2, 0.35},
	} {
		t.Run(name, func(t *testing.T) {
			inBubble(t, func(t *testing.T, b *Budget) {
				busy, quiet := b.NewShare(), b.NewShare()
				served, delayed := run(t.Context(), client{share: busy}, client{share: busy}, client{share: quiet, pause: c.pause})
				require.InDelta(t, (c.least+c.most)/2, float64(served[busy].Load())/float64(alone), (c.most-c.least)/2)
				require.False(t, wasDelayed(delayed, quiet))
			})
		})
	}
}

func TestNobodyIsPacedWithoutContention(t *testing.T) {
	for name, pauses := range map[string][]time.Duration{
		"alone": {0}, "equally busy": {0, 0, 0}, "with room to spare": {2 * time.Millisecond, 20 * time.Millisecond},
	} {
		t.Run(name, func(t *testing.T) {
			inBubble(t, func(t *testing.T, b *Budget) {
				var clients []client
				for _, pause := range pauses {
					clients = append(clients, client{share: b.NewShare(), pause: pause})
				}
				_, delayed := run(t.Context(), clients...)
				for _, c := range clients {
					require.False(t, wasDelayed(delayed, c.share))
				}
			})
		})
	}
}

func TestWorkCountsAndNotRequests(t *testing.T) {
	inBubble(t, func(t *testing.T, b *Budget) {
		heavy, light := b.NewShare(), b.NewShare()
		tab := client{share: heavy, work: 20 * time.Millisecond}
		served, delayed := run(t.Context(), tab, tab, client{share: light, pause: 10 * time.Millisecond})
		require.Less(t, served[heavy].Load(), served[light].Load()/3, "of the 200 that each could make")
		require.False(t, wasDelayed(delayed, light))
	})
}

func TestALongAnswerHasGapsOnlyWhileAnotherTenantIsServed(t *testing.T) {
	inBubble(t, func(t *testing.T, b *Budget) {
		busy := b.NewShare()
		send := func() time.Duration {
			began, job := time.Now(), busy.Job(t.Context())
			require.NoError(t, busy.Pace(t.Context()))
			for range 200 {
				job.Yield(time.Millisecond)
			}
			return time.Since(began)
		}
		require.Zero(t, send())
		require.NoError(t, b.NewShare().Pace(t.Context()))
		require.InDelta(t, 400*time.Millisecond, send(), float64(10*time.Millisecond), "half a processor")
		time.Sleep(longestYield)
		require.Zero(t, send())
	})
}
