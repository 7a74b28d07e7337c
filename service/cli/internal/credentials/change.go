package credentials

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"anteroom/service/client"
)

// A Place is where tokens are to be kept. With none, that is the system's store if it works, and else a file.
type Place string

// The places that a person can insist on.
const (
	InSystem Place = "system"
	InFile   Place = "file"
)

// Leftovers says what remains of a sign-in that is forgotten.
type Leftovers struct {
	// Grant is why the grant could not be ended at the service.
	Grant error
	// Secret is why its tokens could not be taken out of the system's store.
	Secret error
}

// Kept says how a sign-in was stored.
type Kept struct {
	SignIn
	// NoSystem is why the tokens are in a file that nobody asked for.
	NoSystem error
	// Old is about the sign-in that this one replaced.
	Old Leftovers
}

// Check fails if a sign-in could not be kept, so that nobody consents in vain.
func (s *Store) Check(ctx context.Context, origin string, place Place) error {
	unlock, err := s.lock(ctx, origin)
	if err != nil {
		return err
	}
	unlock()
	if place != InSystem {
		return nil
	}
	if err = s.system.present(); err == nil {
		_, err = s.system.get(ctx, origin)
	}
	if err != nil && !errors.Is(err, errNoSecret) {
		return systemError("the system's store cannot be reached: %w", err)
	}
	return nil
}

// Keep makes a grant the sign-in at the service's origin, and then ends the one that was there.
// ca, which may be nil, is remembered with it. After an error the old one is as it was.
func (s *Store) Keep(ctx context.Context, service *client.Client, g Grant, in SignIn, ca []byte, place Place) (kept Kept, _ error) {
	in.URL, in.ClientID, in.Account = service.URL(), g.ClientID, ""
	unlock, err := s.lock(ctx, in.URL)
	if err != nil {
		return kept, err
	}
	defer unlock()
	old, unreadable := s.load(ctx, in.URL)

	r := record{in, g.Tokens}
	if place != InFile {
		// A name of its own leaves the old tokens alone, and those of another home with the same store.
		r.Account = in.URL + " " + rand.Text()[:8]
		if err = s.system.present(); err == nil {
			err = s.saveTokens(ctx, r)
		}
		if err != nil && (place == InSystem || ctx.Err() != nil) {
			return kept, err
		} else if err != nil {
			r.Account, kept.NoSystem = "", err
		}
	}
	if err = s.keepCA(in.URL, ca); err == nil {
		err = s.saveRecord(r)
	}
	if err != nil {
		return kept, errors.Join(err, s.dropSecret(ctx, r))
	}
	if !errors.Is(unreadable, ErrNotSignedIn) {
		kept.Old = Leftovers{endGrant(ctx, service, old, unreadable), s.dropSecret(ctx, old)}
	}
	kept.SignIn, err = s.Find(in.URL)
	return kept, err
}

// Forget ends the grant of the sign-in at the service's origin, and forgets it even if that fails.
// Its certificates stay until the next sign-in, as Git and the clients may have been pointed to them.
func (s *Store) Forget(ctx context.Context, service *client.Client) (left Leftovers, _ error) {
	unlock, err := s.lock(ctx, service.URL())
	if err != nil {
		return left, err
	}
	defer unlock()
	r, unreadable := s.load(ctx, service.URL())
	if errors.Is(unreadable, ErrNotSignedIn) {
		return left, unreadable
	}
	if left.Grant = endGrant(ctx, service, r, unreadable); left.Grant != nil && ctx.Err() != nil {
		return left, ctx.Err()
	}
	left.Secret = s.dropSecret(ctx, r)
	return left, errors.Join(s.remove(service.URL(), recordName+".new"), s.remove(service.URL(), recordName))
}

// End ends a grant at the service.
func (g Grant) End(ctx context.Context, service *client.Client) error {
	s, err := discover(ctx, service)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	return service.EndGrant(ctx, s.OAuthServer, g.ClientID, g.Tokens.Refresh)
}

func endGrant(ctx context.Context, service *client.Client, r record, unreadable error) error {
	if unreadable != nil {
		return unreadable
	}
	return Grant{r.ClientID, r.Tokens}.End(ctx, service)
}

func (s *Store) dropSecret(ctx context.Context, r record) error {
	if r.Account == "" {
		return nil
	}
	if err := s.system.remove(ctx, r.Account); err != nil && !errors.Is(err, errNoSecret) {
		return fmt.Errorf("%q is still in the system's store: %w", r.Account, err)
	}
	return nil
}

func (s *Store) keepCA(origin string, ca []byte) error {
	if ca == nil {
		return s.remove(origin, caName)
	}
	return s.write(origin, caName, ca)
}

func (s *Store) remove(origin, name string) error {
	if err := os.Remove(filepath.Join(s.folder(origin), name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fileError("the sign-in to %s cannot be written: %w", origin, err)
	}
	return nil
}
