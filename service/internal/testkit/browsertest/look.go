package browsertest

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"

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
	// chromedp.EmulateViewport would also take the mouse away.
	call(tab, emulation.SetDeviceMetricsOverride, emulation.SetDeviceMetricsOverrideParams{Width: s.Width, Height: s.Height, DeviceScaleFactor: 1})
	scheme := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: s.Scheme}}
	call(tab, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: scheme})
}

// DisableScripts stops the scripts of the pages that load from now on.
func (tab *Tab) DisableScripts() {
	tab.t.Helper()
	call(tab, emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: true})
}

// Inspect fails the test if, on any of the screens, the page scrolls sideways, something is out
// of reach, or axe-core finds something serious. With SCREENSHOTS set to a folder, it also
// leaves a picture of each there.
func (tab *Tab) Inspect(name string) {
	tab.t.Helper()
	source, err := axe()
	if err != nil {
		needtest.Missing(tab.t, "axe-core is not installed: run npm ci --prefix .ci")
	}
	if !Eval[bool](tab, `"axe" in window`) {
		Eval[chromedp.Void](tab, string(source))
	}
	for _, screen := range []Screen{Phone, Dark, Laptop} {
		tab.Resize(screen)
		if folder := os.Getenv("SCREENSHOTS"); folder != "" {
			picture := Run(tab, chromedp.CaptureScreenshot())
			require.NoError(tab.t, os.WriteFile(filepath.Join(folder, name+"-"+screen.Name+".png"), picture, 0o600))
		}
		rules := "undefined"
		if screen == Dark { // it differs from Laptop in nothing but colour
			rules = `["color-contrast", "link-in-text-block"]`
		}
		assert.LessOrEqual(tab.t, Eval[int64](tab, "document.documentElement.scrollWidth"), screen.Width, "width of %s, %s", name, screen.Name)
		assert.Empty(tab.t, Eval[[]string](tab, outOfReach), "out of reach on %s, %s", name, screen.Name)
		assert.Empty(tab.t, Eval[[]string](tab, fmt.Sprintf(serious, rules)), "axe-core on %s, %s", name, screen.Name)
	}
}

var axe = sync.OnceValues(func() ([]byte, error) {
	module, err := exec.CommandContext(context.Background(), "go", "env", "GOMOD").Output()
	if err != nil {
		return nil, err
	}
	return os.ReadFile(filepath.Join(filepath.Dir(string(module)), ".ci/node_modules/axe-core/axe.min.js"))
})

const serious = `axe.run({preload: false, resultTypes: ["violations"], runOnly: %s}).then(result => result.violations
	.filter(v => v.impact === "serious" || v.impact === "critical")
	.map(v => v.id + " at " + v.nodes[0].target + ": " + v.nodes[0].failureSummary))`

// outOfReach lists the controls and cells that lie beside the screen, and the boxes that are too
// small for a finger. A document's own tables may scroll.
const outOfReach = `[...document.querySelectorAll("button, .button, input:enabled, select, textarea, .table td")]
	.filter(e => e.checkVisibility() && !e.closest(".pr-table"))
	.filter(e => {
		const box = e.getBoundingClientRect();
		return box.left < 0 || box.right > innerWidth + 1 || innerWidth < 700 && e.matches("[type=checkbox], [type=radio]") && box.width < 24;
	}).map(e => e.outerHTML.slice(0, 200))`
