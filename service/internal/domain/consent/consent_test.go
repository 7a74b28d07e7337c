package consent_test

import (
	"fmt"
	"maps"
	"net/netip"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/oauth2"

	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/auth/identity"
	"anteroom/service/internal/domain/consent"
	"anteroom/service/internal/domain/grants"
	"anteroom/service/internal/domain/members"
	"anteroom/service/internal/domain/tokens"
	"anteroom/service/internal/testkit/domaintest"
	st "anteroom/service/internal/testkit/servicetest"
)

const callback = "http://127.0.0.1:4000/callback"

var (
	here, elsewhere = netip.MustParseAddr("192.0.2.1"), netip.MustParseAddr("192.0.2.2")
	verifier        = strings.Repeat("v", 43)
	docs            = consent.Selection{Operations: []string{"read"}, Repositories: []string{"acme/handbook"}, Projects: []string{"acme/handbook/docs"}}
)

type fixture struct {
	*consent.Service
	*domaintest.Domain
	t              *testing.T
	origin, client string
}

func start(t *testing.T, o st.Options) *fixture {
	t.Parallel()
	d := domaintest.New(t, o)
	origin := d.Config.PublicURL()
	granted := grants.New(origin, d.Authority, d.Registry, tokens.New(d.Authority, d.Registry, d.Root.Index(), d.Log), d.Log)
	f := &fixture{Service: consent.New(origin, d.Authority, granted), Domain: d, t: t, origin: origin}
	f.client = f.register()
	return f
}

func (f *fixture) register() string {
	in := api.RegisterClient{Name: "Tool", RedirectURIs: []string{st.Callback}, GrantTypes: []string{api.GrantTypeCode, api.GrantTypeDevice}}
	return st.Must(f.Register(here, in))(f.t).ID
}

func (f *fixture) person(subject string) *identity.Caller {
	token := st.Must(f.Authority.Human(subject, identity.MaxTTL))(f.t)
	return &token.Caller
}

// changed lays a query over a copy of some parameters.
func changed(parameters url.Values, query string) url.Values {
	changes, _ := url.ParseQuery(query)
	parameters = maps.Clone(parameters)
	maps.Copy(parameters, changes)
	return parameters
}

func (f *fixture) query(changes string) url.Values {
	return changed(url.Values{
		"response_type": {"code"}, "client_id": {f.client}, "redirect_uri": {callback}, "state": {"a b&c"}, "resource": {f.origin + "/mcp"},
		"code_challenge": {oauth2.S256ChallengeFromVerifier(verifier)}, "code_challenge_method": {"S256"},
	}, changes)
}

// allow returns the token request for what a person has allowed.
func (f *fixture) allow(subject string) url.Values {
	address := st.Must(f.Allow(f.t.Context(), f.person(subject), st.Must(f.Authorize(f.query("")))(f.t), docs))(f.t)
	answer := st.Must(url.Parse(address))(f.t).Query()
	require.Equal(f.t, []string{"a b&c", f.origin}, []string{answer.Get("state"), answer.Get("iss")})
	return url.Values{"grant_type": {api.GrantTypeCode}, "client_id": {f.client}, "redirect_uri": {callback}, "code": answer["code"], "code_verifier": {verifier}}
}

func (f *fixture) token(form url.Values) api.OAuthTokens {
	f.t.Helper()
	return st.Must(f.Token(f.t.Context(), form))(f.t)
}

func (f *fixture) refusal(form url.Values) projection.OAuthCode {
	_, err := f.Token(f.t.Context(), form)
	return projection.OAuthCodeOf(err)
}

func (f *fixture) opens(t api.OAuthTokens) bool {
	_, err := f.Authority.Verify(t.AccessToken)
	return err == nil
}

func (f *fixture) refreshing(t api.OAuthTokens) url.Values {
	return url.Values{"grant_type": {api.GrantTypeRefresh}, "client_id": {f.client}, "refresh_token": {t.RefreshToken}}
}

func (f *fixture) startDevice() (userCode string, poll url.Values) {
	d := st.Must(f.StartDevice(here, url.Values{"client_id": {f.client}}))(f.t)
	return d.UserCode, url.Values{"grant_type": {api.GrantTypeDevice}, "client_id": {f.client}, "device_code": {d.DeviceCode}}
}

