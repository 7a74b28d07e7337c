package githttp_test

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"anteroom/service/api"
	"anteroom/service/internal/auth/identity"
	"anteroom/service/internal/testkit/gittest"
	st "anteroom/service/internal/testkit/servicetest"
)

// frame makes a request's body. An empty line is a flush.
func frame(lines ...string) (body string) {
	for _, line := range lines {
		if line == "" {
			body += "0000"
		} else {
			body += fmt.Sprintf("%04x%s\n", len(line)+5, line)
		}
	}
	return body
}

func (s *served) post(body string, headers ...string) st.Answer {
	a := s.Do(s.token, "POST", address+"/git-upload-pack", body, headers...)
	a.Body = strings.ReplaceAll(a.Body, a.Header.Get("X-Request-Id"), "")
	return a
}

func TestNoObjectButTheHistorysCommitsSeemsToExist(t *testing.T) {
	t.Parallel()
	s := serve(t, 1)
	withdrawn := s.tip()
	s.admin.Land("skills", st.Files{"skills/a.md": "another project's\n"})
	other := s.Do(s.AgentToken(st.Reader, "skills"), "GET", strings.Replace(address, "docs", "skills", 1)+"/info/refs?service=git-upload-pack", "").Body
	st.Must(s.admin.Recall(t.Context(), api.CreateRecall{Path: "docs/a.md", Reason: "Wrong"}))(t)
	blob := func(text string) string { return plumbing.ComputeHash(plumbing.BlobObject, []byte(text)).String() }
	earlier := s.tip()
	ids := []string{
		withdrawn, blob(s.text()), blob("same\n"), blob("another project's\n"), other[strings.Index(other, " HEAD")-40:][:40],
		gittest.Git(t, s.clone(), "rev-parse", "HEAD^{tree}"), s.admin.Revision(), s.admin.Publish("docs", "Open", st.Files{"docs/b.md": "b\n"}).Head,
	}
	s.change()

	want := "want " + s.tip() + " multi_ack_detailed side-band-64k thin-pack"
	answers := func(id string) (all []string) {
		for _, lines := range [][]string{
			{"want " + id, "", "done"}, {want, "want " + id, "", "done"},
			{want, "", "have " + id, ""}, {want, "", "have " + id, "done"},
			{want, "shallow " + id, "", "done"}, {want, "shallow " + id, "deepen 9", "", "done"},
		} {
			all = append(all, s.post(frame(lines...)).Body)
		}
		return all
	}
	invented := answers(strings.Repeat("1", 40))
	require.Contains(t, invented[0], "ERR Only the commits of main")
	for i, id := range ids {
		require.Equal(t, invented, answers(id), "id %d", i)
	}
	// A tip that has moved since it was advertised is still served, and each of those requests can tell.
	for i, answer := range answers(earlier) {
		require.NotEqual(t, invented[i], answer, "request %d", i)
		require.NotContains(t, answer, "ERR")
	}
}

func TestOnlyAnAgentsTokenThatReadsOpensAnAddress(t *testing.T) {
	t.Parallel()
	s := serve(t, 1)
	const refs = address + "/info/refs?service=git-upload-pack"
	basic := func(user, password string) []string {
		return []string{"Authorization", "Basic " + base64.StdEncoding.EncodeToString([]byte(user+":"+password))}
	}
	grant := identity.Grant{Subject: st.Contributor, Tenant: st.Tenant, Repository: st.Repository, Projects: []string{"docs"}, Operations: []string{"propose"}}
	for i, c := range []struct {
		status  int
		headers []string
	}{
		{200, basic("", s.token)}, {200, basic("x", s.token+"\r\n")},
		{401, nil}, {401, basic(s.token, "")}, {401, []string{"Authorization", "Basic !"}},
		{401, []string{"Cookie", "anteroom=" + s.admin.Token}}, {401, []string{"Cookie", "anteroom=" + s.token}},
		{403, basic("x", s.admin.Token)}, {403, basic("x", st.Must(s.Issuer.Agent(grant))(t).Bearer)},
		{404, basic("x", s.AgentToken(st.Reader, "skills"))},
	} {
		a := s.Do("", "GET", refs, "", c.headers...)
		assert.Equal(t, c.status, a.Status, "case %d", i)
		assert.Equal(t, c.status == 401, a.Header.Get("WWW-Authenticate") == `Basic realm="anteroom"`, "case %d", i)
	}
	require.Equal(t, http.StatusUnauthorized, s.Do("", "GET", "/api/v1/me", "", basic("x", s.token)...).Status, "a password is for Git alone")
}

func TestABodyIsBoundedAfterInflating(t *testing.T) {
	t.Parallel()
	s := serve(t, 1)
	haves := func(n int) st.Answer {
		var body bytes.Buffer
		z := gzip.NewWriter(&body)
		fmt.Fprint(z, frame("want "+s.tip(), ""), strings.Repeat(frame("have "+strings.Repeat("1", 40)), n), frame(""))
		require.NoError(t, z.Close())
		return s.post(body.String(), "Content-Encoding", "gzip")
	}
	require.Equal(t, frame("NAK"), haves(41_000).Body)
	require.Equal(t, http.StatusRequestEntityTooLarge, haves(42_000).Status)
	require.Contains(t, s.post("0000", "Content-Encoding", "gzip").Body, "not valid gzip")
	require.Contains(t, s.post("0000", "Content-Encoding", "br").Body, `not with "br"`)
}
