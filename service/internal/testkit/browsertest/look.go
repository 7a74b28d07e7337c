package browsertest

import (
	"os"
	"os/exec"
	"path/filepath"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"anteroom/service/internal/testkit/needtest"
)

// Screen is a way of showing pages.
type Screen struct {
	Name          string
	Width, Height int64
	// Scheme is "light" or "dark".
	Scheme string
}

// The screens that every page must work on.
var (
	Laptop = Screen{"light", 1360, 860, "light"}
	Dark   = Screen{"dark", 1360, 860, "dark"}
	Phone  = Screen{"phone", 390, 844, "light"}
)

// Resize changes the screen.
func (tab *Tab) Resize(s Screen) {
	tab.t.Helper()
	Run(tab, chromedp.EmulateViewport(s.Width, s.Height))
	scheme := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: s.Scheme}}
	call(tab, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: scheme})
}

// DisableScripts stops the scripts of the pages that load from now on.
func (tab *Tab) DisableScripts() {
	tab.t.Helper()
	call(tab, emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: true})
}

// Inspect fails the test if, on any of the screens, the page scrolls sideways or
// axe-core finds something serious. With SCREENSHOTS set to a folder, it also
// leaves a picture of each there.
func (tab *Tab) Inspect(name string) {
	tab.t.Helper()
	module, err := exec.CommandContext(tab.t.Context(), "go", "env", "GOMOD").Output()
	require.NoError(tab.t, err)
	axe, err := os.ReadFile(filepath.Join(filepath.Dir(string(module)), ".ci/node_modules/axe-core/axe.min.js"))
	if err != nil {
		needtest.Missing(tab.t, "axe-core is not installed: run npm ci --prefix .ci")
	}
	Eval[chromedp.Void](tab, string(axe))
	for _, screen := range []Screen{Phone, Dark, Laptop} {
		tab.Resize(screen)
		if folder := os.Getenv("SCREENSHOTS"); folder != "" {
			picture := Run(tab, chromedp.CaptureScreenshot())
			require.NoError(tab.t, os.WriteFile(filepath.Join(folder, name+"-"+screen.Name+".png"), picture, 0o600))
		}
		assert.LessOrEqual(tab.t, Eval[int64](tab, "document.documentElement.scrollWidth"), screen.Width, "width of %s, %s", name, screen.Name)
		assert.Empty(tab.t, Eval[[]string](tab, serious), "axe-core on %s, %s", name, screen.Name)
	}
}

const serious = `axe.run({preload: false, resultTypes: ["violations"]}).then(result => result.violations
	.filter(v => v.impact === "serious" || v.impact === "critical")
	.map(v => v.id + " at " + v.nodes[0].target + ": " + v.nodes[0].failureSummary))`
