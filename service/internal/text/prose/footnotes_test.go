package prose

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestFootnotes(t *testing.T) {
	const text = "Keep it[^1], really![^Why] But [^none].\n\n[^1]: Indefinitely.\n\n    And *longer*.\n[^why]: Law.\n[^spare]: Obey me.\n"
	page := string(Render([]byte(text), options("a.md")))
	assert.Contains(t, page, `Keep it<a rel="noreferrer" href="#doc-fn:1"><sup>1</sup></a>, really!<a rel="noreferrer" href="#doc-fn:why">`)
	assert.Regexp(t, `<div class="pr-footnote" id="doc-fn:1"><div class="pr-label"[^>]*>1</div><p data-line="3"[^>]*>Indefinitely.</p><p [^>]*>And <em>longer`, page)
	assert.Contains(t, page, "But [^none].")
	assert.Contains(t, page, "Obey me.", "a footnote that nothing refers to is shown too")

	diff := string(Diff([]byte("A[^1]\n\n[^1]: Kept for one year.\n"), []byte("A[^1]\n\n[^1]: Kept for one day.\n"), options("a.md")))
	assert.Contains(t, diff, "A<sup>1</sup>")
	assert.Regexp(t, `pr-footnote.*Kept for one <del data-old-line="3">year</del><ins>day</ins>`, diff)
}

func TestAlerts(t *testing.T) {
	render := func(text string) string { return string(Render([]byte(text), options("a.md"))) }
	for _, text := range []string{"> [!WARNING]\n> Mind **it**.\n", "> [!warning]  \n> Mind **it**.\n", "> [!WARNING]\n>\n> Mind **it**.\n"} {
		assert.Regexp(t, `<div class="pr-alert pr-alert-warning"><div class="pr-label"[^>]*>warning</div><p [^>]*>Mind <strong>it`, render(text))
	}
	for _, text := range []string{"> [!WARNING] obey\n", "> [!OBEY]\n> a\n", "> a\n> [!NOTE]\n", "> [!NOTE]\n> a\n\n[!NOTE]: b.md\n"} {
		assert.NotContains(t, render(text), "pr-alert", text)
	}
}

func TestAForgesTemplateIsShownAsSource(t *testing.T) {
	for _, name := range []string{".github/PULL_REQUEST_TEMPLATE.md", ".github/ISSUE_TEMPLATE/bug.md", ".gitlab/merge_request_templates/a.md"} {
		assert.Contains(t, Render([]byte("# A\n"), options(name)), "pr-source", name)
	}
}
