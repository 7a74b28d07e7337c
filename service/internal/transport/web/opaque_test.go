package web_test

import (
	"fmt"
	"image/color"
	"net/http"
	"path"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"anteroom/service/api"
	"anteroom/service/internal/domain/proposal"
	ot "anteroom/service/internal/testkit/opaquetest"
	st "anteroom/service/internal/testkit/servicetest"
)

func TestOpaqueFilesAreDescribedAndCanBeDeleted(t *testing.T) {
	t.Parallel()
	const hostile = "<img src=x>\u202egpj.sh"
	s := handbook(t, st.Options{})
	old, now := ot.Zip("same.md", "1", "edited.md", "1", "gone.md", "1"), ot.Zip("same.md", "1", "edited.md", "2", hostile, "1", "../up", "")
	s.As(st.Admin).Land("docs", st.Files{"docs/a.zip": old})
	p := s.Agent(st.Contributor).Publish("docs", "Add tools", st.Files{
		"docs/a.zip": now, "docs/b.png": picture(t, color.RGBA{30, 140, 90, 255}) + ot.Zip("inside.txt", ""), "docs/c.woff2": ot.Font,
	})
	tab := signedIn(t, s, st.Admin)
	tab.Go(p.ReviewURL)
	tab.WaitText("#executes", "This ZIP archive counts as a program: it holds programs or scripts.")
	for _, text := range []string{ot.SHA256(old), ot.SHA256(now), "4 entries: 2 added, 1 modified, 1 deleted", "gone.md deleted", "<img src=x>", "U+202E", "../up added outside"} {
		assert.Contains(t, tab.Text("#f-1"), text)
	}
	assert.Zero(t, tab.Count("#f-1 img, .file a[href*='/edit']"))
	assert.Contains(t, tab.Text("#f-2"), "Nobody can read this PNG picture with appended ZIP archive here.")
	assert.Equal(t, 1, tab.Count("#f-2 img"))
	assert.Contains(t, tab.Text("#f-3 .opaque"), "WOFF2 font")
	tab.Inspect("review-opaque")

	tab.Go(s.URL + libraryHome + "/files/docs/a.zip")
	tab.WaitText(".opaque", "gone.md")
	assert.Zero(t, tab.Count("[data-key=e]"))
	tab.Inspect("library-opaque")
	tab.Click("a[href*='/delete?path']")
	tab.Wait("#deletion")
	tab.Click("#deletion button.primary")
	tab.WaitText("#f-1", "It had 3 entries")
	assert.Equal(t, "Delete a.zip", tab.Text("h1"))
}

func TestOpaqueFilesOverHTTP(t *testing.T) {
	t.Parallel()
	s := handbook(t, st.Options{})
	ada, token := s.As(st.Admin), s.Token(st.Admin)

	t.Run("bytes are saved and never shown", func(t *testing.T) {
		const plain, bytes = "text/plain; charset=utf-8", "application/octet-stream"
		files := st.Files{
			"docs/a.pdf": ot.PDF, "docs/fake.png": ot.Program, "docs/page.html": "<script>1</script>\xff",
			"docs/a.svg": "<svg onload='1'/>", "docs/long.csv": "a" + strings.Repeat("é", 64<<10),
		}
		p := ada.Publish("docs", "Add", files)
		ada.Accept(p)
		for name, want := range map[string]string{"a.pdf": bytes, "fake.png": bytes, "page.html": bytes, "a.svg": plain, "long.csv": plain} {
			for _, from := range []string{"/api/v1/tenants/acme/repositories/handbook", "/api/v1/reviews/" + path.Base(p.ReviewURL)} {
				got := s.Do(token, http.MethodGet, from+"/files/docs/"+name, "")
				assert.Equal(t, files["docs/"+name], got.Body, name)
				assert.Equal(t, []string{want, "nosniff", map[string]string{bytes: "attachment"}[want]},
					[]string{got.Header.Get("Content-Type"), got.Header.Get("X-Content-Type-Options"), got.Header.Get("Content-Disposition")}, name)
			}
		}
		found := s.Do(token, http.MethodGet, "/api/v1/tenants/acme/repositories/handbook/search?q=fake", "")
		assert.Contains(t, found.Body, "docs/fake.png")
		assert.NotContains(t, found.Body, "ELF")

		typed := post(s, token, libraryHome+"/edit", "base", ada.Revision(), "original", "docs/a.pdf", "path", "docs/a.pdf", "content", "text")
		assert.Contains(t, typed.Body, "Only text can be edited here.")
	})

	t.Run("a file's own page has the entries that the review has no room for", func(t *testing.T) {
		files := st.Files{}
		for i := range proposal.MaxListedArchives + 1 {
			files[fmt.Sprintf("docs/%02d.zip", i)] = ot.Zip(fmt.Sprintf("entry-%02d", i), "")
		}
		page := pathOf(s, ada.Publish("docs", "Many", files))
		all := s.Do(token, http.MethodGet, page, "").Body
		assert.Contains(t, all, "entry-19")
		assert.Contains(t, all, "no room for its 1 entry.")
		assert.Contains(t, s.Do(token, http.MethodGet, page+"?file=docs/20.zip", "").Body, "entry-20")
	})

	t.Run("the view since my last review compares with what I decided", func(t *testing.T) {
		agent, first := s.Agent(st.Contributor), ot.Zip("one", "1", "two", "1")
		p := agent.Publish("docs", "Add", st.Files{"docs/again.zip": first})
		ada.Approve(p)
		p = st.Must(agent.Update(t.Context(), p.ID, api.UpdateProposal{Head: p.Head, Files: st.Edits(st.Files{"docs/again.zip": ot.Zip("one", "2", "two", "1")})}))(t)
		page := s.Do(token, http.MethodGet, pathOf(s, p)+"?since=mine", "").Body
		require.Contains(t, page, ot.SHA256(first))
		require.Contains(t, page, "0 added, 1 modified, 0 deleted")
	})
}
