// Package terminal turns what a sandbox writes into a screen and a transcript
// that are safe to show anywhere: neither holds a control sequence. It also
// turns keys into what the program expects for them.
//
// The transcript is what the screen showed: the rows that have left it, and then
// those that are on it, with long lines and tabs as they were written.
//
// Libraries parse the sequences, colours and widths, but the screen is our own.
// The bytes are hostile, so a sequence may cost one row or one step for each row,
// and never a whole screen. The emulator of charmbracelet/x/vt copies every cell
// to scroll, and cannot tell a wrapped line from two; the tests compare with it.
package terminal

import (
	"io"
	"sync"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"anteroom/service/api"
)

// Memory is the most that a terminal of that size needs, apart from its transcript.
func Memory(size api.TerminalSize) int64 {
	return 1<<20 + 600*int64(size.Cols*size.Rows)
}

// Terminal is safe for concurrent use.
type Terminal struct {
	mu sync.Mutex
	// output mends bytes that are not UTF-8, which would make the parser swallow what follows.
	output   io.Writer
	emulator *emulator
}

// New makes a terminal of a valid size. Its transcript keeps maxText bytes beside the
// screen: a few bytes of output can fill many cells.
func New(size api.TerminalSize, maxText int) *Terminal {
	e := newEmulator(size, maxText)
	p := ansi.NewParser()
	p.SetHandler(ansi.Handler{Print: e.print, Execute: e.control, HandleEsc: e.escape, HandleCsi: e.sequence})
	return &Terminal{output: transform.NewWriter(parser{p}, unicode.UTF8.NewDecoder()), emulator: e}
}

type parser struct{ *ansi.Parser }

func (p parser) Write(output []byte) (int, error) {
	for _, b := range output {
		p.Advance(b)
	}
	return len(output), nil
}

// Show takes a command's output, and returns the answers to its questions, if any.
func (t *Terminal) Show(output []byte) (answers []byte) {
	t.mu.Lock()
	defer t.mu.Unlock()
	_, _ = t.output.Write(output) // never fails
	answers, t.emulator.answers = t.emulator.answers, nil
	return answers
}

// Resize takes a valid size.
func (t *Terminal) Resize(size api.TerminalSize) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.emulator.resize(size)
}

// Text returns the transcript in two parts: one that only grows, and one that is still
// on the screen, where the program may change it.
func (t *Terminal) Text() (final, recent string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.emulator.transcript.text.String(), t.emulator.recent()
}

// Len is the length of the transcript's final part.
func (t *Terminal) Len() int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.emulator.transcript.text.Len()
}

// Screen returns every row. Their spans are shared: never change them.
func (t *Terminal) Screen() *api.Screen {
	t.mu.Lock()
	defer t.mu.Unlock()
	e := t.emulator
	screen := &api.Screen{TerminalSize: e.size, Lines: make([]api.ScreenLine, e.size.Rows)}
	if !e.modes.hiddenCursor {
		screen.Cursor = &[2]int{e.column(), e.y}
	}
	for y, r := range e.rows {
		screen.Lines[y] = api.ScreenLine{Row: y, Spans: r.spans(e.size.Cols)}
	}
	return screen
}

// Encode returns what the program expects, in its present modes, for an input whose key is valid.
func (t *Terminal) Encode(in api.TerminalInput) []byte {
	t.mu.Lock()
	defer t.mu.Unlock()
	key, _ := t.emulator.modes.key(in.Key)
	return []byte(in.Text + key + t.emulator.modes.paste(in.Paste))
}
