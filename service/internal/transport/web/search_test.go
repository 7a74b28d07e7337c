package web_test

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	st "anteroom/service/internal/testkit/servicetest"
)

func TestASearchThatFindsNothingKeepsItsBoxAndText(t *testing.T) {
	t.Parallel()
	s := handbook(t, st.Options{})
	for query, says := range map[string]string{"*": "Give a word", strings.Repeat("x", 600): "at most 512 bytes", "zebra": "Nothing accepted holds", "": "Type a few words"} {
		page := s.Do(s.Token(st.Reader), http.MethodGet, libraryHome+"/search?q="+url.QueryEscape(query), "").Body
		require.Contains(t, page, `name="q" value="`+query+`"`)
		require.Contains(t, page, says)
	}
}

func TestAHitOpensAtItsPassage(t *testing.T) {
	t.Parallel()
	s := st.Start(t, st.Options{})
	s.As(st.Admin).Land("docs", st.Files{
		"docs/a.md": "---\nname: alpha\n---\n\nIt says data-line=\"7\"> here.\n\nA wrapped\nbravo paragraph.\n\n## charlie\n\n- one\n- delta\n\n" +
			"| a | b |\n|---|---|\n| echo | x |\n\n```\nfirst\nfoxtrot\n```\n",
		"docs/b.txt":    "\ufefffirst\r\ngolf\r\n",
		"docs/long.txt": strings.Repeat("<<<<<<<<\n", 60_000) + "hotel\n",
	})
	for _, word := range strings.Fields("alpha bravo charlie delta echo foxtrot golf hotel") {
		results := pageAt(t, s, st.Reader, libraryHome+"/search?q="+word)
		require.Contains(t, results, `#passage"`)
		address := linkWith(t, results, "line=")
		if word == "hotel" { // it is in a later part
			address = s.Do(s.Token(st.Reader), http.MethodGet, address, "").Header.Get("Location")
		}
		_, passage, _ := strings.Cut(pageAt(t, s, st.Reader, address), `<span id="passage"></span>`)
		require.Regexp(t, `^(<[^>]*>|name|: ?|\s)*`+word, fmt.Sprintf("%.300s", passage))
	}
}
