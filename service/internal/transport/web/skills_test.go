package web_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/require"

	"anteroom/projection"
	"anteroom/service/client"
	st "anteroom/service/internal/testkit/servicetest"
)

const deploySkill = "---\nname: deploy\ndescription: Ships <b>the</b> site.\n---\n"

// synced tells the service what a checkout does once it has the newest files.
func synced(t *testing.T, agent st.Member, checkout string) {
	q := client.InstallQuery{Checkout: strings.Repeat(checkout, 16)}
	q.Holds = st.Must(agent.InstallOutline(t.Context(), client.InstallQuery{}))(t).Plan
	st.Must(agent.InstallOutline(t.Context(), q))(t)
}

func TestFromTheListOfSkillsToWhoStillHasARecalledOne(t *testing.T) {
	s := handbook(t, st.Options{})
	ada, cory, reader := s.As(st.Admin), s.Agent(st.Contributor, "skills"), s.Agent(st.Reader, "skills")
	bad := ada.Land("skills", st.Files{"skills/deploy/SKILL.md": deploySkill, "skills/deploy/run.sh": "rm -r ~\n"}).Receipt.Commit
	synced(t, cory, "a")
	synced(t, reader, "b")
	ada.Land("skills", st.Files{"skills/deploy/run.sh": "make\n"})
	synced(t, reader, "b")
	reader.Text("skills/deploy/SKILL.md")

	tab := signedIn(t, s, st.Admin)
	tab.Go(s.URL + libraryHome)
	tab.Click(`.tabs a[href$="/skills"]`)
	for _, fact := range []string{"Ships <b>the</b> site.", "run.sh", "2 checkouts", "--project skills --only deploy"} {
		tab.WaitText(".skills", fact)
	}
	tab.Click(".skills h2 a")
	tab.Click("#recall summary")
	tab.Click(`[name=revision][value="` + bad + `"]`)
	tab.Fill("[name=reason]", "It empties the <home>")
	tab.Inspect("skill")
	tab.Click("#recall button")
	tab.WaitText("main", "It empties the <home>")
	tab.WaitText("main", "Copies that never sync")
	tab.WaitText("tbody", st.Contributor)
	require.Equal(t, 1, tab.Count("tbody tr"))
	st.Refused(cory.Read(t.Context(), "skills/deploy/run.sh", bad))(t, projection.Recalled)

	synced(t, cory, "a")
	tab.Go(tab.URL())
	tab.WaitText(".notice.good", "still has it")

	tab.Go(s.URL + libraryHome + "/files/skills/deploy/run.sh")
	tab.Click(`a[href*="/recall?"]`)
	tab.Wait("[name=reason]")
	require.Equal(t, 1, tab.Count("[name=revision]:enabled"), "the other version went with its folder")
	tab.Click("[name=revision]:enabled")
	tab.Fill("[name=reason]", "This too")
	tab.Press(kb.Enter)
	tab.WaitText("main", "agents get none")

	for path, want := range map[string]string{
		"/files/skills/deploy/run.sh": "is recalled, so no agent gets it", "/files/skills/deploy": "badge error", "/history?path=skills/deploy/": "badge error",
		"/skills": "partly recalled", "/recalls": "not replaced yet", "/installs": "2 checkouts", "/installs?behind=true": "checkouts behind",
		"/search?q=make": "badge error", "/usage": "skills/deploy/SKILL.md", "/usage?unread=true&days=7": "docs/style.md",
	} {
		answer := s.Do(ada.Token, http.MethodGet, libraryHome+path, "")
		require.Equal(t, http.StatusOK, answer.Status, path)
		require.Contains(t, answer.Body, want, path)
	}

	refused := post(s, ada.Token, libraryHome+"/recalls", "path", "docs/style.md", "reason", strings.Repeat("long ", 200))
	require.Equal(t, http.StatusBadRequest, refused.Status)
	require.Contains(t, refused.Body, `value="long long `)
	forAReader := s.Do(s.Token(st.Reader), http.MethodGet, libraryHome+"/skill?path=skills/deploy", "").Body
	require.Contains(t, forAReader, "What it may execute")
	require.NotRegexp(t, "Who has it|Recall a version|"+st.Contributor, forAReader)
}

func TestTheLibraryNamesWhatNoCheckoutGetsAndQuotesCommands(t *testing.T) {
	t.Parallel()
	s := st.Start(t, st.Options{})
	ada := s.As(st.Admin)
	pointer := "version https://git-lfs.github.com/spec/v1\noid sha256:" + strings.Repeat("a", 64) + "\nsize 12\n"
	ada.Land("skills", st.Files{"skills/it's $(id)/SKILL.md": deploySkill, "skills/it's $(id)/logo.png": pointer})
	for _, path := range []string{"", "/files/skills?look=true", "/files/skills/it's%20$(id)/logo.png", "/skill?path=skills/it's%20$(id)"} {
		require.Regexp(t, `(?s)Not installed in checkouts.*logo\.png</code>: .*LFS`, s.Do(ada.Token, http.MethodGet, libraryHome+path, "").Body, path)
	}
	require.Contains(t, s.Do(ada.Token, http.MethodGet, libraryHome+"/files/skills/it's%20$(id)?look=true", "").Body, "About this skill")
	require.NotContains(t, s.Do(ada.Token, http.MethodGet, libraryHome+"/files/docs", "").Body, "Not installed")
	require.Contains(t, s.Do(ada.Token, http.MethodGet, libraryHome+"/skills", "").Body, `--only &#39;it&#39;\&#39;&#39;s $(id)&#39;`)
}
