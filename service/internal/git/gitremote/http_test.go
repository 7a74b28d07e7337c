package gitremote_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"anteroom/config"
	"anteroom/service/internal/git/gitremote"
	"anteroom/service/internal/testkit/gittest"
)

func TestHTTPSDenials(t *testing.T) {
	t.Parallel()
	server := gittest.NewServer(t)
	for name, c := range map[string]struct {
		spoil func(*config.Remote)
		cause string
	}{
		"wrong token":      {func(r *config.Remote) { r.Token = config.NewSecret("mistaken-token") }, "did not accept the credential"},
		"no token":         {func(r *config.Remote) { r.Token = config.Secret{} }, "did not accept the credential"},
		"wrong repository": {func(r *config.Remote) { r.URL.Path = "/acme/other.git" }, "no such repository"},
		"no ca_file":       {func(r *config.Remote) { r.CA = nil }, "ca_file"},
		"wrong name":       {func(r *config.Remote) { r.URL.Host = "localhost:" + r.URL.Port() }, "certificate is not trusted"},
	} {
		cfg := overHTTPS(t, server)
		c.spoil(cfg)
		_, err := dial(t, cfg).List(t.Context())
		failed(t, err, gitremote.Denied, c.cause)
		// The server repeats the token, plain and as the header had it.
		require.NotRegexp(t, `mistaken-token|Basic \w`, err.Error(), name)
	}
}

func TestOneConnectionServesManyCalls(t *testing.T) {
	t.Parallel()
	server, w := gittest.NewServer(t), newWork(t)
	remote := dial(t, overHTTPS(t, server))
	require.NoError(t, remote.Push(t.Context(), []Update{{Ref: trunk, New: w.first}}, w.pack))
	require.NoError(t, remote.Fetch(t.Context(), []ID{w.first}, nil, &strings.Builder{}))
	_, err := remote.List(t.Context())
	require.NoError(t, err)
	require.Equal(t, 1, server.Connections())
}

func TestOnlyTheConfiguredHostIsDialled(t *testing.T) {
	elsewhere := gittest.NewServer(t)
	for _, name := range []string{"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"} {
		t.Setenv(name, elsewhere.URL)
	}
	redirector := httptest.NewServer(http.RedirectHandler(elsewhere.URL+"/info/refs?service=git-upload-pack", http.StatusTemporaryRedirect))
	defer redirector.Close()

	cfg := overHTTPS(t, elsewhere)
	cfg.URL = address(t, redirector.URL+"/acme/handbook.git")
	_, err := dial(t, cfg).List(t.Context())
	failed(t, err, gitremote.Unsupported, "redirects are not followed")

	withApp, _ := asApp(t, gittest.NewServer(t))
	withApp.GitHubApp.APIURL = address(t, redirector.URL)
	_, err = dial(t, withApp).List(t.Context())
	failed(t, err, gitremote.Unreachable, "status 307")
	require.Zero(t, elsewhere.Connections())

	_, err = dial(t, overHTTPS(t, elsewhere)).List(t.Context())
	require.NoError(t, err)
}

func TestAnswersThatAreNotGit(t *testing.T) {
	t.Parallel()
	const advertisement = "application/x-git-upload-pack-advertisement"
	const banner = "001e# service=git-upload-pack\n0000"
	line := strings.Repeat("1", 40) + " refs/heads/" + strings.Repeat("x", 0xff00-56)
	for _, c := range []struct {
		status            int
		contentType, body string
		kind              gitremote.Kind
		cause             string
	}{
		{200, "text/html", "<p>Sign in", gitremote.Unreachable, "smart HTTP"},
		{200, advertisement, "<p>Sign in", gitremote.Unreachable, "not Git's protocol"},
		{200, advertisement, banner + "000cnonsense0000", gitremote.Unreachable, "not Git's protocol"},
		{200, advertisement, banner + "0010ERR go away\n", gitremote.Denied, "lacks permission"},
		{200, advertisement, banner + strings.Repeat("ff00"+line, gitremote.MaxAdvertisementBytes/0xff00+1), gitremote.TooLarge, "32 MiB"},
		{429, "text/plain", "", gitremote.Unreachable, "limiting the rate"},
		{500, "text/plain", "", gitremote.Unreachable, "status 500"},
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", c.contentType)
			w.WriteHeader(c.status)
			_, _ = w.Write([]byte(c.body))
		}))
		_, err := dial(t, &config.Remote{URL: address(t, server.URL+"/a.git")}).List(t.Context())
		server.Close()
		failed(t, err, c.kind, c.cause)
	}
}

func asApp(t *testing.T, server *gittest.Server) (*config.Remote, *gittest.GitHubApp) {
	app := server.InstallApp()
	return &config.Remote{URL: address(t, server.URL), CA: server.CA, GitHubApp: &config.GitHubApp{
		AppID: app.AppID, InstallationID: app.InstallationID,
		PrivateKey: config.NewSecret(string(app.PrivateKey)), APIURL: address(t, app.APIURL),
	}}, app
}

func TestGitHubAppTokensAreNarrowSharedAndRenewed(t *testing.T) {
	t.Parallel()
	cfg, app := asApp(t, gittest.NewServer(t))
	remote, w := dial(t, cfg), newWork(t)
	list := func() {
		_, err := remote.List(t.Context())
		assert.NoError(t, err)
	}
	var callers sync.WaitGroup
	for range 4 {
		callers.Go(list)
	}
	callers.Wait()
	require.NoError(t, remote.Push(t.Context(), []Update{{Ref: trunk, New: w.first}}, w.pack))
	require.Len(t, app.Grants(), 1)
	require.Equal(t, []string{"handbook"}, app.Grants()[0].Repositories)
	require.Equal(t, map[string]string{"contents": "write"}, app.Grants()[0].Permissions)

	app.Revoke()
	app.SetLifetime(50 * time.Second)
	list()
	require.Len(t, app.Grants(), 2, "a revoked token is replaced within the call")
	list()
	require.Len(t, app.Grants(), 3, "a token in its last minute is not used again")
}

func TestGitHubAppDenials(t *testing.T) {
	t.Parallel()
	good, app := asApp(t, gittest.NewServer(t))
	for cause, spoil := range map[string]func(*config.Remote){
		"App's credential":      func(r *config.Remote) { r.GitHubApp.AppID++ },
		"no such installation":  func(r *config.Remote) { r.GitHubApp.InstallationID++ },
		"lacks this repository": func(r *config.Remote) { r.URL = r.URL.JoinPath("../other.git") },
	} {
		cfg := *good
		cfg.GitHubApp = new(*good.GitHubApp)
		spoil(&cfg)
		_, err := dial(t, &cfg).List(t.Context())
		failed(t, err, gitremote.Denied, cause)
	}
	require.Empty(t, app.Grants())
}
