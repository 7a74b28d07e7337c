package projection_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"anteroom/projection"
)

type question struct {
	size  int
	whole bool
}

// A relay sends all but empty answers to its place, or refuses them.
type relay struct {
	place   io.ReadWriter
	refusal error
	asked   []question
	sent    int
	// cutAt, if set, is how many bytes pass before the caller loses their access.
	cutAt int
}

func (r *relay) Detour(size int, whole bool) (io.ReadWriter, error) {
	if r.asked = append(r.asked, question{size, whole}); whole && size == 0 {
		return nil, nil
	}
	return r.place, r.refusal
}

func (r *relay) Pass(n int) { r.sent += n }

func (r *relay) Check() error {
	if r.cutAt > 0 && r.sent >= r.cutAt {
		return projection.Absent()
	}
	return nil
}

func (r *relay) Gather() func() { return func() {} }

func (r *relay) serve(method string, response projection.Response, headers ...string) *httptest.ResponseRecorder {
	w, request := httptest.NewRecorder(), httptest.NewRequest(method, "/", nil)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	projection.New(projection.Options{Log: io.Discard}).Serve(w, request, "test", func(string) (projection.Response, error) { return response.Via(r), nil })
	return w
}

type texts struct {
	Texts []string        `json:"texts"`
	None  []string        `json:"none"`
	Zero  int             `json:"zero,omitempty"`
	Time  time.Time       `json:"time"`
	Raw   json.RawMessage `json:"raw,omitempty"`
	Map   map[string]int  `json:"map"`
}

func (texts) View() {}

func many(n int, text string) texts {
	view := texts{Raw: json.RawMessage(`{"b":1.0,"a":"\u003c"}`), Map: map[string]int{"b": 1, "a": 2, "c": 3}}
	for range n {
		view.Texts = append(view.Texts, text)
	}
	return view
}

type file string

func (file) ContentType() (string, error) { return "text/plain; charset=utf-8", nil }
func (f file) Copy(_ context.Context, w io.Writer) error {
	_, err := io.WriteString(w, string(f))
	return err
}

func stream(text string, end error) projection.Response {
	return projection.Stream("text/plain", func(w io.Writer) error {
		_, err := io.WriteString(w, text)
		return errors.Join(err, end)
	})
}

func TestADetourChangesNothingForTheClient(t *testing.T) {
	long := strings.Repeat("<é\u2028\x01", 1000)
	encoded := func(view texts) string {
		text, err := json.Marshal(view)
		require.NoError(t, err)
		return string(text) + "\n"
	}
	for name, c := range map[string]struct {
		response projection.Response
		status   int
		body     string
	}{
		"small JSON": {projection.JSON(http.StatusCreated, many(1, long)), http.StatusCreated, encoded(many(1, long))},
		"large JSON": {projection.JSON(http.StatusCreated, many(100, long)), http.StatusCreated, encoded(many(100, long))},
		"a page":     {projection.Page(http.StatusConflict, []byte(long), "sandbox"), http.StatusConflict, long},
		"a file":     {projection.Download(file(strings.Repeat(long, 20)), int64(20*len(long)), "1"), http.StatusOK, strings.Repeat(long, 20)},
		"a stream":   {stream(long, nil), http.StatusOK, long},
		"a delegate": {projection.Delegate(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(http.StatusBadRequest)
			w.(http.Flusher).Flush()
			_, _ = io.WriteString(w, "{}")
		})), http.StatusBadRequest, "{}"},
	} {
		for _, r := range []*relay{{}, {place: &bytes.Buffer{}}} {
			w := r.serve(http.MethodPost, c.response)
			require.Equal(t, c.status, w.Code, name)
			require.True(t, c.body == w.Body.String(), name)
			require.Contains(t, []string{"", strconv.Itoa(len(c.body))}, w.Header().Get("Content-Length"), name)
			if r.place != nil {
				r.sent /= 2 // there, and from there
			}
			require.Equal(t, len(c.body), r.sent, name)
			require.Len(t, r.asked, 1, name)
			if name != "a delegate" {
				require.GreaterOrEqual(t, r.asked[0].size, len(c.body), "%s: what a slow client would hold", name)
			}
		}
	}
}

func TestAnAnswerWithoutABodyNeedsNoPlace(t *testing.T) {
	download := projection.Download(file("text"), 4, "1")
	for status, serve := range map[int]func(*relay) *httptest.ResponseRecorder{
		http.StatusNoContent: func(r *relay) *httptest.ResponseRecorder { return r.serve(http.MethodDelete, projection.Empty()) },
		http.StatusSeeOther:  func(r *relay) *httptest.ResponseRecorder { return r.serve(http.MethodPost, projection.Redirect("/")) },
		http.StatusOK:        func(r *relay) *httptest.ResponseRecorder { return r.serve(http.MethodHead, download) },
		http.StatusNotModified: func(r *relay) *httptest.ResponseRecorder {
			return r.serve(http.MethodGet, download, "If-None-Match", `"1"`)
		},
	} {
		r := &relay{refusal: errors.New("full")}
		require.Equal(t, status, serve(r).Code)
		require.Equal(t, []question{{0, true}}, r.asked, "the relay learns that the work is over")
	}
}

