package projection

import (
	"bufio"
	"bytes"
	"io"
	"strconv"
	"sync"

	"github.com/go-json-experiment/json"
	jsonv1 "github.com/go-json-experiment/json/v1"
)

// smallJSON is how much is encoded before the relay has a say. Text may grow sixfold as JSON.
const smallJSON = 256 << 10

var usualJSON = jsonv1.DefaultOptionsV1()

// writeJSON measures a large view first, and then encodes it where it waits for its client.
func (w *writer) writeJSON(status int, contentType string, view View) error {
	small, size, err := measure(view)
	if err != nil {
		return err
	}
	if size <= smallJSON {
		w.writeBody(status, contentType, small)
		return nil
	}
	if w.askRelay(size, true); !w.detoured() {
		body := bytes.NewBuffer(make([]byte, 0, size))
		if err := encode(struct{ io.Writer }{body}, view); err != nil { // a bare buffer would be grown
			return err
		}
		w.writeBody(status, contentType, body.Bytes())
		return nil
	}
	w.Header()["Content-Type"] = []string{contentType}
	w.Header()["Content-Length"] = []string{strconv.Itoa(size)}
	w.WriteHeader(status)
	out := bufio.NewWriterSize(w, filePiece)
	if err := encode(out, view); err != nil {
		return err
	}
	return out.Flush()
}

func encode(w io.Writer, view View) error {
	err := json.MarshalWrite(w, view, usualJSON)
	if err == nil {
		_, err = w.Write(newline)
	}
	return err
}

var newline = []byte{'\n'}

// measure returns the size of a view's JSON, and the JSON too if it is small.
func measure(view View) (small []byte, size int, err error) {
	m := meters.Get().(*meter)
	defer meters.Put(m)
	m.start, m.size = m.start[:0], 0
	if err = encode(m, view); m.size <= smallJSON {
		small = bytes.Clone(m.start)
	}
	return small, m.size, err
}

var meters = sync.Pool{New: func() any { return new(meter) }}

type meter struct {
	start []byte
	size  int
}

func (m *meter) Write(p []byte) (int, error) {
	if m.size += len(p); m.size <= smallJSON {
		m.start = append(m.start, p...)
	}
	return len(p), nil
}
