// Package routeallow holds the table of every route, and the default-deny
// router that is made from it.
//
// A route exists only as a row of [Table]. [New] refuses a row without a
// handler and a handler without a row, and a request reaches a handler only
// after the host check and with a credential of the row's audience.
package routeallow

import (
	"context"
	"net/http"
	"net/netip"
	"net/url"
	"time"
)

// Profile groups routes. The hosted deployment profile enables both.
type Profile string

// The route profiles. A Review route reaches only the review that it names.
const (
	Hub    Profile = "hosted-hub"
	Review Profile = "hosted-review"
)

// Audience is the set of credentials that open a route.
type Audience uint8

// The kinds of credential.
const (
	Human Audience = 1 << iota
	Agent
	Health
	Runner
	// Operator is a short-lived token made from the service's own secrets.
	Operator
	// Anyone marks a route that needs no credential.
	Anyone
)

// Has reports whether a includes any of other.
func (a Audience) Has(other Audience) bool { return a&other != 0 }

// Operation names a row. It is the only label that logs and metrics get.
type Operation string

// Route is one row of the table.
type Route struct {
	Method string
	// Pattern has {name} for one segment, and a final {name...} for the rest.
	Pattern   string
	Profile   Profile
	Audience  Audience
	Operation Operation
	// Query lists the parameters that the route honors. Others are refused,
	// except on a Page, which sends a browser to its canonical address.
	Query []string
	// MaxBody bounds the request's body. Zero refuses any.
	MaxBody int64
	// Page marks a route for browsers, whose failures are shown as pages.
	Page bool
	// Git marks a route for Git, which sends a token as a password and shows only plain text.
	Git bool
	// OAuth marks a route for OAuth clients. Its failures have OAuth's shape, and it ignores its query.
	OAuth bool
	// Reads marks a route that changes nothing and waits for no event. A member's take turns.
	Reads bool
}

// Request is what a handler sees. It has no way to write.
type Request struct {
	HTTP  *http.Request
	Route *Route
	ID    string
	Query url.Values

	names, values []string
	proxies       []netip.Prefix
	untie         func() bool
}

// formTime ends the work on a form that has outlasted its client.
const formTime = 3 * time.Minute

// tie gives a form a context that ends with its client's until Outlast is called.
func (r *Request) tie() (end func()) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(r.Context()), formTime)
	r.untie, r.HTTP = context.AfterFunc(r.Context(), cancel), r.HTTP.WithContext(ctx)
	return cancel
}

// Outlast has the work on a Page's form go on if its client leaves.
func (r *Request) Outlast() { r.untie() }

// Context ends when the client leaves.
func (r *Request) Context() context.Context { return r.HTTP.Context() }

// Param returns a parameter of the pattern, decoded exactly once.
func (r *Request) Param(name string) string {
	for i, n := range r.names {
		if n == name {
			return r.values[i]
		}
	}
	return ""
}
