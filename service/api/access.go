package api

import (
	"slices"
	"time"
)

// What an agent token may be allowed to do.
const (
	OperationRead    = "read"
	OperationPropose = "propose"
)

// Actions lists what the caller may do with the thing that an answer describes.
type Actions []string

// Has reports whether the list holds an action.
func (a Actions) Has(action string) bool { return slices.Contains(a, action) }

// The actions on a repository.
const (
	MayPropose         = "propose"
	MayReadAudit       = "read_audit"
	MayManageAllTokens = "manage_all_tokens"
	MayManageMembers   = "manage_members"
	MayConfirmRewrite  = "confirm_rewrite"
)

// The actions on a proposal.
const (
	MayComment    = "comment"
	MayUpdate     = "update"
	MayRequestRun = "request_run"
	MayDecide     = "decide"
	MayDismiss    = "dismiss"
	MayAccept     = "accept"
	MayReject     = "reject"
	MayPurge      = "purge"
)

// Me describes the caller.
type Me struct {
	Actor
	ExpiresAt time.Time    `json:"expires_at"`
	Tenants   []Membership `json:"tenants"`
	// Projects and Operations are those of an agent token.
	Projects   []string `json:"projects,omitempty"`
	Operations []string `json:"operations,omitempty"`
}

// Membership is a tenant that the caller can reach.
type Membership struct {
	ID           string   `json:"id"`
	Role         string   `json:"role"`
	Repositories []string `json:"repositories"`
}

// CreateToken asks for an agent token in the caller's name.
type CreateToken struct {
	Name     string   `json:"name"`
	Projects []string `json:"projects"`
	// Operations defaults to read and propose.
	Operations []string `json:"operations,omitempty"`
	// TTLSeconds defaults to 30 days.
	TTLSeconds int64 `json:"ttl_seconds,omitempty"`
}

// Token describes an agent token.
type Token struct {
	ID         string    `json:"id"`
	Name       string    `json:"name"`
	Subject    string    `json:"subject"`
	Projects   []string  `json:"projects"`
	Operations []string  `json:"operations"`
	CreatedAt  time.Time `json:"created_at"`
	ExpiresAt  time.Time `json:"expires_at"`
	Revoked    bool      `json:"revoked"`
}

// IssuedToken is the only answer that ever holds the token itself.
type IssuedToken struct {
	Token
	Bearer string `json:"token"`
}

// TokenList is a page of agent tokens.
type TokenList struct {
	Tokens []Token `json:"tokens"`
	Next   string  `json:"next,omitempty"`
}

// Revoke names a token by its id, or by the whole token, which also says whose it is.
type Revoke struct {
	ID string `json:"id"`
}

// View marks an answer.
func (Me) View() {}

// View marks an answer.
func (IssuedToken) View() {}

// View marks an answer.
func (TokenList) View() {}
