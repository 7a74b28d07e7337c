package bench

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

// request is a GET and the body that it must give.
type request struct {
	address, path string
	text, want    []byte
}

func newRequest(origin, path, authorization string, want []byte) request {
	address := strings.TrimPrefix(origin, "http://")
	text := fmt.Appendf(nil, "GET %s HTTP/1.1\r\nHost: %s\r\nAuthorization: %s\r\n\r\n", path, address, authorization)
	return request{address, path, text, want}
}

// connection is leaner than http.Client, whose own cost on the same cores would
// make all servers look alike.
type connection struct {
	net.Conn
	answers *bufio.Reader
	// body is the last answer's.
	body bytes.Buffer
}

// dial opens a connection that works until ctx's deadline.
func dial(ctx context.Context, address string) (*connection, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	deadline, _ := ctx.Deadline()
	return &connection{Conn: conn, answers: bufio.NewReaderSize(conn, 16<<10)}, conn.SetDeadline(deadline)
}

// connect opens a connection that ends with the row.
func (r *row) connect(origin string) (*connection, error) {
	c, err := dial(r.ctx, strings.TrimPrefix(origin, "http://"))
	if err == nil {
		r.cleanup(func() { c.Close() })
	}
	return c, err
}

func (c *connection) send(q request) error {
	_, err := c.Write(q.text)
	return err
}

func (c *connection) receive() (status int, err error) {
	answer, err := http.ReadResponse(c.answers, nil)
	if err != nil {
		return 0, err
	}
	defer answer.Body.Close()
	c.body.Reset()
	_, err = io.Copy(&c.body, answer.Body)
	return answer.StatusCode, err
}

var errRateLimited = errors.New("a read got 429")

// get wants the document.
func (c *connection) get(q request) error {
	if err := c.send(q); err != nil {
		return err
	}
	switch status, err := c.receive(); {
	case err != nil:
		return err
	case status == http.StatusTooManyRequests:
		return errRateLimited
	case status != http.StatusOK || !bytes.Equal(c.body.Bytes(), q.want):
		return fmt.Errorf("%s did not give the document: %d: %.200s", q.path, status, &c.body)
	}
	return nil
}

// getOnce makes a request on a connection of its own.
func getOnce(ctx context.Context, q request) error {
	c, err := dial(ctx, q.address)
	if err != nil {
		return err
	}
	defer c.Close()
	return c.get(q)
}

// rate has each worker repeat work until d has passed, and returns how many
// finished a second. The first failure ends it.
func (r *row) rate(workers int, d time.Duration, work func(worker int) error) (float64, error) {
	group, ctx := errgroup.WithContext(r.ctx)
	var done atomic.Int64
	began := time.Now()
	for worker := range workers {
		group.Go(func() error {
			for ctx.Err() == nil {
				if err := work(worker); err != nil {
					return err
				}
				if done.Add(1); time.Since(began) >= d {
					return nil
				}
			}
			return ctx.Err()
		})
	}
	err := group.Wait()
	return float64(done.Load()) / time.Since(began).Seconds(), err
}

// readRate has many connections make requests of one server, chosen at random.
func (r *row) readRate(requests []request, d time.Duration) (float64, error) {
	return r.flood(requests, d, (*connection).get)
}

func (r *row) flood(requests []request, d time.Duration, get func(*connection, request) error) (_ float64, err error) {
	var pool [connections]*connection
	for i := range pool {
		if pool[i], err = dial(r.ctx, requests[0].address); err != nil {
			return 0, err
		}
		defer pool[i].Close()
	}
	return r.rate(len(pool), d, func(i int) error { return get(pool[i], requests[rand.IntN(len(requests))]) })
}

// medians takes some measures in turns, so that other load on the machine affects
// all alike, and returns the median of each.
func medians(turns int, measures ...func() (float64, error)) ([]float64, error) {
	values := make([]timings, len(measures))
	for range turns {
		for i, measure := range measures {
			value, err := measure()
			if err != nil {
				return nil, err
			}
			values[i] = append(values[i], value)
		}
	}
	middle := make([]float64, len(measures))
	for i := range middle {
		middle[i] = values[i].median()
	}
	return middle, nil
}

// milliseconds returns how long work took.
func milliseconds(work func() error) (float64, error) {
	began := time.Now()
	err := work()
	return time.Since(began).Seconds() * 1000, err
}

// timings are milliseconds.
type timings []float64

func (t *timings) add(d time.Duration) { *t = append(*t, d.Seconds()*1000) }

func (t *timings) measure(work func() error) error {
	began := time.Now()
	err := work()
	t.add(time.Since(began))
	return err
}

func (t timings) percentile(p int) float64 { return slices.Sorted(slices.Values(t))[len(t)*p/100] }

func (t timings) median() float64 { return t.percentile(50) }
