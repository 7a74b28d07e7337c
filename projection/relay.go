package projection

import (
	"io"
	"net/http"
)

// A Relay decides where an answer waits for its client, who may be slow to take it.
type Relay interface {
	// Detour is asked before an answer begins, with the size of its whole body or of the first
	// piece. If it returns a place, the body is written there, and sent from there once it is whole.
	Detour(size int, whole bool) (io.ReadWriter, error)
	// Pass is told of bytes on their way to the client or to the detour, and may delay them.
	Pass(n int)
	// Check is asked before each piece of a long answer. An *Error cuts the answer off.
	Check() error
	// Gather holds back what is written to the connection, until send.
	Gather() (send func())
}

// Via has the answer sent through a relay.
func (r Response) Via(relay Relay) Response {
	r.relay = relay
	return r
}

// askRelay asks once.
func (w *writer) askRelay(size int, whole bool) {
	if w.relay != nil && !w.asked {
		w.asked = true
		w.detour, w.refusal = w.relay.Detour(size, whole)
	}
}

// detoured is whether nothing has gone to the client, whatever was written.
func (w *writer) detoured() bool { return w.detour != nil || w.refusal != nil }

// endDetour sends what has taken a detour. If that or the answer has failed, a
// request that only reads is left as if nothing had been written.
func (w *writer) endDetour(r *http.Request, err error) error {
	if !w.detoured() {
		return err
	}
	body, refusal := w.detour, w.refusal
	w.detour, w.refusal = nil, nil
	switch {
	case refusal == nil && err == nil:
		w.ResponseWriter.WriteHeader(w.status)
		out := &fileWriter{w: w, paced: true}
		if _, err := io.Copy(out, body); !out.gone {
			return err
		}
		return nil // a client that left needs no answer
	case r.Method == http.MethodGet || w.streams:
		w.status, w.asked = 0, false // after any other, a refusal would deny a change that was made
	}
	if refusal != nil {
		return refusal
	}
	return err
}

// An answer of this length would take two writes, and is worth copying to save one.
const leastGathered, mostGathered = 3 << 10, 16 << 10

// gather comes before a whole body is written. finish sends it.
func (w *writer) gather(size int) {
	if w.relay != nil && !w.multiplexed && !w.detoured() && size >= leastGathered && size <= mostGathered && w.sendGathered == nil {
		w.sendGathered = w.relay.Gather()
	}
}

// finish hands the rest of a whole answer to the connection, where that must not be left to the server.
func (w *writer) finish() {
	// An HTTP/2 stream that its client does not read would wait after the request has ended, uncounted.
	if w.multiplexed || w.sendGathered != nil {
		_ = w.FlushError() // a client that left needs no answer
	}
	if w.sendGathered != nil {
		w.sendGathered()
	}
}
