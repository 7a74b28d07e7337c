package budget

import (
	"context"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"anteroom/projection"
)

const mib = 1 << 20

// inBubble runs a test on a budget of 512 MiB and two processors, with a clock of its own.
func inBubble(t *testing.T, test func(*testing.T, *Budget)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		b := New(512 * mib)
		b.cores = 2
		test(t, b)
	})
}

func begin(ctx context.Context, s *Share) (*Job, func()) {
	ctx, end := Begin(ctx)
	return s.Job(ctx), end
}

func busyFor(d time.Duration) func() error {
	return func() error { time.Sleep(d); return nil }
}

func TestTheLimitIsTheOperatorsOrTheCgroupsOrOneGiB(t *testing.T) {
	for _, c := range [][3]int64{{0, 0, 1 << 30}, {0, 512 * mib, 512 * mib}, {256 * mib, 512 * mib, 256 * mib}, {4 << 30, 0, 4 << 30}} {
		limit, err := choose(c[0], c[1])
		require.NoError(t, err)
		require.Equal(t, c[2], limit)
	}
	_, err := choose(1<<30, 512*mib)
	require.ErrorContains(t, err, "ANTEROOM_MEMORY_LIMIT: is more than the 512MiB")
}

func TestTenantsTakeTurns(t *testing.T) {
	inBubble(t, func(t *testing.T, b *Budget) {
		var order []string
		var all sync.WaitGroup
		for _, name := range []string{"a", "b", "c"} {
			s := b.NewShare()
			for range map[string]int{"a": 5, "b": 2, "c": 1}[name] {
				all.Go(func() {
					assert.NoError(t, s.Job(t.Context()).Step(70*mib, func() error {
						order = append(order, name)
						time.Sleep(time.Second)
						return nil
					}))
				})
				synctest.Wait()
			}
		}
		all.Wait()
		require.Equal(t, []string{"a", "b", "c", "a", "b", "a", "a", "a"}, order)
	})
}

func TestATenantLeavesAProcessorFreeOnlyWhileAnotherIsAbout(t *testing.T) {
	inBubble(t, func(t *testing.T, b *Budget) {
		busy, other := b.NewShare(), b.NewShare()
		fourSteps := func() time.Duration {
			began := time.Now()
			var all sync.WaitGroup
			for range 4 {
				all.Go(func() { assert.NoError(t, busy.Job(t.Context()).Step(mib, busyFor(100*time.Millisecond))) })
			}
			all.Wait()
			return time.Since(began)
		}
		require.Equal(t, 200*time.Millisecond, fourSteps())
		require.NoError(t, other.Pace(t.Context()))
		require.Equal(t, 400*time.Millisecond, fourSteps())
		time.Sleep(longestYield)
		require.Equal(t, 200*time.Millisecond, fourSteps())
	})
}

func TestAWaitEndsWithItsClientOrWithARefusal(t *testing.T) {
	inBubble(t, func(t *testing.T, b *Budget) {
		holder, end := begin(t.Context(), b.NewShare())
		require.NoError(t, holder.Reserve(96*mib))

		leaving, leave := context.WithTimeout(t.Context(), time.Second)
		defer leave()
		left, _ := begin(leaving, b.NewShare())
		require.ErrorIs(t, left.Reserve(96*mib), context.DeadlineExceeded)
		require.ErrorIs(t, left.Step(1, func() error { panic("its client has left") }), context.DeadlineExceeded)

		began := time.Now()
		patient, _ := begin(t.Context(), b.NewShare())
		require.Equal(t, projection.Overloaded, projection.CodeOf(patient.Reserve(96*mib)))
		require.Equal(t, MaxWait, time.Since(began))

		end()
		require.Equal(t, Usage{}, b.Usage())
	})
}

func TestSmallNeedsPassALargeOneWithoutStarvingIt(t *testing.T) {
	inBubble(t, func(t *testing.T, b *Budget) {
		ctx, stop := context.WithCancel(t.Context())
		var all sync.WaitGroup
		for i := range 6 {
			s := b.NewShare()
			all.Go(func() {
				for time.Sleep(time.Duration(i) * 17 * time.Millisecond); ctx.Err() == nil; {
					_ = s.Job(ctx).Step(15*mib, busyFor(100*time.Millisecond))
				}
			})
		}
		time.Sleep(time.Second)
		began := time.Now()
		require.NoError(t, b.NewShare().Job(ctx).Step(72*mib, busyFor(0)))
		require.LessOrEqual(t, time.Since(began), 200*time.Millisecond)
		stop()
		all.Wait()
	})
}

