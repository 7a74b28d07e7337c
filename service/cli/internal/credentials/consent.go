package credentials

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/oauth2"

	"anteroom/service/api"
	"anteroom/service/client"
)

const (
	clientName = "anteroom command"
	// consentTimeout is how long a person has to sign in and to answer.
	consentTimeout = 15 * time.Minute
)

// The ways in which asking for consent ends without one.
var (
	ErrDenied   = errors.New("the sign-in was declined in the browser")
	ErrNoAnswer = errors.New("the sign-in was not finished in time")
)

// A Grant is what a person has just consented to.
type Grant struct {
	ClientID string
	Tokens   Tokens
}

// consent registers the command, and lets ask get the tokens.
func consent(
	ctx context.Context, service *client.Client, in api.RegisterClient, ask func(context.Context, server, *oauth2.Config) (*oauth2.Token, error),
) (Grant, error) {
	ctx, cancel := context.WithTimeout(ctx, consentTimeout)
	defer cancel()
	s, err := discover(ctx, service)
	if err != nil {
		return Grant{}, err
	}
	in.Name, in.GrantTypes = clientName, append(in.GrantTypes, api.GrantTypeRefresh)
	var registered api.OAuthClient
	if registered, err = service.Register(ctx, s.OAuthServer, in); err != nil {
		return Grant{}, err
	}
	token, err := ask(s.context(ctx), s, s.config(registered.ID))
	switch {
	case err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded):
		return Grant{}, ErrNoAnswer
	case err != nil:
		return Grant{}, explain(err)
	case token.RefreshToken == "" || token.Expiry.IsZero():
		return Grant{}, errors.New("the service gave a token that cannot be refreshed")
	}
	return Grant{registered.ID, tokensOf(token)}, nil
}

// AskByDevice asks for consent in any browser. show tells the person where to type which code.
func AskByDevice(ctx context.Context, service *client.Client, show func(address, code string)) (Grant, error) {
	in := api.RegisterClient{GrantTypes: []string{api.GrantTypeDevice}}
	return consent(ctx, service, in, func(ctx context.Context, _ server, config *oauth2.Config) (*oauth2.Token, error) {
		device, err := config.DeviceAuth(ctx)
		if err != nil {
			return nil, err
		}
		if !service.Owns(device.VerificationURI) {
			return nil, fmt.Errorf("what answers at %s sends people to another address: %q", service.URL(), device.VerificationURI)
		}
		show(device.VerificationURI, device.UserCode)
		token, err := config.DeviceAccessToken(ctx, device)
		if err != nil && !device.Expiry.IsZero() && time.Now().After(device.Expiry) {
			return nil, ErrNoAnswer
		}
		return token, err
	})
}
