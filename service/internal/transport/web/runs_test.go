package web_test

import (
	"testing"

	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/require"

	"anteroom/service/api"
	"anteroom/service/internal/testkit/sandboxtest"
	st "anteroom/service/internal/testkit/servicetest"
)

func TestTheTerminalDrawer(t *testing.T) {
	sandboxtest.Bubblewrap(t)
	s := st.Start(t, st.WithExecution(st.Options{}))
	s.Runner("one", nil)
	p := s.Agent(st.Contributor, "skills").Publish("skills", "Add a greeting", st.Files{
		"skills/greet/run.sh": `printf '\033[1;32mName?\033[m '; read -r name; echo "<b>Hello, $name</b>"; [ "$name" = Ada ] || sleep 100` + "\n",
	})
	tab := signedIn(t, s, st.Admin)
	tab.Go(p.ReviewURL)
	tab.Press("t")
	tab.Fill("#run-request [name=command]", "sh skills/greet/run.sh")
	tab.Press(kb.Enter)
	tab.WaitText("#run-preview", "egress none")
	tab.Click("[data-do=approve]")
	tab.WaitText("#screen", "Name?")
	tab.Press("Bob" + kb.Enter)
	tab.WaitText("#screen", "<b>Hello, Bob</b>")
	tab.Inspect("drawer")
	tab.Click("[data-do=kill]")
	tab.WaitText("#run-status", "killed")

	tab.Click("[data-do=restart]")
	tab.Click("[data-do=approve]")
	tab.Until(`document.querySelector("#screen").innerText.trim() === "Name?"`) // not the last run's screen
	tab.Press("Ada" + kb.Enter)
	tab.WaitText("#run-status", "exit code 0")
	tab.Click("#capabilities summary")
	tab.WaitText("#capabilities", api.ReasonNotInstalled.Explain())

	tab.Go(p.ReviewURL)
	require.Contains(t, tab.Text("#runs"), "exit code 0")
}