func TestATenantThatIsStuckLeavesMemoryToOthers(t *testing.T) {
	for _, size := range []int64{100 << 10, 4 * mib, 200 * mib} {
		inBubble(t, func(t *testing.T, b *Budget) {
			ctx, stop := context.WithCancel(t.Context())
			stuck := b.NewShare()
			var all sync.WaitGroup
			for range 300 {
				job, end := begin(ctx, stuck)
				all.Go(func() { _ = job.Reserve(size); <-ctx.Done(); end() })
			}
			synctest.Wait()
			for _, need := range []int64{100 << 10, 30 * mib} {
				began := time.Now()
				job, end := begin(ctx, b.NewShare())
				require.NoError(t, job.Reserve(need))
				require.Zero(t, time.Since(began))
				end()
			}
			stop()
			all.Wait()
		})
	}
}

func TestKeepDrawsOnWhatWasReservedAndNeverWaits(t *testing.T) {
	inBubble(t, func(t *testing.T, b *Budget) {
		first, _ := begin(t.Context(), b.NewShare())
		require.NoError(t, first.Reserve(90*mib))
		require.NoError(t, first.Keep(90*mib))
		require.EqualValues(t, 90*mib, b.Usage().KeptBytes)

		second, end := begin(t.Context(), b.NewShare())
		require.NoError(t, second.Keep(100<<10))
		require.NoError(t, second.Keep(30*mib))
		require.Equal(t, projection.Overloaded, projection.CodeOf(second.Keep(10*mib)))
		require.Equal(t, projection.TooLarge, projection.CodeOf(second.Keep(300*mib)))
		end()
		require.EqualValues(t, 90*mib, b.Usage().KeptBytes)
	})
}

func TestWhatRunsWithinARequestDrawsOnItsLoan(t *testing.T) {
	inBubble(t, func(t *testing.T, b *Budget) {
		s := b.NewShare()
		request, end := Begin(t.Context())
		require.NoError(t, s.Job(request).Reserve(2*mib))
		push, endPush := Begin(request)
		require.NoError(t, s.Job(push).Keep(mib))
		require.EqualValues(t, 2*mib, b.Usage().KeptBytes)

		require.NoError(t, s.Job(request).Reserve(120*mib))
		part, endPart := s.Job(push).Part(push)
		require.NoError(t, part.Reserve(60*mib), "it does not wait for itself")
		endPart()
		endPush()
		end()

		part, endPart = s.Job(t.Context()).Part(t.Context())
		require.NoError(t, part.Keep(3*mib))
		inner, endInner := part.Part(t.Context())
		require.NoError(t, inner.Keep(5*mib))
		endInner()
		require.EqualValues(t, 3*mib, b.Usage().KeptBytes)
		endPart()
		require.Equal(t, Usage{}, b.Usage())
	})
}

func TestALastingLoanKeepsNoRequestWaiting(t *testing.T) {
	inBubble(t, func(t *testing.T, b *Budget) {
		s := b.NewShare()
		first, err := s.Borrow(t.Context(), 20*mib)
		require.NoError(t, err)
		require.True(t, first.Raise(30*mib))
		require.False(t, first.Raise(40*mib))
		job, end := begin(t.Context(), b.NewShare())
		defer end()
		require.NoError(t, job.Reserve(120*mib))

		began := time.Now()
		time.AfterFunc(time.Hour, first.Return)
		_, err = s.Borrow(t.Context(), 6*mib)
		require.NoError(t, err)
		require.Equal(t, time.Hour, time.Since(began))
	})
}

func TestOnlyAJobThatHoldsMemoryLosesPatience(t *testing.T) {
	inBubble(t, func(t *testing.T, b *Budget) {
		job, end := begin(t.Context(), b.NewShare())
		defer end()
		empty, _ := job.Patience(t.Context())
		require.NoError(t, job.Reserve(mib))
		holding, cancel := job.Patience(t.Context())
		defer cancel()
		<-holding.Done()
		require.Equal(t, projection.Overloaded, projection.CodeOf(context.Cause(holding)))
		require.NoError(t, empty.Err())
	})
}

