package install

import (
	"crypto/sha256"
	"strings"

	"anteroom/projection"
	"anteroom/service/internal/domain/internal/repository"
	"anteroom/service/internal/domain/internal/seen"
)

// Checkout is what a client says of itself when it asks for an outline.
type Checkout struct {
	// Name is random, and Holds is the digest of the plan that it last installed.
	Name, Holds string
	Pinned      bool
}

const nameDigits = 16

func (c Checkout) check() error {
	switch {
	case c == Checkout{}:
	case !isHex(c.Name, nameDigits):
		return projection.Fail(projection.InvalidRequest, "checkout is %d hex digits in lower case, and holds and pinned need it.", nameDigits).In("checkout")
	case c.Holds != "" && !isHex(c.Holds, 2*sha256.Size):
		return projection.Fail(projection.InvalidRequest, "holds is the plan of an outline.").In("holds")
	}
	return nil
}

// holds is what the inventory keeps of a plan.
type holds struct {
	projects, only []string
	// files is a digest of them, and recall the newest that the plan knows of.
	files, recall string
}

func (c Checkout) note(h *repository.Handle, revision string, plan *holds) {
	r, token := repository.Of(h), h.Caller
	r.Seen.Checkout(seen.Checkout{
		Subject: token.Subject, Name: c.Name, Revision: revision, Pinned: c.Pinned, At: r.Now(),
		Projects: plan.projects, Only: plan.only, Files: plan.files, Recall: plan.recall,
		Token: seen.Token{
			ID: token.TokenID, Grant: token.Grant, Person: token.IsPerson(), Key: token.Key, IssuedAt: token.IssuedAt, ExpiresAt: token.ExpiresAt, LinkedAt: token.LinkedAt,
		},
	})
}

func isHex(text string, digits int) bool {
	return len(text) == digits && strings.Trim(text, "0123456789abcdef") == ""
}
