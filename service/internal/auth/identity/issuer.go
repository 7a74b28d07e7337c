package identity

import (
	"cmp"
	"crypto/rand"
	"errors"
	"math"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/golang-jwt/jwt/v5"

	"anteroom/config"
	"anteroom/config/names"
	"anteroom/projection"
	"anteroom/routeallow"
	"anteroom/service/api"
	"anteroom/service/internal/auth/directory"
)

// How long tokens last when no one says, and at most.
const (
	HumanTTL    = time.Hour
	AgentTTL    = 30 * 24 * time.Hour
	RunnerTTL   = 90 * 24 * time.Hour
	LinkTTL     = 15 * time.Minute
	SignInTTL   = 12 * time.Hour
	MaxTTL      = 366 * 24 * time.Hour
	operatorTTL = 5 * time.Minute

	// MaxProjects is for one agent token.
	MaxProjects = 64
)

// link is the kind of a sign-in link's token, which opens no route.
const link routeallow.Audience = 0

var kinds = map[string]routeallow.Audience{
	"human": routeallow.Human, "agent": routeallow.Agent, "runner": routeallow.Runner,
	"operator": routeallow.Operator, "link": link,
}

type claims struct {
	jwt.RegisteredClaims
	// Whole seconds could not tell a token made just before a restore from one made just after.
	IssuedMilli int64     `json:"iat_ms"`
	Tenant      string    `json:"tenant,omitempty"`
	Repository  string    `json:"repository,omitempty"`
	Projects    []string  `json:"projects,omitempty"`
	Operations  []string  `json:"operations,omitempty"`
	Tenants     []string  `json:"tenants,omitempty"`
	MadeBy      string    `json:"by,omitempty"`
	LinkedAt    time.Time `json:"linked_at,omitzero"`
}

// Token is a signed credential and what it says.
type Token struct {
	Bearer string
	Caller
}

// Issuer signs tokens, each kind with its own secret.
type Issuer struct {
	config *config.Config
	keys   map[string][]key
	// Directory has the tenants that a token can name.
	Directory *directory.Current
	// Now is the clock.
	Now func() time.Time
}

// NewIssuer makes an Issuer.
func NewIssuer(c *config.Config) *Issuer {
	return &Issuer{config: c, keys: keysOf(c), Directory: directory.NewCurrent(c.Tenants), Now: time.Now}
}

// Human makes a person's token. It opens only the tenants that list the subject.
// Here and below, a ttl of zero is the kind's default.
func (i *Issuer) Human(subject string, ttl time.Duration) (Token, error) {
	return i.sign("human", subject, cmp.Or(ttl, HumanTTL), claims{})
}

// Link makes a token that signs a person in once. Its Bearer is the whole address.
func (i *Issuer) Link(subject string, ttl time.Duration) (Token, error) {
	token, err := i.sign("link", subject, cmp.Or(ttl, LinkTTL), claims{})
	token.Bearer = i.config.PublicURL() + "/sign-in?token=" + token.Bearer
	return token, err
}

// Operator makes a brief token that proves access to the service's own secrets.
func (i *Issuer) Operator() (Token, error) {
	return i.sign("operator", "operator", operatorTTL, claims{})
}

// Runner makes the token of a runner that may serve the given tenants.
func (i *Issuer) Runner(name string, tenants []string, ttl time.Duration) (Token, error) {
	if i.keys["runner"] == nil {
		return Token{}, invalid("kind", "A runner token needs ANTEROOM_RUNNER_SECRET_FILE.")
	}
	if len(tenants) == 0 {
		return Token{}, invalid("tenant", "A runner token names at least one tenant.")
	}
	for _, id := range tenants {
		if i.Directory.Load().Tenant(id) == nil {
			return Token{}, invalid("tenant", "There is no tenant %q.", id)
		}
	}
	return i.sign("runner", name, cmp.Or(ttl, RunnerTTL), claims{Tenants: tenants})
}

// Grant is what a member lets an agent do.
type Grant struct {
	Subject, Tenant, Repository string
	// MadeBy is the member who asks, or empty for the operator.
	MadeBy   string
	Projects []string
	// Operations defaults to read and propose.
	Operations []string
	TTL        time.Duration
}

