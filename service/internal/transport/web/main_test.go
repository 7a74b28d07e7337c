package web_test

import (
	"bytes"
	"image"
	"image/color"
	"image/draw"
	"image/png"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"anteroom/service/api"
	"anteroom/service/internal/testkit/browsertest"
	st "anteroom/service/internal/testkit/servicetest"
)

func TestMain(m *testing.M) {
	defer browsertest.Close()
	st.Main(m)
}

const libraryHome = "/library/acme/handbook"

// signedIn is a browser in which a person has followed a sign-in link.
func signedIn(t *testing.T, s *st.Service, subject string) *browsertest.Tab {
	tab := browsertest.Open(t)
	signInAs(t, s, tab, subject)
	return tab
}

// signInAs replaces whoever is signed in, and ends on the queue.
func signInAs(t *testing.T, s *st.Service, tab *browsertest.Tab, subject string) {
	require.Equal(t, http.StatusOK, tab.Go(st.Must(s.Issuer.Link(subject, 0))(t).Bearer))
	tab.Click("button.primary")
	tab.WaitText("h1", "Queue")
}

func pathOf(s *st.Service, p api.Proposal) string { return strings.TrimPrefix(p.ReviewURL, s.URL) }

// post sends a form as one of our pages would. fields are names and values in turn.
func post(s *st.Service, token, path string, fields ...string) st.Answer {
	form := url.Values{}
	for i := 0; i < len(fields); i += 2 {
		form.Add(fields[i], fields[i+1])
	}
	return s.Do(token, http.MethodPost, path, form.Encode(), "Content-Type", "application/x-www-form-urlencoded", "Origin", s.URL)
}

func picture(t testing.TB, fill color.RGBA) string {
	canvas := image.NewRGBA(image.Rect(0, 0, 240, 120))
	draw.Draw(canvas, canvas.Bounds(), image.NewUniform(fill), image.Point{}, draw.Src)
	var encoded bytes.Buffer
	require.NoError(t, png.Encode(&encoded, canvas))
	return encoded.String()
}

const guide = `# Releasing

We release on Tuesdays, from the main branch. See the [style guide](style.md).

![The pipeline](pipeline.png)

## Before

- The changelog is current.
- The dashboards are green.

## During

Watch the error rate for ten minutes.

## After

Write to the team.

Close the milestone.

Thank whoever helped.

## Rolling back

| Symptom | Step |
|---|---|
| Errors | Roll back |
`

// handbook is a service with a few accepted documents.
func handbook(t testing.TB, o st.Options) *st.Service {
	s := st.Start(t, o)
	s.As(st.Admin).Land("docs", st.Files{
		"README.md": "# Handbook\n\nStart with [releasing](docs/releasing.md).\n", "docs/releasing.md": guide,
		"docs/style.md": "# Style\n\nWrite plainly.\n", "docs/pipeline.png": picture(t, color.RGBA{40, 90, 160, 255}),
	})
	return s
}
