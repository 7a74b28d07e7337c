package api

// TerminalSize is a terminal's size in cells.
type TerminalSize struct {
	Cols int `json:"cols"`
	Rows int `json:"rows"`
}

// The bounds of a terminal's size, and of one message of input.
const (
	MaxTerminalCols  = 300
	MaxTerminalRows  = 100
	MaxTerminalInput = 4096
)

// Valid reports whether a terminal may have this size.
func (s TerminalSize) Valid() bool {
	return s.Cols >= 2 && s.Cols <= MaxTerminalCols && s.Rows >= 2 && s.Rows <= MaxTerminalRows
}

// TerminalInput is what a viewer sends over a run's terminal socket.
type TerminalInput struct {
	// Text reaches the command as it is.
	Text string `json:"text,omitempty"`
	// Key is named as in a browser, after any of "Ctrl+", "Alt+" and "Shift+" in that
	// order. It and Paste are sent in the form that the program has asked for.
	Key   string `json:"key,omitempty"`
	Paste string `json:"paste,omitempty"`
	// Size is the viewer's window. The terminal follows it while this viewer drives the run.
	Size *TerminalSize `json:"size,omitempty"`
}

// Types reports whether there is anything for the command to read.
func (in TerminalInput) Types() bool { return in.Text != "" || in.Key != "" || in.Paste != "" }

// Frame is what a viewer receives: all that changed since its last frame. No
// string in it holds a control character, except line feeds and tabs in the text.
type Frame struct {
	// Run is set in the first frame, and whenever the run has changed.
	Run *Run `json:"run,omitempty"`
	// Screen is absent before the command starts, and for a run that had ended
	// when the viewer came.
	Screen *Screen `json:"screen,omitempty"`
	// Erased is the end of the output so far, which the program has since drawn over. Take
	// it off before adding Output.
	Erased string `json:"erased,omitempty"`
	// Output continues the command's output, as plain text.
	Output string `json:"output,omitempty"`
	// Refused says why the viewer's last message had no effect.
	Refused *Fault `json:"refused,omitempty"`
}

// Screen holds the rows that changed. After a change of size, that is all of them.
type Screen struct {
	TerminalSize
	Lines []ScreenLine `json:"lines"`
	// Cursor is the column and row, from zero, unless the cursor is hidden.
	Cursor *[2]int `json:"cursor,omitempty"`
}

// ScreenLine is one row, without its trailing blanks.
type ScreenLine struct {
	Row   int    `json:"row"`
	Spans []Span `json:"spans"`
}

// Span is text in one style.
type Span struct {
	Text string `json:"text"`
	SpanStyle
}

// SpanStyle is how text looks. Colours are #rrggbb, or empty for the viewer's own.
type SpanStyle struct {
	Foreground string `json:"fg,omitempty"`
	Background string `json:"bg,omitempty"`
	Bold       bool   `json:"bold,omitempty"`
	Italic     bool   `json:"italic,omitempty"`
	Underline  bool   `json:"underline,omitempty"`
	Reverse    bool   `json:"reverse,omitempty"`
}

// View marks an answer.
func (Frame) View() {}