func TestOnlyAReadIsRefusedOnceItsAnswerIsMade(t *testing.T) {
	full := func() *relay { return &relay{refusal: projection.Fail(projection.RateLimited, "Too much.")} }
	for _, view := range []texts{many(1, "a"), many(100_000, "abc")} {
		answer := projection.JSON(http.StatusOK, view)
		require.Equal(t, http.StatusTooManyRequests, full().serve(http.MethodGet, answer).Code)
		require.PanicsWithValue(t, http.ErrAbortHandler, func() { full().serve(http.MethodPost, answer) }, "a client repeats what got 429")
	}
	require.Equal(t, http.StatusTooManyRequests, full().serve(http.MethodPost, stream("text", nil)).Code)
}

func TestAStreamThatFailsInItsDetourIsAnOrdinaryFailure(t *testing.T) {
	r := &relay{place: &bytes.Buffer{}}
	w := r.serve(http.MethodGet, stream("half", projection.Absent()))
	require.Equal(t, http.StatusNotFound, w.Code)
	require.NotContains(t, w.Body.String(), "half")
	require.Equal(t, question{0, true}, r.asked[len(r.asked)-1], "the relay learns that the work is over")
}

type sink struct{}

func (sink) Write(p []byte) (int, error) { return len(p), nil }
func (sink) Read([]byte) (int, error)    { return 0, io.EOF }

func TestLargeJSONIsNeverWholeInMemoryOnItsWayToADetour(t *testing.T) {
	view := many(300, strings.Repeat("<", 16<<10)) // 29 MB
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	(&relay{place: sink{}}).serve(http.MethodGet, projection.JSON(http.StatusOK, view))
	runtime.ReadMemStats(&after)
	require.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(8<<20))
}

func TestAProblemQuotesLittle(t *testing.T) {
	long := strings.Repeat("é", 1<<20)
	w, _ := serve(func(string) (projection.Response, error) {
		return projection.Response{}, projection.Fail(projection.UnsafePath, "%q is long.", long).At(long)
	})
	require.Less(t, w.Body.Len(), 20<<10)
}

type longFile struct{ size int }

func (longFile) ContentType() (string, error) { return "", nil }

func (f longFile) Copy(_ context.Context, w io.Writer) error {
	_, err := w.Write(make([]byte, f.size))
	return err
}

func TestALongAnswerIsCutOffWhenItsCallerLosesAccess(t *testing.T) {
	const size = 1 << 20
	stream := projection.Stream("text/plain", func(w io.Writer) (err error) {
		for i := 0; i < 16 && err == nil; i++ {
			_, err = w.Write(make([]byte, size/16))
		}
		return err
	})
	for _, response := range []projection.Response{stream, projection.Download(longFile{size}, size, "x")} {
		require.Equal(t, size, (&relay{}).serve(http.MethodGet, response).Body.Len())
		// With a detour, each byte passes twice.
		for _, r := range []*relay{{cutAt: size / 2}, {cutAt: size + size/2, place: &bytes.Buffer{}}} {
			require.PanicsWithValue(t, http.ErrAbortHandler, func() { r.serve(http.MethodGet, response) })
			require.Equal(t, r.cutAt, r.sent)
		}
	}
}

func TestAStreamIsAskedAgainWhenItLeavesItsDetour(t *testing.T) {
	written := false
	response := projection.Stream("text/plain", func(w io.Writer) error {
		_, err := io.WriteString(w, "withdrawn")
		written = true
		return err
	}).While(func() error {
		if written {
			return projection.Absent()
		}
		return nil
	})
	require.Equal(t, "withdrawn", new(relay).serve("POST", response).Body.String())
	written = false
	require.PanicsWithValue(t, http.ErrAbortHandler, func() { (&relay{place: new(bytes.Buffer)}).serve("POST", response) })
}

func TestAProblemCannotCommandATerminal(t *testing.T) {
	problem := projection.Problem{Code: projection.Recalled, Detail: "a\x1b[2J\r\u202e\nb", RequestID: "1"}
	require.Equal(t, "a\ufffd[2J\ufffd\ufffd\nb (recalled, request 1)", problem.Text())
}

type brokenConnection struct{ http.ResponseWriter }

func (brokenConnection) Write([]byte) (int, error) { return 0, io.ErrClosedPipe }

func TestAClientThatLeavesAStreamIsNoFailureOfTheService(t *testing.T) {
	var log bytes.Buffer
	response := projection.Stream("text/plain", func(w io.Writer) error {
		_, err := io.WriteString(w, "unheard")
		return err
	})
	require.PanicsWithValue(t, http.ErrAbortHandler, func() {
		projection.New(projection.Options{Log: &log}).Serve(brokenConnection{httptest.NewRecorder()}, httptest.NewRequest(http.MethodGet, "/", nil), "test",
			func(string) (projection.Response, error) { return response, nil })
	})
	require.NotContains(t, log.String(), "ERROR")
}
