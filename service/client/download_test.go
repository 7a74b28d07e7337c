package client_test

import (
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/client"
	"anteroom/service/internal/testkit/gittest"
	st "anteroom/service/internal/testkit/servicetest"
)

func download(ctx context.Context, r client.Repository, revision string, in api.Download) (st.Files, error) {
	got := st.Files{}
	return got, r.Download(ctx, revision, in, func(i int, content io.Reader) error {
		text, err := io.ReadAll(content)
		got[in.Paths[i]] = string(text)
		return err
	})
}

func TestADownloadGivesWhatReadsWould(t *testing.T) {
	t.Parallel()
	forge, files := gittest.NewServer(t), st.Files{"docs/large.md": strings.Repeat("large\n", 100_000)}
	for i := range 400 { // more names than one request takes
		files[fmt.Sprintf("docs/%s%d.md", strings.Repeat(`"`, 100), i)] = strings.Repeat(fmt.Sprintln(i), i+1)
	}
	forge.Commit(gittest.Main, "Start", files)
	forge.Commit(gittest.Main, "More", st.Files{"skills/a.md": "another project's\n", "private/a.md": "nobody's\n"})
	s := st.Start(t, st.Options{Remote: forge})
	agent, paths := s.Agent(st.Reader), slices.Sorted(maps.Keys(files))
	old := agent.Revision()
	s.As(st.Admin).Land("docs", st.Files{paths[0]: "new\n", "docs/empty.md": ""})

	require.Equal(t, files, st.Must(download(t.Context(), agent.Repository, old, api.Download{Paths: paths}))(t))
	for offset, want := range map[int64]string{0: "new\n", 2: "w\n", 99: ""} {
		got := st.Must(download(t.Context(), agent.Repository, "", api.Download{Paths: []string{paths[0], "docs/empty.md", paths[1]}, Offset: offset}))(t)
		require.Equal(t, st.Files{paths[0]: want, "docs/empty.md": "", paths[1]: files[paths[1]]}, got)
	}
	st.Refused(download(t.Context(), agent.Repository, "", api.Download{Paths: paths, Offset: -1}))(t, projection.InvalidRequest)
	st.Refused(download(t.Context(), agent.Repository, strings.Repeat("a", 40), api.Download{Paths: paths}))(t, projection.NotFound)
	absent := st.Refused(agent.Read(t.Context(), "docs/absent.md", ""))(t, projection.NotFound)
	for _, path := range []string{"docs/absent.md", "skills/a.md", "private/a.md", "docs", "docs/", "", "docs/../skills/a.md"} {
		got, err := download(t.Context(), agent.Repository, "", api.Download{Paths: []string{"docs/large.md", path}})
		require.Equal(t, absent.Detail, st.Refused(got, err)(t, projection.NotFound).Detail, path)
		require.Empty(t, got, path)
	}
}

func answeredBy(t *testing.T, patience time.Duration, handler http.HandlerFunc) client.Repository {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return st.Must(client.New(server.URL, "token", client.Options{Patience: patience}))(t).Repository("acme", "handbook")
}

func TestADownloadThatEndsEarlyFails(t *testing.T) {
	t.Parallel()
	const whole = "1\na2\nbb"
	for n := range len(whole) {
		r := answeredBy(t, 0, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, whole[:n]) })
		_, err := download(t.Context(), r, "", api.Download{Paths: []string{"a", "b"}})
		require.ErrorIs(t, err, io.ErrUnexpectedEOF, n)
	}
}

func TestABusyServiceIsAskedAgainWhereThatIsSafe(t *testing.T) {
	t.Parallel()
	type call = func(context.Context, client.Repository) error
	var (
		read    = func(ctx context.Context, r client.Repository) error { _, err := r.Get(ctx); return err }
		stat    = func(ctx context.Context, r client.Repository) error { _, err := r.Stat(ctx, "a", ""); return err }
		propose = func(ctx context.Context, r client.Repository) error {
			_, err := r.Propose(ctx, api.CreateProposal{})
			return err
		}
		once = func(ctx context.Context, r client.Repository) error {
			_, err := r.ProposeOnce(ctx, "key", api.CreateProposal{})
			return err
		}
		runOnce = func(ctx context.Context, r client.Repository) error {
			_, err := r.RequestRunOnce(ctx, "key", "proposal", api.CreateRun{})
			return err
		}
		many = func(ctx context.Context, r client.Repository) error {
			_, err := download(ctx, r, "", api.Download{Paths: []string{"a"}})
			return err
		}
	)
	var group sync.WaitGroup
	for i, c := range []struct {
		call     call
		code     api.Code
		after    string
		patience time.Duration
		requests int32
	}{
		{read, projection.Overloaded, "1", time.Hour, 2},
		{stat, projection.Overloaded, "1", time.Hour, 2},
		{many, projection.Overloaded, "1", time.Hour, 2},
		{once, projection.Overloaded, "1", time.Hour, 2},
		{runOnce, projection.Overloaded, "1", time.Hour, 2},
		{propose, projection.RateLimited, "1", time.Hour, 2},
		{propose, projection.Overloaded, "1", time.Hour, 1},
		{read, projection.Interrupted, "1", time.Hour, 1},
		{read, projection.Overloaded, "", time.Hour, 1},
		{read, projection.Overloaded, "1", 0, 1},
		{read, projection.RateLimited, "600", time.Hour, 1}, // past the deadline
	} {
		var requests atomic.Int32
		r := answeredBy(t, c.patience, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Retry-After", c.after)
			if requests.Add(1) == 1 {
				w.WriteHeader(c.code.Status())
				fmt.Fprintf(w, `{"code": %q}`, c.code)
			} else {
				w.WriteHeader(http.StatusTeapot)
			}
		})
		group.Go(func() {
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			err := c.call(ctx, r)
			assert.Equal(t, c.requests, requests.Load(), i)
			assert.Equal(t, c.requests == 1, client.CodeOf(err) == c.code, "%d: %v", i, err)
		})
	}
	group.Wait()
}
