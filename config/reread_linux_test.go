package config_test

import (
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

func TestAFileThatIsOpenForWritingIsWaitedForAndThenRefused(t *testing.T) {
	s, running := fullSetup(t)
	synctest.Test(t, func(t *testing.T) {
		file := must(os.Create(s.path("tenants.yaml")))
		must(file.WriteString(s.expand(strings.TrimSuffix(fullTenants, lastMember))))
		_, err := running.Reread()
		require.ErrorContains(t, err, "is still being written")

		next := must(rereadAfter(running, func() {
			time.Sleep(time.Second)
			must(file.WriteString(lastMember))
			require.NoError(t, file.Close())
		}))
		require.Empty(t, running.Changes(next))
	})
}
