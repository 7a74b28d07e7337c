// Package gitremote speaks Git's smart protocol to one configured remote, over
// HTTP(S) or SSH.
//
// A [Remote] lists refs, fetches a pack, and pushes atomically with a lease on
// every ref. It reads no environment, home directory or agent, follows no
// proxy or redirect, and dials only the remote and its token endpoint.
//
// Every failure of the remote is an [*Error]. Its Reason is written here and
// never quotes the remote, so it may be shown to anyone.
package gitremote

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/go-git/go-git/v5/plumbing"

	"anteroom/config"
)

// ID names a Git object. The zero ID means "absent".
type ID = plumbing.Hash

// What a remote may send, and what is sent to it.
const (
	MaxAdvertisementBytes = 32 << 20
	MaxFetchBytes         = 2 << 30
	MaxPushBytes          = 256 << 20
)

const (
	uploadPack  = "git-upload-pack"
	receivePack = "git-receive-pack"
)

// transport reaches the remote's Git services.
type transport interface {
	// open starts an exchange, which ends early when ctx does.
	open(ctx context.Context, service string) (exchange, error)
	// secrets are the credentials that the remote has seen, and so could echo.
	secrets() []string
	close()
}

// exchange is an advertisement and then at most one request. Reading gives first the
// one, then the answer to the other.
type exchange interface {
	io.Reader
	send(request []byte) error
	// end releases the connection, which is used again if all went well.
	end(ok bool)
}

// Remote is one repository elsewhere. It is safe for concurrent use, and keeps
// its connections alive between calls.
type Remote struct {
	transport transport
	timeout   time.Duration
}

// New prepares a remote and dials nothing. timeout bounds each List and Push,
// and each silence during a Fetch.
func New(cfg *config.Remote, timeout time.Duration) (*Remote, error) {
	var t transport
	var err error
	switch cfg.URL.Scheme {
	case "https", "http":
		t, err = newHTTP(cfg)
	case "ssh":
		t, err = newSSH(cfg)
	default:
		err = errors.New("a remote's scheme must be https or ssh")
	}
	if err != nil {
		return nil, err
	}
	return &Remote{t, timeout}, nil
}

// Close hangs up idle connections.
func (r *Remote) Close() { r.transport.close() }

// List returns the remote's refs as they are now.
func (r *Remote) List(ctx context.Context) (Advertisement, error) {
	ctx, cancel := context.WithTimeout(ctx, r.timeout)
	defer cancel()
	var listed Advertisement
	err := r.withExchange(ctx, uploadPack, func(_ exchange, ad *advertisement) error {
		listed = ad.Advertisement
		return nil
	})
	return listed, r.sanitize(ctx, err)
}

// withExchange reads a service's advertisement and leaves the rest to fn.
func (r *Remote) withExchange(ctx context.Context, service string, fn func(exchange, *advertisement) error) error {
	c, err := r.transport.open(ctx, service)
	if err != nil {
		return err
	}
	ad, err := readAdvertisement(c)
	if err == nil {
		err = fn(c, ad)
	}
	var known *Error
	c.end(err == nil || errors.As(err, &known) && known.Kind == LeaseLost)
	return err
}
