package budget

import (
	"math"
	"sync"
	"time"
)

// memory is how long work is remembered: after it, about a third still counts.
const memory = time.Second

// meter is the processor time that a tenant has used lately.
type meter struct {
	mu   sync.Mutex
	used float64
	at   time.Duration
}

// add counts more work, and returns the number of processors that were kept busy.
func (m *meter) add(now, work time.Duration) float64 {
	m.mu.Lock()
	defer m.mu.Unlock()
	if now > m.at {
		m.used, m.at = m.used*math.Exp(float64(m.at-now)/float64(memory)), now
	}
	m.used += float64(work) / float64(memory)
	return m.used
}