func TestRegistration(t *testing.T) {
	f := start(t, st.Options{})
	one, long := []string{st.Callback}, "https://a.example/"+strings.Repeat("x", 400)
	for want, cases := range map[projection.OAuthCode][]api.RegisterClient{
		"":                            {{RedirectURIs: one}, {GrantTypes: []string{api.GrantTypeDevice}}, {RedirectURIs: []string{long, long}}},
		projection.InvalidRedirectURI: {{}, {RedirectURIs: []string{st.Callback, "javascript:x"}}, {RedirectURIs: strings.Fields(strings.Repeat("a://b ", 11))}},
		projection.InvalidClientMetadata: {
			{Name: "a\nhttps://b.example/", RedirectURIs: one}, {Name: strings.Repeat("é", 101), RedirectURIs: one},
			{RedirectURIs: one, GrantTypes: []string{"client_credentials"}}, {RedirectURIs: []string{long, long, long}},
		},
	} {
		for _, in := range cases {
			_, err := f.Register(here, in)
			require.Equal(t, []any{want, want == ""}, []any{projection.OAuthCodeOf(err), err == nil}, "%v", in)
		}
	}
	plain := st.Must(f.Register(here, api.RegisterClient{RedirectURIs: one, GrantTypes: []string{api.GrantTypeCode, "implicit"}}))(t)
	require.Equal(t, []string{api.GrantTypeCode, api.GrantTypeRefresh}, plain.GrantTypes)
	_, err := f.StartDevice(here, url.Values{"client_id": {plain.ID}})
	require.Equal(t, projection.UnauthorizedClient, projection.OAuthCodeOf(err))
}

func TestABadRequestGetsNoCode(t *testing.T) {
	f := start(t, st.Options{})
	for changes, why := range map[string]string{
		"client_id=": "missing", "client_id=" + f.client[1:]: "does not know", "client_id=https://a.example/client.json": "fetches no client's metadata",
		"redirect_uri=https://a.example/": "did not register", "redirect_uri=" + callback + "&redirect_uri=" + callback: "only once",
		"state=" + strings.Repeat("s", consent.MaxRequestBytes): "longer than",
	} {
		_, err := f.Authorize(f.query(changes))
		require.ErrorContains(t, err, why)
	}
	for changes, want := range map[string]projection.OAuthCode{
		"response_type=token": projection.UnsupportedResponseType, "resource=https://a.example/mcp": projection.InvalidTarget,
		"code_challenge=": projection.OAuthInvalidRequest, "code_challenge_method=plain": projection.OAuthInvalidRequest,
		"code_challenge_method=": projection.OAuthInvalidRequest, "response_mode=fragment": projection.OAuthInvalidRequest,
	} {
		request := st.Must(f.Authorize(f.query(changes)))(t)
		_, err := f.Allow(t.Context(), f.person(st.Admin), request, docs)
		require.Equal(t, want, projection.OAuthCodeOf(err), changes)
		require.Equal(t, err, request.Denial())
	}
}

func TestACodeIsBoundAndWorksOnce(t *testing.T) {
	f := start(t, st.Options{})
	form := f.allow(st.Contributor)
	require.Empty(t, f.Authority.Grants(), "nothing is granted before the exchange")
	wrong := func() {
		for changes, want := range map[string]projection.OAuthCode{
			"code=x": projection.InvalidGrant, "code_verifier=" + verifier + "x": projection.InvalidGrant, "code_verifier=": projection.OAuthInvalidRequest,
			"client_id=" + f.register(): projection.InvalidGrant, "client_id=x": projection.InvalidClient,
			"redirect_uri=" + st.Callback: projection.InvalidGrant, "redirect_uri=": projection.InvalidGrant,
			"resource=" + f.origin: projection.InvalidTarget, "resource=https://a.example": projection.InvalidTarget,
			"code=x&code=y": projection.OAuthInvalidRequest, "grant_type=password": projection.UnsupportedGrantType,
		} {
			require.Equal(t, want, f.refusal(changed(form, changes)), changes)
		}
	}
	wrong()
	granted := f.token(form)
	wrong()
	agent := st.Must(f.Authority.Verify(granted.AccessToken))(t)
	require.Equal(t, []any{st.Contributor, []string{"docs"}, "read", true}, []any{agent.Subject, agent.Projects, granted.Scope, agent.OnlyMCP})

	unused := f.allow(st.Contributor)
	f.Clock.Advance(consent.CodeTTL)
	require.Equal(t, projection.InvalidGrant, f.refusal(unused))
	require.True(t, f.opens(granted))
	require.Equal(t, projection.InvalidGrant, f.refusal(form))
	require.False(t, f.opens(granted), "a replay ends the grant")
}

