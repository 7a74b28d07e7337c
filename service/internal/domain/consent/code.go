package consent

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/base64"
	"net/url"
	"regexp"
	"slices"
	"time"

	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/auth/identity"
)

const (
	// CodeTTL leaves a person time to carry a code over by hand, from a browser on another computer.
	CodeTTL = 5 * time.Minute
	// A used code is remembered for longer, so that a late replay is known for one.
	codeMemory = 30 * time.Minute

	// MaxRequestBytes bounds an authorization request as a cookie spells it, which it must fit in during a sign-in.
	MaxRequestBytes = 3600
)

var (
	s256Challenge = regexp.MustCompile(`^[\w-]{43}$`)
	pkceVerifier  = regexp.MustCompile(`^[\w.~-]{43,128}$`)
)

// A Request is an authorization request whose client and redirect address are verified.
type Request struct {
	Ask
	Redirect Redirect
	// Fault is what else is wrong with it. Then it can only be turned down.
	Fault error

	issuer, state, challenge string
	namesRedirect            bool
}

type code struct {
	request Request
	expires time.Time
	ticket
}

// Authorize reads an authorization request. After an error there is nowhere to send the browser.
func (s *Service) Authorize(query url.Values) (Request, error) {
	if err := cmp.Or(CheckLength(query), once(query, "client_id", "redirect_uri", "state")); err != nil {
		return Request{}, err
	}
	client, err := s.client(query.Get("client_id"))
	if err != nil {
		return Request{}, err
	}
	r := Request{issuer: s.origin, state: query.Get("state"), challenge: query.Get("code_challenge"), namesRedirect: query.Get("redirect_uri") != ""}
	if r.Redirect, err = client.redirect(query.Get("redirect_uri")); err != nil {
		return Request{}, err
	}
	if r.Ask, r.Fault = s.newAsk(client, query); r.Fault == nil {
		r.Fault = checkCodeFlow(query)
	}
	return r, nil
}

// CheckLength refuses an authorization request that could not be kept during a sign-in.
func CheckLength(query url.Values) error {
	if len(url.QueryEscape(query.Encode())) > MaxRequestBytes {
		return invalid("The program's request is longer than %d bytes, so the program cannot sign in.", MaxRequestBytes)
	}
	return nil
}

func checkCodeFlow(query url.Values) error {
	if err := required(query, "response_type"); err != nil {
		return err
	}
	switch {
	case query.Get("response_type") != "code":
		return projection.FailOAuth(projection.UnsupportedResponseType, "The only response_type is code.")
	case !slices.Contains([]string{"", "query"}, query.Get("response_mode")):
		return invalid("The only response_mode is query.")
	case query.Get("code_challenge_method") != "S256" || !s256Challenge.MatchString(query.Get("code_challenge")):
		return invalid("PKCE is required: send code_challenge_method=S256, and a code_challenge of 43 base64url characters.")
	}
	return once(query, "response_type", "response_mode", "code_challenge", "code_challenge_method", "scope")
}

// Allow returns the address that takes a code to the client. Nothing is granted until that is exchanged.
func (s *Service) Allow(ctx context.Context, person *identity.Caller, r Request, ticked Selection) (address string, err error) {
	if r.Fault != nil {
		return "", r.Fault
	}
	approval, err := s.approve(ctx, person, r.Ask, r.Redirect.String(), ticked)
	if err != nil {
		return "", err
	}
	secret, now := rand.Text(), s.now()
	s.codes.add(person.Subject, digest(secret), &code{request: r, expires: now.Add(CodeTTL), ticket: ticket{approval: approval}}, now)
	return r.answer(url.Values{"code": {secret}}), nil
}

// Denial is what the client is told if the person does not go on: the request's fault, or else their no.
func (r Request) Denial() error {
	if r.Fault != nil {
		return r.Fault
	}
	return projection.FailOAuth(projection.AccessDenied, denied)
}

// Failure returns the address that takes an error to the client.
func (r Request) Failure(p api.OAuthProblem) string {
	return r.answer(url.Values{"error": {string(p.Code)}, "error_description": {p.Description}})
}

func (r Request) answer(answer url.Values) string {
	if answer.Set("iss", r.issuer); r.state != "" {
		answer.Set("state", r.state)
	}
	return r.Redirect.with(answer)
}

// exchangeCode changes nothing unless the whole request is right. So whoever has seen
// only the code can neither use it up, nor end the grant that it gave.
func (s *Service) exchangeCode(ctx context.Context, form url.Values) (none api.OAuthTokens, err error) {
	if err := required(form, "code", "code_verifier"); err != nil {
		return none, err
	}
	c, ok := s.codes.get(digest(form.Get("code")), s.now())
	if !ok || !s.now().Before(c.expires) && !c.used() {
		return none, invalidGrant("The code has expired, or is not ours. Start again.")
	}
	resource, err := s.checkBinding(c.request.Ask, form)
	if err != nil {
		return none, err
	}
	if given := form.Get("redirect_uri"); given != "" || c.request.namesRedirect {
		if redirect, err := ParseRedirect(given); err != nil || redirect.String() != c.request.Redirect.String() {
			return none, invalidGrant("The redirect_uri must be the one that the code was sent to.")
		}
	}
	verifier := form.Get("code_verifier")
	if !pkceVerifier.MatchString(verifier) || subtle.ConstantTimeCompare([]byte(digest(verifier)), []byte(c.request.challenge)) != 1 {
		return none, invalidGrant("The code_verifier is not the one, of 43 to 128 characters, that the code_challenge was made from.")
	}
	return s.redeem(ctx, &c.ticket, resource)
}

// digest is also PKCE's S256.
func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return base64.RawURLEncoding.EncodeToString(sum[:])
}
