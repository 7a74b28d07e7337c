package terminal

import (
	"bytes"
	"fmt"
	"image/color"
	"io"
	"slices"
	"strings"

	uv "github.com/charmbracelet/ultraviolet"
	"github.com/charmbracelet/x/ansi"
	"github.com/charmbracelet/x/vt"

	"anteroom/service/api"
)

const (
	// maxCellBytes holds any emoji, and no endless pile of accents.
	maxCellBytes = 48
	// countedSequences end the control sequences whose cost grows with their argument.
	countedSequences = "@ILMPSTXZb"
)

// emulator guards the library against hostile output. It is for one goroutine.
type emulator struct {
	vt    *vt.Emulator
	reply func([]byte)
}

func (e *emulator) open(size api.TerminalSize) {
	e.close()
	e.vt = vt.NewEmulator(size.Cols, size.Rows)
	e.vt.SetScrollbackSize(1)
	for _, final := range countedSequences {
		e.vt.RegisterCsiHandler(int(final), func(params ansi.Params) bool {
			if n, _, _ := params.Param(0, 1); n > api.MaxTerminalCols || n < 0 {
				params[0] = api.MaxTerminalCols
			}
			return false // on to the library's own handler
		})
	}
	// The library blocks until its answers are read.
	go func(answers io.Reader) {
		buffer := make([]byte, 256)
		for n, err := answers.Read(buffer); err == nil; n, err = answers.Read(buffer) {
			e.reply(bytes.Clone(buffer[:n]))
		}
	}(e.vt)
}

// close ends the pipe, and not the emulator, whose own Close races with its Read.
func (e *emulator) close() {
	if e.vt != nil {
		e.vt.InputPipe().(io.Closer).Close()
	}
}

func (e *emulator) feed(output []byte, size api.TerminalSize, reset bool) {
	// The library panics on some sequences, such as margins beyond the screen. That
	// costs the picture so far, and nothing else.
	defer func() {
		if recover() != nil {
			e.open(size)
		}
	}()
	switch {
	case e.vt == nil || reset:
		e.open(size)
	case e.vt.Width() != size.Cols || e.vt.Height() != size.Rows:
		e.vt.Resize(size.Cols, size.Rows)
	}
	_, _ = e.vt.Write(output) // fails only when closed
}

func (e *emulator) screen() *api.Screen {
	screen := &api.Screen{TerminalSize: api.TerminalSize{Cols: e.vt.Width(), Rows: e.vt.Height()}}
	if at := e.vt.CursorPosition(); !e.vt.CursorHidden() {
		screen.Cursor = &[2]int{at.X, at.Y}
	}
	for row := range screen.Rows {
		screen.Lines = append(screen.Lines, api.ScreenLine{Row: row, Spans: e.spans(row)})
	}
	return screen
}

func (e *emulator) spans(row int) []api.Span {
	spans := []api.Span{}
	var text strings.Builder
	var style uv.Style
	flush := func(text string) {
		if text != "" {
			spans = append(spans, api.Span{Text: strings.Map(replaceControl, text), SpanStyle: styleOf(style)})
		}
	}
	for col := 0; col < e.vt.Width(); {
		cell := e.vt.CellAt(col, row)
		if cell == nil || cell.Content == "" {
			cell = &uv.EmptyCell
		}
		if !cell.Style.Equal(&style) {
			flush(text.String())
			text.Reset()
			style = cell.Style
		}
		text.WriteString(cell.Content[:min(len(cell.Content), maxCellBytes)])
		col += max(cell.Width, 1)
	}
	if style.IsZero() {
		flush(strings.TrimRight(text.String(), " "))
	} else {
		flush(text.String())
	}
	return spans
}

func styleOf(s uv.Style) api.SpanStyle {
	return api.SpanStyle{
		Foreground: hex(s.Fg), Background: hex(s.Bg), Underline: s.Underline != 0,
		Bold: s.Attrs&uv.AttrBold != 0, Italic: s.Attrs&uv.AttrItalic != 0, Reverse: s.Attrs&uv.AttrReverse != 0,
	}
}

// basicColours replace the library's sixteen, of which half cannot be read on a dark background.
var basicColours = [16]string{
	"#484f58", "#f47067", "#57ab5a", "#c69026", "#539bf5", "#b083f0", "#39c5cf", "#d0d7de",
	"#8b949e", "#ff938a", "#6bc46d", "#daaa3f", "#6cb6ff", "#dcbdfb", "#56d4dd", "#ffffff",
}

func hex(c color.Color) string {
	switch c := c.(type) {
	case nil:
		return ""
	case ansi.BasicColor:
		return basicColours[c&15]
	}
	r, g, b, _ := c.RGBA()
	return fmt.Sprintf("#%02x%02x%02x", uint8(r>>8), uint8(g>>8), uint8(b>>8))
}

// Changes returns what a viewer who has seen one screen needs to see another, or
// nil if that is nothing.
func Changes(seen, now *api.Screen) *api.Screen {
	if seen == nil || now == nil || seen.TerminalSize != now.TerminalSize {
		return now
	}
	changes := &api.Screen{TerminalSize: now.TerminalSize, Cursor: now.Cursor, Lines: []api.ScreenLine{}}
	for row, line := range now.Lines {
		if !slices.Equal(line.Spans, seen.Lines[row].Spans) {
			changes.Lines = append(changes.Lines, line)
		}
	}
	sameCursor := seen.Cursor == now.Cursor || seen.Cursor != nil && now.Cursor != nil && *seen.Cursor == *now.Cursor
	if len(changes.Lines) == 0 && sameCursor {
		return nil
	}
	return changes
}
