// Package connections keeps a server's connections within a number, without ever
// turning a new one away: when there are too many, whoever has the most loses the
// oldest. So idle or slow connections cannot lock out another tenant, or a probe.
package connections

import (
	"context"
	"crypto/tls"
	"net"
	"sync"
	"sync/atomic"
)

// A connection takes one place, one more for each further request that it carries at once,
// and more for a long header, which takes twenty times its size to hold.
const (
	freeHeaderBytes  = 4 << 10
	headerBytesPlace = 2 << 10
)

// Table has the open connections.
type Table struct {
	capacity int

	mu     sync.Mutex
	open   map[*conn]struct{}
	places int
	// clock orders connections by their last use.
	clock uint64
}

// New makes a table with that many places, or as many as the process may have descriptors for.
func New(places int) *Table {
	return &Table{capacity: min(places, descriptors()/4*3), open: map[*conn]struct{}{}}
}

// MaxOwned is how many requests may be given an owner at once. The other places are for
// connections that have not said who they are yet.
func (t *Table) MaxOwned() int { return t.capacity * 7 / 8 }

// Len is the number of open connections.
func (t *Table) Len() int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return len(t.open)
}

type conn struct {
	net.Conn
	table *Table
	// header counts the bytes that were read while no request was open.
	header   atomic.Int64
	requests atomic.Int32

	writing sync.Mutex
	held    *gathered

	// These are guarded by the table's lock.
	places, owned int
	owner         any
	used          uint64
}

type listener struct {
	net.Listener
	table *Table
}

// Listen puts a listener's connections in the table.
func (t *Table) Listen(l net.Listener) net.Listener { return listener{l, t} }

func (l listener) Accept() (net.Conn, error) {
	accepted, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	c := &conn{Conn: accepted, table: l.table}
	c.update(func() { l.table.open[c] = struct{}{} })
	return c, nil
}

func (c *conn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if c.requests.Load() == 0 && c.header.Add(int64(n)) > freeHeaderBytes {
		c.update(func() {})
	}
	return n, err
}

func (c *conn) Close() error {
	c.update(func() { c.table.remove(c) })
	return c.Conn.Close()
}

// update applies a change, counts the connection's places again, and closes what no longer fits.
func (c *conn) update(change func()) {
	t := c.table
	t.mu.Lock()
	change()
	if _, open := t.open[c]; open {
		places := max(1, int(c.requests.Load())) + int(max(0, c.header.Load()-freeHeaderBytes)/headerBytesPlace)
		t.places, t.clock = t.places+places-c.places, t.clock+1
		c.places, c.used = places, t.clock
	}
	evicted := t.makeRoom()
	t.mu.Unlock()
	for _, other := range evicted {
		_ = other.Conn.Close() // its server notices
	}
}

func (t *Table) remove(c *conn) {
	delete(t.open, c)
	t.places, c.places = t.places-c.places, 0
}

type connKey struct{}

// Context is an http.Server's ConnContext.
func Context(ctx context.Context, c net.Conn) context.Context {
	if secure, ok := c.(*tls.Conn); ok {
		c = secure.NetConn()
	}
	return context.WithValue(ctx, connKey{}, c)
}

// Carry counts a request on the connection of ctx, until done.
func Carry(ctx context.Context) (done func()) {
	c, ok := ctx.Value(connKey{}).(*conn)
	if !ok {
		return func() {}
	}
	c.update(func() { c.requests.Add(1); c.header.Store(0) })
	return func() { c.update(func() { c.requests.Add(-1) }) }
}

// Own marks the connection of ctx as owner's, and as in use until done.
func Own(ctx context.Context, owner any) (done func()) {
	c, ok := ctx.Value(connKey{}).(*conn)
	if !ok {
		return func() {}
	}
	c.update(func() { c.owner, c.owned = owner, c.owned+1 })
	return func() { c.update(func() { c.owned-- }) }
}
