package service_test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"anteroom/projection"
	st "anteroom/service/internal/testkit/servicetest"
)

// The least memory has 819 places for connections.
var leastMemory = st.Options{Env: map[string]string{"ANTEROOM_MEMORY_LIMIT": "128MiB"}}

// A line is one connection that is kept open.
type line struct {
	net.Conn
	answers *bufio.Reader
	header  string
}

func dial(t *testing.T, s *st.Service, token string) *line {
	c := st.Must(net.Dial("tcp", s.Config.Listen))(t)
	t.Cleanup(func() { c.Close() })
	return &line{c, bufio.NewReader(c), fmt.Sprintf("Host: %s\r\nAuthorization: Bearer %s\r\n", s.Config.PublicHost, token)}
}

func (l *line) send(path string) {
	fmt.Fprintf(l, "GET %s HTTP/1.1\r\n%s\r\n", path, l.header)
}

// status is 0 if the connection has ended.
func (l *line) status() int {
	answer, err := http.ReadResponse(l.answers, nil)
	if err != nil {
		return 0
	}
	defer answer.Body.Close()
	_, _ = io.Copy(io.Discard, answer.Body) // the next answer would show a failure
	return answer.StatusCode
}

func (l *line) get(path string) int { l.send(path); return l.status() }

func TestIdleConnectionsLockNobodyOut(t *testing.T) {
	t.Parallel()
	s := st.Start(t, leastMemory)
	token, other := s.AgentToken(st.Reader, "docs"), dial(t, s, s.Token(st.Stranger))
	require.Equal(t, http.StatusOK, other.get("/api/v1/me"))
	first := dial(t, s, token)
	require.Equal(t, http.StatusOK, first.get(st.Base))
	for range 900 {
		require.Equal(t, http.StatusOK, dial(t, s, token).get(st.Base))
	}
	require.Zero(t, first.get(st.Base))
	require.Equal(t, http.StatusOK, other.get("/api/v1/me"), "another tenant keeps even its idle connection")
	require.Equal(t, http.StatusOK, dial(t, s, s.HealthSecret).get("/api/health"))
}

func TestAgentsThatWaitLeaveAnAdminTheLiveQueue(t *testing.T) {
	t.Parallel()
	s := st.Start(t, leastMemory)
	token, statuses := s.AgentToken(st.Admin, "docs"), make(chan int, 600)
	for range cap(statuses) {
		agent := dial(t, s, token)
		go func() { statuses <- agent.get(st.Base + "/events?cursor=now&wait=50") }()
	}
	require.Equal(t, http.StatusTooManyRequests, <-statuses)
	require.Equal(t, http.StatusOK, dial(t, s, s.Token(st.Admin)).get("/live?since=earlier"))
	require.Equal(t, http.StatusOK, dial(t, s, token).get(st.Base), "and the agents can still read")
}

func TestTooManyHeadersAreRefused(t *testing.T) {
	t.Parallel()
	s := st.Start(t, st.Options{})
	var headers []string
	for i := range 100 {
		headers = append(headers, fmt.Sprint("X-", i), "a")
	}
	require.Equal(t, projection.TooLarge, s.Do(s.Token(st.Admin), http.MethodGet, st.Base, "", headers...).Problem.Code)
	require.Equal(t, http.StatusOK, s.Do(s.Token(st.Admin), http.MethodGet, st.Base, "", headers[:100]...).Status)

	repeating := dial(t, s, s.Token(st.Admin))
	repeating.header += strings.Repeat("X: a\r\n", 5000)
	require.Equal(t, http.StatusRequestEntityTooLarge, repeating.get(st.Base))
}

func TestTooManyQueryParametersAreRefused(t *testing.T) {
	t.Parallel()
	s := st.Start(t, st.Options{})
	admin, different := dial(t, s, s.Token(st.Admin)), ""
	for i := range 200 {
		different += fmt.Sprintf("a%d&", i)
	}
	require.Equal(t, http.StatusRequestEntityTooLarge, admin.get("/?"+different))
	require.Equal(t, http.StatusRequestEntityTooLarge, admin.get("/?"+strings.Repeat("q&", 5000)))
	require.Equal(t, http.StatusOK, admin.get("/?q=a"))
}

func TestABodyThatTheMemoryCannotHoldNamesTheSetting(t *testing.T) {
	t.Parallel()
	s := st.Start(t, leastMemory)
	body := `{"project":"docs","title":"Much","description":"` + strings.Repeat("a", 30<<20) + `"}`
	require.Contains(t, s.Do(s.Token(st.Admin), http.MethodPost, st.Base+"/proposals", body).Problem.Detail, "ANTEROOM_MEMORY_LIMIT")
}

func TestARefusalThatNobodyReadsHoldsNoMemory(t *testing.T) {
	t.Parallel()
	s := st.Start(t, st.Options{TLS: true, Env: map[string]string{"ANTEROOM_MEMORY_LIMIT": "512MiB"}})
	slow := st.NewHTTPClient(s.CA).Transport.(*http.Transport)
	slow.ForceAttemptHTTP2, slow.HTTP2 = true, &http.HTTP2Config{MaxReceiveBufferPerStream: 1}
	defer slow.CloseIdleConnections()
	r := st.Must(http.NewRequest(http.MethodPost, s.URL+st.Base+"/proposals", strings.NewReader(strings.Repeat("a", 1<<20))))(t)
	r.Header.Set("Authorization", "Bearer "+s.Token(st.Admin))
	unread, err := slow.RoundTrip(r)
	require.NoError(t, err)
	defer unread.Body.Close()
	require.Equal(t, []int{2, http.StatusBadRequest}, []int{unread.ProtoMajor, unread.StatusCode})
	require.Regexp(t, `(?m)^anteroom_memory_reserved_bytes\{use="requests"\} 0$`, s.Do(s.HealthSecret, http.MethodGet, "/metrics", "").Body)
}
