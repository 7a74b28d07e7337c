package web_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"anteroom/service/api"
	"anteroom/service/internal/testkit/browsertest"
	"anteroom/service/internal/testkit/sandboxtest"
	st "anteroom/service/internal/testkit/servicetest"
)

// withRunner is a service with a real runner, and a proposal with a script.
func withRunner(t *testing.T) (*st.Service, api.Proposal) {
	sandboxtest.Bubblewrap(t)
	s := st.Start(t, st.WithExecution(st.Options{}))
	s.Runner("one", nil, "--backend", "bubblewrap")
	return s, s.Agent(st.Contributor, "skills").Publish("skills", "Add a greeting", st.Files{
		"skills/greet/notes.md": "# Notes\n\nOne.\n",
		"skills/greet/run.sh":   `printf '\033[1;32mName?\033[m '; read -r name; echo "<b>Hello, $name</b>"; [ "$name" = Ada ] || sleep 100` + "\n",
	})
}

const commandField = "#run-request [name=command]"

// applies finds a button of the drawer only while it does something.
func applies(button string) string { return button + "[aria-disabled=false]:not([aria-busy])" }

func requestRun(tab *browsertest.Tab, command string) {
	tab.Fill(commandField, command)
	tab.Press(kb.Enter)
	tab.WaitText("#run-preview", command)
}

func TestTheTerminalDrawer(t *testing.T) {
	t.Parallel()
	s, p := withRunner(t)
	admin, tab := s.As(st.Admin), signedIn(t, s, st.Admin)
	tab.Go(p.ReviewURL)
	tab.Press("t")

	// A double click asks once and approves once, and Approve keeps its place.
	tab.Slow(150 * time.Millisecond)
	tab.Fill(commandField, "sh skills/greet/run.sh")
	tab.DoubleClick("#run-request button")
	tab.WaitText("#run-preview", "egress none")
	const places = `JSON.stringify([...document.querySelectorAll("[data-do]")].map(e => e.getBoundingClientRect()))`
	before := browsertest.Eval[string](tab, places)
	tab.DoubleClick(applies("[data-do=approve]"))
	tab.WaitText("#screen", "Name?")
	tab.Slow(0)
	assert.Equal(t, before, browsertest.Eval[string](tab, places))
	tab.Click("[data-do=approve]")
	assert.True(t, browsertest.Eval[bool](tab, `document.activeElement.dataset.do === "approve"`), "the approver keeps the focus")

	tab.Click("#terminal")
	tab.Press("Bob" + kb.Enter)
	tab.WaitText("#screen", "<b>Hello, Bob</b>")
	runs := st.Must(admin.Runs(t.Context(), p.ID, "", api.Page{}))(t).Runs
	require.Len(t, runs, 1)
	require.Equal(t, api.RunRunning, runs[0].State)
	tab.Inspect("drawer")
	tab.Click(applies("[data-do=kill]"))
	tab.WaitText("#run-status", "killed")
	assert.Equal(t, before, browsertest.Eval[string](tab, places))

	tab.Click(applies("[data-do=restart]"))
	tab.Click(applies("[data-do=approve]"))
	tab.Until(`document.querySelector("#screen").innerText.trim() === "Name?"`) // not the last run's screen
	tab.Click("#terminal")
	tab.Press("Ada" + kb.Enter)
	tab.WaitText("#run-status", "exit code 0")
	tab.Click("#capabilities summary")
	tab.WaitText("#capabilities", "bubblewrap")

	// The request arrives, and its answer is lost.
	browsertest.Eval[bool](tab, `{ const real = fetch; fetch = (to, how) => how?.method === "POST" ? (fetch = real)(to, how).then(() => Promise.reject(new TypeError())) : real(to, how); true }`)
	tab.Fill(commandField, "echo again")
	tab.Press(kb.Enter)
	tab.WaitText("#run-problem", "safe to try again")
	tab.Press(kb.Enter)
	tab.WaitText("#run-preview", "echo again")
	require.Len(t, st.Must(admin.Runs(t.Context(), p.ID, "", api.Page{}))(t).Runs, 3)
}

