package overload

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"anteroom/service/client"
)

// The benchmark's test sends the loads to the real program. These give wrong answers.
func senderTo(t *testing.T, handler http.HandlerFunc) *Sender {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	transport := server.Client().Transport
	bystander, err := client.New(server.URL, "token", client.Options{Transport: transport})
	require.NoError(t, err)
	return &Sender{service: Service{URL: server.URL}, retrying: &retrying{next: transport}, bystander: bystander}
}

func TestARefusedRequestIsSentAgainWhole(t *testing.T) {
	var calls atomic.Int64
	s := senderTo(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		w.Header().Set("Retry-After", "0")
		w.WriteHeader([]int{http.StatusTooManyRequests, http.StatusServiceUnavailable, http.StatusOK}[calls.Add(1)-1])
		_, _ = w.Write(body)
	})
	r, err := http.NewRequestWithContext(t.Context(), http.MethodPost, s.service.URL, strings.NewReader("files"))
	require.NoError(t, err)
	answer, err := s.fetch(r, "token")
	require.NoError(t, err)
	require.Equal(t, "files", string(answer))
	require.EqualValues(t, 2, s.retrying.refusals.Load())
}

func TestOnlyAWholeAndRightPagePasses(t *testing.T) {
	for _, c := range []struct {
		status                 int
		retryAfter, page, want string
	}{
		{http.StatusOK, "", "cell</html>", ""},
		{http.StatusOK, "", "cell", `lacks "</html>"`},
		{http.StatusOK, "", "</html>", `lacks "cell"`},
		{http.StatusRequestEntityTooLarge, "1", "cell</html>", "413"},
		{http.StatusServiceUnavailable, "", "", "no seconds in Retry-After"},
	} {
		s := senderTo(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Retry-After", c.retryAfter)
			w.WriteHeader(c.status)
			_, _ = io.WriteString(w, c.page)
		})
		if err := s.view("/", "cell")(t.Context()); c.want == "" {
			require.NoError(t, err)
		} else {
			require.ErrorContains(t, err, c.want)
		}
	}
}

func TestAServiceThatRefusesEverythingFails(t *testing.T) {
	s := senderTo(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "1")
		w.WriteHeader(http.StatusServiceUnavailable)
	})
	s.rounds = map[string]round{"views": repeat(2, s.view("/"))}
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	_, err := s.Send(ctx, Load{Name: "views"})
	require.ErrorContains(t, err, "views: ")
	require.ErrorContains(t, err, "a bystander was not served")
}
