package consent

import (
	"cmp"
	"crypto/rand"
	"net/netip"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/domain/tokens"
)

// The limits of a registration, all of which has to fit in the client's id.
const (
	MaxRedirects   = 10
	MaxClientBytes = 1024
)

// A client's id seals lines: a nonce, its grant type for devices if it has that, its name, and its redirect addresses.
const (
	clientPurpose = "oauth client"
	deviceLine    = "device"
	nonceLength   = 12
)

type client struct {
	id, name  string
	device    bool
	redirects []string
}

// Register makes a client. Its answer says what was registered, which RFC 7591 lets differ from what was asked.
func (s *Service) Register(source netip.Addr, in api.RegisterClient) (none api.OAuthClient, err error) {
	if err := s.registrations.take(network(source), s.now()); err != nil {
		return none, err
	}
	c, err := newClient(in)
	if err != nil {
		return none, err
	}
	out, lines := api.OAuthClient{
		IssuedAt: s.now().Unix(), Name: c.name, RedirectURIs: append([]string{}, c.redirects...), ResponseTypes: []string{}, AuthMethod: "none",
	}, []string{rand.Text()[:nonceLength], "", c.name}
	if len(c.redirects) > 0 {
		out.GrantTypes, out.ResponseTypes = []string{api.GrantTypeCode}, []string{"code"}
	}
	if out.GrantTypes = append(out.GrantTypes, api.GrantTypeRefresh); c.device {
		out.GrantTypes, lines[1] = append(out.GrantTypes, api.GrantTypeDevice), deviceLine
	}
	out.ID = s.authority.Seal(clientPurpose, []byte(strings.Join(append(lines, c.redirects...), "\n")))
	return out, nil
}

func newClient(in api.RegisterClient) (client, error) {
	refuse := func(code projection.OAuthCode, format string, args ...any) (client, error) {
		return client{}, projection.FailOAuth(code, format, args...)
	}
	c := client{
		name: cmp.Or(strings.TrimSpace(in.Name), "Unnamed program"), redirects: in.RedirectURIs, device: slices.Contains(in.GrantTypes, api.GrantTypeDevice),
	}
	wantsCodes := len(in.GrantTypes) == 0 || slices.Contains(in.GrantTypes, api.GrantTypeCode)
	switch {
	case !wantsCodes && !c.device:
		return refuse(projection.InvalidClientMetadata, "A person consents to every grant, so grant_types needs %s or %s.", api.GrantTypeCode, api.GrantTypeDevice)
	case utf8.RuneCountInString(c.name) > tokens.MaxName || strings.ContainsFunc(c.name, unicode.IsControl):
		return refuse(projection.InvalidClientMetadata, "client_name is one line of at most %d characters.", tokens.MaxName)
	case wantsCodes && len(c.redirects) == 0 || len(c.redirects) > MaxRedirects:
		return refuse(projection.InvalidRedirectURI, "redirect_uris has 1 to %d addresses.", MaxRedirects)
	}
	for _, address := range c.redirects {
		if _, err := ParseRedirect(address); err != nil {
			return client{}, err
		}
	}
	if len(c.name)+len(strings.Join(c.redirects, "")) > MaxClientBytes {
		return refuse(projection.InvalidClientMetadata, "client_name and redirect_uris have at most %d bytes together.", MaxClientBytes)
	}
	return c, nil
}

func (s *Service) client(id string) (client, error) {
	record, ok := s.authority.Unseal(clientPurpose, id)
	why := "This service does not know the client. Have the program forget its sign-in for this service, so that it registers again."
	switch {
	case ok:
		lines := strings.Split(string(record), "\n")
		return client{id: id, device: lines[1] == deviceLine, name: lines[2], redirects: lines[3:]}, nil
	case id == "":
		why = "The parameter client_id is missing."
	case strings.Contains(id, "://"):
		why = "The client_id is an address, and this service fetches no client's metadata. Register at " + s.origin + "/oauth/register."
	}
	return client{}, projection.FailOAuth(projection.InvalidClient, "%s", why)
}

// redirect returns the address that a request names, if the client has registered it.
func (c client) redirect(named string) (Redirect, error) {
	if named == "" && len(c.redirects) == 1 {
		named = c.redirects[0]
	} else if named == "" {
		return Redirect{}, invalid("The parameter redirect_uri is missing.")
	}
	asked, err := ParseRedirect(named)
	if err != nil {
		return Redirect{}, err
	}
	for _, address := range c.redirects {
		if registered, err := ParseRedirect(address); err == nil && registered.matches(asked) {
			return asked, nil
		}
	}
	return Redirect{}, invalid("The program did not register the redirect address that it asks for, so you are not sent there.")
}
