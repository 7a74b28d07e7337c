package library_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/domain/audit"
	"anteroom/service/internal/domain/library"
	"anteroom/service/internal/domain/proposal"
	"anteroom/service/internal/domain/recall"
	"anteroom/service/internal/testkit/domaintest"
	st "anteroom/service/internal/testkit/servicetest"
)

// sifted reads all pages, one entry at a time.
func sifted(t *testing.T, d *domaintest.Domain, f api.AuditFilter) (kinds []string, pages int) {
	for page := (api.Page{Limit: 1}); pages == 0 || page.Cursor != ""; pages++ {
		log := st.Must(library.Audit(d.As(st.Admin), f, page))(t)
		for _, e := range log.Entries {
			kinds = append(kinds, e.Kind)
		}
		page.Cursor = log.Next
	}
	return kinds, pages
}

func TestTheAuditLogIsFilteredByWhoWhatAndWhen(t *testing.T) {
	t.Parallel()
	d, _ := imported(t, st.Options{}, st.Files{"docs/pushed/a.md": "a\n"}, st.Files{"docs/b.md": "b\n"})
	d.Land("docs", st.Files{"docs/pushed.md": "x\n"})
	p := d.Publish(d.As(st.Reviewer), "docs", st.Files{"docs/open.md": "x\n"})
	_, _, err := recall.Create(d.As(st.Admin), api.CreateRecall{Path: "docs/pushed", Reason: "Wrong"})
	require.NoError(t, err)
	agent := d.Agent(st.Contributor)
	_, _, err = proposal.Create(t.Context(), agent, api.CreateProposal{Project: "docs", Title: "Stray", Files: st.Edits(st.Files{"skills/x.md": "x\n"})}, "")
	require.Error(t, err)
	require.Equal(t, agent.Caller.TokenID, d.Audit("refused")[0].Token)
	d.Registry.Find(st.Tenant, st.Repository).Note(
		audit.Entry{Kind: "token_created", Detail: "t1 of ada"}, audit.Entry{Kind: "token_revoked", Detail: "t12 of ada"}, audit.Entry{Kind: "remark", Detail: "t1"})
	day := time.Date(2020, 3, 4, 0, 0, 0, 0, time.UTC)
	d.Registry.Find(st.Tenant, st.Repository).Note(
		audit.Entry{Kind: "eve", Time: day.Add(-time.Second)}, audit.Entry{Kind: "dawn", Time: day},
		audit.Entry{Kind: "dusk", Time: day.Add(24*time.Hour - time.Second)}, audit.Entry{Kind: "morrow", Time: day.Add(24 * time.Hour)})

	for f, want := range map[api.AuditFilter][]string{
		{Actor: st.Reviewer}: {"published"}, {Actor: "RITA"}: {"published"}, {Actor: "ita@example.test"}: nil,
		{Kind: "published"}: {"published", "published"}, {Kind: "accepted", Actor: st.Reviewer}: nil,
		{Proposal: p.ID}: {"published"}, {Token: agent.Caller.TokenID}: {"refused"}, {Path: "skills/"}: {"refused"},
		{Token: "t1"}:            {"token_created"},
		{Path: "docs/pushed.md"}: {"published", "decided", "accepted"},
		{Path: "docs/pushed"}:    {"external_change", "recalled"}, {Path: "docs/pushed/a.md", Order: "newest"}: {"recalled", "external_change"},
		{Since: "2020-03-04", Until: "2020-03-04"}: {"dawn", "dusk"}, {Until: "2020-03-04T01:00:00+01:00"}: {"eve"},
	} {
		got, _ := sifted(t, d, f)
		assert.Equal(t, want, got, "%+v", f)
	}
	for f, field := range map[api.AuditFilter]string{{Since: "yesterday"}: "since", {Until: "4/3/2020"}: "until", {Since: "2020-03-05", Until: "2020-03-04"}: "until"} {
		_, err := library.Audit(d.As(st.Admin), f, api.Page{})
		var refusal *projection.Error
		require.ErrorAs(t, err, &refusal)
		assert.Equal(t, []any{projection.InvalidRequest, field}, []any{refusal.Code, refusal.Field})
	}
}

func TestAFilteredPageLooksThroughOnlyAPartOfALongLog(t *testing.T) {
	t.Parallel()
	d := domaintest.New(t, st.Options{})
	d.Registry.Find(st.Tenant, st.Repository).Note(append(slices.Repeat([]audit.Entry{{Kind: "backup"}}, 10_001), audit.Entry{Kind: "export"})...)
	kinds, pages := sifted(t, d, api.AuditFilter{Kind: "export"})
	require.Equal(t, []any{[]string{"export"}, 2}, []any{kinds, pages})
}
