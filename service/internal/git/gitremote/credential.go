package gitremote

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/bradleyfalzon/ghinstallation/v2"
	"github.com/google/go-github/v88/github"

	"anteroom/config"
)

// credential authenticates requests to an HTTP remote.
type credential interface {
	// authorization is the header's value, or empty for none.
	authorization(ctx context.Context) (string, error)
	// renew forgets a refused credential, and reports whether another can be had.
	renew() bool
	secrets() []string
}

func newCredential(cfg *config.Remote, pool http.RoundTripper) (credential, error) {
	if cfg.GitHubApp == nil {
		return basic{cmp.Or(cfg.Username, tokenUser), cfg.Token.Reveal()}, nil
	}
	signer, err := ghinstallation.NewAppsTransport(limitedTransport{pool}, cfg.GitHubApp.AppID, []byte(cfg.GitHubApp.PrivateKey.Reveal()))
	if err != nil {
		return nil, errors.New("the GitHub App's private key is not an RSA key in PEM")
	}
	return &gitHubApp{
		config:      cfg.GitHubApp,
		repository:  strings.TrimSuffix(path.Base(cfg.URL.Path), ".git"),
		signer:      signer,
		refreshLock: make(chan struct{}, 1),
	}, nil
}

// tokenUser is the name that GitHub asks for, and other forges ignore.
const tokenUser = "x-access-token"

type basic struct{ user, token string }

func (b basic) encoded() string {
	return base64.StdEncoding.EncodeToString([]byte(b.user + ":" + b.token))
}

func (b basic) authorization(context.Context) (string, error) {
	if b.token == "" {
		return "", nil
	}
	return "Basic " + b.encoded(), nil
}

func (basic) renew() bool { return false }

func (b basic) secrets() []string {
	if b.token == "" {
		return nil
	}
	return []string{b.encoded(), b.token}
}

// gitHubApp trades the App's key for tokens that last an hour and open the
// contents of one repository.
type gitHubApp struct {
	config      *config.GitHubApp
	repository  string
	signer      *ghinstallation.AppsTransport
	refreshLock chan struct{} // a lock that a caller can stop waiting for

	mu             sync.Mutex
	source         *ghinstallation.Transport
	last, previous basic
}

func (a *gitHubApp) authorization(ctx context.Context) (string, error) {
	select {
	case a.refreshLock <- struct{}{}:
		defer func() { <-a.refreshLock }()
	case <-ctx.Done():
		return "", ctx.Err()
	}
	token, err := a.tokens().Token(ctx)
	var refused *ghinstallation.HTTPError
	if errors.As(err, &refused) && refused.Response != nil {
		_ = refused.Response.Body.Close()
		return "", tokenError(refused.Response.StatusCode)
	}
	if err != nil {
		return "", err
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if token != a.last.token {
		a.last, a.previous = basic{tokenUser, token}, a.last
	}
	return a.last.authorization(ctx)
}

func (a *gitHubApp) tokens() *ghinstallation.Transport {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.source == nil {
		a.source = ghinstallation.NewFromAppsTransport(a.signer, a.config.InstallationID)
		a.source.BaseURL = a.config.APIURL.String()
		a.source.InstallationTokenOptions = &github.InstallationTokenOptions{
			Repositories: []string{a.repository},
			Permissions:  &github.InstallationPermissions{Contents: new("write")},
		}
	}
	return a.source
}

func (a *gitHubApp) renew() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.source = nil
	return true
}

func (a *gitHubApp) secrets() []string {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Concat(a.last.secrets(), a.previous.secrets())
}

func tokenError(status int) *Error {
	switch status {
	case http.StatusUnauthorized:
		return fail(Denied, "GitHub did not accept the App's credential: check its id, its private key and this machine's clock")
	case http.StatusForbidden, http.StatusNotFound:
		return fail(Denied, "the GitHub App has no such installation, or it is suspended")
	case http.StatusUnprocessableEntity:
		return fail(Denied, "the GitHub App's installation lacks this repository, or permission to write its contents")
	}
	return fail(Unreachable, fmt.Sprintf("GitHub answered the request for a token with HTTP status %d", status))
}

// limitedTransport caps what the token endpoint can make us read.
type limitedTransport struct{ http.RoundTripper }

func (b limitedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := b.RoundTripper.RoundTrip(request)
	if err == nil {
		response.Body = http.MaxBytesReader(nil, response.Body, 1<<20)
	}
	return response, err
}
