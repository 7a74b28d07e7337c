// Package overload sends a service five loads that keep within its limits, and
// of which each would take gigabytes if it were served all at once. The evidence
// suite and the benchmark both use it, on a service that they started.
//
// Start the service with [Tenants], then [Prepare] the loads and [Sender.Send]
// them. Every answer is checked. A refusal counts only if it says when to try
// again, and the request is repeated until it succeeds.
package overload

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"golang.org/x/sync/errgroup"

	"anteroom/service/client"
)

// MemoryLimit is the memory, in bytes, within which a service must serve the loads.
const MemoryLimit = 512 << 20

// Service is a running service that has the [Tenants].
type Service struct {
	URL          string
	Transport    http.RoundTripper
	HealthSecret string
	// Token makes a person's token.
	Token func(subject string) (string, error)
}

// Load is some requests that are sent at once.
type Load struct {
	Name string
	// prepare stores what the requests need. Each call of its result gives one round of them.
	prepare func(context.Context, *Sender) (round, error)
}

type (
	request func(context.Context) error
	round   func() []request
)

// All returns the five loads.
func All() []Load {
	return []Load{
		{"12 views of a review of two 1 MB tables", reviewViews},
		{"32 views of a Library page of 1 MB", libraryViews},
		{"20 people sending 30 MB each", uploads},
		{"a list of 100 conflicts on 1 MB", conflictList},
		{"6 tenants searching 20 MB of CSV", searches},
	}
}

// Sender sends prepared loads, one call at a time.
type Sender struct {
	service    Service
	scale      float64
	retrying   *retrying
	adminToken string
	// admin retries what is refused, and bystander does not.
	admin, bystander *client.Client
	rounds           map[string]round
}

// Prepare stores what the loads need. A scale below 1 shrinks their files.
func Prepare(ctx context.Context, service Service, scale float64, loads ...Load) (_ *Sender, err error) {
	s := &Sender{service: service, scale: scale, retrying: &retrying{next: service.Transport}, rounds: map[string]round{}}
	if s.adminToken, err = service.Token(Admin); err != nil {
		return nil, err
	}
	if s.admin, err = client.New(service.URL, s.adminToken, client.Options{Transport: s.retrying}); err != nil {
		return nil, err
	}
	if s.bystander, err = client.New(service.URL, s.adminToken, client.Options{Transport: service.Transport}); err != nil {
		return nil, err
	}
	if err := s.prepareBystander(ctx); err != nil {
		return nil, err
	}
	for _, load := range loads {
		if s.rounds[load.Name], err = load.prepare(ctx, s); err != nil {
			return nil, fmt.Errorf("preparing %s: %w", load.Name, err)
		}
	}
	return s, nil
}

// Result is what became of some loads.
type Result struct {
	// Requests were made, and answered with Refusals before they succeeded.
	Requests, Refusals int
	Took               time.Duration
	// SlowestBystander is the longest that another tenant's read, or health, took meanwhile.
	SlowestBystander time.Duration
}

// Send sends prepared loads together. It fails unless every request got the right
// answer in the end, and a bystander was served throughout.
func (s *Sender) Send(ctx context.Context, loads ...Load) (Result, error) {
	var result Result
	var bystanderErr error
	requests := map[string][]request{}
	for _, load := range loads {
		requests[load.Name] = s.rounds[load.Name]()
	}
	sent, watched := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(watched)
		result.SlowestBystander, bystanderErr = s.watchBystander(ctx, sent)
	}()

	s.retrying.refusals.Store(0)
	began := time.Now()
	group, sending := errgroup.WithContext(ctx)
	for name, list := range requests {
		for _, send := range list {
			result.Requests++
			group.Go(func() error {
				if err := send(sending); err != nil {
					return fmt.Errorf("%s: %w", name, err)
				}
				return nil
			})
		}
	}
	err := group.Wait()
	result.Took, result.Refusals = time.Since(began), int(s.retrying.refusals.Load())
	close(sent)
	<-watched
	return result, errors.Join(err, bystanderErr)
}

// size scales a number of bytes.
func (s *Sender) size(n int) int { return max(2000, int(float64(n)*s.scale)) }

// repeat makes a round of n requests, which take turns among the given ones.
func repeat(n int, requests ...request) round {
	return func() (all []request) {
		for i := range n {
			all = append(all, requests[i%len(requests)])
		}
		return all
	}
}
