package web_test

import (
	"image/color"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	st "anteroom/service/internal/testkit/servicetest"
)

func TestAnAuthorResolvesConflictsWithBothTextsInView(t *testing.T) {
	t.Parallel()
	s := handbook(t, st.Options{})
	ada, green := s.As(st.Admin), picture(t, color.RGBA{0, 120, 60, 255})
	p := s.Agent(st.Contributor).Publish("docs", "Release daily", st.Files{
		"docs/pipeline.png": green, "docs/releasing.md": strings.Replace(guide, "on Tuesdays", "daily", 1), "docs/style.md": st.Deleted,
	})
	theirs := strings.NewReplacer("on Tuesdays", "on Mondays", "ten minutes", "an hour").Replace(guide)
	ada.Accept(s.As(st.Reviewer).Publish("docs", "Release on Mondays", st.Files{
		"docs/pipeline.png": picture(t, color.RGBA{200, 0, 0, 255}), "docs/releasing.md": theirs, "docs/style.md": "# Style\n\nWrite kindly.\n",
	}))
	forAdmin := s.Do(ada.Token, http.MethodGet, pathOf(s, p), "").Body
	assert.Contains(t, forAdmin, "It waits for "+st.Contributor+" to resolve")
	assert.NotContains(t, s.Do(s.Token(st.Reader), http.MethodGet, pathOf(s, p), "").Body, "/conflicts")

	tab := signedIn(t, s, st.Contributor)
	tab.Go(p.ReviewURL)
	for _, text := range []string{"It is for you to resolve.", "Came first: Release on Mondays", st.Reviewer, "accepted by " + st.Admin} {
		assert.Contains(t, tab.Text("#conflicts"), text)
	}
	assert.Equal(t, 3, tab.Count(".came-first time"))
	tab.WaitText("#f-2 del", "Tuesdays")
	assert.NotContains(t, tab.Text("#f-2"), "Mondays")
	tab.Click("#conflicts a.primary")
	tab.WaitText("#f-3 .changes", "kindly")
	tab.Until(`[...document.querySelectorAll("#f-1 img")].filter(i => i.naturalWidth === 240).length === 2`)
	tab.Inspect("resolve")
	tab.Click("#f-1 [value=proposed]")
	tab.Click("#f-3 [value=accepted]")
	tab.Click("#resolve button.primary")
	tab.WaitText("[role=alert]", "is still a conflict's marker")

	// What is accepted meanwhile is not undone, and what was typed is not lost.
	tab.Fill("#f-2 textarea", "My own words")
	theirs = strings.Replace(theirs, "the team", "everyone", 1)
	ada.Land("docs", st.Files{"docs/releasing.md": theirs})
	tab.Click("#resolve button.primary")
	tab.Until(`document.querySelector("textarea[readonly]")?.value === "My own words"`)
	tab.Click("[data-take=first]")
	tab.Click("[data-take=second]")
	tab.Click("#resolve button.primary")
	tab.WaitText("#f-2 del", "Mondays")
	assert.Zero(t, tab.Count("#conflicts"))

	ada.Accept(st.Must(ada.Proposal(t.Context(), p.ID))(t))
	for path, want := range map[string]string{
		"docs/pipeline.png": green, "docs/releasing.md": strings.Replace(theirs, "on Mondays", "daily", 1), "docs/style.md": "# Style\n\nWrite kindly.\n",
	} {
		assert.Equal(t, want, ada.Text(path))
	}
}

func TestAResolutionThatCannotBeSavedComesBack(t *testing.T) {
	t.Parallel()
	s := handbook(t, st.Options{})
	cleo := s.As(st.Contributor)
	p := cleo.Publish("docs", "A change", st.Files{"docs/style.md": "mine\n"})
	st.Must(cleo.Withdraw(t.Context(), p.ID, p.Head))(t)
	for token, cause := range map[string]string{cleo.Token: "was withdrawn meanwhile", s.Token(st.Reader): "forbidden"} {
		page := post(s, token, libraryHome+"/proposals/"+p.ID+"/conflicts", "key:a", "k", "text:a", "My own words").Body
		assert.Contains(t, page, cause)
		assert.Contains(t, page, "My own words")
	}
}
