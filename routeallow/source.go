package routeallow

import (
	"net/netip"
	"slices"
	"strings"
)

// Source is the address that a request came from: the peer's or, behind trusted proxies,
// the last in X-Forwarded-For that is not one of them. What stands before that is the
// client's own claim. It is for sharing out rates, and never admits anybody.
func (r *Request) Source() netip.Addr {
	source := parseHop(r.HTTP.RemoteAddr)
	hops := strings.Split(strings.Join(r.HTTP.Header.Values("X-Forwarded-For"), ","), ",")
	for _, hop := range slices.Backward(hops) {
		address := parseHop(strings.TrimSpace(hop))
		if !isProxy(r.proxies, source) || !address.IsValid() {
			break
		}
		source = address
	}
	return source
}

// parseHop takes an address with a port or without: some proxies add it.
func parseHop(text string) netip.Addr {
	address, err := netip.ParseAddr(text)
	if err != nil {
		withPort, _ := netip.ParseAddrPort(text) // or else the zero address
		address = withPort.Addr()
	}
	return address.Unmap()
}

func isProxy(proxies []netip.Prefix, address netip.Addr) bool {
	return slices.ContainsFunc(proxies, func(p netip.Prefix) bool { return p.Contains(address.Unmap()) })
}
