package projection

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// A stream may last as long as it likes, but each write must be taken promptly.
const streamWriteTimeout = 30 * time.Second

// writer remembers whether, and with what status, an answer has begun.
type writer struct {
	http.ResponseWriter
	status int

	relay   Relay
	asked   bool
	detour  io.ReadWriter
	refusal error
	// streams is set for a Stream, which only reads whatever its method.
	streams bool
	allowed func() error

	multiplexed  bool
	sendGathered func()
}

func (w *writer) WriteHeader(status int) {
	if w.status != 0 {
		return
	}
	if w.status = status; status >= http.StatusOK {
		w.askRelay(0, false)
	}
	if !w.detoured() {
		w.ResponseWriter.WriteHeader(status)
	}
}

func (w *writer) Write(p []byte) (n int, err error) {
	w.askRelay(len(p), false)
	if w.relay != nil {
		w.relay.Pass(len(p))
	}
	switch w.WriteHeader(http.StatusOK); {
	case w.refusal != nil:
		return 0, w.refusal
	case w.detour != nil:
		n, w.refusal = w.detour.Write(p)
		return n, w.refusal
	}
	return w.ResponseWriter.Write(p)
}

// FlushError is what an http.ResponseController calls.
func (w *writer) FlushError() error {
	if w.detoured() {
		return w.refusal
	}
	return http.NewResponseController(w.ResponseWriter).Flush()
}

func (w *writer) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func (w *writer) writeBody(status int, contentType string, body []byte) {
	if contentType != "" {
		w.Header()["Content-Type"] = []string{contentType}
		w.Header()["Content-Length"] = []string{strconv.Itoa(len(body))}
	}
	w.askRelay(cap(body), true)
	w.gather(len(body))
	w.WriteHeader(status)
	_, _ = w.Write(body) // a client that left needs no answer
}

func (w *writer) send(r *http.Request, response Response) error {
	w.relay, w.streams, w.allowed = response.relay, response.stream != nil, response.allowed
	for _, h := range response.header {
		if h[0] == "Set-Cookie" {
			w.Header().Add(h[0], h[1])
		} else {
			w.Header().Set(h[0], h[1])
		}
	}
	switch {
	case response.delegate != nil:
		delegated := &delegateWriter{writer: w}
		response.delegate.ServeHTTP(delegated, r)
		return delegated.err
	case response.stream != nil:
		w.Header().Set("Content-Type", response.contentType)
		return response.stream(flushWriter{w})
	case response.status == 0:
		return fmt.Errorf("a handler returned neither a response nor an error")
	case response.etag != "":
		w.Header().Set("ETag", response.etag)
		if matches(r.Header.Get("If-None-Match"), response.etag) {
			w.writeBody(http.StatusNotModified, "", nil)
			return nil
		}
	}
	if response.view != nil {
		return w.writeJSON(response.status, response.contentType, response.view)
	}
	if response.file != nil {
		return w.sendFile(r, response.file, response.size)
	}
	w.markDownload(response.contentType)
	w.writeBody(response.status, response.contentType, response.body)
	return nil
}

// markDownload has a browser save mere bytes. It takes the name from the address, so no user's text is in the header.
func (w *writer) markDownload(contentType string) {
	if contentType == bytesType {
		w.Header().Set("Content-Disposition", "attachment")
	}
}

func (w *writer) sendFile(r *http.Request, file File, size int64) error {
	contentType, err := file.ContentType()
	if err != nil {
		return err
	}
	w.markDownload(harmless(contentType))
	w.Header()["Content-Type"] = []string{harmless(contentType)}
	w.Header()["Content-Length"] = []string{strconv.FormatInt(size, 10)}
	if r.Method == http.MethodHead {
		w.writeBody(http.StatusOK, "", nil)
		return nil
	}
	out := &fileWriter{w: w, paced: size > filePiece}
	if err := file.Copy(r.Context(), out); !out.gone {
		return err
	}
	return nil // a client that left needs no answer
}

// filePiece is how much of a file a client must take within streamWriteTimeout.
const filePiece = 64 << 10

type fileWriter struct {
	w           *writer
	paced, gone bool
}

func (f *fileWriter) Write(p []byte) (n int, err error) {
	if f.w.askRelay(len(p), false); !f.paced {
		f.w.gather(len(p))
		n, err = f.w.Write(p)
	}
	for f.paced && err == nil && n < len(p) {
		var written int
		written, err = flushWriter{f.w}.Write(p[n:min(n+filePiece, len(p))])
		n += written
	}
	_, refused := errors.AsType[*Error](err)
	f.gone = err != nil && !refused
	return n, err
}

func matches(ifNoneMatch, etag string) bool {
	return ifNoneMatch == "*" || strings.Contains(ifNoneMatch, etag)
}

var errClientGone = errors.New("the client has left, or is too slow")

type flushWriter struct{ w *writer }

func (f flushWriter) Write(p []byte) (int, error) {
	if f.w.relay != nil {
		if err := f.w.relay.Check(); err != nil {
			return 0, err
		}
	}
	if f.w.allowed != nil {
		if err := f.w.allowed(); err != nil {
			return 0, err
		}
	}
	control := http.NewResponseController(f.w)
	_ = control.SetWriteDeadline(time.Now().Add(streamWriteTimeout)) // test recorders have no deadlines
	n, err := f.w.Write(p)
	if err == nil {
		err = control.Flush()
	}
	if err != nil && !f.w.detoured() {
		err = errors.Join(errClientGone, err)
	}
	return n, err
}

// delegateWriter discards a delegate's plain-text error response, and keeps an error for it.
type delegateWriter struct {
	*writer
	err error
}

func (g *delegateWriter) WriteHeader(status int) {
	switch {
	case status < http.StatusBadRequest,
		status < http.StatusInternalServerError && strings.HasPrefix(g.Header().Get("Content-Type"), "application/json"):
		g.writer.WriteHeader(status)
	case status == http.StatusRequestEntityTooLarge:
		g.err = &Error{Code: TooLarge}
	case status < http.StatusInternalServerError:
		g.err = Fail(InvalidRequest, "The request does not follow this route's protocol: %s.", http.StatusText(status))
	default:
		g.err = fmt.Errorf("a delegate answered %d", status)
	}
}

func (g *delegateWriter) Write(p []byte) (int, error) {
	if g.err != nil {
		return len(p), nil
	}
	return g.writer.Write(p)
}

func (g *delegateWriter) Flush() {
	if g.err == nil {
		g.writer.WriteHeader(http.StatusOK)
		_ = http.NewResponseController(g.writer).Flush() // the next write reports a lost client
	}
}
