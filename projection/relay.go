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
	// Sent counts bytes on their way to the client.
	Sent(n int)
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
		_, _ = io.Copy(&fileWriter{w: w, paced: true}, body) // a client that left needs no answer
		return nil
	case r.Method == http.MethodGet || w.streams:
		w.status, w.asked = 0, false // after any other, a refusal would deny a change that was made
	}
	if refusal != nil {
		return refusal
	}
	return err
}
