package config

import (
	"math"
	"strings"

	"github.com/dustin/go-humanize"
)

// MinMemoryLimit is the least that ANTEROOM_MEMORY_LIMIT may be.
const MinMemoryLimit = 128 << 20

func (l *loader) memoryLimit() {
	var v struct {
		Limit string `env:"MEMORY_LIMIT"`
	}
	if l.parse(&v); v.Limit == "" {
		return
	}
	limit, err := humanize.ParseBytes(v.Limit)
	// The library would read 1,5GiB as 15GiB.
	if err != nil || strings.Contains(v.Limit, ",") || limit < MinMemoryLimit || limit > math.MaxInt64/4 {
		l.fault(prefix+"MEMORY_LIMIT", "must be a size of %dMiB or more with its unit, such as 512MiB or 1.5GiB", MinMemoryLimit>>20)
		return
	}
	l.config.MemoryLimit = int64(limit)
}
