// Package web is the door for people: pages that the server renders, with a
// little script on top. Every control also works as a plain link or form.
//
// Like every door it holds no rule. It hides a button that would be refused, but
// only the domain call behind it decides.
package web

import (
	"errors"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"

	"anteroom/projection"
	"anteroom/routeallow"
	"anteroom/service/internal/auth/identity"
	"anteroom/service/internal/auth/signin"
	"anteroom/service/internal/domain/repository"
	"anteroom/service/internal/domain/review"
	"anteroom/service/internal/domain/runs"
	"anteroom/service/internal/domain/search"
	"anteroom/service/internal/transport/request"
)

type (
	answer = projection.Response
	access = *repository.Access
)

// Door is what the pages work with.
type Door struct {
	Set       *repository.Set
	Search    *search.Indexes
	Runs      *runs.Service
	Projector *projection.Projector

	provider *signin.Provider
}

// A visit is one request of one browser.
type visit struct {
	*Door
	*routeallow.Request
	caller *identity.Caller
}

// Handlers answers the rows of the pages.
func (d *Door) Handlers() request.Handlers {
	if settings := d.Set.Config.OIDC; settings != nil {
		d.provider = signin.New(settings, d.Set.Config.PublicURL()+"/sign-in/callback")
	}
	handlers := request.Handlers{"assets": serveAsset}
	for operation, fn := range map[routeallow.Operation]func(*visit) (answer, error){
		"page.sign_in": (*visit).signInPage, "form.sign_in": (*visit).signIn, "form.sign_out": (*visit).signOut,
		"page.provider": (*visit).toProvider, "page.callback": (*visit).fromProvider,

		"page.hub": (*visit).hub, "page.next": (*visit).next, "live.hub": (*visit).liveHub,
		"page.rejections": (*visit).rejectionsPage, "form.rejections": (*visit).rejectAll,

		"page.review": inReview((*visit).review), "live.review": inReview((*visit).liveReview),
		"form.decision": inReview((*visit).decide), "form.comment": inReview((*visit).comment),
		"form.successor":    inReview((*visit).successor),
		"page.confirmation": inReview((*visit).confirmation), "form.conclusion": inReview((*visit).conclude),

		"page.repositories": (*visit).repositories,
		"page.top":          inRepository((*visit).library), "page.library": inRepository((*visit).library),
		"page.search": inRepository((*visit).search), "page.history": inRepository((*visit).history),
		"page.proposal": inRepository((*visit).toReview), "form.revert": inRepository((*visit).revert),
		"form.rewrite": inRepository((*visit).confirmRewrite),
		"page.editor":  inRepository((*visit).editor), "form.editor": inRepository((*visit).edit),

		"page.access": (*visit).access, "page.audit": inRepository((*visit).audit),
		"form.token": inRepository((*visit).createToken), "form.revocation": inRepository((*visit).revokeToken),
	} {
		handlers[operation] = func(r *routeallow.Request, caller *identity.Caller) (answer, error) {
			v := &visit{d, r, caller}
			if address, stray := v.strays(); stray && operation != "page.callback" { // a provider adds what it likes
				return projection.Redirect(address), nil
			}
			if err := v.readForm(); err != nil {
				return answer{}, err
			}
			return fn(v)
		}
	}
	return handlers
}

func inRepository(fn func(*visit, access) (answer, error)) func(*visit) (answer, error) {
	return func(v *visit) (answer, error) {
		a, err := v.Set.Open(v.Context(), v.caller, v.Param("tenant"), v.Param("repository"))
		if err != nil {
			return answer{}, err
		}
		return fn(v, a)
	}
}

func inReview(fn func(*visit, access, string) (answer, error)) func(*visit) (answer, error) {
	return func(v *visit) (answer, error) {
		a, err := review.Locate(v.Context(), v.Set, v.caller, v.Param("review"))
		if err != nil {
			return answer{}, err
		}
		return fn(v, a, v.Param("review"))
	}
}

// toHub answers navigation state that none of our pages made.
func toHub() (answer, error) { return projection.Redirect("/"), nil }

// strays returns the canonical address of a page that was given a parameter that it does not have.
func (v *visit) strays() (address string, stray bool) {
	known := maps.Clone(v.Query)
	maps.DeleteFunc(known, func(name string, _ []string) bool { return !slices.Contains(v.Route.Query, name) })
	if v.Route.Pattern == "/" || len(known) == 0 {
		address = v.HTTP.URL.EscapedPath()
	} else {
		address = v.HTTP.URL.EscapedPath() + "?" + known.Encode()
	}
	return address, v.HTTP.Method == http.MethodGet && len(known) < len(v.Query)
}

func (v *visit) readForm() error {
	if v.HTTP.Method != http.MethodPost {
		return nil
	}
	err := v.HTTP.ParseForm()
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
func (v *visit) field(name string) string {
	return strings.ReplaceAll(v.HTTP.PostForm.Get(name), "\r\n", "\n")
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