func TestATenantFindsOnlyItsOwnCachedValues(t *testing.T) {
	b := New(512 * mib)
	mine, theirs := b.NewShare().Job(t.Context()), b.NewShare().Job(t.Context())
	mine.Cache("key", 1, 8)
	mine.Cache("huge", 2, 30*mib)
	for _, c := range []struct {
		job  *Job
		key  string
		want any
	}{{mine, "key", 1}, {theirs, "key", nil}, {mine, "huge", nil}} {
		got, _ := c.job.Cached(c.key)
		require.Equal(t, c.want, got)
	}
}

// Jobs reserve, keep, step and leave at random. No pool is ever overdrawn, nobody waits
// until refused although every holder ends, and in the end all is given back.
func TestAnyMixOfJobsStaysWithinTheBudget(t *testing.T) {
	for seed := range uint64(30) {
		inBubble(t, func(t *testing.T, b *Budget) {
			shares := []*Share{b.NewShare(), b.NewShare(), b.NewShare()}
			var stepping atomic.Int64
			var all sync.WaitGroup
			for i := range uint64(60) {
				r := rand.New(rand.NewPCG(seed, i))
				size := func() int64 { return 1 + r.Int64N(1<<(14+r.IntN(14))) }
				pause := func() time.Duration { return time.Duration(r.IntN(50)) * time.Millisecond }
				ctx, leave := context.WithTimeout(t.Context(), pause()+time.Duration(r.IntN(4))*MaxWait/4)
				job, end := begin(ctx, shares[r.IntN(3)])
				all.Go(func() {
					defer leave()
					defer end()
					time.Sleep(pause())
					_ = job.Reserve(size())
					_ = job.Keep(size())
					for range 3 {
						part, endPart := job.Part(ctx)
						_ = part.Keep(size())
						defer endPart()
						need := size()
						_ = job.Step(need, func() error {
							if need > smallStep {
								assert.LessOrEqual(t, stepping.Add(b.steps.clamp(need)), b.steps.capacity)
								defer stepping.Add(-b.steps.clamp(need))
							}
							assert.LessOrEqual(t, b.Usage().KeptBytes, b.small.capacity+b.large.capacity)
							time.Sleep(pause())
							return nil
						})
					}
				})
			}
			began := time.Now()
			all.Wait()
			require.Less(t, time.Since(began), MaxWait/4, "seed %d", seed)
			require.Equal(t, Usage{}, b.Usage(), "seed %d", seed)
			require.Empty(t, b.steps.line)
		})
	}
}

func TestWhatNeverWaitsCannotKeepAnotherTenantWaiting(t *testing.T) {
	inBubble(t, func(t *testing.T, b *Budget) {
		busy, other := b.NewShare(), b.NewShare()
		var readers sync.WaitGroup
		for i := range 6 {
			readers.Go(func() {
				time.Sleep(time.Duration(i) * 100 * time.Millisecond)
				for range 60 {
					job, end := begin(t.Context(), busy)
					_ = job.Keep(16 * mib) // a refused one tries again
					time.Sleep(time.Second)
					end()
				}
			})
		}
		time.Sleep(time.Second)
		job, end := begin(t.Context(), other)
		began := time.Now()
		assert.NoError(t, job.Reserve(90*mib))
		assert.LessOrEqual(t, time.Since(began), 2*time.Second)
		end()
		readers.Wait()
	})
}

func TestAJobThatHasMadeItsChangeIsNotRefused(t *testing.T) {
	inBubble(t, func(t *testing.T, b *Budget) {
		hog, endHog := begin(t.Context(), b.NewShare())
		require.NoError(t, hog.Reserve(96*mib))
		go func() { assert.NoError(t, hog.Step(72*mib, busyFor(3*MaxWait))) }()
		synctest.Wait()
		job, end := begin(t.Context(), b.NewShare())
		require.Equal(t, projection.Overloaded, projection.CodeOf(job.Keep(40*mib)))
		require.Equal(t, projection.Overloaded, projection.CodeOf(job.Step(72*mib, busyFor(0))))
		job.Committed()
		require.NoError(t, job.Keep(40*mib))
		require.NoError(t, job.Step(72*mib, busyFor(0)))
		end()
		endHog()
		require.Zero(t, b.Usage().KeptBytes)
	})
}
