package quota_test

import (
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"anteroom/projection"
	"anteroom/service/internal/domain/quota"
	"anteroom/service/internal/host/budget"
)

// holdAll has many requests ask at once, and returns the releases of those that were let in.
func holdAll(tenant *quota.Tenant) (releases []func()) {
	var mu sync.Mutex
	var group sync.WaitGroup
	for range 400 {
		group.Go(func() {
			if release, err := tenant.Hold(); err == nil {
				mu.Lock()
				defer mu.Unlock()
				releases = append(releases, release)
			}
		})
	}
	group.Wait()
	return releases
}

func TestATenantHolds256Requests(t *testing.T) {
	machine := quota.NewMachine(budget.New(budget.DefaultLimit))
	tenant := machine.NewTenant(1)
	releases := holdAll(tenant)
	require.Len(t, releases, 256)
	_, err := tenant.Hold()
	require.Equal(t, projection.RateLimited, projection.CodeOf(err))
	require.Len(t, holdAll(machine.NewTenant(1)), 256, "another tenant has its own")

	for _, release := range releases[:10] {
		release()
	}
	require.Len(t, holdAll(tenant), 10, "a release frees one place, and a refusal takes none")
}
