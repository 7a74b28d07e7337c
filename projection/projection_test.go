package projection_test

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"anteroom/projection"
)

const (
	secret   = "a-configured-secret"
	dataRoot = "/srv/marked-root"
)

type handler = func(string) (projection.Response, error)

func serve(answer handler) (w *httptest.ResponseRecorder, log string) {
	var lines strings.Builder
	w = httptest.NewRecorder()
	projection.New(projection.Options{Log: &lines, Sensitive: []string{secret, dataRoot}}).Serve(w, httptest.NewRequest(http.MethodGet, "/", nil), "test", answer)
	return w, lines.String()
}

func TestEveryFailureTakesTheOneWayOut(t *testing.T) {
	leak := errors.New("the-cause: open " + dataRoot + "/x and /home/ada/.ssh/id, at https://u:" + secret + "@git.example.test/a.git, with eyJhbGciOi.eyJzdWIi.c2ln and anteroom_rt_c2VhbA")
	fails := func(err error) handler {
		return func(string) (projection.Response, error) { return projection.Empty().With("Leak", secret), err }
	}
	for name, answer := range map[string]handler{
		"a library's error": fails(leak),
		"a quoted cause":    fails(projection.Fail(projection.RemoteUnavailable, "It said %v at %s.", leak, dataRoot)),
		"an invented code":  fails(projection.Fail("invented", "%s", leak.Error())),
		"a panic":           func(string) (projection.Response, error) { panic(leak) },
		"a stream": func(string) (projection.Response, error) {
			return projection.Stream("text/plain", func(io.Writer) error { return leak }).With("Leak", secret), nil
		},
	} {
		w, log := serve(answer)
		require.GreaterOrEqual(t, w.Code, http.StatusInternalServerError, name)
		require.Equal(t, "application/problem+json", w.Header().Get("Content-Type"), name)
		require.NotContains(t, w.Body.String(), "the-cause", name)
		require.Regexp(t, w.Header().Get("X-Request-Id")+`.*the-cause`, log, name)
		for _, marker := range []string{secret, "marked-root", "/home/ada", "git.example.test", "eyJ", "c2VhbA"} {
			require.NotContains(t, fmt.Sprint(w.Header(), w.Body, log), marker, name)
		}
	}
}

func TestADelegatesOwnWordsAreReplaced(t *testing.T) {
	w, _ := serve(func(string) (projection.Response, error) {
		return projection.Delegate(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "its-words", http.StatusBadRequest) })), nil
	})
	require.Contains(t, w.Body.String(), `"code":"invalid_request"`)
	require.NotContains(t, w.Body.String(), "its-words")
}

func TestAStreamThatFailsMidwayIsCut(t *testing.T) {
	require.PanicsWithValue(t, http.ErrAbortHandler, func() {
		serve(func(string) (projection.Response, error) {
			return projection.Stream("text/plain", func(w io.Writer) error { fmt.Fprint(w, "half"); return io.ErrUnexpectedEOF }), nil
		})
	})
}

func TestADocumentIsNeverScrubbedAndNeverRuns(t *testing.T) {
	content := "<script>" + secret + " /etc/hosts</script>"
	w, _ := serve(func(string) (projection.Response, error) {
		return projection.Document("text/html", []byte(content), "1"), nil
	})
	require.Equal(t, content, w.Body.String())
	require.Equal(t, []string{"application/octet-stream", "nosniff"}, []string{w.Header().Get("Content-Type"), w.Header().Get("X-Content-Type-Options")})
	require.Contains(t, w.Header().Get("Content-Security-Policy"), "sandbox")
}

func TestRetryAfterIsRoundedUp(t *testing.T) {
	w, _ := serve(func(string) (projection.Response, error) {
		return projection.Response{}, projection.Fail(projection.RateLimited, "Slow down.").RetryAfter(time.Millisecond)
	})
	require.Equal(t, "1", w.Header().Get("Retry-After"))
	require.Contains(t, w.Body.String(), `"retryable":true`)
}

// A handler's type gives it no writer. This finds any code of the service that gets one another way.
func TestNoHandlerCanAnswerAroundProjection(t *testing.T) {
	writes := regexp.MustCompile(`http\.(ResponseWriter|Error\(|Handle\(|HandleFunc\(|NewServeMux|FileServer)|projection\.Delegate\(|labstack/echo`)
	var found []string
	err := filepath.WalkDir("../service", func(path string, entry fs.DirEntry, err error) error {
		if filepath.ToSlash(path) == "../service/cli/internal/credentials" {
			return fs.SkipDir // "anteroom login" answers the person's own browser
		}
		if err != nil || entry.IsDir() || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") || strings.HasSuffix(filepath.Dir(path), "test") {
			return err
		}
		source, err := os.ReadFile(path)
		if writes.Match(source) {
			require.Contains(t, string(source), "projection.Delegate(", path)
			found = append(found, filepath.ToSlash(path))
		}
		return err
	})
	require.NoError(t, err)
	// The three libraries that speak a protocol of their own, each behind Delegate.
	require.Equal(t, []string{"../service/internal/transport/httpapi/runs.go", "../service/internal/transport/mcp/mcp.go", "../service/metrics.go"}, found)
}

func TestWhatIsHiddenLaterJoinsWhatWasHiddenBefore(t *testing.T) {
	var lines strings.Builder
	p := projection.New(projection.Options{Log: &lines, Sensitive: []string{secret}})
	log := p.Logger().With("made", "earlier")
	p.Hide([]string{secret + "-and-longer", "a-rotated-one"})
	const text = secret + " " + secret + "-and-longer a-rotated-one."
	log.Info("seen", "text", text)
	const want = "[redacted] [redacted] [redacted]."
	require.Contains(t, lines.String(), want)
	require.Equal(t, want, p.Problem("id", projection.Fail(projection.InvalidRequest, text)).Detail)
}
