// Package terminal turns what a sandbox writes into a screen and a transcript
// that are safe to show anywhere: neither holds a control sequence.
//
// The bytes are hostile, and emulating them can cost far more than sending them.
// So the transcript, which is cheap, is always whole, while the screen is drawn
// behind it, on a share of one core, and skips ahead when it falls too far back.
package terminal

import (
	"bytes"
	"io"
	"sync"
	"time"

	"anteroom/service/api"
)

const (
	// Past maxBacklog undrawn bytes, the screen starts afresh with the last keptBacklog.
	maxBacklog, keptBacklog = 128 << 10, 16 << 10
	// After drawing for drawTime, a terminal sleeps restFactor times as long.
	drawTime, restFactor = 5 * time.Millisecond, 3
	chunkBytes           = 128
	// finalDrawTime bounds the drawing that is left when the command ends.
	finalDrawTime = 3 * time.Second
)

// Memory is the most that a terminal of that size needs, apart from its transcript.
func Memory(size api.TerminalSize) int64 {
	// The emulator's parser has a fixed buffer of 4 MiB.
	return 5<<20 + 600*int64(size.Cols*size.Rows)
}

// Terminal is safe for concurrent use.
type Terminal struct {
	reply      func([]byte)
	changed    func()
	wake, done chan struct{}

	mu         sync.Mutex
	transcript *transcript
	backlog    []byte
	skipped    bool
	size       api.TerminalSize
	screen     *api.Screen
	closed     time.Time
}

// New starts a terminal. reply gets its answers to a program's questions, and
// changed is called when there is more to show. Neither may block.
func New(size api.TerminalSize, reply func([]byte), changed func()) *Terminal {
	t := &Terminal{
		reply: reply, changed: changed, wake: make(chan struct{}, 1), done: make(chan struct{}),
		transcript: newTranscript(), size: size,
	}
	t.wake <- struct{}{}
	go t.draw()
	return t
}

var _ io.Writer = (*Terminal)(nil)

// Write takes a command's output, and never waits for the screen.
func (t *Terminal) Write(output []byte) (int, error) {
	t.update(func() {
		t.transcript.write(output)
		if t.backlog = append(t.backlog, output...); len(t.backlog) > maxBacklog {
			t.skip()
		}
	})
	return len(output), nil
}

func (t *Terminal) skip() {
	t.backlog, t.skipped = t.backlog[len(t.backlog)-keptBacklog:], true
	if i := bytes.IndexByte(t.backlog[:keptBacklog/2], '\n'); i >= 0 {
		t.backlog = t.backlog[i+1:]
	}
}

// Resize takes a valid size.
func (t *Terminal) Resize(size api.TerminalSize) { t.update(func() { t.size = size }) }

// Close draws what is left. The screen and the transcript stay readable.
func (t *Terminal) Close() {
	t.update(func() {
		if t.closed = time.Now(); len(t.backlog) > 2*keptBacklog {
			t.skip()
		}
	})
	<-t.done
}

func (t *Terminal) update(change func()) {
	t.mu.Lock()
	change()
	t.mu.Unlock()
	select {
	case t.wake <- struct{}{}:
	default:
	}
}

// Text returns the transcript from a byte offset on.
func (t *Terminal) Text(from int) string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.transcript.text.String()[from:]
}

// Screen returns every row as last drawn, or nil. It is shared: never change it.
func (t *Terminal) Screen() *api.Screen {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.screen
}

// next takes a chunk of the backlog.
func (t *Terminal) next() (output []byte, size api.TerminalSize, reset bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	n := min(chunkBytes, len(t.backlog))
	output, reset = t.backlog[:n:n], t.skipped
	t.backlog, t.skipped = t.backlog[n:], false
	return output, t.size, reset
}

func (t *Terminal) draw() {
	defer close(t.done)
	e := &emulator{reply: t.reply}
	defer e.close()
	for {
		began := time.Now()
		for {
			output, size, reset := t.next()
			if e.feed(output, size, reset); len(output) == 0 || time.Since(began) > drawTime {
				break
			}
		}
		screen := e.screen()

		t.mu.Lock()
		t.screen = screen
		closed, behind := t.closed, len(t.backlog) > 0
		t.mu.Unlock()
		t.changed()

		switch {
		case closed.IsZero():
			time.Sleep(restFactor * min(time.Since(began), 20*drawTime))
			if !behind {
				<-t.wake
			}
		case !behind || time.Since(closed) > finalDrawTime:
			return
		}
	}
}
