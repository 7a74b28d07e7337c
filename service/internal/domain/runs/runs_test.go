package runs_test

import (
	"context"
	"io"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/domain/registry"
	"anteroom/service/internal/domain/runs"
	"anteroom/service/internal/testkit/domaintest"
	st "anteroom/service/internal/testkit/servicetest"
)

// A socket is the service's end of a connection whose peer sends In and gets Out.
type socket[In, Out any] struct {
	in chan In
	// peer is called with each message that the service sends.
	peer func(Out)
}

func (s *socket[In, Out]) Receive(ctx context.Context, message any) error {
	select {
	case *message.(*In) = <-s.in:
		return nil
	case <-ctx.Done():
		return io.EOF
	}
}

func (s *socket[In, Out]) Send(_ context.Context, message projection.View) error {
	s.peer(message.(Out))
	return nil
}

func (*socket[In, Out]) Ping(context.Context) error { return nil }

// A fixture is runs, and a proposal by the contributor's agent.
type fixture struct {
	*domaintest.Domain
	t        *testing.T
	runs     *runs.Service
	proposal api.Proposal

	mu     sync.Mutex
	orders []api.Order
	// changed is what the runner finds in a session.
	changed []api.SandboxFile
}

func newFixture(t *testing.T, o st.Options, prepare ...func(*domaintest.Domain)) *fixture {
	f := &fixture{Domain: domaintest.New(t, st.WithExecution(o)), t: t}
	for _, step := range prepare {
		step(f.Domain)
	}
	f.runs = runs.New(t.Context(), runs.Options{Enabled: true, Registry: f.Registry, Authority: f.Authority, Log: f.Log})
	t.Cleanup(f.runs.Close)
	f.proposal = f.Publish(f.Agent(st.Contributor), "docs", st.Files{"docs/check.sh": "true\n"})
	return f
}

// connect adds a runner with one slot. It obeys every order at once, and its
// commands last until they are killed.
func (f *fixture) connect() {
	f.t.Helper()
	var works []api.Capability
	for _, probe := range api.Probes() {
		works = append(works, api.Capability{Probe: probe, State: api.Available})
	}
	greeted := make(chan struct{})
	s := &socket[api.Report, api.Order]{in: make(chan api.Report, 16)}
	s.peer = func(order api.Order) {
		f.mu.Lock()
		f.orders = append(f.orders, order)
		changed := slices.DeleteFunc(slices.Clone(f.changed), func(file api.SandboxFile) bool {
			return order.Paths != nil && !slices.Contains(order.Paths, file.Path)
		})
		f.mu.Unlock()
		switch order.Verb {
		case api.VerbHello:
			close(greeted)
		case api.VerbExec, api.VerbResize:
		case api.VerbInput:
			s.in <- api.Report{Verb: api.VerbInput}
		case api.VerbCollect:
			s.in <- api.Report{Verb: api.VerbDone, Files: changed}
		default:
			s.in <- api.Report{Verb: api.VerbDone, Killed: order.Verb == api.VerbKill}
		}
	}
	s.in <- api.Report{Verb: api.VerbHello, Hello: &api.RunnerHello{Instance: "one", Grants: map[string]api.Grants{st.Tenant: {Egress: true}}, RunnerReport: api.RunnerReport{
		AppleContainer: works[0],
		Sandboxes:      []api.SandboxReport{{Backend: api.Bubblewrap, Capabilities: works}, {Backend: api.Docker, Image: "busybox", Capabilities: works}},
	}}}
	token := st.Must(f.Authority.Runner("runner-1", []string{st.Tenant}, 0))(f.t)
	go f.runs.Serve(&token.Caller, s)
	<-greeted
}

// ordered returns the runner's orders with one verb.
func (f *fixture) ordered(verb api.Verb) (orders []api.Order) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, order := range f.orders {
		if order.Verb == verb {
			orders = append(orders, order)
		}
	}
	return orders
}

func (f *fixture) request(h *registry.Handle, kind api.RunKind) (api.Run, error) {
	return f.runs.Request(h, f.proposal.ID, api.CreateRun{Head: f.proposal.Head, Kind: kind, Command: []string{"sh", "docs/check.sh"}}, "")
}

func (f *fixture) approve(h *registry.Handle, id string) error {
	challenge, err := f.runs.Challenge(h, id)
	if err == nil {
		_, err = f.runs.Approve(h, id, api.ApproveRun{Challenge: challenge.Challenge})
	}
	return err
}

// approved returns the id of a run that h has requested and the admin approved.
func (f *fixture) approved(h *registry.Handle, kind api.RunKind) string {
	f.t.Helper()
	id := st.Must(f.request(h, kind))(f.t).ID
	require.NoError(f.t, f.approve(f.As(st.Admin), id))
	return id
}

func (f *fixture) get(h *registry.Handle, id string) api.Run {
	f.t.Helper()
	return st.Must(f.runs.Get(f.t.Context(), h, id, 0))(f.t)
}

func (f *fixture) await(id string, state api.RunState) {
	f.t.Helper()
	h := f.As(st.Reader)
	st.Eventually(f.t, "the run to be "+string(state), func() bool { return f.get(h, id).State == state })
}