func TestAResourceMayBeRepeatedOrNarrowed(t *testing.T) {
	f := start(t, st.Options{})
	mcp, all := "&resource="+f.origin+"/mcp", "&resource="+f.origin
	onlyMCP := func(t api.OAuthTokens) bool { return st.Must(f.Authority.Verify(t.AccessToken))(f.t).OnlyMCP }
	for _, c := range []struct {
		asked, exchanged string
		onlyMCP          bool
	}{{mcp + mcp + "/", mcp + mcp, true}, {mcp, "resource=", true}, {mcp + all, all, false}, {"resource=", mcp, true}} {
		address := st.Must(f.Allow(t.Context(), f.person(st.Admin), st.Must(f.Authorize(f.query(c.asked)))(t), docs))(t)
		form := changed(f.allow(st.Admin), c.exchanged+"&"+st.Must(url.Parse(address))(t).RawQuery)
		granted := f.token(form)
		require.Equal(t, c.onlyMCP, onlyMCP(granted), c)
		require.True(t, onlyMCP(f.token(changed(f.refreshing(granted), mcp+mcp))), c)
	}
	foreign := mcp + "&resource=https://a.example"
	require.Equal(t, projection.InvalidTarget, projection.OAuthCodeOf(st.Must(f.Authorize(f.query(foreign)))(t).Fault))
	require.Equal(t, projection.InvalidTarget, f.refusal(changed(f.allow(st.Admin), foreign)))
}

func TestOfRacingExchangesOneWins(t *testing.T) {
	f := start(t, st.Options{})
	form, codes := f.allow(st.Reader), make([]projection.OAuthCode, 3)
	var group sync.WaitGroup
	for i := range codes {
		group.Go(func() { codes[i] = f.refusal(form) })
	}
	group.Wait()
	require.ElementsMatch(t, []projection.OAuthCode{"", projection.InvalidGrant, projection.InvalidGrant}, codes)
}

func TestAPersonRemovedMeanwhileGetsNothing(t *testing.T) {
	f := start(t, st.Options{})
	people, admin := members.New(t.Context(), f.Registry, f.Clock.Now), f.person(st.Admin)
	add := func() {
		st.Must(people.Put(admin, st.Tenant, "new@example.test", api.PutMember{Role: "reader"}))(t)
		f.Clock.Advance(time.Second)
	}
	add()
	form := f.allow("new@example.test")
	f.Clock.Advance(time.Second)
	require.NoError(t, people.Remove(admin, st.Tenant, "new@example.test"))
	require.Equal(t, projection.InvalidGrant, f.refusal(form))
	add()
	require.Equal(t, projection.InvalidGrant, f.refusal(form))
	require.Empty(t, f.Authority.Grants())
}

func TestWhatIsOfferedAndTicked(t *testing.T) {
	f := start(t, st.Options{})
	offer := func(subject, scope string) consent.Offer {
		return f.Offer(t.Context(), f.person(subject), st.Must(f.Authorize(f.query("scope="+scope)))(t).Ask)
	}
	require.Equal(t, []string{"read", "propose"}, offer(st.Admin, "openid+offline_access").Operations)
	require.Equal(t, []string{"read"}, offer(st.Admin, "read+offline_access").Operations)
	require.Equal(t, []string{"read"}, offer(st.Reader, "").Operations)
	require.Empty(t, offer(st.Reader, "propose").Repositories)

	st.Must(members.New(t.Context(), f.Registry, f.Clock.Now).Put(f.person(st.Stranger), "rival", st.Reader, api.PutMember{Role: "reader"}))(t)
	f.Clock.Advance(time.Second)
	require.Equal(t, []string{"acme/handbook", "rival/handbook"}, offer(st.Reader, "").Names())
	require.Equal(t, []string{"acme/handbook"}, offer(st.Reader, "").Defaults().Repositories, "another tenant's admin ticks nothing for them")

	request := st.Must(f.Authorize(f.query("scope=read")))(t)
	for why, ticked := range map[string]consent.Selection{
		"It asks to read":         {Operations: []string{"propose"}, Repositories: docs.Repositories, Projects: docs.Projects},
		"Tick what":               {Repositories: docs.Repositories, Projects: docs.Projects},
		"at least one repository": {Operations: docs.Operations, Projects: docs.Projects},
		"projects of acme":        {Operations: docs.Operations, Repositories: docs.Repositories},
		"no project":              {Operations: docs.Operations, Repositories: docs.Repositories, Projects: []string{"acme/handbook/x"}},
		"not_found":               {Operations: docs.Operations, Repositories: []string{"rival/handbook"}, Projects: []string{"rival/handbook/docs"}},
	} {
		_, err := f.Allow(t.Context(), f.person(st.Admin), request, ticked)
		require.ErrorContains(t, err, why)
	}
}

