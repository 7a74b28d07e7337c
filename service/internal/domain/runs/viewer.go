package runs

import (
	"context"
	"reflect"
	"sync/atomic"
	"time"
	"unicode/utf8"

	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/auth/access"
	"anteroom/service/internal/domain/internal/repository"
	"anteroom/service/internal/text/terminal"
)

const (
	maxViewers = 64
	// maxFrameOutput bounds what a viewer costs: the transcript itself is shared.
	maxFrameOutput = 32 << 10
	// A viewer gets at most one frame each frameInterval, and at least one each heartbeat.
	frameInterval, heartbeat = 15 * time.Millisecond, 10 * time.Second
)

// viewer is one socket on a console. Nothing waits for it: each frame is the
// difference between what it last got and what there is now.
type viewer struct {
	*Service
	handle *repository.Handle
	run    ref
	*console
	record  atomic.Pointer[record]
	refused chan *api.Fault

	seenRun    api.Run
	seenScreen *api.Screen
	seenText   terminal.Reader
}

// Watch decides whether the caller may follow a run, and returns what does so on
// a socket until the run ends. It counts as a held request until ctx ends.
func (s *Service) Watch(ctx context.Context, h *repository.Handle, id string) (func(Socket), error) {
	r, err := s.find(h, id)
	if err != nil {
		return nil, err
	}
	held, release, err := h.Hold(ctx)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, release)
	return func(socket Socket) {
		if !s.begin() {
			return
		}
		defer s.working.Done()
		v := &viewer{Service: s, handle: h, run: ref{repository.Of(h), id}, refused: make(chan *api.Fault, 1)}
		v.console = s.attach(v.run)
		defer s.detach(v.run)
		v.record.Store(r)
		v.serve(socket, held.Done())
	}, nil
}

// serve looks again at once when alarm is closed, as the viewer may have lost their access.
func (v *viewer) serve(socket Socket, alarm <-chan struct{}) {
	ctx, cancel := context.WithCancel(v.life)
	v.driver.hear(v, api.TerminalSize{}, v.owns(), false)
	// Ending a Receive would cut the socket, and could lose the last frame. The transport closes it.
	go func() {
		defer cancel()
		defer v.driver.forget(v)
		v.listen(v.life, ctx.Done(), socket)
	}()
	defer cancel()
	send := func(frame api.Frame) error {
		ctx, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		return sendInPieces(ctx, socket, frame)
	}
	defer v.viewers.Add(-1)
	if v.viewers.Add(1) > maxViewers {
		_ = send(api.Frame{Refused: api.FaultOf(projection.Fail(projection.TooLarge, "A run has at most %d viewers.", maxViewers))}) // the socket closes anyway
		return
	}

	var refused *api.Fault
	for due := true; ; {
		recorded, runners, drawn := v.run.repo.Changed(), v.Service.changed.next(), v.console.changed.next()
		frame, err := v.frame(send)
		if frame.Refused = refused; err != nil {
			frame = api.Frame{Refused: api.FaultOf(err)}
		}
		if (due || frame != api.Frame{}) && send(frame) != nil || err != nil || v.seenRun.State.Ended() {
			return
		}
		if frame.Screen != nil || frame.Output != "" || frame.Erased != "" {
			time.Sleep(frameInterval)
		}
		due, refused = false, nil
		select {
		case <-recorded:
		case <-runners:
		case <-drawn:
		case <-alarm:
			alarm = nil
		case refused = <-v.refused:
		case <-time.After(heartbeat):
			due = true
		case <-ctx.Done():
			return
		}
	}
}

// sendInPieces sends long output ahead of its frame, so that the frame that ends a run is the last.
func sendInPieces(ctx context.Context, socket Socket, frame api.Frame) error {
	for len(frame.Output) > maxFrameOutput {
		cut := maxFrameOutput
		for !utf8.RuneStart(frame.Output[cut]) {
			cut--
		}
		if err := socket.Send(ctx, api.Frame{Erased: frame.Erased, Output: frame.Output[:cut]}); err != nil {
			return err
		}
		frame.Erased, frame.Output = "", frame.Output[cut:]
	}
	return socket.Send(ctx, frame)
}

// frame reads the record first, so that a run that has ended comes with all of its output.
// Long output is sent ahead.
func (v *viewer) frame(send func(api.Frame) error) (frame api.Frame, err error) {
	r, err := v.find(v.handle, v.run.id)
	if err != nil {
		return frame, err
	}
	v.record.Store(r)
	if run := v.view(v.handle, r); !reflect.DeepEqual(run, v.seenRun) {
		frame.Run, v.seenRun = &run, run
	}
	if t := v.terminal.Load(); t != nil {
		for more := true; more && err == nil; {
			if frame.Erased, frame.Output, more = v.seenText.Next(t); more {
				err = send(api.Frame{Erased: frame.Erased, Output: frame.Output})
			}
		}
		screen := t.Screen()
		frame.Screen, v.seenScreen = terminal.Changes(v.seenScreen, screen), screen
	} else if r.State.Ended() {
		frame.Output, err = v.output(v.handle, v.run.id)
	}
	return frame, err
}

func (v *viewer) listen(ctx context.Context, done <-chan struct{}, socket Socket) {
	var window api.TerminalSize
	for {
		var in api.TerminalInput
		err := socket.Receive(ctx, &in)
		if err == nil {
			err = v.admit(in)
		}
		if fault := api.FaultOf(err); fault != nil {
			offer(v.refused, fault)
			continue
		} else if err != nil {
			return
		}
		if in.Size != nil {
			window = *in.Size
		}
		v.driver.hear(v, window, v.owns(), in.Types())
		if in.Types() {
			// A command that does not read holds up this viewer's typing, and nothing else.
			select {
			case v.input <- in:
			case <-done:
				return
			}
		}
	}
}

func (v *viewer) owns() bool { return v.record.Load().Owner == v.handle.Actor() }

func (v *viewer) admit(in api.TerminalInput) (err error) {
	if in.Size != nil && !in.Size.Valid() {
		return projection.Fail(projection.InvalidRequest, "A terminal has 2 to %d columns and 2 to %d rows.", api.MaxTerminalCols, api.MaxTerminalRows)
	}
	r := v.record.Load()
	if in.Types() { // a window is resized with no intent to change anything
		defer v.handle.RecordRefusal(&err)
	}
	switch err := v.handle.Check(access.ControlRun, r.target()); {
	case err != nil:
		return err
	case len(in.Text)+len(in.Paste) > api.MaxTerminalInput:
		return projection.Fail(projection.TooLarge, "One message holds at most %d bytes of input.", api.MaxTerminalInput)
	case in.Key != "" && !terminal.IsKey(in.Key):
		return projection.Fail(projection.InvalidRequest, "A terminal has no such key. Name it as a browser does, such as ArrowUp or Ctrl+c.").In("key")
	case in.Types() && (r.State != api.RunRunning || r.Kind == api.Session):
		return conflict("No command is running here, so there is nothing to type into.")
	}
	return nil
}
