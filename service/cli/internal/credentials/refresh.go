package credentials

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/oauth2"

	"anteroom/service/client"
)

const (
	// margin is how long a token that is handed out is still good for, at least.
	margin = 2 * time.Minute
	// requestTimeout bounds each request to the authorization server.
	requestTimeout = 20 * time.Second
)

// An EndedError says that the service no longer honors a sign-in.
type EndedError struct{ URL string }

func (e *EndedError) Error() string {
	return "the sign-in to " + e.URL + " has ended: it was revoked, or has expired"
}

// A Source hands out one sign-in's access token, and refreshes it. It is safe for concurrent use.
type Source struct {
	store   *Store
	service *client.Client
	last    atomic.Pointer[Tokens]
}

// Source returns the tokens of the sign-in at the service's own origin, and so of no other.
func (s *Store) Source(service *client.Client) *Source { return &Source{store: s, service: service} }

// Token implements [client.TokenSource].
func (s *Source) Token(ctx context.Context, refused string) (string, error) {
	token, _, err := s.Access(ctx, refused)
	return token, err
}

// Access returns an access token other than refused, and when it expires.
func (s *Source) Access(ctx context.Context, refused string) (token string, expiry time.Time, _ error) {
	good := func(t *Tokens) bool { return t != nil && t.Access != refused && time.Until(t.Expiry) > margin }
	if last := s.last.Load(); good(last) {
		return last.Access, last.Expiry, nil
	}
	// Reading takes no lock, so that it works in a sandbox that may not write.
	r, err := s.store.load(ctx, s.service.URL())
	if err == nil && !good(&r.Tokens) {
		r, err = s.renew(ctx, good)
	}
	if err != nil {
		return "", time.Time{}, err
	}
	s.last.Store(&r.Tokens)
	return r.Tokens.Access, r.Tokens.Expiry, nil
}

// renew refreshes, unless another process just has. A refresh token that is sent twice ends the grant.
func (s *Source) renew(ctx context.Context, good func(*Tokens) bool) (record, error) {
	unlock, err := s.store.lock(ctx, s.service.URL())
	if err != nil {
		return record{}, err
	}
	defer unlock()
	r, err := s.store.load(ctx, s.service.URL())
	if err != nil || good(&r.Tokens) {
		return r, err
	}
	// The token is spent only on a service that answers, and if its successor can be stored.
	server, err := discover(ctx, s.service)
	if err != nil {
		return r, err
	}
	if err := s.store.saveTokens(ctx, r); err != nil {
		return r, err
	}

	defer s.store.holdExit()()
	if ctx.Err() != nil {
		return r, ctx.Err()
	}
	ctx = context.WithoutCancel(ctx)
	token, err := server.config(r.ClientID).TokenSource(server.context(ctx), &oauth2.Token{RefreshToken: r.Tokens.Refresh}).Token()
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok && (refusal.ErrorCode == "invalid_grant" || refusal.ErrorCode == "invalid_client") {
		return r, &EndedError{r.URL}
	} else if err != nil {
		return r, fmt.Errorf("the sign-in to %s could not be refreshed: %w", r.URL, explain(err))
	}
	r.Tokens = tokensOf(token)
	return r, s.store.saveTokens(ctx, r)
}

func tokensOf(token *oauth2.Token) Tokens {
	// Without Round, the time that a machine sleeps would not count.
	return Tokens{Access: token.AccessToken, Refresh: token.RefreshToken, Expiry: token.Expiry.Round(0)}
}

// holdExit keeps the process alive until release is called: [Store.Settle] waits, and so do signals.
// The command has its own handler for the first interrupt.
func (s *Store) holdExit() (release func()) {
	s.refreshing.RLock()
	ignored, hangUp := make(chan os.Signal, 1), make(chan os.Signal, 1)
	signal.Notify(ignored, os.Interrupt, syscall.SIGTERM, syscall.SIGPIPE)
	signal.Notify(hangUp, syscall.SIGHUP)
	return func() {
		signal.Stop(ignored)
		signal.Stop(hangUp)
		s.refreshing.RUnlock()
		if self, err := os.FindProcess(os.Getpid()); err == nil && len(hangUp) > 0 {
			_ = self.Signal(syscall.SIGHUP) // at worst, the command runs to its end
		}
	}
}

// Settle waits until each refresh under way is stored, and lets no other begin. Call it before exiting.
func (s *Store) Settle() { s.refreshing.Lock() }
