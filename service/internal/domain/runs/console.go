package runs

import (
	"sync"
	"sync/atomic"

	"anteroom/service/api"
	"anteroom/service/internal/text/terminal"
)

// console is where a run's slot and its viewers meet. It lasts while any has it attached.
type console struct {
	users    int // under Service.mu
	viewers  atomic.Int32
	terminal atomic.Pointer[terminal.Terminal]
	changed  signal
	driver   *driver
	input    chan api.TerminalInput

	once sync.Once
	// ending may be read once killed is closed.
	killed chan struct{}
	ending ending
}

func (s *Service) attach(run ref) *console {
	s.mu.Lock()
	defer s.mu.Unlock()
	c := s.consoles[run]
	if c == nil {
		c = &console{driver: newDriver(), input: make(chan api.TerminalInput), killed: make(chan struct{})}
		s.consoles[run] = c
	}
	c.users++
	return c
}

func (s *Service) detach(run ref) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.consoles[run].users--; s.consoles[run].users == 0 {
		delete(s.consoles, run)
	}
}

func (c *console) kill(e ending) {
	c.once.Do(func() {
		c.ending = e
		close(c.killed)
	})
}

func (c *console) isKilled() bool {
	select {
	case <-c.killed:
		return true
	default:
		return false
	}
}
