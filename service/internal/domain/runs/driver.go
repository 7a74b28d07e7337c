package runs

import (
	"sync"

	"anteroom/service/api"
)

// A driver is the one viewer whose window the terminal follows: the last that typed, or
// else the first of the run's owner.
type driver struct {
	mu      sync.Mutex
	viewer  *viewer
	size    api.TerminalSize
	resized chan struct{}
}

func newDriver() *driver {
	return &driver{size: api.TerminalSize{Cols: 80, Rows: 24}, resized: make(chan struct{}, 1)}
}

func (d *driver) terminalSize() api.TerminalSize {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.size
}

// hear takes note of a viewer. Its window is zero if it has told of none.
func (d *driver) hear(v *viewer, window api.TerminalSize, owns, typed bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if typed || owns && d.viewer == nil {
		d.viewer = v
	}
	if d.viewer == v && window.Valid() && window != d.size {
		d.size = window
		offer(d.resized, struct{}{})
	}
}

func (d *driver) forget(v *viewer) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.viewer == v {
		d.viewer = nil
	}
}
