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
	MayReadInventory   = "read_inventory"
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

// The actions on a comment.
const (
	MayEdit    = "edit"
	MayResolve = "resolve"
	MayApply   = "apply"
)

// Me describes the caller.
type Me struct {
	Actor
	ExpiresAt time.Time    `json:"expires_at"`
	Tenants   []Membership `json:"tenants"`
	// Projects and Operations are those of an agent token, as far as its owner's role allows.
	Projects   []string `json:"projects,omitempty"`
	Operations []string `json:"operations,omitempty"`
	// Parts has each repository that an agent's token opens. If there are several, Projects and Operations are absent.
	Parts []Part `json:"parts,omitempty"`
}

// Part is what an agent's token opens of one repository.
type Part struct {
	Tenant     string   `json:"tenant"`
	Repository string   `json:"repository"`
	Projects   []string `json:"projects"`
	Operations []string `json:"operations"`
}

// Membership is a tenant that the caller can reach.
type Membership struct {
	ID           string   `json:"id"`
	Role         string   `json:"role"`
	Repositories []string `json:"repositories"`
}

// CreateToken asks for an agent token.
type CreateToken struct {
	Name     string   `json:"name"`
	Projects []string `json:"projects"`
	// Operations defaults to read and propose.
	Operations []string `json:"operations,omitempty"`
	// TTLSeconds defaults to 30 days.
	TTLSeconds int64 `json:"ttl_seconds,omitempty"`
	// Subject defaults to the caller. An admin may name a service account.
	Subject string `json:"subject,omitempty"`
}

// TokenKind says who holds a token.
type TokenKind string

// The kinds of token.
const (
	TokenAgent TokenKind = "agent"
	// TokenHuman is a person's, from the command line.
	TokenHuman TokenKind = "human"
	// TokenSignIn is a person's, in a browser.
	TokenSignIn TokenKind = "sign_in"
	TokenRunner TokenKind = "runner"
)

// AllTokens asks a list for every kind.
const AllTokens = "all"

// TokenState says whether a token works, and if not, why.
type TokenState string

// The states of a token.
const (
	TokenActive  TokenState = "active"
	TokenExpired TokenState = "expired"
	TokenRevoked TokenState = "revoked"
	// TokenOwnerRemoved is a token whose owner has been removed from the tenant since it was made.
	TokenOwnerRemoved TokenState = "owner_removed"
	// TokenBeforeRestore is a token that is older than the last restore from a backup.
	TokenBeforeRestore TokenState = "before_restore"
	// TokenSecretDropped is a token that was signed with a secret that is no longer accepted.
	TokenSecretDropped TokenState = "secret_dropped"
	// TokenLapsed is a part of a grant that its client did not refresh in time.
	TokenLapsed TokenState = "lapsed"
)

// Token describes a token.
type Token struct {
	ID   string    `json:"id"`
	Kind TokenKind `json:"kind"`
	// Name is empty unless a member made the token for an agent. In a grant, it is what the client calls itself.
	Name     string   `json:"name"`
	Subject  string   `json:"subject"`
	Projects []string `json:"projects"`
	// Operations are those of an agent's token that its owner's role allows now.
	Operations []string `json:"operations"`
	// CreatedBy is a member, or "the operator".
	CreatedBy string    `json:"created_by"`
	CreatedAt time.Time `json:"created_at"`
	ExpiresAt time.Time `json:"expires_at"`
	// LastUsedAt is absent if no use is known. A crash can lose the last five minutes.
	LastUsedAt time.Time  `json:"last_used_at,omitzero"`
	State      TokenState `json:"state"`
	// Revoked is set in every state but active and expired.
	Revoked   bool      `json:"revoked"`
	RevokedBy string    `json:"revoked_by,omitempty"`
	RevokedAt time.Time `json:"revoked_at,omitzero"`
	// PreviousSecret marks an active token that will end when the previous secret is dropped.
	PreviousSecret bool `json:"previous_secret"`
	// MayRevoke is set if the token is active and the caller may end it.
	MayRevoke bool `json:"may_revoke"`
	// Tenants and Repository are what an agent's or a runner's token names. Only the operator is told.
	Tenants    []string `json:"tenants,omitempty"`
	Repository string   `json:"repository,omitempty"`
	// Grant is set if the token is a part of what its owner granted to a client.
	Grant *TokenGrant `json:"grant,omitempty"`
}

// TokenGrant describes the consent that a token comes from.
type TokenGrant struct {
	// Redirect is where the person was sent after consenting. It is absent for a device code.
	Redirect string `json:"redirect,omitempty"`
	// OnlyMCP is set if the grant opens neither the API nor Git.
	OnlyMCP bool `json:"only_mcp"`
	// AlsoOpens has the grant's other live parts, as tenant/repository. An admin is told only of their tenant's.
	AlsoOpens []string `json:"also_opens,omitempty"`
}

// IssuedToken is the only answer that ever holds the token itself.
type IssuedToken struct {
	Token
	Bearer string `json:"token"`
}

// TokenList is a page of tokens, newest first.
type TokenList struct {
	Tokens []Token `json:"tokens"`
	Next   string  `json:"next,omitempty"`
	// Unreadable names, to the operator, the repositories whose tokens are missing from the list.
	Unreadable []string `json:"unreadable,omitempty"`
}

// CheckToken asks whether the names in a token that the operator is about to make exist.
type CheckToken struct {
	Subject string `json:"subject"`
	// Tenant and what follows are for an agent's token. Without them it is a person's.
	Tenant     string   `json:"tenant,omitempty"`
	Repository string   `json:"repository,omitempty"`
	Projects   []string `json:"projects,omitempty"`
	Operations []string `json:"operations,omitempty"`
}

// TokenCheck is the answer for a token that may be made.
type TokenCheck struct {
	// Warning says what the token will not open.
	Warning string `json:"warning,omitempty"`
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

// View marks an answer.
func (TokenCheck) View() {}
