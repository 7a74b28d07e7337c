package identity

import (
	"regexp"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"anteroom/projection"
	"anteroom/service/internal/git/gitstore"
)

const revocations gitstore.Table[revocation] = "identity.revocations"

// A revocation is kept until the token would have expired anyway.
type revocation struct {
	ID    string    `json:"id"`
	Until time.Time `json:"until"`
}

var tokenID = regexp.MustCompile(`^[A-Z2-7]{26}$`)

// Authority verifies and revokes credentials.
type Authority struct {
	*Issuer
	index *gitstore.Store
	// A backup cannot know what was revoked after it, so nothing older than a restore counts.
	notBefore time.Time
	parsed    *lru.Cache[string, *Caller]
	revoked   sync.Map
}

// NewAuthority loads the revocations from the data root's index, and forgets
// those that no longer matter.
func NewAuthority(issuer *Issuer, index gitstore.DB, restoredAt time.Time) (*Authority, error) {
	a := &Authority{Issuer: issuer, index: gitstore.New(index), notBefore: restoredAt}
	a.parsed, _ = lru.New[string, *Caller](4096) // fails only for a size below 1
	var expired []gitstore.Write
	err := a.index.View(func(tx *gitstore.Tx) error {
		all, err := revocations.All(tx, "")
		for _, r := range all {
			if r.Until.Before(a.Now()) {
				expired = append(expired, revocations.Delete(r.ID))
			} else {
				a.revoked.Store(r.ID, true)
			}
		}
		return err
	})
	if err == nil && len(expired) > 0 {
		err = a.index.Update(func(tx *gitstore.Tx) error { return tx.Apply(expired...) })
	}
	return a, err
}

// Verify returns the caller that a token stands for.
func (a *Authority) Verify(bearer string) (*Caller, error) {
	caller, ok := a.parsed.Get(bearer)
	if !ok {
		var err error
		if caller, err = a.Parse(bearer); err != nil {
			return nil, err
		}
		a.parsed.Add(bearer, caller)
	}
	if err := a.Check(caller); err != nil {
		return nil, err
	}
	return caller, nil
}

// Check says whether a token is still good. A request that waits or streams
// asks again before it goes on.
func (a *Authority) Check(c *Caller) error {
	_, revoked := a.revoked.Load(c.TokenID)
	switch {
	case !a.Now().Before(c.ExpiresAt):
		return projection.Fail(projection.Unauthenticated, "The token has expired.")
	case revoked:
		return projection.Fail(projection.Unauthenticated, "The token was revoked, or has been used.")
	case c.IssuedAt.Before(a.notBefore):
		return projection.Fail(projection.Unauthenticated, "The token is older than the last restore from a backup.")
	}
	return nil
}

// Recent returns the caller of a token that was used lately, or nil.
func (a *Authority) Recent(id string) *Caller {
	for _, caller := range a.parsed.Values() {
		if caller.TokenID == id {
			return caller
		}
	}
	return nil
}

// Revoke ends a token for good. A zero expiry stands for the longest possible.
func (a *Authority) Revoke(id string, expiresAt time.Time) error {
	_, err := a.revoke(id, expiresAt)
	return err
}

func (a *Authority) revoke(id string, until time.Time) (first bool, err error) {
	if !tokenID.MatchString(id) {
		return false, invalid("id", "A token's id is 26 capital letters and digits.")
	}
	if until.IsZero() {
		until = a.Now().Add(MaxTTL)
	}
	// Memory first: if the disk is full, the token still stops working now.
	_, already := a.revoked.Swap(id, true)
	a.Directory.Alert()
	return !already, a.index.Update(func(tx *gitstore.Tx) error {
		return tx.Apply(revocations.Put(id, &revocation{id, until}))
	})
}