// Agent makes the token that a tool holds. Whether its member and its projects exist is
// for the caller to find out, as a configuration does not show them all.
func (i *Issuer) Agent(g Grant) (Token, error) {
	if g.Operations == nil {
		g.Operations = []string{api.OperationRead, api.OperationPropose}
	}
	if err := CheckScope(g.Repository, g.Projects, g.Operations); err != nil {
		return Token{}, err
	}
	return i.sign("agent", g.Subject, cmp.Or(g.TTL, AgentTTL), claims{
		Tenant: g.Tenant, Repository: g.Repository, Projects: g.Projects, Operations: g.Operations, MadeBy: g.MadeBy,
	})
}

// CheckScope refuses projects and operations that no agent token can name.
func CheckScope(repository string, projects, operations []string) error {
	if len(operations) == 0 || slices.ContainsFunc(operations, func(o string) bool { return o != api.OperationRead && o != api.OperationPropose }) {
		return invalid("operations", "An agent's operations are read, propose, or both.")
	}
	if len(projects) == 0 || len(projects) > MaxProjects {
		return invalid("projects", "An agent token names 1 to %d projects.", MaxProjects)
	}
	for _, project := range projects {
		if project == api.RulesProject {
			return invalid("projects", "Only people propose rules, so no agent token names %s.", project)
		}
		if !names.IsID(project) {
			return invalid("projects", "Repository %s has no project %.80q.", repository, project)
		}
	}
	return nil
}

func (i *Issuer) sign(kind, subject string, ttl time.Duration, c claims) (Token, error) {
	if subject == "" || len(subject) > names.MaxSubjectBytes || strings.ContainsFunc(subject, unicode.IsControl) {
		return Token{}, invalid("subject", "A subject is one line of 1 to %d bytes.", names.MaxSubjectBytes)
	}
	if ttl < time.Second || ttl > MaxTTL {
		return Token{}, invalid("ttl", "A token lasts between one second and %d days.", MaxTTL/(24*time.Hour))
	}
	now := i.Now()
	c.IssuedMilli = now.UnixMilli()
	c.RegisteredClaims = jwt.RegisteredClaims{
		Issuer: "anteroom", Audience: jwt.ClaimStrings{"anteroom:" + kind}, Subject: subject, ID: rand.Text(),
		IssuedAt: jwt.NewNumericDate(now), ExpiresAt: jwt.NewNumericDate(now.Add(ttl).Round(time.Second)),
	}
	token := jwt.NewWithClaims(jwt.SigningMethodHS256, c)
	token.Header["kid"] = kind
	current := i.keys[kind][0]
	bearer, err := token.SignedString(current.secret)
	return Token{bearer, *c.caller(kind, current)}, err
}

// Parse checks a token's signature and shape, but not its expiry or revocation.
func (i *Issuer) Parse(bearer string) (*Caller, error) {
	for n := range maxKeys {
		var c claims
		var kind string
		_, err := jwt.ParseWithClaims(bearer, &c, func(t *jwt.Token) (any, error) {
			if kind, _ = t.Header["kid"].(string); n >= len(i.keys[kind]) {
				return nil, errors.New("no such key")
			}
			return i.keys[kind][n].secret, nil
		}, jwt.WithValidMethods([]string{"HS256"}), jwt.WithStrictDecoding(), jwt.WithoutClaimsValidation())
		if err == nil && c.ExpiresAt != nil && c.ID != "" && slices.Equal(c.Audience, []string{"anteroom:" + kind}) {
			return c.caller(kind, i.keys[kind][n]), nil
		}
		if !errors.Is(err, jwt.ErrTokenSignatureInvalid) {
			break
		}
	}
	return nil, projection.Fail(projection.Unauthenticated, "The token was not issued by this service.")
}

func (c *claims) caller(kind string, signer key) *Caller {
	return &Caller{
		Kind: kinds[kind], Subject: c.Subject, TokenID: c.ID, Tenant: c.Tenant, Repository: c.Repository,
		Projects: c.Projects, Operations: c.Operations, Tenants: c.Tenants, MadeBy: c.MadeBy, Key: signer.fingerprint,
		IssuedAt: time.UnixMilli(c.IssuedMilli).UTC(), ExpiresAt: c.ExpiresAt.UTC(), LinkedAt: c.LinkedAt,
	}
}

// Seconds converts a lifetime from a request without overflowing.
func Seconds(n int64) time.Duration {
	return time.Duration(max(min(n, math.MaxInt32), -1)) * time.Second
}

func invalid(field, format string, args ...any) error {
	return projection.Fail(projection.InvalidRequest, format, args...).In(field)
}
