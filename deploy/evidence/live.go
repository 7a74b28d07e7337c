package evidence

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net/http"
	"net/url"
	"slices"

	"anteroom/deploy/evidence/receipt"
	"anteroom/routeallow"
	"anteroom/service/api"
)

// Live names a running deployment of one's own.
type Live struct {
	// URL is its public origin.
	URL *url.URL
	// HealthSecret is required, which also shows that the deployment is the caller's.
	HealthSecret string
	// Roots are the authorities to trust, or nil for the system's.
	Roots *x509.CertPool
	// Revision, if set, is the one that it must report.
	Revision string
}

var outsideLive = []string{
	"The proxy or load balancer: these answers came through it, and another route to the service may answer otherwise.",
	"DNS: which machine the name leads to from elsewhere.",
	"Secret injection: who else can read the secrets, and how they reach the service.",
	"Whatever needs the image, the log, a member's token or a write. Examine the image for those.",
}

var errNeedsImage = errors.New("it needs the image, or would write; run the suite with --image")

// ExamineLive runs what can be learned by GET and HEAD alone. The other claims stay unknown.
func ExamineLive(ctx context.Context, l Live) Result {
	rec, subject := newRecorder(), receipt.Subject{URL: l.URL.String()}
	transport := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: l.Roots}}
	defer transport.CloseIdleConnections()
	hc := &httpClient{scheme: l.URL.Scheme, host: l.URL.Host, transport: transport}
	secret := credential{"the health secret", l.HealthSecret}

	health, err := decode[api.Health](hc.get(ctx, secret, "/api/health"))
	if err != nil {
		rec.markUnfinished(err)
		return Result{Receipt: rec.receipt(subject, outsideLive)}
	}
	subject.Version, subject.Revision = health.Version, health.Revision
	if l.Revision != "" {
		sameRevision(ctx, rec, hc, secret, l.Revision, health.Version)
	}
	servedAssets(ctx, rec, hc, anonymous)
	localRoutes(ctx, rec, hc, readingMethods, anonymous)
	confined(ctx, rec, hc, secret)
	sameTable(ctx, rec, hc, secret)
	reading := slices.DeleteFunc(routeallow.Table(), func(row routeallow.Route) bool { return !slices.Contains(readingMethods, row.Method) })
	closedToOutsiders(ctx, rec, hc, reading, nil, []credential{anonymous, {"a made-up token", newMarker()}}, map[routeallow.Audience]credential{routeallow.Health: secret})
	operatorResponses(ctx, rec, hc, secret)
	noSecret := rec.check(receipt.Redaction, "No answer holds the health secret.")
	for _, a := range hc.responses {
		noSecret.expectResponse(a, !a.has(l.HealthSecret))
	}
	user := rec.check(receipt.NonRoot, "The service reports that it is not root.")
	if diagnostics, err := decode[api.Diagnostics](hc.get(ctx, secret, diagnosticsPath)); !user.recordError(err) {
		user.expect(diagnostics.NonRoot, "it runs as root")
	}
	for _, claim := range receipt.ClaimIDs() {
		if claim != receipt.Assets && claim != receipt.LocalRoutes {
			rec.check(claim, "The rest of this claim.").recordError(errNeedsImage)
		}
	}
	return Result{Receipt: rec.receipt(subject, outsideLive)}
}