func TestAnAdminLearnsOfARunAndDeclinesItWithAReason(t *testing.T) {
	t.Parallel()
	s := st.Start(t, st.WithExecution(st.Options{}))
	agent := s.Agent(st.Contributor, "skills")
	p := agent.Publish("skills", "Add a greeting", st.Files{"skills/greet/run.sh": "echo\n"})
	ask := func(command ...string) api.Run {
		return st.Must(agent.RequestRun(t.Context(), p.ID, api.CreateRun{Head: p.Head, Command: command}))(t)
	}
	tab := signedIn(t, s, st.Admin)
	ask("echo", "<b>two words</b>")
	tab.WaitText("#queue", "1 run to approve")

	tab.Go(p.ReviewURL)
	run := ask("sh", "-c", "rm -r skills/a/very/long/path/that/goes/on/and/on/and/on/until/no/phone/has/room/for/it")
	row := fmt.Sprintf(`#runs [data-run="%s"]`, run.ID)
	tab.WaitText("#review header", "2 runs to approve")
	assert.Regexp(t, `(?s)requested.*rm -r skills.*`+st.Contributor+`.*agent.*just now`, tab.Text(row))
	assert.Contains(t, tab.Text("#runs"), `echo "<b>two words</b>"`)
	assert.Zero(t, tab.Count("#news"), "a run needs no reload")
	assert.Equal(t, 1, tab.Count("[data-live]"), "a browser has only six connections for a host")
	st.Must(agent.Comment(t.Context(), p.ID, api.CreateComment{Body: "Please try it."}))(t)
	tab.Wait("#news")

	tab.Click(row)
	tab.Click(applies("[data-do=decline]"))
	assert.Zero(t, tab.Count(applies("[data-do=kill]")))
	tab.Press("It deletes the skill")
	tab.Inspect("decline")
	tab.Click("#run-decline button")
	said := "Declined by " + st.Admin + ": It deletes the skill"
	tab.WaitText("#run-status", said)
	assert.Equal(t, said, st.Must(agent.Run(run.ID).Get(t.Context()))(t).Reason)

	page := s.Do(s.Token(st.Contributor), http.MethodGet, pathOf(s, p), "")
	assert.Contains(t, page.Body, said)
	assert.NotContains(t, page.Body, "to approve")
	assert.NotContains(t, page.Body, "data-do=\"approve\"")
}

func TestASessionInTheDrawer(t *testing.T) {
	t.Parallel()
	s, p := withRunner(t)
	admin, tab := s.As(st.Admin), signedIn(t, s, st.Contributor)
	approve := func() {
		tab.WaitText("#run-status", "requested")
		admin.ApproveRun(st.Must(admin.Runs(t.Context(), p.ID, "", api.Page{}))(t).Runs[0].ID)
	}
	step := func(name, state string) {
		tab.Click(applies("[data-step=" + name + "]"))
		tab.WaitText("#session-status", state)
	}
	tab.Go(p.ReviewURL)
	tab.Press("t" + kb.Tab + kb.ArrowDown)
	requestRun(tab, "echo Two. >>skills/greet/notes.md")
	assert.Contains(t, tab.Text("#run-preview"), "A session: it holds a sandbox for up to 12 hours")
	approve()
	step("start", "started")
	tab.Click(applies("[data-step=execs]"))
	tab.WaitText("#run-status", "exit code 0")
	step("stop", "stopped")
	step("start", "started")

	// Another command waits for its own approval, which leaves the requester's typing alone.
	requestRun(tab, "cat skills/greet/notes.md; read -r x; echo $x >skills/greet/left.md; echo x >README.md")
	tab.Press("half a ")
	approve()
	tab.WaitText("#screen", "Two.")
	tab.Press("thought")
	assert.Equal(t, "half a thought", tab.Text(commandField))
	tab.Click("#terminal")
	tab.Press("Later" + kb.Enter)
	tab.WaitText("#run-status", "exit code 0")

	tab.Click(applies("[data-step=changes]"))
	tab.WaitText("#collect-files", "+Two.")
	tab.WaitText("#collect-refused", "README.md")
	assert.Zero(t, tab.Count(applies("#collect .primary")))
	tab.Inspect("session")
	tab.Click(`#collect [value="README.md"]`)
	tab.Wait(applies("#collect .primary"))
	tab.Click(`#collect [value="skills/greet/left.md"]`)
	assert.Equal(t, p.Head, st.Must(admin.Proposal(t.Context(), p.ID))(t).Head, "looking changes nothing")
	tab.DoubleClick(applies("#collect .primary"))

	tab.WaitText("#runs", "2 changed files kept")
	assert.Contains(t, tab.Text("#runs"), "Its files were brought back.")
	updated := st.Must(admin.Proposal(t.Context(), p.ID))(t)
	assert.Equal(t, updated.ReviewURL, tab.URL())
	assert.Len(t, updated.Files, 2)
	assert.Equal(t, "# Notes\n\nOne.\nTwo.\n", string(st.Must(admin.ProposedFile(t.Context(), p.ID, "skills/greet/notes.md"))(t)))

	tab.Click("#runs [data-run]:has(.run-deprovisioned)")
	tab.Click(applies("[data-step=changes]"))
	tab.WaitText("#collect-files", "+Later")

	tab.Fill(commandField, "")
	tab.Press(kb.Tab + kb.ArrowDown)
	requestRun(tab, "true")
	approve()
	tab.WaitText("#session-status", "provisioned")
	step("kill", "deprovisioned")
}
