package routeallow_test

import (
	"net/netip"
	"testing"

	"github.com/stretchr/testify/require"

	"anteroom/projection"
	"anteroom/routeallow"
)

func TestOnlyATrustedProxySaysWhereARequestIsFrom(t *testing.T) {
	o := options(new(int))
	o.Handlers["me"] = func(r *routeallow.Request, _ struct{}) (projection.Response, error) {
		return projection.Empty().With("Source", r.Source().String()), nil
	}
	source := func(forwarded string) string {
		w, _ := send(t, o, "GET /api/v1/me", "X-Forwarded-For: "+forwarded)
		return w.Header().Get("Source")
	}
	require.Equal(t, "192.0.2.7", source("203.0.113.1"))
	o.TrustedProxies = []netip.Prefix{netip.MustParsePrefix("192.0.2.0/24")}
	for forwarded, want := range map[string]string{
		"": "192.0.2.7", "203.0.113.1": "203.0.113.1", "198.51.100.1, 203.0.113.1:5000, 192.0.2.8": "203.0.113.1",
		"198.51.100.1\r\nX-Forwarded-For: [2001:db8::1]:5000": "2001:db8::1", "198.51.100.1, unknown": "192.0.2.7", "::ffff:203.0.113.1": "203.0.113.1",
	} {
		require.Equal(t, want, source(forwarded), forwarded)
	}
}
