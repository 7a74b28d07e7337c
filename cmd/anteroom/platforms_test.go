package main

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/tools/go/packages"
)

// Compiling every library for another system takes minutes. Checking the types takes
// seconds, and finds what a file for one system lacks.
func TestTheProgramsTypeCheckOnOtherSystems(t *testing.T) {
	for system, programs := range map[string][]string{
		"darwin":  {".", "../anteroom-runner"},
		"windows": {"."},
	} {
		loaded, err := packages.Load(&packages.Config{
			Mode: packages.NeedName | packages.NeedImports | packages.NeedDeps | packages.NeedTypes,
			Env:  append(os.Environ(), "GOOS="+system, "CGO_ENABLED=0"),
		}, programs...)
		require.NoError(t, err)
		require.Len(t, loaded, len(programs))
		for p := range packages.Postorder(loaded) {
			require.Empty(t, p.Errors, "%s on %s", p.PkgPath, system)
		}
	}
}
