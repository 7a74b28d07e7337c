package client

import (
	"context"
	"net/http"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"anteroom/service/api"
)

const dialTimeout = 30 * time.Second

// Socket receives In and sends Out. One goroutine may receive while others send.
// A context that ends during a call closes the socket.
type Socket[In, Out any] struct{ conn *websocket.Conn }

func dial[In, Out any](ctx context.Context, c *Client, path string) (*Socket[In, Out], error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	var conn *websocket.Conn
	response, err := c.authorized(ctx, func(token string) (response *http.Response, err error) {
		conn, response, err = websocket.Dial(ctx, c.origin+path, &websocket.DialOptions{
			HTTPClient: c.http,
			HTTPHeader: http.Header{"Authorization": {"Bearer " + token}, "User-Agent": {c.userAgent}},
		})
		return response, err
	})
	if err != nil {
		if response != nil && response.StatusCode != http.StatusSwitchingProtocols {
			err = responseError(response)
		}
		return nil, err
	}
	conn.SetReadLimit(api.MaxLeaseMessage)
	return &Socket[In, Out]{conn}, nil
}

// Receive waits for the next message.
func (s *Socket[In, Out]) Receive(ctx context.Context) (message In, err error) {
	err = wsjson.Read(ctx, s.conn, &message)
	return message, err
}

// Send sends one message.
func (s *Socket[In, Out]) Send(ctx context.Context, message Out) error {
	return wsjson.Write(ctx, s.conn, message)
}

// Ping waits until the service has answered. It needs a Receive under way.
func (s *Socket[In, Out]) Ping(ctx context.Context) error { return s.conn.Ping(ctx) }

// Close drops the connection.
func (s *Socket[In, Out]) Close() { _ = s.conn.CloseNow() } // it may be gone already

// Lease opens a socket on which the service sends one run at a time. It needs a
// runner's token.
func (c *Client) Lease(ctx context.Context) (*Socket[api.Order, api.Report], error) {
	return dial[api.Order, api.Report](ctx, c, api.LeasePath)
}
