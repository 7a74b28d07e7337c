package web_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"anteroom/service/api"
	"anteroom/service/internal/testkit/browsertest"
	st "anteroom/service/internal/testkit/servicetest"
)

func TestTheSinceViewSaysWhatBecameOfEachFile(t *testing.T) {
	t.Parallel()
	s := handbook(t, st.Options{})
	ada, agent := s.As(st.Admin), s.Agent(st.Contributor)
	const plan = "# Plan\n\nFirst this.\n\nThen that.\n\nAt last we rest.\n"
	ada.Land("docs", st.Files{"docs/back.md": "back\n", "docs/gone.md": "gone\n"})
	p := agent.Publish("docs", "Tidy up", st.Files{
		"docs/back.md": st.Deleted, "docs/gone.md": st.Deleted, "docs/plan.md": plan, "docs/releasing.md": daily,
		"docs/spare.md": "spare\n", "docs/style.md": "# Style\n\nWrite grandly.\n",
	})
	ada.Approve(p)
	ada.Land("docs", st.Files{"docs/releasing.md": strings.Replace(guide, "ten minutes", "an hour", 1)})
	p = st.Must(agent.Update(t.Context(), p.ID, api.UpdateProposal{Head: p.Head, Files: st.Edits(st.Files{
		"docs/back.md": "back again\n", "docs/plan.md": st.Deleted, "docs/steps.md": strings.Replace(plan, "rest", "party", 1),
		"docs/releasing.md": strings.Replace(daily, "whoever", "everybody who", 1), "docs/spare.md": st.Deleted, "docs/style.md": st.Deleted,
	})}))(t)

	tab := signedIn(t, s, st.Admin)
	tab.Go(p.ReviewURL + "?since=mine")
	file := func(name string) string { return fmt.Sprintf(`[data-path="docs/%s.md"]`, name) }
	added := func(name string) string {
		return browsertest.Eval[string](tab, fmt.Sprintf(`[...document.querySelectorAll('%s ins')].map(e => e.textContent.trim()).join()`, file(name)))
	}
	assert.Regexp(t, `(?s)1\s+docs/spare.md\s+It is no longer added\.$`, tab.Text("#dropped"))
	assert.Contains(t, tab.Text(file("gone")), "Still deleted")
	assert.Contains(t, tab.Text(file("style")), "Deleted since your last review")
	assert.Contains(t, tab.Text(file("back")), "You last saw this file deleted")
	assert.Contains(t, tab.Text(file("steps")), "At your last review this was docs/plan.md")
	assert.Equal(t, "party", added("steps"))
	assert.Contains(t, tab.Text(file("releasing")), "Others’ edits to this file were accepted since")
	assert.Equal(t, "everybody who", added("releasing"))
	tab.Inspect("since")

	tab.Click(file("releasing") + " [data-view]")
	tab.WaitText(file("releasing")+" [data-view]", "Rendered")
	assert.Equal(t, "everybody who", added("releasing"))
	tab.Click("#dropped a")
	tab.WaitText(file("spare")+" .changes", "spare")
}
