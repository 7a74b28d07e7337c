package grants_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.etcd.io/bbolt"

	"anteroom/config"
	"anteroom/dataroot"
	"anteroom/projection"
	"anteroom/routeallow"
	"anteroom/service/api"
	"anteroom/service/internal/auth/access"
	"anteroom/service/internal/auth/identity"
	"anteroom/service/internal/domain/grants"
	"anteroom/service/internal/domain/proposal"
	"anteroom/service/internal/domain/tokens"
	st "anteroom/service/internal/testkit/servicetest"
)

func TestEachPartIsAnAgentTokenOfItsOwn(t *testing.T) {
	f := start(t)
	given := f.grant(handbook, rival)
	require.Equal(t, []string{"read", "propose"}, given.Operations)
	require.Less(t, len(given.Access)+len(given.Refresh), 256)
	caller := f.caller(given)
	f.setRole("rival", config.Contributor)
	me := f.tokens.Me(caller)
	require.Equal(t, []api.Part{
		{Tenant: "acme", Repository: "handbook", Projects: []string{"docs"}, Operations: []string{"read", "propose"}},
		{Tenant: "rival", Repository: "handbook", Projects: []string{"docs"}, Operations: []string{"read"}},
	}, me.Parts, "a promotion does not widen what was granted")
	require.WithinDuration(t, f.Clock.Now().Add(identity.AccessTTL), me.ExpiresAt, 2*time.Second)
	fails(f.open(caller, wiki))(t, projection.NotFound)
	require.Empty(t, f.listed(wiki))

	f.tokens.Used(caller, "", "", "")
	h := st.Must(f.open(caller, rival))(t)
	require.False(t, h.SeesProject("skills"))
	require.False(t, h.May(access.Propose, access.Target{}))
	here, there := f.listed(handbook)[0], f.listed(rival)[0]
	require.NotEqual(t, here.ID, there.ID)
	require.Equal(t, h.Caller.TokenID, there.ID)
	require.Zero(t, here.LastUsedAt)
	require.Equal(t, f.Clock.Now(), there.LastUsedAt)
	require.Equal(t, &api.TokenGrant{Redirect: "http://localhost:1/back"}, there.Grant, "no admin learns of another tenant's part")
	own := st.Must(f.tokens.List(f.in(rival, owner), "", api.Page{}))(t).Tokens
	require.Equal(t, []string{"acme/handbook"}, own[0].Grant.AlsoOpens)
	for _, p := range []grants.Part{handbook, rival} {
		entries := f.audited(p, "token_created")
		require.Len(t, entries, 1)
		require.Equal(t, "Laptop", entries[0].Title)
		require.Contains(t, entries[0].Detail, f.listed(p)[0].ID)
		require.Contains(t, entries[0].Detail, "http://localhost:1/back")
	}
}

func TestAConsentIsHeldToWhatATokenCouldHold(t *testing.T) {
	f, ctx := start(t), t.Context()
	person := f.person(owner)
	offers := f.Offers(ctx, person)
	require.Len(t, offers, 3)
	require.Equal(t, []string{"read", "propose"}, offers[0].Operations)
	require.Equal(t, []string{"read"}, offers[2].Operations)
	require.Equal(t, "docs", offers[0].Projects[0].ID)

	projects := func(names ...string) func(*grants.Consent) {
		return func(c *grants.Consent) { c.Parts[1].Projects = names }
	}
	for name, spoil := range map[string]func(*grants.Consent){
		"no part":             func(c *grants.Consent) { c.Parts = nil },
		"a part twice":        func(c *grants.Consent) { c.Parts[1] = handbook },
		"no project":          projects(),
		"an unknown project":  projects("docs", "absent"),
		"the rules":           projects(api.RulesProject),
		"no operation":        func(c *grants.Consent) { c.Operations = nil },
		"deciding":            func(c *grants.Consent) { c.Operations = []string{"read", "accept"} },
		"beyond a role":       func(c *grants.Consent) { c.Operations = []string{"propose"} },
		"no client":           func(c *grants.Consent) { c.ClientID = "" },
		"a name of two lines": func(c *grants.Consent) { c.ClientName = "a\nb" },
		"a long name":         func(c *grants.Consent) { c.ClientName = strings.Repeat("é", tokens.MaxName+1) },
		"a long redirect":     func(c *grants.Consent) { c.Redirect += strings.Repeat("a", grants.MaxRedirect) },
		"another resource":    func(c *grants.Consent) { c.Resource = f.Config.PublicURL() + ".example.test/mcp" },
	} {
		c := consent(handbook, rival)
		spoil(&c)
		fails(0, f.Check(ctx, person, c))(t, projection.InvalidRequest, name)
		fails(f.Make(ctx, person, c))(t, projection.InvalidRequest, name)
	}
	agent := f.Agent(owner).Caller
	require.Empty(t, f.Offers(ctx, agent))
	fails(f.Make(ctx, agent, consent(handbook)))(t, projection.Forbidden)
	fails(f.Make(ctx, f.person(st.Reader), consent(handbook, rival)))(t, projection.NotFound)
	require.NoError(t, f.Check(ctx, person, consent(handbook, rival)))

	require.NoError(t, f.Authority.Revoke(identity.Revocation{ID: person.TokenID, Tenant: "rival"}))
	require.Len(t, f.Offers(ctx, person), 2)
	fails(f.Make(ctx, person, consent(handbook, rival)))(t, projection.NotFound)
	require.NoError(t, f.tokens.RevokeOwn(person))
	fails(f.Make(ctx, person, consent(handbook)))(t, projection.Unauthenticated)

	require.Empty(t, f.Authority.Grants())
	require.Empty(t, f.audited(handbook, "token_created"))
}

