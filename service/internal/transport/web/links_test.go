package web_test

import (
	"html"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	st "anteroom/service/internal/testkit/servicetest"
)

var linkOrSource = regexp.MustCompile(`<(?:a|img|link|script)\b[^<>]* (?:href|src)="([^"#][^"]*)`)

// linksOf lists the addresses in a page, without their fragments.
func linksOf(page string) (addresses []string) {
	for _, match := range linkOrSource.FindAllStringSubmatch(page, -1) {
		address, _, _ := strings.Cut(html.UnescapeString(match[1]), "#")
		addresses = append(addresses, address)
	}
	return addresses
}

func TestAMistypedAddressLeadsOn(t *testing.T) {
	t.Parallel()
	s := handbook(t, st.Options{})
	get := func(token, address string) st.Answer {
		return s.Do(token, http.MethodGet, address, "", "Accept", "text/html")
	}
	for _, token := range []string{s.Token(st.Reader), ""} {
		answer := get(token, "/libary/acme")
		require.Equal(t, http.StatusNotFound, answer.Status)
		require.Subset(t, linksOf(answer.Body), []string{"/", "/library"})
		require.Equal(t, token != "", strings.Contains(answer.Body, "Sign out"))
		require.Equal(t, libraryHome+"/files/docs", get(token, libraryHome+"/files/docs/").Header.Get("Location"))
	}
}
