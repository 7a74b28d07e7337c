// Package web is the transport for people: pages that the server renders, with a
// little script on top. Every control also works as a plain link or form.
//
// Like every transport it holds no rule. The domain's answers say what the caller
// may do, and so which buttons a page has.
package web

import (
	"context"
	"crypto/rand"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"anteroom/config"
	"anteroom/projection"
	"anteroom/routeallow"
	"anteroom/service/internal/auth/identity"
	"anteroom/service/internal/auth/signin"
	"anteroom/service/internal/domain/consent"
	"anteroom/service/internal/domain/members"
	"anteroom/service/internal/domain/registry"
	"anteroom/service/internal/domain/runs"
	"anteroom/service/internal/domain/search"
	"anteroom/service/internal/domain/tokens"
	"anteroom/service/internal/text/lineends"
	"anteroom/service/internal/transport/request"
)

type (
	answer = projection.Response
	handle = *registry.Handle
)

// Transport is what the pages work with.
type Transport struct {
	// Life ends when the service stops taking requests.
	Life         context.Context
	PublicURL    string
	OIDC         *config.OIDC
	SignIns      SignIns
	Repositories registry.Opener
	Tokens       *tokens.Service
	Consents     *consent.Service
	Members      *members.Service
	Search       *search.Indexes
	Runs         *runs.Service
	Projector    *projection.Projector

	provider *signin.Provider
	renderer renderer
	sendings *sendings
}

// SignIns is the part of an identity.Authority that signing in needs.
type SignIns interface {
	Authenticate(*routeallow.Request) (*identity.Caller, error)
	Parse(token string) (*identity.Caller, error)
	SameSubject(a, b string) bool
	CheckLink(token string) (*identity.Caller, error)
	UseLink(token string) (*http.Cookie, error)
	SignIn(subject string) (*http.Cookie, error)
	SignedOut() *http.Cookie
	Cookie(name, value string, maxAge int) *http.Cookie
}

// A pageRequest is one request of one browser.
type pageRequest struct {
	*Transport
	*routeallow.Request
	caller *identity.Caller
	body   *body

	// sendingID is the same for each sending of one form with one content, and empty for a form with no key.
	// As an idempotency key, it outlasts a restart.
	sendingID string
	// again and rememberFor are set by remember.
	again       outcome
	rememberFor time.Duration
}

func (t *Transport) newRequest(r *routeallow.Request, caller *identity.Caller) *pageRequest {
	v := &pageRequest{Transport: t, Request: r, caller: caller, body: &body{key: rand.Text()}}
	if caller != nil {
		v.body.sender = caller.Subject
	}
	return v
}

// countWith makes a handle's job count the page's memory.
func (v *pageRequest) countWith(h handle) { v.body.keep = h.Job.Keep }

// Handlers answers the rows of the pages.
func (t *Transport) Handlers() request.Handlers {
	if settings := t.OIDC; settings != nil {
		t.provider = signin.New(settings, t.PublicURL+"/sign-in/callback")
	}
	t.sendings = newSendings()
	handlers := request.Handlers{"assets": serveAsset}
	for operation, fn := range map[routeallow.Operation]func(*pageRequest) (answer, error){
		"page.sign_in": (*pageRequest).signInPage, "form.sign_in": (*pageRequest).signIn, "form.sign_out": (*pageRequest).signOut,
		"page.provider": (*pageRequest).toProvider, "page.callback": (*pageRequest).fromProvider,

		"page.consent": (*pageRequest).authorize, "form.consent": (*pageRequest).authorize,
		"page.device": (*pageRequest).device, "form.device": (*pageRequest).device,

		"page.hub": (*pageRequest).hub, "page.next": (*pageRequest).next, "live.hub": (*pageRequest).liveHub,
		"page.rejections": (*pageRequest).rejectionsPage, "form.rejections": (*pageRequest).rejectAll,

		"page.review": inReview((*pageRequest).review), "live.review": inReview((*pageRequest).liveReview),
		"page.folder": inReview((*pageRequest).folder), "form.folder": inReview((*pageRequest).decideFolder),
		"page.changes": inReview((*pageRequest).changes), "page.standing": inReview((*pageRequest).standing),
		"form.decision": inReview((*pageRequest).decide), "form.comment": inReview((*pageRequest).comment),
		"form.comment_update": inReview((*pageRequest).updateComment), "form.comment_apply": inReview((*pageRequest).applySuggestion),
		"form.dismissal": inReview((*pageRequest).dismiss), "form.successor": inReview((*pageRequest).successor), "form.purge": inReview((*pageRequest).purge),
		"page.confirmation": inReview((*pageRequest).confirmation), "form.conclusion": inReview((*pageRequest).conclude),
		"page.withdrawal": inReview((*pageRequest).withdrawal), "form.withdrawal": inReview((*pageRequest).withdraw),

		"page.repositories": (*pageRequest).repositories,
		"page.top":          inRepository((*pageRequest).library), "page.library": inRepository((*pageRequest).library),
		"page.search": inRepository((*pageRequest).search), "page.history": inRepository((*pageRequest).history),
		"page.change": inRepository((*pageRequest).change), "page.revert": inRepository((*pageRequest).askToRevert),
		"page.proposal": inRepository((*pageRequest).toReview), "form.revert": inRepository((*pageRequest).revert),
		"form.rewrite": inRepository((*pageRequest).confirmRewrite),
		"page.editor":  inRepository((*pageRequest).editor), "form.editor": inRepository((*pageRequest).edit),
		"page.upload": inRepository((*pageRequest).uploader), "form.upload": inRepository((*pageRequest).upload),
		"page.deletion": inRepository((*pageRequest).deletion), "form.deletion": inRepository((*pageRequest).deleteFile),
		"page.conflicts": inRepository((*pageRequest).conflicts), "form.conflicts": inRepository((*pageRequest).resolve),

		"page.project": inRepository((*pageRequest).project),
		"page.skills":  inRepository((*pageRequest).skills), "page.skill": inRepository((*pageRequest).skill),
		"page.recalls": inRepository((*pageRequest).recalls), "page.recall": inRepository((*pageRequest).recall),
		"page.new_recall": inRepository((*pageRequest).newRecall), "form.recall": inRepository((*pageRequest).createRecall),
		"page.installs": inRepository((*pageRequest).installs), "page.usage": inRepository((*pageRequest).usage),

		"page.rules":        inRepository((*pageRequest).rules),
		"page.rules_editor": inRepository((*pageRequest).rulesEditor), "form.rules_editor": inRepository((*pageRequest).editRules),

		"page.access": (*pageRequest).access, "page.audit": inRepository((*pageRequest).audit),
		"form.token": inRepository((*pageRequest).createToken), "form.revocation": inRepository((*pageRequest).revokeToken),

		"page.members": (*pageRequest).members, "form.member": (*pageRequest).putMember,
		"page.removal": (*pageRequest).removal, "form.removal": (*pageRequest).removeMember,
	} {
		handlers[operation] = func(r *routeallow.Request, caller *identity.Caller) (answer, error) {
			v := t.newRequest(r, caller)
			if address, stray := v.canonical(); stray && operation != "page.callback" && operation != "page.consent" { // a provider or a client adds what it likes
				return projection.Redirect(address), nil
			}
			if r.HTTP.Method != http.MethodPost {
				return fn(v)
			}
			if err := v.readForm(); err != nil {
				return answer{}, err
			}
			return v.once(fn)
		}
	}
	return handlers
}

