package connections

import (
	"context"
	"math/rand/v2"
	"net"
	"testing"

	"github.com/stretchr/testify/require"
)

// A wire is a connection whose client sends as much as is read.
type wire struct {
	net.Conn
	closed bool
	writes []string
	ctx    context.Context
	served net.Conn
}

func (w *wire) Read(p []byte) (int, error) { return len(p), nil }
func (w *wire) Write(p []byte) (int, error) {
	w.writes = append(w.writes, string(p))
	return len(p), nil
}
func (w *wire) Close() error { w.closed = true; return nil }

type once struct {
	net.Listener
	next *wire
}

func (o once) Accept() (net.Conn, error) { return o.next, nil }

func dial(t *testing.T, table *Table) *wire {
	w := &wire{}
	c, err := table.Listen(once{next: w}).Accept()
	require.NoError(t, err)
	w.served, w.ctx = c, Context(t.Context(), c)
	return w
}

// request begins one of owner's.
func (w *wire) request(owner string) (done func()) {
	carried, owned := Carry(w.ctx), Own(w.ctx, owner)
	return func() { owned(); carried() }
}

func TestIdleConnectionsCostOnlyWhoeverHasTheMost(t *testing.T) {
	table := New(64)
	var others, flood []*wire
	for range 10 {
		idle, waiting := dial(t, table), dial(t, table)
		idle.request("quiet")()
		waiting.request("flood")
		others = append(others, idle, waiting, dial(t, table))
	}
	for range 1000 {
		flood = append(flood, dial(t, table))
		flood[len(flood)-1].request("flood")()
	}
	for _, w := range others {
		require.False(t, w.closed)
	}
	require.True(t, flood[0].closed)
	require.False(t, flood[999].closed)
	require.LessOrEqual(t, table.Len(), 64)
}

func TestStrangersCannotEndARequest(t *testing.T) {
	table := New(64)
	var waiting []*wire
	for range table.MaxOwned() {
		waiting = append(waiting, dial(t, table))
		waiting[len(waiting)-1].request("acme")
	}
	for range 1000 {
		require.False(t, dial(t, table).closed)
	}
	for _, w := range waiting {
		require.False(t, w.closed)
	}
}

func TestWhatAConnectionHoldsCountsAsPlaces(t *testing.T) {
	for name, hold := range map[string]func(*wire){
		"a long header": func(w *wire) { _, _ = w.served.Read(make([]byte, 32<<10)) },
		"many streams, one of them a member's": func(w *wire) {
			for w.request("flood"); w.served.(*conn).requests.Load() < 15; {
				Carry(w.ctx)
			}
		},
	} {
		table := New(64)
		other := dial(t, table)
		other.request("quiet")
		for range 40 {
			hold(dial(t, table))
		}
		require.LessOrEqual(t, table.Len(), 5, name)
		require.False(t, other.closed, name)
	}
}

func TestGatheredWritesLeaveAsOne(t *testing.T) {
	table := New(64)
	for range 2 { // the second may get the first's buffer
		w := dial(t, table)
		write := func(text string) { _, _ = w.served.Write([]byte(text)) }
		write("a")
		send := Gather(w.ctx)
		write("b")
		write("c")
		require.Equal(t, []string{"a"}, w.writes)
		send()
		write("d")
		require.Equal(t, []string{"a", "bc", "d"}, w.writes)
	}
}

func TestTheCountIsRightAfterAnySequence(t *testing.T) {
	r, table := rand.New(rand.NewPCG(1, 2)), New(50)
	all, ends := []*wire{dial(t, table)}, []func(){}
	for range 5000 {
		switch w := all[max(0, len(all)-1-r.IntN(80))]; r.IntN(5) {
		case 0:
			all = append(all, dial(t, table))
		case 1:
			ends = append(ends, w.request(string(rune('a'+r.IntN(3)))))
		case 2:
			_, _ = w.served.Read(make([]byte, r.IntN(6000)))
		case 3:
			if len(ends) > 0 {
				ends[0]()
				ends = ends[1:]
			}
		case 4:
			if r.IntN(4) == 0 {
				require.NoError(t, w.served.Close())
			}
		}
		require.LessOrEqual(t, table.places, 50)
	}
	for _, w := range all {
		_, listed := table.open[w.served.(*conn)]
		require.Equal(t, !w.closed, listed)
		require.NoError(t, w.served.Close())
	}
	require.Zero(t, table.places)
}
