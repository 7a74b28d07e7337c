package servicetest

import (
	"context"
	"encoding/json"
	"html"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"golang.org/x/oauth2"

	"anteroom/service/api"
)

// Callback is the redirect address of the clients that Register makes.
const Callback = "http://127.0.0.1/callback"

var tickedBox = regexp.MustCompile(`<input type="checkbox" name="(\w+)" value="([^"]*)" checked>`)

// PostForm sends a form as a client does, or with a token as one of our pages does.
func (s *Service) PostForm(token, path string, form url.Values) Answer {
	s.t.Helper()
	return s.Do(token, http.MethodPost, path, form.Encode(), "Content-Type", "application/x-www-form-urlencoded")
}

// Ticked reads what is ticked on a consent page: the fields operation, repository and project.
func Ticked(page string) url.Values {
	form := url.Values{}
	for _, box := range tickedBox.FindAllStringSubmatch(page, -1) {
		form.Add(box[1], html.UnescapeString(box[2]))
	}
	return form
}

// consentForm keeps a page's defaults but for the choices, which are such as "repository=acme/handbook",
// "project=acme/handbook/docs", "operation=read" or "do=deny". A field's choices replace its default.
func (s *Service) consentForm(page Answer, choices []string) url.Values {
	s.t.Helper()
	if page.Status != http.StatusOK {
		s.t.Fatalf("the consent page answered %d: %s", page.Status, page.Body)
	}
	form := Ticked(page.Body)
	form.Set("do", "allow")
	for name, values := range Must(url.ParseQuery(strings.Join(choices, "&")))(s.t) {
		form[name] = values
	}
	return form
}

// Consent opens an authorization address as a person, and allows what is ticked, or the choices.
// It returns the address that the browser is sent to, and does not go there.
func (s *Service) Consent(subject, address string, choices ...string) string {
	s.t.Helper()
	token, path := s.Token(subject), strings.TrimPrefix(address, s.URL)
	answer := s.PostForm(token, path, s.consentForm(s.Do(token, http.MethodGet, path, ""), choices))
	if answer.Status != http.StatusSeeOther {
		s.t.Fatalf("the consent was answered %d: %s", answer.Status, answer.Body)
	}
	return answer.Header.Get("Location")
}

// ConsentDevice is Consent for the code that a device shows.
func (s *Service) ConsentDevice(subject, userCode string, choices ...string) {
	s.t.Helper()
	token := s.Token(subject)
	form := s.consentForm(s.PostForm(token, "/device", url.Values{"user_code": {userCode}}), choices)
	form.Set("user_code", userCode)
	if answer := s.PostForm(token, "/device", form); answer.Status != http.StatusOK {
		s.t.Fatalf("the consent was answered %d: %s", answer.Status, answer.Body)
	}
}

// Register makes a client for both flows. Its RedirectURL may be given any port.
func (s *Service) Register(name string) *oauth2.Config {
	s.t.Helper()
	in := api.RegisterClient{Name: name, RedirectURIs: []string{Callback}, GrantTypes: []string{api.GrantTypeCode, api.GrantTypeDevice}}
	answer := s.Do("", http.MethodPost, "/oauth/register", string(Must(json.Marshal(in))(s.t)))
	var client api.OAuthClient
	if json.Unmarshal([]byte(answer.Body), &client) != nil || answer.Status != http.StatusCreated {
		s.t.Fatalf("the registration was answered %d: %s", answer.Status, answer.Body)
	}
	return &oauth2.Config{ClientID: client.ID, RedirectURL: Callback, Endpoint: oauth2.Endpoint{
		AuthURL: s.URL + "/oauth/authorize", TokenURL: s.URL + "/oauth/token", DeviceAuthURL: s.URL + "/oauth/device_authorization", AuthStyle: oauth2.AuthStyleInParams,
	}}
}

// Authorize runs the whole code flow for a client. resource may be empty.
func (s *Service) Authorize(client *oauth2.Config, subject, resource string, choices ...string) *oauth2.Token {
	s.t.Helper()
	verifier := oauth2.GenerateVerifier()
	back := s.Consent(subject, client.AuthCodeURL("", oauth2.S256ChallengeOption(verifier), oauth2.SetAuthURLParam("resource", resource)), choices...)
	return Must(client.Exchange(s.OAuthContext(), Must(url.Parse(back))(s.t).Query().Get("code"), oauth2.VerifierOption(verifier)))(s.t)
}

// OAuthContext has package oauth2 use the service's HTTP client.
func (s *Service) OAuthContext() context.Context {
	return context.WithValue(s.t.Context(), oauth2.HTTPClient, s.HTTP)
}
