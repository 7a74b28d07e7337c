package web_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"anteroom/service/api"
	st "anteroom/service/internal/testkit/servicetest"
)

func TestCommentsKeepToTheirTextAndASuggestionIsApplied(t *testing.T) {
	t.Parallel()
	const (
		name     = "docs/on-call.md"
		accepted = "# On call\n\nWe release on Tuesdays,\nfrom the main branch. Then watch\nthe **error rate** for ten minutes.\n\nThank whoever helped.\n\n- Close the milestone.\n\n## Done\n"
	)
	s, ctx := st.Start(t, st.Options{}), t.Context()
	s.As(st.Admin).Land("docs", st.Files{name: accepted})
	agent, proposed := s.Agent(st.Contributor), strings.NewReplacer("Thank whoever helped.\n\n", "", "ten", "two", "- Close", "1. Close", "## Done", "### Done").Replace(accepted)
	p := agent.Publish("docs", "Watch less", st.Files{name: proposed})
	tab := signedIn(t, s, st.Admin)
	tab.Go(p.ReviewURL)
	tab.Wait("#f-1.current")
	send := func(body string) api.Comment {
		tab.Fill(".composer[open] [name=body]", body)
		tab.Press(kb.Enter, chromedp.ModifierCtrl)
		tab.WaitText("#f-1 .changes .comment:target", body)
		all := st.Must(agent.Feedback(ctx, p.ID))(t).Comments
		return all[len(all)-1]
	}
	on := func(selector, text, body string) []any {
		tab.Select(selector, text)
		tab.Press("c")
		c := send(body)
		return []any{c.Quote, c.Line, c.Side}
	}
	require.Equal(t, []any{"**error rate** for", 5, api.After}, on("#f-1 .changes", "error rate for", "Which rate?"))
	require.Equal(t, []any{"ten", 5, api.Before}, on("#f-1 del", "ten", "Ten was right."))
	require.Equal(t, []any{"whoever helped", 7, api.Before}, on("#f-1 .pr-removed", "whoever helped", "Keep this."))

	tab.Select("#f-1 .changes", "Tuesdays")
	tab.Press("c")
	tab.Click("#f-1 [name=suggests]")
	tab.Until(`document.querySelector("[name=suggestion]").value === "We release on Tuesdays,"`)
	tab.Fill("[name=suggestion]", "We release every weekday,")
	send("We are faster now.")

	// The marks of a changed form are selected too, and are not quoted.
	tab.Until(`getSelection().setBaseAndExtent(document.querySelector(".pr-marker"), 0, document.querySelector(".pr-h3"), 1), true`)
	tab.Press("c")
	tab.Until(`document.querySelector("[name=selected]").value === "Close the milestone. Done"`)
	require.Equal(t, "Close the milestone.\n\n### Done", send("Why numbers?").Quote)

	// The author moves the text, and takes some of it away.
	proposed = "Read this first.\n\n" + strings.Replace(proposed, "error rate", "graphs", 1)
	p = st.Must(agent.Update(ctx, p.ID, api.UpdateProposal{Head: p.Head, Files: st.Edits(st.Files{name: proposed})}))(t)
	tab.Go(p.ReviewURL)
	thread := func(number string) string { return "#f-1 .changes #t-" + p.ID + "-" + number }
	tab.WaitText(thread("1"), "This text has since been changed or removed.")
	tab.WaitText(thread("1")+" .quote", "**error rate** for")
	tab.WaitText(thread("3")+":is(.pr-removed + *)", "old line 7")
	tab.WaitText(thread("4"), "line 5")

	tab.Click(thread("2") + " [name=resolved]")
	tab.WaitText(thread("2")+" details:not([open]) > summary", "resolved by "+st.Admin)
	tab.Click("#f-1 .composer summary")
	tab.Click("#f-1 [name=suggests]")
	tab.Inspect("comment-threads")
	tab.Click("#f-1 .composer [type=reset]")
	tab.Click(thread("4") + " .apply")
	tab.WaitText(thread("4"), "applied by "+st.Admin)
	require.Equal(t, strings.Replace(proposed, "on Tuesdays", "every weekday", 1), string(st.Must(agent.ProposedFile(ctx, p.ID, name))(t)))
}

func TestAThreadWorksByPlainForms(t *testing.T) {
	t.Parallel()
	s := st.Start(t, st.Options{})
	ada, author := s.As(st.Admin), s.As(st.Contributor)
	first := author.Publish("docs", "Add", st.Files{"docs/a.md": "one\n<b>two</b>\n"})
	read := func(m st.Member, p api.Proposal) string { return s.Do(m.Token, http.MethodGet, pathOf(s, p), "").Body }
	read(ada, first)
	p := st.Must(author.Update(t.Context(), first.ID, api.UpdateProposal{Head: first.Head, Files: st.Edits(st.Files{"docs/a.md": "zero\none\n<b>two</b>\n"})}))(t)
	send := func(address string, fields ...string) {
		sent := post(s, ada.Token, address, fields...)
		require.Equal(t, http.StatusSeeOther, sent.Status, sent.Body)
	}

	// It was typed while the author updated the file.
	send(pathOf(s, first)+"/comments", "path", "docs/a.md", "line", "2", "body", "Why?", "suggests", "on", "suggestion", "<i>2</i>")
	one := pathOf(s, p) + "/comments/" + p.ID + "-1"
	send(one, "body", "Why </textarea>?")
	send(one, "resolved", "true")
	assert.Contains(t, read(ada, p), "Reopen")
	send(one, "resolved", "false")
	send(pathOf(s, p)+"/comments", "reply_to", p.ID+"-1", "body", "Well?")
	page := read(ada, p)
	for _, want := range []string{`data-at="3"`, "edited <time", "&lt;b&gt;two", "&lt;i&gt;2", "Why &lt;/textarea>?</textarea>", "Well?", ">Resolve<", "Apply the suggestion"} {
		assert.Contains(t, page, want)
	}
	assert.NotContains(t, read(author, p), `class="edit"`)
	assert.NotContains(t, read(s.As(st.Reader), p), "/comments")
}
