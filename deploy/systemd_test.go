//go:build deploy

package deploy

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestSystemdAcceptsTheUnitAndRatesItSafe(t *testing.T) {
	t.Parallel()
	// verify wants the program to exist.
	unit := strings.ReplaceAll(read(t, "systemd/anteroom.service"), "/usr/local/bin/anteroom", "/bin/true")
	check := func(unit string) (string, error) {
		name := write(t, t.TempDir(), "anteroom.service", unit)
		// A misspelt setting is only a warning, so any output counts.
		if output, err := try("", "systemd-analyze", "verify", "--man=no", name); err != nil || strings.Contains(output, "anteroom.service") {
			return "not valid: " + output, err
		}
		return try("", "systemd-analyze", "security", "--offline=true", "--threshold=15", name)
	}
	output, err := check(unit)
	if err != nil || strings.HasPrefix(output, "not valid") {
		t.Fatalf("%v\n%s", err, output)
	}
	t.Log(output[strings.LastIndex(output, "\n")+1:])

	if output, _ := check(strings.Replace(unit, "ProtectHome=", "ProtectHomes=", 1)); !strings.HasPrefix(output, "not valid") {
		t.Error("a misspelt setting passed")
	}
	if _, err := check(strings.Replace(unit, "CapabilityBoundingSet=\n", "", 1)); err == nil {
		t.Error("a unit with every capability passed")
	}
}

// There is no systemd to run the unit, so this runs its commands, on the folder that the manual makes.
func TestTheUnitsCommandsServeAndReload(t *testing.T) {
	t.Parallel()
	dir, unit := t.TempDir(), read(t, "systemd/anteroom.service")
	program, etc := filepath.Join(dir, "anteroom"), filepath.Join(dir, "etc")
	id := run(t, "docker", "create", "--pull=never", "--network=none", image(t))
	run(t, "docker", "cp", id+":/usr/local/bin/anteroom", program)
	run(t, "docker", "rm", id)
	run(t, program, "init", etc, "--host", freeAddress(t), "--data-root", filepath.Join(dir, "data"))
	setting := func(name string) []string {
		found := regexp.MustCompile(`(?m)^` + name + `=(.*)$`).FindStringSubmatch(unit)
		require.NotNil(t, found, name)
		return strings.Fields(found[1])
	}
	command := func(name string) []string {
		argv := setting(name)
		require.Contains(t, setting("ExecPaths"), argv[0], "the unit lets nothing else be executed")
		return slices.Concat([]string{"env"}, setting("Environment"), []string{program}, argv[1:], []string{"--env-file", filepath.Join(etc, "anteroom.env")})
	}
	background(t, command("ExecStart")...)
	eventually(t, "nothing has changed", command("ExecReload")...)

	name := filepath.Join(etc, "tenants.yaml")
	require.NoError(t, os.Rename(write(t, etc, "saved", withJoiner(t, read(t, name))), name))
	require.Contains(t, run(t, command("ExecReload")...), joinerAdded)
	write(t, etc, "tenants.yaml", "tenants: []\n")
	_, err := try("", command("ExecReload")...)
	require.EqualError(t, err, "exit status 2", "systemctl reload must fail too")
}
