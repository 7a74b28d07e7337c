package githttp_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"anteroom/service/api"
	"anteroom/service/internal/testkit/gittest"
	st "anteroom/service/internal/testkit/servicetest"
)

var seeds = flag.Uint64("fetch.seeds", 1, "how many random sequences of fetches to try")

func TestAnySequenceOfFetchesEndsAsAFreshClone(t *testing.T) {
	t.Parallel()
	for seed := range *seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			s, random := serve(t, 4), rand.New(rand.NewPCG(seed, 0))
			dir := s.clone("--bare", "--depth="+strconv.Itoa(1+random.IntN(5)))
			fetch := func(args ...string) {
				t.Log(args)
				gittest.Git(t, dir, append([]string{"-c", "maintenance.auto=false", "-c", "fetch.fsckObjects=true", "fetch", "origin", "+main:main"}, args...)...)
			}
			for range 8 {
				for range random.IntN(3) {
					s.edits++
					s.admin.Land("docs", st.Files{fmt.Sprintf("docs/%d/%d.md", random.IntN(2), random.IntN(2)): s.text()})
				}
				if random.IntN(12) == 0 {
					s.change()
					st.Must(s.admin.Recall(t.Context(), api.CreateRecall{Path: "docs/a.md", Reason: "Wrong"}))(t)
				}
				by := strconv.Itoa(1 + random.IntN(3))
				fetch([]string{"--quiet", "--depth=" + by, "--deepen=" + by, "--no-tags"}[random.IntN(4)])
			}
			fetch("--depth=1000")
			gittest.Git(t, dir, "fsck", "--strict")
			require.Equal(t, gittest.Git(t, s.clone("--bare"), "rev-list", "--objects", "main"), gittest.Git(t, dir, "rev-list", "--objects", "main"))
		})
	}
}
