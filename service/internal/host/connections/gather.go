package connections

import (
	"context"
	"sync"
)

// gathered is what has been written to a connection and not sent yet.
type gathered struct{ bytes []byte }

var buffers = sync.Pool{New: func() any { return new(gathered) }}

// Gather holds back what is written to the connection of ctx, until send. The server writes 4 KiB
// at a time, and each write costs more than all else in a small read. It suits only HTTP/1, and a short answer.
func Gather(ctx context.Context) (send func()) {
	c, ok := ctx.Value(connKey{}).(*conn)
	if !ok {
		return func() {}
	}
	held := buffers.Get().(*gathered)
	c.writing.Lock()
	defer c.writing.Unlock()
	c.held = held
	return func() {
		c.writing.Lock()
		defer c.writing.Unlock()
		if _, err := c.Conn.Write(held.bytes); err != nil {
			_ = c.Conn.Close() // the server believes that it has sent them
		}
		c.held, held.bytes = nil, held.bytes[:0]
		buffers.Put(held)
	}
}

func (c *conn) Write(p []byte) (int, error) {
	c.writing.Lock() // TLS may answer a message of the client's at any time
	defer c.writing.Unlock()
	if c.held == nil {
		return c.Conn.Write(p)
	}
	c.held.bytes = append(c.held.bytes, p...)
	return len(p), nil
}
