package web_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"anteroom/service/api"
	"anteroom/service/internal/domain/layout"
	"anteroom/service/internal/domain/rules"
	"anteroom/service/internal/testkit/browsertest"
	"anteroom/service/internal/testkit/gittest"
	st "anteroom/service/internal/testkit/servicetest"
)

const rulesEditor = libraryHome + "/rules/edit"

func TestAnAdminWritesMendsPreviewsAndAcceptsRules(t *testing.T) {
	s := withTeams(t)
	tab := signedIn(t, s, st.Admin)
	tab.Go(s.URL + libraryHome)
	tab.Click("#rules")
	tab.WaitText("#rule-list", "There are none")
	tab.Inspect("rules-none")
	tab.Click("#edit")
	tab.WaitText("#preview", "No file’s owners, approvals or checks would change")
	example := tab.Text("[name=content]")
	tab.Inspect("rules-example")
	_, lines, _ := strings.Cut(example, "\n\n")
	tab.Fill("[name=content]", strings.TrimPrefix(strings.ReplaceAll(lines, "\n# ", "\n"), "# "))
	tab.WaitText("#projects", "Installs docs/web/AGENTS.md as AGENTS.md")

	wrong := strings.NewReplacer("approvals: 2", "aprovals: 2", "group:payments", "group:<b>").Replace(paymentRules)
	tab.Fill("[name=content]", wrong)
	tab.WaitText("#errors", "2 errors")
	tab.Click("[value=propose]")
	tab.Wait("[role=alert]")
	require.Equal(t, wrong, tab.Text("[name=content]"))
	require.Contains(t, tab.Text("#errors li:first-child"), `"<b>"`)
	require.Contains(t, tab.Text("#errors li:last-child"), "Line 6")
	tab.Inspect("rules-errors")
	tab.Click("#errors li:last-child button")
	require.Equal(t, "    aprovals: 2", browsertest.Eval[string](tab, "(e => e.value.slice(e.selectionStart, e.selectionEnd))(document.activeElement)"))

	mended := paymentRules + "  - paths: [docs/data/]\n    owners: [gone@example.test]\n" +
		"projects:\n  payments: {paths: [docs/payments/], install: {docs/payments/refunds.md: AGENTS.md}}\n"
	tab.Fill("[name=content]", mended)
	tab.WaitText("#ownership-changes", "2 accepts from group:payments")
	tab.Go(s.URL + rulesEditor) // as after a crash
	tab.WaitText("#rule-list", lin+", "+omar)
	tab.WaitText("#warnings", "gone@example.test is not a member")
	tab.WaitText("#unowned", "docs/style.md")
	tab.Inspect("rules-preview")
	tab.Click("[value=propose]")

	tab.WaitText("h1", "Change the rules")
	tab.WaitText("#ownership-changes", "2 accepts from group:payments")
	tab.WaitText("#f-1 .need", "1 accept from admins")
	tab.Inspect("rules-review")
	tab.Click("#f-1 header a[href*=edit]")
	tab.WaitText("h1", "Edit the rules")
	require.Equal(t, mended, tab.Text("[name=content]"))
	tab.Fill("[name=content]", paymentRules)
	tab.Click("[value=propose]")
	tab.Click("#f-1 .decide .accept")
	tab.WaitText("#f-1 .standing", "Has all the accepts")
	tab.Click("#finish .accept")
	tab.WaitText(".facts", "The rules apply at once")
	tab.Click("button.primary")
	tab.WaitText("#outcome", "accepted")
	require.Equal(t, paymentRules, s.As(st.Admin).Text(layout.RulesFile))

	signInAs(t, s, tab, st.Reader)
	tab.Go(s.URL + libraryHome + "/rules")
	tab.WaitText("#rule-list", "2 accepts from group:payments")
	tab.WaitText("#history", "accepted by "+st.Admin)
	require.Zero(t, tab.Count("#edit"))
}

func TestTheRulesEditorWorksWithoutScripts(t *testing.T) {
	s := withTeams(t)
	tab := signedIn(t, s, st.Contributor)
	tab.DisableScripts()
	tab.Go(s.URL + libraryHome + "/edit?path=" + layout.RulesFile)
	tab.Fill("[name=content]", paymentRules)
	tab.Click("[value=preview]")
	tab.WaitText("#rule-list", lin)
	tab.Click("[value=propose]")
	tab.WaitText("#waiting", "An admin makes the final decision")
	require.Equal(t, api.RulesProject, newest(t, s.As(st.Admin)).Project)
}

func TestRulesThatWereTypedComeBack(t *testing.T) {
	s := withTeams(t)
	ada := s.As(st.Admin)
	before := ada.Revision()
	windows := "\ufeff" + strings.ReplaceAll(paymentRules, "\n", "\r\n")
	ada.Land(api.RulesProject, st.Files{layout.RulesFile: windows})

	const typed = "# An hour's <work>\n"
	for name, sent := range map[string]st.Answer{
		"too long":            post(s, ada.Token, rulesEditor, "base", ada.Revision(), "content", typed+strings.Repeat("#", rules.MaxBytes)),
		"an unknown base":     post(s, ada.Token, rulesEditor, "base", "main", "content", typed),
		"a closed proposal":   post(s, ada.Token, rulesEditor, "base", before, "proposal", newest(t, ada).ID, "content", typed),
		"the ordinary editor": post(s, ada.Token, libraryHome+"/edit", "base", ada.Revision(), "path", layout.RulesFile, "content", typed),
	} {
		require.Contains(t, sent.Body, "Edit the rules", name)
		require.Contains(t, sent.Body, "# An hour's &lt;work>\n", name)
	}

	sent := post(s, ada.Token, rulesEditor, "base", ada.Revision(), "content", paymentRules+"# More.\n")
	require.Equal(t, http.StatusSeeOther, sent.Status, sent.Body)
	ada.Accept(newest(t, ada))
	require.Equal(t, windows+"# More.\r\n", ada.Text(layout.RulesFile))
}

func TestInvalidAcceptedRulesAreShownAndRepaired(t *testing.T) {
	forge := gittest.NewServer(t)
	forge.Commit(gittest.Main, "Start", st.Files{"docs/a.md": "a\n", layout.RulesFile: "rules:\n  - paths: [docs/]\n    approvals: caf\xe9\n"})
	s := st.Start(t, st.Options{Remote: forge})
	tab := signedIn(t, s, st.Admin)
	tab.Go(s.URL + libraryHome)
	tab.Click("#rules-problem a")
	tab.WaitText("#errors", "Line 3")
	tab.Inspect("rules-invalid")
	tab.Click("#invalid a")
	tab.Fill("[name=content]", strings.Replace(tab.Text("[name=content]"), "caf\uFFFD", "1", 1))
	tab.Click("[value=propose]")
	tab.Wait("#governs")
	s.As(st.Admin).Accept(newest(t, s.As(st.Admin)))
	tab.Go(s.URL + libraryHome + "/rules")
	tab.WaitText("#rule-list", "1 accept")
	require.Zero(t, tab.Count("#invalid"))
}
