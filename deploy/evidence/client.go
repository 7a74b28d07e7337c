package evidence

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"anteroom/projection"
)

const (
	responseTimeout  = time.Minute
	maxResponseBytes = 16 << 20
	// A 429 proves nothing, so the suite waits and retries, at most this often.
	maxRateRetries = 5
)

// credential is a bearer token, and what to call it in a receipt.
type credential struct{ name, bearer string }

var anonymous = credential{name: "no credential"}

// httpClient sends requests to one service, and keeps every response to search for leaks.
type httpClient struct {
	transport    http.RoundTripper
	scheme, host string

	mu        sync.Mutex
	responses []response
}

type request struct {
	as credential
	// target is sent exactly as it is written.
	method, target string
	// body is a string that is sent as it is, or a value that is sent as JSON.
	body   any
	header map[string]string
}

type response struct {
	request
	status  int
	header  http.Header
	content []byte
	problem projection.Problem
	err     error
}

func (hc *httpClient) get(ctx context.Context, as credential, target string) response {
	return hc.call(ctx, as, http.MethodGet, target, nil)
}

func (hc *httpClient) call(ctx context.Context, as credential, method, target string, body any) response {
	return hc.send(ctx, request{as: as, method: method, target: target, body: body})
}

func (hc *httpClient) send(ctx context.Context, r request) response {
	a := hc.sendOnce(ctx, r)
	for retries := 0; a.status == http.StatusTooManyRequests; retries++ {
		if retries == maxRateRetries {
			a.err = errors.New("the service went on limiting the rate")
			break
		}
		seconds, _ := strconv.Atoi(a.header.Get("Retry-After"))
		select {
		case <-ctx.Done():
		case <-time.After(time.Duration(min(max(seconds, 1), 10)) * time.Second):
		}
		a = hc.sendOnce(ctx, r)
	}
	if a.err != nil {
		a.err = fmt.Errorf("%v: %w", r, a.err)
	}
	hc.mu.Lock()
	defer hc.mu.Unlock()
	hc.responses = append(hc.responses, a)
	return a
}

func (hc *httpClient) sendOnce(ctx context.Context, r request) response {
	ctx, cancel := context.WithTimeout(ctx, responseTimeout)
	defer cancel()
	a := response{request: r}
	body, isText := r.body.(string)
	if !isText && r.body != nil {
		encoded, _ := json.Marshal(r.body) // the suite's own plain values
		body = string(encoded)
	}
	out, err := http.NewRequestWithContext(ctx, r.method, hc.scheme+"://"+hc.host, strings.NewReader(body))
	if a.err = err; err != nil {
		return a
	}
	path, query, _ := strings.Cut(r.target, "?")
	out.URL = &url.URL{Scheme: hc.scheme, Host: hc.host, Opaque: path, RawQuery: query}
	if r.as.bearer != "" {
		out.Header.Set("Authorization", "Bearer "+r.as.bearer)
	}
	if body != "" {
		out.Header.Set("Content-Type", "application/json")
	}
	for name, value := range r.header {
		out.Header.Set(name, value)
	}
	out.Host = cmp.Or(r.header["Host"], hc.host)

	res, err := hc.transport.RoundTrip(out)
	if a.err = err; err != nil {
		return a
	}
	defer res.Body.Close()
	a.status, a.header = res.StatusCode, res.Header
	if !strings.HasPrefix(a.header.Get("Content-Type"), "text/event-stream") { // which has no end
		a.content, a.err = io.ReadAll(io.LimitReader(res.Body, maxResponseBytes))
	}
	if a.status >= http.StatusBadRequest {
		_ = json.Unmarshal(a.content, &a.problem) // a page has no code
	}
	return a
}

func (r request) String() string {
	return markerPattern.ReplaceAllString(fmt.Sprintf("%s %.200s with %s", r.method, r.target, r.as.name), "[marker]")
}

// String leaves the body out, since that is where a leak would be.
func (a response) String() string {
	text := fmt.Sprintf("%v got %d", a.request, a.status)
	if a.problem.Code.Status() != 0 {
		text += " " + string(a.problem.Code)
	}
	return text
}

func (a response) ok() bool { return a.err == nil && a.status/100 == 2 }

func (a response) isPage() bool { return strings.HasPrefix(a.header.Get("Content-Type"), "text/html") }

// is reports whether the response is one of these problems. A page, and the response to
// HEAD, have only their status to tell by.
func (a response) is(codes ...projection.Code) bool {
	return slices.ContainsFunc(codes, func(code projection.Code) bool {
		return a.status == code.Status() && (a.problem.Code == code || a.method == http.MethodHead || a.isPage())
	})
}

func (a response) has(text string) bool {
	for _, values := range a.header {
		if slices.ContainsFunc(values, func(value string) bool { return strings.Contains(value, text) }) {
			return true
		}
	}
	return bytes.Contains(a.content, []byte(text))
}

// decode reads a response that the suite cannot go on without.
func decode[T any](a response) (value T, err error) {
	switch {
	case a.err != nil:
		return value, a.err
	case !a.ok():
		return value, errors.New(a.String())
	}
	if err := json.Unmarshal(a.content, &value); err != nil {
		return value, fmt.Errorf("%v, which is not the expected JSON", a)
	}
	return value, nil
}
