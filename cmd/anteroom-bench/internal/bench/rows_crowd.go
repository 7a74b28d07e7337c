package bench

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"time"

	"anteroom/service/api"
)

const (
	// crowdOpenFiles is the service's limit on descriptors, and so on connections.
	crowdOpenFiles  = 8192
	agentsPerMember = 50
	// outsiderPatience is how long one who is not of the crowd waits to get in.
	outsiderPatience = 2 * time.Second
)

// crowded starts a service with a tenant for the crowd, and another.
func (r *row) crowded(contributors ...string) (crowd, other *repository, err error) {
	s, err := r.configure(tenant{id: "crowd", contributors: contributors}, tenant{id: "other"})
	if err != nil {
		return nil, nil, err
	}
	s.openFiles = max(usualOpenFiles, r.size(crowdOpenFiles))
	if err := s.start(); err != nil {
		return nil, nil, err
	}
	crowd, crowdErr := s.seeded("crowd", clients*changedPerCycle)
	other, otherErr := s.seeded("other", 1)
	return crowd, other, errors.Join(crowdErr, otherErr)
}

// addOutsiders reads as another tenant and asks for health, each time on a new connection.
func (r *row) addOutsiders(other *repository) {
	s, shutOut := other.s, 0
	var took timings
	for range 3 {
		for _, ask := range []func(context.Context) error{
			func(ctx context.Context) error { return getOnce(ctx, other.read(other.documents[0])) },
			func(ctx context.Context) error {
				s.health.Close()
				_, err := s.health.Health(ctx)
				return err
			},
		} {
			ctx, cancel := context.WithTimeout(r.ctx, outsiderPatience)
			if took.measure(func() error { return ask(ctx) }) != nil {
				shutOut++
			}
			cancel()
		}
	}
	r.add(count(fmt.Sprintf("another tenant or health shut out, of %d", len(took)), shutOut).atMost(0))
	r.add(figure("their slowest answer", took.percentile(99), "ms"))
}

// agentsRow has many agents of one tenant wait for an event, each with a token and a
// connection of its own, and then the admin's live queue.
func agentsRow(r *row) error {
	agents := r.size(2000)
	var members []string
	for i := 0; i < agents; i += agentsPerMember {
		members = append(members, fmt.Sprintf("member-%d@example.test", i))
	}
	p, other, err := r.crowded(members...)
	if err != nil {
		return err
	}
	tokens, err := p.agentTokens(members, agents)
	if err != nil {
		return err
	}
	queue, queueErr := p.s.liveQueue()
	now, err := p.agent.Events(r.ctx, api.Page{Cursor: "now"}, 0)
	if err := errors.Join(queueErr, err); err != nil {
		return err
	}
	var polls []*connection
	for _, token := range tokens {
		c, err := r.begin(p.get("/events?wait=25&cursor="+url.QueryEscape(now.Next), token, nil))
		if err != nil {
			return err
		}
		polls = append(polls, c)
	}
	// The pauses let the service take in what was sent, in this order.
	pauseErr := r.pause(r.time(2 * time.Second))
	live, err := r.begin(queue)
	if err := errors.Join(pauseErr, err, r.pause(r.time(time.Second))); err != nil {
		return err
	}
	r.addOutsiders(other)

	began := time.Now()
	if err := p.cycle(0); err != nil {
		return err
	}
	missed, queueMissed := 0, 0
	for _, c := range polls {
		if list, ok := answerOf[api.EventList](c); !ok || len(list.Events) == 0 || list.Events[0].Title != "Change" {
			missed++
		}
	}
	if news, ok := answerOf[liveNews](live); !ok || news.Next == queue.path {
		queueMissed++
	}
	r.add(count(fmt.Sprintf("an event missed a waiting agent, of %d", agents), missed).atMost(0))
	r.add(count("it missed the admin's live queue", queueMissed).atMost(0))
	r.add(figure("from proposing to the last answer", time.Since(began).Seconds()*1000, "ms"))
	resident, err := megabytes(p.s.process.Pid, "VmHWM")
	r.add(figure("peak resident", resident, "MB"))
	return err
}

func (p *repository) agentTokens(members []string, n int) (tokens []string, err error) {
	for _, member := range members {
		token, err := p.s.tokenOf(member)
		if err != nil {
			return nil, err
		}
		docs := p.s.person.WithToken(token).Repository(p.person.Tenant, "docs")
		for range min(agentsPerMember, n-len(tokens)) {
			issued, err := docs.CreateToken(p.s.r.ctx, api.CreateToken{Name: "Agent", Projects: []string{"docs"}})
			if err != nil {
				return nil, err
			}
			tokens = append(tokens, issued.Bearer)
		}
	}
	return tokens, nil
}

type liveNews struct {
	Next string `json:"next"`
}

// liveQueue returns the request with which the admin's queue waits for the next change.
func (s *service) liveQueue() (request, error) {
	c, err := s.r.begin(newRequest(s.url, "/live?since=never", "Bearer "+s.personToken, nil))
	if err != nil {
		return request{}, err
	}
	news, ok := answerOf[liveNews](c)
	if !ok {
		return request{}, fmt.Errorf("the live queue gave no news: %.200s", &c.body)
	}
	return newRequest(s.url, news.Next, "Bearer "+s.personToken, nil), nil
}

// begin sends a request on a new connection, and leaves the answer there.
func (r *row) begin(q request) (*connection, error) {
	c, err := r.connect(q.address)
	if err != nil {
		return nil, err
	}
	return c, c.send(q)
}

func answerOf[T any](c *connection) (answer T, ok bool) {
	status, err := c.receive()
	ok = err == nil && status == http.StatusOK && json.Unmarshal(c.body.Bytes(), &answer) == nil
	return answer, ok
}

// connectionsRow has one token read once on each of more connections than the service
// can have, and leave them open.
func connectionsRow(r *row) error {
	p, other, err := r.crowded()
	if err != nil {
		return err
	}
	q, opened := p.read(p.documents[0]), 0
	for stalls := 0; stalls < 3 && opened < r.size(crowdOpenFiles+1000); opened++ {
		c, err := r.connect(p.s.url)
		if err != nil {
			return err
		}
		// The service may refuse or close any of them. Once it answers none, it is full.
		if err := errors.Join(c.SetDeadline(time.Now().Add(outsiderPatience)), c.get(q)); errors.Is(err, os.ErrDeadlineExceeded) {
			stalls++
		} else {
			stalls = 0
		}
	}
	r.add(count("one token connected, and stayed", opened))
	r.addOutsiders(other)
	return nil
}
