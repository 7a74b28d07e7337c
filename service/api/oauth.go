package api

import "anteroom/projection"

// OAuthProblem is how the OAuth endpoints report a failure.
type OAuthProblem = projection.OAuthProblem

// The ways in which an OAuth client gets tokens.
const (
	GrantTypeCode    = "authorization_code"
	GrantTypeRefresh = "refresh_token"
	GrantTypeDevice  = "urn:ietf:params:oauth:grant-type:device_code"
)

// OAuthResource says where to get a token for an address (RFC 9728).
type OAuthResource struct {
	Resource      string   `json:"resource"`
	Name          string   `json:"resource_name"`
	Servers       []string `json:"authorization_servers"`
	Scopes        []string `json:"scopes_supported"`
	BearerMethods []string `json:"bearer_methods_supported"`
}

// OAuthServer describes the authorization server (RFC 8414).
type OAuthServer struct {
	Issuer                string   `json:"issuer"`
	AuthorizationEndpoint string   `json:"authorization_endpoint"`
	TokenEndpoint         string   `json:"token_endpoint"`
	RegistrationEndpoint  string   `json:"registration_endpoint"`
	RevocationEndpoint    string   `json:"revocation_endpoint"`
	DeviceEndpoint        string   `json:"device_authorization_endpoint"`
	Scopes                []string `json:"scopes_supported"`
	ResponseTypes         []string `json:"response_types_supported"`
	ResponseModes         []string `json:"response_modes_supported"`
	GrantTypes            []string `json:"grant_types_supported"`
	ChallengeMethods      []string `json:"code_challenge_methods_supported"`
	TokenAuthMethods      []string `json:"token_endpoint_auth_methods_supported"`
	RevocationAuthMethods []string `json:"revocation_endpoint_auth_methods_supported"`
	SendsIssuer           bool     `json:"authorization_response_iss_parameter_supported"`
}

// RegisterClient is what the service reads of a client's registration (RFC 7591). It ignores other fields.
type RegisterClient struct {
	Name         string   `json:"client_name,omitempty"`
	RedirectURIs []string `json:"redirect_uris,omitempty"`
	// GrantTypes is by default authorization_code. Every client may refresh.
	GrantTypes []string `json:"grant_types,omitempty"`
}

// OAuthClient is a client as it was registered.
type OAuthClient struct {
	ID            string   `json:"client_id"`
	IssuedAt      int64    `json:"client_id_issued_at"`
	Name          string   `json:"client_name"`
	RedirectURIs  []string `json:"redirect_uris"`
	GrantTypes    []string `json:"grant_types"`
	ResponseTypes []string `json:"response_types"`
	// AuthMethod is always none: no client has a secret.
	AuthMethod string `json:"token_endpoint_auth_method"`
}

// OAuthDevice starts a sign-in that a person finishes in any browser (RFC 8628).
type OAuthDevice struct {
	DeviceCode      string `json:"device_code"`
	UserCode        string `json:"user_code"`
	VerificationURI string `json:"verification_uri"`
	ExpiresIn       int    `json:"expires_in"`
	Interval        int    `json:"interval"`
}

// OAuthTokens are a grant's newest tokens.
type OAuthTokens struct {
	AccessToken string `json:"access_token"`
	TokenType   string `json:"token_type"`
	ExpiresIn   int    `json:"expires_in"`
	// RefreshToken works once.
	RefreshToken string `json:"refresh_token"`
	// Scope has the operations that the person granted, separated by spaces.
	Scope string `json:"scope"`
}

// OAuthRevoked says that a token, if it ever was one, opens nothing now.
type OAuthRevoked struct{}

// View marks an answer.
func (OAuthResource) View() {}

// View marks an answer.
func (OAuthServer) View() {}

// View marks an answer.
func (OAuthClient) View() {}

// View marks an answer.
func (OAuthDevice) View() {}

// View marks an answer.
func (OAuthTokens) View() {}

// View marks an answer.
func (OAuthRevoked) View() {}