func inRepository(fn func(*pageRequest, handle) (answer, error)) func(*pageRequest) (answer, error) {
	return func(v *pageRequest) (answer, error) {
		h, err := v.Repositories.Open(v.Context(), v.caller, v.Param("tenant"), v.Param("repository"))
		if err != nil {
			return answer{}, err
		}
		v.countWith(h)
		return fn(v, h)
	}
}

func inReview(fn func(*pageRequest, handle, string) (answer, error)) func(*pageRequest) (answer, error) {
	return func(v *pageRequest) (answer, error) {
		h, err := v.Repositories.OpenReview(v.Context(), v.caller, v.Param("review"))
		if err != nil {
			return answer{}, err
		}
		v.countWith(h)
		return fn(v, h, v.Param("review"))
	}
}

// toHub answers a query that none of our pages would make.
func toHub() (answer, error) { return projection.Redirect("/"), nil }

// canonical returns the canonical address of a page that was given a parameter that it does not have.
func (v *pageRequest) canonical() (address string, stray bool) {
	known := maps.Clone(v.Query)
	maps.DeleteFunc(known, func(name string, _ []string) bool { return !slices.Contains(v.Route.Query, name) })
	if v.Route.Pattern == "/" || len(known) == 0 {
		address = v.HTTP.URL.EscapedPath()
	} else {
		address = v.HTTP.URL.EscapedPath() + "?" + known.Encode()
	}
	return address, v.HTTP.Method == http.MethodGet && len(known) < len(v.Query)
}

func (v *pageRequest) readForm() error {
	if v.HTTP.Method != http.MethodPost {
		return nil
	}
	err := v.HTTP.ParseForm()
	if err == nil && strings.HasPrefix(v.HTTP.Header.Get("Content-Type"), "multipart/form-data") {
		err = v.HTTP.ParseMultipartForm(v.Route.MaxBody) // all of it fits, so none goes to a file
	}
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return routeallow.BodyTooLarge(v.Route.MaxBody)
	}
	for _, values := range v.HTTP.PostForm {
		if slices.ContainsFunc(values, func(value string) bool { return !utf8.ValidString(value) }) {
			err = errors.New("not UTF-8")
		}
	}
	if err != nil {
		return projection.Fail(projection.InvalidRequest, "The form did not arrive whole, or is not in UTF-8.")
	}
	return nil
}

// field is a form's value, with the line ends that were typed: browsers send CRLF.
func (v *pageRequest) field(name string) string {
	return lineends.Normalize(v.HTTP.PostForm.Get(name))
}

// with adds a query to an address, leaving out the empty values. pairs are names and values in turn.
func with(address string, pairs ...string) string {
	query := url.Values{}
	for pair := range slices.Chunk(pairs, 2) {
		if pair[1] != "" {
			query.Set(pair[0], pair[1])
		}
	}
	if len(query) == 0 {
		return address
	}
	return address + "?" + query.Encode()
}

// more is the address of a list's next page, or "" after its last.
func more(address, cursor string, pairs ...string) string {
	if cursor == "" {
		return ""
	}
	return with(address, append(pairs, "cursor", cursor)...)
}
