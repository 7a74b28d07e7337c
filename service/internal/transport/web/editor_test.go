package web_test

import (
	"bytes"
	"crypto/rand"
	"image/color"
	"mime/multipart"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"anteroom/service/api"
	"anteroom/service/internal/domain/layout"
	"anteroom/service/internal/testkit/browsertest"
	"anteroom/service/internal/testkit/memorytest"
	st "anteroom/service/internal/testkit/servicetest"
)

// upload sends the upload form. fields are names and values in turn.
func upload(t *testing.T, s *st.Service, token, name, content string, fields ...string) st.Answer {
	body, contentType := uploadBody(t, name, content, fields...)
	return s.Do(token, http.MethodPost, libraryHome+"/upload", body, "Content-Type", contentType, "Origin", s.URL)
}

func uploadBody(t testing.TB, name, content string, fields ...string) (_, contentType string) {
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	for pair := range slices.Chunk(fields, 2) {
		require.NoError(t, form.WriteField(pair[0], pair[1]))
	}
	st.Must(st.Must(form.CreateFormFile("file", name))(t).Write([]byte(content)))(t)
	require.NoError(t, form.Close())
	return body.String(), form.FormDataContentType()
}

// The largest upload has room for four copies of its body, and for one more in a step.
func BenchmarkMemoryOfAnUpload(b *testing.B) {
	s := handbook(b, st.Options{Env: map[string]string{"ANTEROOM_MEMORY_LIMIT": "512MiB"}})
	noise := make([]byte, layout.MaxFileBytes)
	st.Must(rand.Read(noise))(b)
	body, contentType := uploadBody(b, "a.bin", string(noise), "path", "docs/", "once", rand.Text())
	var answer st.Answer
	memorytest.Report(b, 0, 5*int64(len(body)), func() {
		answer = s.Do(s.Token(st.Contributor), http.MethodPost, libraryHome+"/upload", body, "Content-Type", contentType, "Origin", s.URL)
	})
	require.Equal(b, http.StatusSeeOther, answer.Status)
	require.NotEmpty(b, body) // the client's copy stays out of the count
}

func TestAnUploadIsTakenExactlyOrRefusedWithItsCause(t *testing.T) {
	t.Parallel()
	s := handbook(t, st.Options{})
	ada, token, red := s.As(st.Admin), s.Token(st.Contributor), picture(t, color.RGBA{200, 0, 0, 255})
	require.Equal(t, http.StatusSeeOther, upload(t, s, token, "Zoë’s plan.png", red, "path", "docs/").Status)
	ada.Accept(newest(t, ada))
	assert.Equal(t, red, ada.Text("docs/Zoë’s plan.png"))

	for cause, c := range map[string]struct{ name, content string }{
		"Choose one file":          {"", ""},
		"The file is empty":        {"a.png", ""},
		"exists already":           {"pipeline.png", red},
		"starts as UTF-16 does":    {"a.md", "\xff\xfea\x00"},
		"the limit for a file is ": {"a.bin", strings.Repeat("\x00", layout.MaxFileBytes+1)},
	} {
		refused := upload(t, s, token, c.name, c.content, "path", "docs/", "description", "What I typed")
		assert.Contains(t, refused.Body, cause)
		assert.Contains(t, refused.Body, "What I typed", cause)
	}
	assert.Equal(t, http.StatusForbidden, upload(t, s, s.Token(st.Reader), "a.png", red, "path", "docs/").Status)

	for who, may := range map[string]bool{st.Reader: false, st.Contributor: true} {
		page := s.Do(s.Token(who), http.MethodGet, libraryHome+"/files/docs/pipeline.png", "").Body + s.Do(s.Token(who), http.MethodGet, libraryHome+"/files/docs", "").Body
		for _, control := range []string{"Replace…", "Delete…", "Upload…"} {
			assert.Equal(t, may, strings.Contains(page, control), "%s for %s", control, who)
		}
	}
}

func TestAContributorReworksTheirOwnProposal(t *testing.T) {
	t.Parallel()
	s := handbook(t, st.Options{})
	const mixed = "\uFEFF# Mixed\r\n\n10%\r20%\r\n\nLast"
	agent, ada := s.Agent(st.Contributor), s.As(st.Admin)
	p := agent.Publish("docs", "Rework", st.Files{"docs/a-mixed.md": mixed, "docs/pipeline.png": picture(t, color.RGBA{0, 90, 0, 255}), "docs/style.md": "# Style\n"})
	assert.NotContains(t, s.Do(s.Token(st.Reader), http.MethodGet, pathOf(s, p), "").Body, "proposal="+p.ID)
	tab := signedIn(t, s, st.Contributor)
	tab.Go(p.ReviewURL)

	tab.Click(`#f-1 a[href*="/edit"]`)
	tab.Fill("[name=content]", "# Mine\n\n10%\n20%\n\nLast")
	st.Must(agent.Update(t.Context(), p.ID, api.UpdateProposal{Head: p.Head, Files: st.Edits(st.Files{"docs/a-mixed.md": strings.Replace(mixed, "Mixed", "Newer", 1)})}))(t)
	tab.Click("button[value=propose]")
	tab.WaitText(".passage", "# Newer")
	tab.Click("[data-take=second]")
	tab.Click("button[value=propose]")

	red, file := picture(t, color.RGBA{200, 0, 0, 255}), filepath.Join(t.TempDir(), "red.png")
	require.NoError(t, os.WriteFile(file, []byte(red), 0o600))
	tab.Click(`#f-2 a[href*="/upload"]`)
	tab.Until(`document.querySelector("#upload img")?.naturalWidth === 240`)
	tab.Upload("[name=file]", file)
	tab.Click("button[value=propose]")

	tab.Click(`#f-3 a[href*="/delete"]`)
	tab.Wait("button[value=delete]")
	tab.Inspect("removal-from-proposal")
	tab.Click("button[value=drop]")

	tab.Click("#add-file summary")
	tab.Fill("#add-file [name=path]", "docs/added.md")
	tab.Press(kb.Enter)
	tab.WaitText("h1", "New document")
	browsertest.Eval[bool](tab, `addEventListener("submit", () => { window.sent = true }), true`)
	tab.Fill("[name=title]", "Reworked")
	tab.Press(kb.Enter)
	tab.Fill("[name=path]", "docs/added.md")
	tab.Press(kb.Enter)
	tab.Wait("[name=content]:focus")
	tab.Fill("[name=content]", "Added")
	require.False(t, browsertest.Eval[bool](tab, `window.sent === true`), "Enter in a field sends nothing")
	tab.Click("button[value=propose]")
	tab.WaitText("h1", "Reworked")

	ada.Accept(newest(t, ada))
	for path, want := range map[string]string{
		"docs/a-mixed.md": strings.Replace(mixed, "Mixed", "Mine", 1), "docs/pipeline.png": red, "docs/style.md": "# Style\n\nWrite plainly.\n", "docs/added.md": "Added",
	} {
		assert.Equal(t, want, ada.Text(path))
	}
}

func TestAnEmptyDocumentIsProposedOnlyOnPurpose(t *testing.T) {
	t.Parallel()
	s := handbook(t, st.Options{})
	refused := post(s, s.Token(st.Contributor), libraryHome+"/edit", "path", "docs/empty.md")
	assert.Equal(t, http.StatusBadRequest, refused.Status)
	assert.Contains(t, refused.Body, `name="allow_empty"`)
	assert.Equal(t, http.StatusSeeOther, post(s, s.Token(st.Contributor), libraryHome+"/edit", "path", "docs/empty.md", "allow_empty", "on").Status)
}
