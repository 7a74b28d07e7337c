package service_test

import (
	"crypto/rand"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/client"
	st "anteroom/service/internal/testkit/servicetest"
)

const leaver = "bo@example.test"

func TestAnySubjectCanBeAddedAndRemoved(t *testing.T) {
	t.Parallel()
	s := st.Start(t, st.Options{})
	ada, ctx := s.As(st.Admin), t.Context()
	for _, subject := range []string{"o'neil+a@example.test", "auth0|5f7c", "100%", "a%2Fb", "a/b", "https://id.example.test/../7/", "a?b#c", "zoë"} {
		require.Equal(t, subject, st.Must(ada.Client.PutMember(ctx, st.Tenant, subject, api.PutMember{Role: "reader"}))(t).Subject)
		member := s.As(subject)
		st.Must(member.Get(ctx))(t)
		require.NoError(t, ada.Client.RemoveMember(ctx, st.Tenant, subject))
		_, err := member.Get(ctx)
		require.Equal(t, projection.NotFound, client.CodeOf(err), subject)
	}
	for _, subject := range []string{"..", "%2E", "a%20b", "a%00", "%FF"} {
		a := s.Do(ada.Token, http.MethodPut, "/api/v1/tenants/acme/members/"+subject, `{"role": "reader"}`)
		require.True(t, a.Problem.Field == "subject" || subject == ".." && a.Problem.Code == projection.RouteUnavailable, "%s: %s", subject, a.Body)
	}
}

func TestARemovalOutlastsRestartsAndAReturn(t *testing.T) {
	t.Parallel()
	s := st.Start(t, st.Options{})
	person, agent := s.Token(st.Reader), s.AgentToken(st.Reader)
	works := func(token string) bool { return s.Do(token, http.MethodGet, st.Base, "").Status == http.StatusOK }
	require.True(t, works(person) && works(agent))

	s.Options.Tenant = st.Fields{"members": []st.Fields{{"subject": st.Admin, "role": "admin"}}}
	s.Restart()
	meanwhile := s.Token(st.Reader)
	s.Options.Tenant = nil
	s.Restart()
	require.False(t, works(person) || works(agent) || works(meanwhile))
	require.True(t, works(s.Token(st.Reader)) && works(s.AgentToken(st.Reader)))
}

func TestARemovalEndsATerminalAndADownload(t *testing.T) {
	t.Parallel()
	s := st.Start(t, st.WithExecution(st.Options{}))
	ada, ctx := s.As(st.Admin), t.Context()
	st.Must(ada.Client.PutMember(ctx, st.Tenant, leaver, api.PutMember{Role: "contributor"}))(t)
	bo := s.As(leaver)
	content := strings.Repeat(rand.Text()+"\n", 30_000)
	ada.Land("docs", st.Files{"docs/long.md": content})
	p := bo.Publish("docs", "Open", st.Files{"docs/a.md": "proposed\n"})
	terminal := st.Must(bo.Run(st.Must(bo.RequestRun(ctx, p.ID, api.CreateRun{Head: p.Head, Command: []string{"true"}}))(t).ID).Terminal(ctx))(t)
	defer terminal.Close()
	require.NotNil(t, st.Must(terminal.Receive(ctx))(t).Run)

	// Far more than the sockets between the two hold.
	const copies = 200
	body := `{"paths": ["docs/long.md"` + strings.Repeat(`, "docs/long.md"`, copies-1) + `]}`
	r := st.Must(http.NewRequestWithContext(ctx, http.MethodPost, s.URL+st.Base+"/download", strings.NewReader(body)))(t)
	r.Header.Set("Authorization", "Bearer "+bo.Token)
	download, err := st.NewHTTPClient(nil).Do(r)
	require.NoError(t, err)
	defer download.Body.Close()
	require.Equal(t, http.StatusOK, download.StatusCode)

	require.NoError(t, ada.Client.RemoveMember(ctx, st.Tenant, leaver))
	n, err := io.Copy(io.Discard, download.Body)
	require.ErrorIs(t, err, io.ErrUnexpectedEOF)
	require.Less(t, n, int64(copies*len(content)/2))
	var frame api.Frame
	for frame.Refused == nil {
		frame = st.Must(terminal.Receive(ctx))(t)
	}
	require.Equal(t, projection.NotFound, frame.Refused.Code)
}
