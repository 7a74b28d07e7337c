package cli

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"time"
	"unicode/utf8"

	"golang.org/x/term"

	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/client"
	"anteroom/service/internal/text/terminal"
)

const (
	killKey, endOfInput = "\x1d", "\x04" // Ctrl-] and Ctrl-D
	// sizePoll replaces SIGWINCH, which not every system has.
	sizePoll = 250 * time.Millisecond
	// silenceLimit is several of the service's heartbeats.
	silenceLimit = time.Minute
)

// follower connects this process's standard streams to a run. On a terminal it paints
// the service's screen; otherwise it prints the plain text. Either way, no control
// sequence from the sandbox reaches the user's terminal.
type follower struct {
	*app
	handle client.Run
	socket atomic.Pointer[client.Socket[api.Frame, api.TerminalInput]]
	run    api.Run
	// output is the text that this socket has sent, and printed what stands for it on standard output.
	output, printed []byte
	typing          bool
	// restore is set while the terminal is raw, and shows the run's screen.
	restore func()
}

// follow passes on the run's exit code. If it owns the run, an interrupt kills it.
func (a *app) follow(ctx context.Context, handle client.Run, owns bool) error {
	f := &follower{app: a, handle: handle}
	if err := f.attach(ctx); err != nil {
		return err
	}
	defer func() { f.socket.Load().Close() }()
	err := f.receive(ctx)
	if f.restore != nil {
		f.restore()
		fmt.Fprint(a.stdout, escapeLines(string(f.output)))
	}
	if ctx.Err() != nil && owns {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience)
		defer cancel()
		if _, err := handle.Kill(ctx); err != nil {
			return failed("interrupted, and run %s could not be killed: %w", handle.ID, err)
		}
	}
	switch f.run.Output = string(f.output); {
	case ctx.Err() != nil:
		return ctx.Err()
	case err != nil:
		return failed("the connection to the run ended: %w", err).withHint("Try %q.", "anteroom runs attach "+handle.ID)
	}
	if err := a.report(f.run, func() {}); err != nil {
		return err
	}
	switch code := f.run.ExitCode; {
	case code == nil:
		return failed("the run is %s. %s", f.run.State, f.run.Reason)
	case *code != 0:
		return exit(*code)
	}
	return nil
}

// attach opens a socket, in place of any other.
func (f *follower) attach(ctx context.Context) error {
	socket, err := f.handle.Terminal(ctx)
	if err != nil {
		return err
	}
	if old := f.socket.Swap(socket); old != nil {
		old.Close()
	}
	f.output = nil // a new socket starts again
	return nil
}

func (f *follower) receive(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	for !f.run.State.Ended() {
		limited, cancel := context.WithTimeout(ctx, silenceLimit)
		frame, err := f.socket.Load().Receive(limited)
		cancel()
		if err != nil {
			return err
		}
		// A socket ends with its token, and a sign-in has the next.
		if frame.Refused != nil && frame.Refused.Code == projection.Unauthenticated && f.attach(ctx) == nil {
			continue
		}
		if frame.Run != nil {
			if err := f.update(ctx, *frame.Run); err != nil {
				return err
			}
		}
		f.output = append(bytes.TrimSuffix(f.output, []byte(frame.Erased)), frame.Output...)
		switch {
		case f.restore != nil:
			f.paint(frame.Screen)
		case f.json:
		case frame.Refused != nil && frame.Refused.Code != projection.RunConflict: // input that came too late
			f.warnf("%s", frame.Refused.Detail)
			fallthrough
		default:
			f.print()
		}
	}
	return nil
}

// print cannot take anything back, so it prints a line that the program drew over once more.
func (f *follower) print() {
	if bytes.HasPrefix(f.printed, f.output) {
		return
	}
	from := len(f.printed)
	if !bytes.HasPrefix(f.output, f.printed) {
		from = terminal.Unchanged(string(f.printed), string(f.output))
		if !bytes.HasSuffix(f.printed, []byte("\n")) {
			fmt.Fprintln(f.stdout)
		}
	}
	fmt.Fprint(f.stdout, escapeLines(string(f.output[from:])))
	f.printed = append(f.printed[:from], f.output[from:]...)
}

