package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/testkit/gittest"
)

// limitFiles makes every write of the service past an offset fail.
func (s *site) limitFiles(size uint64) {
	assert.NoError(s.t, unix.Prlimit(s.Pid(), unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: size, Max: unix.RLIM_INFINITY}, nil))
}

// The remote takes the push, and the service cannot write down that it did.
func TestDiskFailsAtEveryStep(t *testing.T) {
	everyStep(t, blow{
		strike: func(s *site, _ func()) gittest.Fault { s.limitFiles(0); return gittest.None },
		mend:   func(s *site) { s.limitFiles(unix.RLIM_INFINITY) },
		codes:  []api.Code{projection.DeliveryUnknown},
	})
}

func TestNothingIsPushedThatCouldNotBeJournalled(t *testing.T) {
	t.Parallel()
	forge := seededForge(t)
	s := openSite(t, plainOn("handbook", forge))
	d := s.driver(t, "handbook")
	d.refresh()
	for _, what := range deliveries {
		send := what.prepare(d, what.name)
		before := forge.Refs()
		s.limitFiles(0)
		_, err := send(t.Context())
		refusedWith(t, err, projection.StorageFull, "")
		require.Equal(t, before, forge.Refs())
		require.Equal(t, guide, d.Text("docs/guide.md"))

		s.limitFiles(unix.RLIM_INFINITY)
		id, err := send(t.Context())
		require.NoError(t, err)
		require.Equal(t, what.ends, d.reread(api.Proposal{ID: id}).State)
	}
	d.agreesWith(forge.Repo)
}
