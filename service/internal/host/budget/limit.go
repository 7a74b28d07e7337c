package budget

import (
	"cmp"
	"fmt"
	"math"
	"runtime/debug"

	"github.com/KimMachineGun/automemlimit/memlimit"

	"anteroom/config"
)

// DefaultLimit holds where neither the operator nor a cgroup sets one.
const DefaultLimit = 1 << 30

// LimitFor returns the process's memory: as configured, or else its cgroup's limit.
// Call it before the process is confined. Its error is config.Faults.
func LimitFor(cfg *config.Config) (int64, error) {
	cgroup, err := memlimit.FromCgroup()
	if err != nil || cgroup > math.MaxInt64/4 {
		cgroup = 0 // there is none, or it has no limit
	}
	return choose(cfg.MemoryLimit, int64(cgroup))
}

func choose(configured, cgroup int64) (int64, error) {
	if cgroup > 0 && configured > cgroup {
		return 0, config.Faults{{
			Where:   "ANTEROOM_MEMORY_LIMIT",
			Problem: fmt.Sprintf("is more than the %dMiB at which the kernel would end this process; lower it, or unset it to use that", cgroup>>20),
		}}
	}
	return cmp.Or(configured, cgroup, DefaultLimit), nil
}

// LimitGarbage has the collector keep the whole process within the budget. It leaves a
// fifth to the kernel's buffers and the pages of files, which a cgroup counts too.
func (b *Budget) LimitGarbage() {
	// Far below the limit, collecting half as often is worth the memory. An operator's GOGC stands.
	const usual, relaxed = 100, 200
	if chosen := debug.SetGCPercent(relaxed); chosen != usual {
		debug.SetGCPercent(chosen)
	}
	debug.SetMemoryLimit(min(b.limit-b.limit/5, debug.SetMemoryLimit(-1)))
}