func TestAGrantOpensOnlyAgentsRoutesOfItsResource(t *testing.T) {
	f := start(t)
	c := consent(handbook, wiki)
	all := st.Must(f.Make(t.Context(), f.person(st.Admin), c))(t)
	narrowed := st.Must(f.Refresh(all.Refresh, client, f.Config.PublicURL()+"/mcp"))(t)
	c.Resource = strings.ToUpper(f.Config.PublicURL()) + "/mcp/"
	onlyMCP := st.Must(f.Make(t.Context(), f.person(st.Admin), c))(t)
	fails(f.Refresh(onlyMCP.Refresh, client, f.Config.PublicURL()))(t, projection.InvalidRequest)
	onlyMCP = f.refresh(onlyMCP)

	opened := map[string][]routeallow.Operation{}
	for _, route := range routeallow.Table() {
		opens := func(header, value string) bool {
			caller, err := f.authenticate(route, header, value)
			return err == nil && caller.Kind != routeallow.Anyone
		}
		require.Equal(t, route.Audience.Has(routeallow.Agent), opens("Authorization", "Bearer "+all.Access), route.Operation)
		require.False(t, opens("Cookie", f.Authority.Cookie("anteroom", "", 0).Name+"="+all.Access), route.Operation)
		for _, token := range []string{all.Refresh, narrowed.Refresh, strings.Replace(narrowed.Refresh, "_rt_", "_at_", 1)} {
			require.False(t, opens("Authorization", "Bearer "+token), route.Operation)
		}
		for _, token := range []string{onlyMCP.Access, narrowed.Access} {
			if opens("Authorization", "Bearer "+token) {
				opened[token] = append(opened[token], route.Operation)
			}
		}
	}
	for _, token := range []string{onlyMCP.Access, narrowed.Access} {
		require.ElementsMatch(t, []routeallow.Operation{"mcp", "mcp.listen", "me", "tokens.revoke_own"}, opened[token])
	}
	fails(f.Authority.UseLink(all.Access))(t, projection.Unauthenticated)
	fails(f.Authority.UseLink(narrowed.Refresh))(t, projection.Unauthenticated)
	h := st.Must(f.open(f.caller(all), handbook))(t)
	require.Empty(t, h.Allowed(access.Target{}, access.Decide, access.Accept, access.Recall, access.ManageOwnTokens, access.ManageMembers))
}

func TestAProposalThatHoldsAGrantsTokenIsRefused(t *testing.T) {
	f := start(t)
	given := f.grant(handbook)
	next := f.refresh(given)
	// Two of each, as one in thousands spells a word that marks an example.
	for _, token := range []string{given.Access + " " + next.Access, given.Refresh + " " + next.Refresh} {
		in := api.CreateProposal{Project: "docs", Title: "Leak", Files: st.Edits(st.Files{"docs/leak.md": "Use " + token + "\n"})}
		_, _, err := proposal.Create(t.Context(), st.Must(f.open(f.caller(given), handbook))(t), in, "")
		require.Equal(t, projection.CredentialFound, projection.CodeOf(err))
	}
}

// disk is an index that counts its transactions, and can fill up.
type disk struct {
	*dataroot.DB
	full          bool
	reads, writes int
}

func (d *disk) View(fn func(*bbolt.Tx) error) error { d.reads++; return d.DB.View(fn) }

func (d *disk) Update(fn func(*bbolt.Tx) error) error {
	if d.writes++; d.full {
		return dataroot.ErrFull
	}
	return d.DB.Update(fn)
}

func TestAFullDiskMakesNoGrantAndSpendsNoToken(t *testing.T) {
	f := start(t)
	index := &disk{DB: f.Root.Index()}
	f.Index = index
	f.restart()
	index.full = true
	_, err := f.Make(t.Context(), f.person(owner), consent(handbook, rival))
	require.ErrorIs(t, err, dataroot.ErrFull)
	require.Empty(t, f.Authority.Grants())
	for _, p := range []grants.Part{handbook, rival} {
		require.Empty(t, f.listed(p))
		require.Contains(t, f.audited(p, "token_revoked")[0].Detail, "never worked")
	}

	index.full = false
	given := f.grant(handbook, rival)
	index.full = true
	_, err = f.Refresh(given.Refresh, client, "")
	require.ErrorIs(t, err, dataroot.ErrFull)
	*index = disk{DB: index.DB}
	next := f.refresh(given)
	require.Len(t, f.reach(next), 2)
	require.Equal(t, disk{DB: index.DB, writes: 1}, *index, "a refresh is one write, and a request reads nothing")
	require.Len(t, f.listed(handbook), 1)

	index.full = true
	_, err = f.Refresh(given.Refresh, client, "")
	require.ErrorIs(t, err, dataroot.ErrFull)
	f.isDead(next)
}

func TestOneGrantTooManyEndsTheIdlest(t *testing.T) {
	f := start(t)
	somebodyElses := st.Must(f.Make(t.Context(), f.person(st.Reader), consent(wiki)))(t)
	var all []grants.Tokens
	for range grants.MaxGrants {
		f.Clock.Advance(time.Second)
		all = append(all, f.grant(handbook))
	}
	all[0] = f.refresh(all[0])
	require.NoError(t, f.tokens.RevokeOwn(f.caller(all[9])))
	f.grant(handbook)
	require.NotEmpty(t, f.reach(all[1]), "an ended grant makes way first")

	require.NotEmpty(t, f.reach(f.grant(handbook)))
	f.isDead(all[1])
	for _, kept := range []grants.Tokens{all[0], all[2], somebodyElses} {
		require.NotEmpty(t, f.reach(kept))
	}
	require.Len(t, f.Authority.Grants(), grants.MaxGrants+1)
	require.Contains(t, f.audited(handbook, "token_revoked")[1].Detail, "at most 50 grants")
}
