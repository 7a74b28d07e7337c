package cli

import (
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// A browser is a command that opens an address, which goes in place of %s, or else last.
type browser []string

// browser returns nil where none would open in front of the person.
func (a *app) browser() browser {
	for _, choice := range filepath.SplitList(a.getenv("BROWSER")) {
		for _, b := range []browser{{choice}, strings.Fields(choice)} { // a path may have spaces
			if b.installed() {
				return b
			}
		}
	}
	if a.getenv("BROWSER") != "" {
		a.warnf("BROWSER names no program that is installed")
		return nil
	}
	b := map[string]browser{"darwin": {"open"}, "windows": {"rundll32", "url.dll,FileProtocolHandler"}}[runtime.GOOS]
	if b == nil && a.getenv("DISPLAY")+a.getenv("WAYLAND_DISPLAY") != "" {
		b = browser{"xdg-open"}
	}
	if a.getenv("SSH_CONNECTION")+a.getenv("SSH_TTY") != "" || !b.installed() {
		return nil
	}
	return b
}

func (b browser) installed() bool {
	if len(b) == 0 {
		return false
	}
	_, err := exec.LookPath(b[0])
	return err == nil
}

// open may return only when the browser ends. No shell reads the address.
func (b browser) open(address string) error {
	args := slices.Clone(b[1:])
	if at := slices.IndexFunc(args, func(arg string) bool { return strings.Contains(arg, "%s") }); at >= 0 {
		args[at] = strings.Replace(strings.Trim(args[at], `"'`), "%s", address, 1)
	} else {
		args = append(args, address)
	}
	return exec.Command(b[0], args...).Run()
}