func TestADeviceWaitsForOneAnswer(t *testing.T) {
	f := start(t, st.Options{})
	person := f.person(st.Reader)
	code, poll := f.startDevice()
	require.Equal(t, projection.AuthorizationPending, f.refusal(poll))
	f.Clock.Advance(-time.Hour) // however slow this machine is, the next poll is early
	require.Equal(t, projection.SlowDown, f.refusal(poll))
	f.Clock.Advance(time.Hour)
	require.Equal(t, here, st.Must(f.Device(person, " "+strings.ToLower(strings.Replace(code, "-", " ", 1))))(t).Source)
	require.NoError(t, f.AllowDevice(t.Context(), person, code, docs))
	require.ErrorContains(t, f.AllowDevice(t.Context(), f.person(st.Admin), code, docs), "answered already")
	require.Equal(t, projection.ExpiredToken, f.refusal(changed(poll, "device_code="+strings.Replace(code, "-", "", 1)+".x")))
	require.Equal(t, projection.InvalidGrant, f.refusal(changed(poll, "client_id="+f.register())))
	granted := f.token(poll)
	require.Equal(t, st.Reader, st.Must(f.Authority.Verify(granted.AccessToken))(t).Subject)
	require.Equal(t, projection.InvalidGrant, f.refusal(poll))
	require.False(t, f.opens(granted))

	code, poll = f.startDevice()
	require.NoError(t, f.DenyDevice(person, code))
	require.Equal(t, projection.AccessDenied, f.refusal(poll))
	f.Clock.Advance(consent.DeviceTTL)
	require.Equal(t, projection.ExpiredToken, f.refusal(poll))
}

func TestNobodyUsesUpAnothersAllowance(t *testing.T) {
	f := start(t, st.Options{})
	exhaust := func(try func() error) {
		t.Helper()
		for range 200 {
			if projection.CodeOf(try()) == projection.RateLimited {
				return
			}
		}
		t.Fatal("there is no limit")
	}
	code, poll := f.startDevice()
	granted := f.token(f.allow(st.Reader))

	register := func(from netip.Addr) error {
		_, err := f.Register(from, api.RegisterClient{RedirectURIs: []string{st.Callback}})
		return err
	}
	startDevice := func(from netip.Addr) error {
		_, err := f.StartDevice(from, url.Values{"client_id": {f.client}})
		return err
	}
	for _, try := range []func(netip.Addr) error{register, startDevice} {
		exhaust(func() error { return try(here) })
		require.NoError(t, try(elsewhere))
	}

	guesser := f.person(st.Admin)
	exhaust(func() error { return f.DenyDevice(guesser, "BBBB-BBBB") })
	require.Equal(t, projection.RateLimited, projection.CodeOf(f.DenyDevice(guesser, code)), "a right guess comes too late")
	require.NoError(t, f.AllowDevice(t.Context(), f.person(st.Reader), code, docs))

	for range 200 {
		require.Equal(t, projection.ExpiredToken, f.refusal(changed(poll, "device_code=x")), "a client must learn that it has to start again")
	}
	stale := f.refreshing(granted)
	exhaust(func() error {
		next, err := f.Token(t.Context(), f.refreshing(granted))
		if err == nil {
			granted = next
		}
		return err
	})
	require.True(t, f.opens(granted))
	require.Equal(t, projection.InvalidGrant, f.refusal(stale))
	require.False(t, f.opens(granted), "a reuse is seen, however fast the thief refreshes")
}

func TestOfManyRepositoriesNoneIsTicked(t *testing.T) {
	var more []st.Fields
	for i := range consent.FewRepositories {
		more = append(more, st.Fields{"id": fmt.Sprint("r", i), "layout": st.PlainLayout()})
	}
	f := start(t, st.Options{MoreRepositories: more})
	ticked := f.Offer(t.Context(), f.person(st.Admin), st.Must(f.Authorize(f.query("")))(t).Ask).Defaults()
	require.Empty(t, ticked.Repositories)
	require.Contains(t, ticked.Projects, "acme/r0/docs")
}
