package credentials

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"time"

	"golang.org/x/oauth2"

	"anteroom/service/api"
	"anteroom/service/client"
)

const callbackPath = "/callback"

// AskByBrowser asks for consent in a browser on this machine, which open sends to an address.
func AskByBrowser(ctx context.Context, service *client.Client, open func(address string)) (Grant, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return Grant{}, fmt.Errorf("there is no port for the browser to come back to: %w", err)
	}
	defer listener.Close()
	redirect := "http://" + listener.Addr().String() + callbackPath
	in := api.RegisterClient{GrantTypes: []string{api.GrantTypeCode}, RedirectURIs: []string{redirect}}
	return consent(ctx, service, in, func(ctx context.Context, s server, config *oauth2.Config) (*oauth2.Token, error) {
		config.RedirectURL = redirect
		state, verifier := rand.Text(), oauth2.GenerateVerifier()
		open(config.AuthCodeURL(state, oauth2.S256ChallengeOption(verifier)))
		answer, err := awaitBrowser(ctx, listener, state)
		switch {
		case err != nil:
			return nil, err
		case answer.Get("iss") != s.Issuer:
			return nil, errors.New("the browser came back with the answer of another service than " + service.URL())
		case answer.Get("error") == accessDenied:
			return nil, ErrDenied
		case answer.Has("error"):
			return nil, fmt.Errorf("the service refused the sign-in: %s", cmp.Or(answer.Get("error_description"), answer.Get("error")))
		}
		return config.Exchange(ctx, answer.Get("code"), oauth2.VerifierOption(verifier))
	})
}

// awaitBrowser returns the first answer that has the state. Any page or program can
// reach the port, so nothing else ends the wait.
func awaitBrowser(ctx context.Context, listener net.Listener, state string) (url.Values, error) {
	answers := make(chan url.Values, 1)
	routes := http.NewServeMux()
	routes.HandleFunc("GET "+callbackPath, func(w http.ResponseWriter, r *http.Request) {
		answer := r.URL.Query()
		if subtle.ConstantTimeCompare([]byte(answer.Get("state")), []byte(state)) != 1 {
			http.Error(w, "This is not the sign-in that the command waits for. Open the address that it printed last.", http.StatusBadRequest)
			return
		}
		const page = "The anteroom command has your answer. Close this page, and return to the terminal.\n"
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		w.Header().Set("Content-Length", fmt.Sprint(len(page)))
		w.Header().Set("Cache-Control", "no-store")
		fmt.Fprint(w, page)
		_ = http.NewResponseController(w).Flush() // before the port closes; the browser may have left
		select {
		case answers <- answer:
		default:
		}
	})
	callback := &http.Server{Handler: routes, ReadHeaderTimeout: time.Minute}
	defer callback.Close()
	failure := make(chan error, 1)
	go func() { failure <- callback.Serve(listener) }()
	select {
	case answer := <-answers:
		return answer, nil
	case err := <-failure:
		return nil, err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