func (f *follower) update(ctx context.Context, run api.Run) error {
	if run.Reason != f.run.Reason && run.Reason != "" && !run.State.Ended() && !f.json {
		f.warnf("%s", run.Reason)
	}
	if f.run = run; f.typing || !slices.Contains(run.May, "type") {
		return nil
	}
	f.typing = true
	input := int(os.Stdin.Fd())
	if !f.json && isTerminal(f.stdout) && term.IsTerminal(input) {
		before, err := term.MakeRaw(input)
		if err != nil {
			return err
		}
		fmt.Fprint(f.stdout, "\x1b[?1049h\x1b[?7l\x1b[?2004h\x1b[2J") // the alternate screen, without wrapping, and with pastes marked
		f.restore = func() {
			fmt.Fprint(f.stdout, "\x1b[m\x1b[?25h\x1b[?2004l\x1b[?7h\x1b[?1049l")
			_ = term.Restore(input, before) // the terminal may have gone
		}
		go f.sendSizes(ctx)
	}
	go f.sendInput(ctx, f.restore != nil)
	return nil
}

// Neither sender checks for errors: a broken socket ends receive.
func (f *follower) sendSizes(ctx context.Context) {
	for sent := (api.TerminalSize{}); ctx.Err() == nil; time.Sleep(sizePoll) {
		cols, rows, _ := term.GetSize(int(os.Stdout.Fd()))
		if size := (api.TerminalSize{Cols: min(cols, api.MaxTerminalCols), Rows: min(rows, api.MaxTerminalRows)}); size.Valid() && size != sent {
			_, sent = f.socket.Load().Send(ctx, api.TerminalInput{Size: &size}), size
		}
	}
}

func (f *follower) sendInput(ctx context.Context, raw bool) {
	input, end, keys := bufio.NewReader(os.Stdin), endOfInput, keyboard{}
	for ctx.Err() == nil {
		text, err := readWholeRunes(input)
		switch {
		case raw && strings.Contains(text, killKey):
			_, _ = f.handle.Kill(ctx)
		case err != nil:
			_ = f.socket.Load().Send(ctx, api.TerminalInput{Text: end})
			return
		case raw:
			for _, in := range keys.read(text) {
				_ = f.socket.Load().Send(ctx, in)
			}
		default:
			_ = f.socket.Load().Send(ctx, api.TerminalInput{Text: text})
			// Within a line, the first Ctrl-D only hands the line over.
			if end = endOfInput; !strings.HasSuffix(text, "\n") {
				end += endOfInput
			}
		}
	}
}

// readWholeRunes waits for input, and returns what has come, up to one message of it.
func readWholeRunes(input *bufio.Reader) (string, error) {
	var text strings.Builder
	for text.Len() == 0 || input.Buffered() > 0 && text.Len()+utf8.UTFMax <= api.MaxTerminalInput {
		r, _, err := input.ReadRune()
		if err != nil {
			return "", err
		}
		// A long message ends before a sequence, so that none is cut in two.
		if r == '\x1b' && text.Len() > api.MaxTerminalInput/2 {
			return text.String(), input.UnreadRune()
		}
		text.WriteRune(r)
	}
	return text.String(), nil
}

func (f *follower) paint(screen *api.Screen) {
	if screen == nil {
		return
	}
	out := bufio.NewWriter(f.stdout)
	defer out.Flush()
	fmt.Fprint(out, "\x1b[?25l")
	for _, line := range screen.Lines {
		fmt.Fprintf(out, "\x1b[%dH\x1b[K", line.Row+1)
		for _, span := range line.Spans {
			paintSpan(out, span)
		}
	}
	if at := screen.Cursor; at != nil {
		fmt.Fprintf(out, "\x1b[%d;%dH\x1b[?25h", at[1]+1, at[0]+1)
	}
}

func paintSpan(out io.Writer, span api.Span) {
	for code, on := range map[int]bool{1: span.Bold, 3: span.Italic, 4: span.Underline, 7: span.Reverse} {
		if on {
			fmt.Fprintf(out, "\x1b[%dm", code)
		}
	}
	for code, colour := range map[int]string{38: span.Foreground, 48: span.Background} {
		var r, g, b uint8
		if _, err := fmt.Sscanf(colour, "#%02x%02x%02x", &r, &g, &b); err == nil {
			fmt.Fprintf(out, "\x1b[%d;2;%d;%d;%dm", code, r, g, b)
		}
	}
	fmt.Fprint(out, escape(span.Text), "\x1b[m")
}
