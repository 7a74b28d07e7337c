package consent

import (
	"fmt"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"anteroom/projection"
)

func TestPendingIsBoundedAndFair(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		const perOwner, most = 6, 10
		p, now := newPending[int](time.Hour, perOwner, most), time.Now()
		require.True(t, p.add("modest", "kept", 1, now))
		require.False(t, p.add("other", "kept", 2, now))
		for i, owner := range rapid.SliceOfN(rapid.IntRange(0, 5), 30, 60).Draw(t, "owners") {
			require.True(t, p.add(strconv.Itoa(owner), strconv.Itoa(i), i, now))
			require.LessOrEqual(t, len(p.byKey), most)
			require.LessOrEqual(t, len(p.owners[strconv.Itoa(owner)]), perOwner)
		}
		value, _ := p.get("kept", now)
		require.Equal(t, 1, value)

		now = now.Add(time.Hour)
		_, ok := p.get("kept", now)
		require.False(t, ok)
		p.add("late", "late", 0, now)
		require.Equal(t, []int{1, 1}, []int{len(p.byKey), len(p.owners)})
	})
}

func TestACrowdFillsNoMemoryAndLocksNobodyOut(t *testing.T) {
	t.Parallel()
	r, now := newRates(1, time.Minute, "tries"), time.Now()
	for i := range 2 * maxRated {
		require.NoError(t, r.take(strconv.Itoa(i), now))
	}
	require.Equal(t, maxRated, r.parties.Len())
	require.NoError(t, r.take("new", now))
	require.Equal(t, projection.RateLimited, projection.CodeOf(r.take("new", now)))
	require.NoError(t, r.take("new", now.Add(time.Minute)))
}

func TestANetworkIsOneSubscriber(t *testing.T) {
	t.Parallel()
	of := func(address string) string { return network(netip.MustParseAddr(address)) }
	require.Equal(t, of("2001:db8:0:100::1"), of("2001:db8:0:1ff:1:2:3:4"))
	require.NotEqual(t, of("2001:db8:0:100::1"), of("2001:db8:0:200::1"))
	require.NotEqual(t, of("192.0.2.1"), of("192.0.2.2"))
}

func TestRedirectAddresses(t *testing.T) {
	t.Parallel()
	for address, shown := range map[string]string{
		"https://claude.ai/api/mcp/auth_callback": "claude.ai", "https://a.example:8443/x?y=1": "a.example:8443",
		"https://сlaude.ai/": "xn--laude-0ye.ai", "https://localhost.example/": "localhost.example",
		"http://localhost:8787/callback": "loopback", "http://127.0.0.1:33418/": "loopback", "http://[::1]:9/": "loopback",
		"cursor://anysphere.cursor-mcp/oauth/callback": "cursor", "com.example.app:/done": "com.example.app", "vscode://localhost/": "vscode",
	} {
		r, err := ParseRedirect(address)
		require.NoError(t, err, address)
		switch {
		case r.Loopback():
			require.Equal(t, shown, "loopback")
		case r.App() != "":
			require.Equal(t, shown, r.App())
		default:
			require.Equal(t, shown, r.Host())
			require.Contains(t, r.String(), shown)
		}
	}
	for _, address := range []string{
		"", "/callback", "//a.example/", "http://a.example/", "http://localhost.example/", "http://127.0.0.1.example/", "http://0.0.0.0/", "https:///x", "https:a.example",
		"javascript:alert(1)", "JavaScript://a/%0aalert(1)", " javascript://a/", "java\tscript://a/", "data:text/html,x", "data://a/", "file:///x", "blob:https://a.example/x",
		"ftp://a.example/", "ms-msdt:/id", "googlechromes://a.example/", "https://a.example/#", "https://a.example/#x", "https://a.example@b.example/",
		`https://a.example\.b.example/`, "https://*.example/", "https://a.example/\n", "https://a.example/\u202e", "https://a.example/?state=1", "http://[::1%25eth0]/",
		"https://a.example/" + strings.Repeat("x", MaxRedirectBytes),
	} {
		_, err := ParseRedirect(address)
		require.Equal(t, projection.InvalidRedirectURI, projection.OAuthCodeOf(err), "%q", address)
	}
}

func TestOnlyALoopbackPortMayDiffer(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		pick := func(choices ...string) string { return rapid.SampledFrom(choices).Draw(t, "") }
		origin := func() string {
			return pick("http://localhost", "http://127.0.0.1", "http://[::1]", "https://a.example", "app://a")
		}
		port := func() string { return pick("", ":80", ":4000") }
		rest := func() string { return pick("/cb", "/cb/", "/CB", "/cb?a=1", "/cb/../cb") }
		o1, p1, r1, o2, p2, r2 := origin(), port(), rest(), origin(), port(), rest()
		if rapid.Bool().Draw(t, "near") {
			o2 = o1
		}
		r, err := client{redirects: []string{o1 + p1 + r1}}.redirect(o2 + p2 + r2)
		require.Equal(t, o1 == o2 && r1 == r2 && (p1 == p2 || strings.HasPrefix(o1, "http:")), err == nil)
		if err == nil {
			require.Regexp(t, fmt.Sprintf(`^\Q%s\E[?&]code=x$`, o2+p2+r2), r.with(url.Values{"code": {"x"}}))
		}
	})
}
