package overload

import (
	"fmt"
	"io"
	"net/http"
	"strconv"
	"sync/atomic"
	"time"
)

// retrying repeats a request that gets 429 or 503, when the answer says to.
type retrying struct {
	next     http.RoundTripper
	refusals atomic.Int64
}

func (t *retrying) RoundTrip(r *http.Request) (*http.Response, error) {
	for {
		answer, err := t.next.RoundTrip(r)
		if err != nil || answer.StatusCode != http.StatusTooManyRequests && answer.StatusCode != http.StatusServiceUnavailable {
			return answer, err
		}
		answer.Body.Close()
		seconds, err := strconv.ParseUint(answer.Header.Get("Retry-After"), 10, 16)
		if err != nil {
			return nil, fmt.Errorf("it got %d with no seconds in Retry-After", answer.StatusCode)
		}
		t.refusals.Add(1)
		select {
		case <-time.After(time.Duration(seconds) * time.Second):
		case <-r.Context().Done():
			return nil, fmt.Errorf("it was refused with %d to the end: %w", answer.StatusCode, r.Context().Err())
		}
		if r = r.Clone(r.Context()); r.GetBody != nil {
			if r.Body, err = r.GetBody(); err != nil {
				return nil, err
			}
		}
	}
}

// fetch makes a request that the Go client has no call for.
func (s *Sender) fetch(r *http.Request, token string) ([]byte, error) {
	r.Header.Set("Authorization", "Bearer "+token)
	answer, err := s.retrying.RoundTrip(r)
	if err != nil {
		return nil, err
	}
	defer answer.Body.Close()
	body, err := io.ReadAll(answer.Body)
	if err == nil && answer.StatusCode/100 != 2 {
		err = fmt.Errorf("it got %s: %.200s", answer.Status, body)
	}
	return body, err
}
