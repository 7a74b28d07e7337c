//go:build linux || darwin

package e2e

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"flag"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.etcd.io/bbolt"

	st "anteroom/service/internal/testkit/servicetest"
)

var (
	migrationKills = flag.Int("migration.kills", 4, "how often TestKillsDuringMigration kills the service")
	migrationSeed  = flag.Uint64("migration.seed", 1, "the seed of its pauses")
)

var migratedBuckets = []string{"delivery.intent", "proposal.records", "review.records"}

// largeTeam makes the migration longer, with copies of records under keys that nothing leads to.
func largeTeam(t *testing.T, copies int) *team {
	s := unpackTeam(t)
	eachFile(t, s.DataRoot, func(tx *bbolt.Tx) error {
		reviews := tx.Bucket([]byte("review.records"))
		_, value := reviews.Cursor().First()
		for i := range copies {
			if err := reviews.Put(fmt.Appendf(nil, "copy%09d", i), bytes.Clone(value)); err != nil {
				return err
			}
		}
		return nil
	})
	return s
}

// finishMigration starts and stops the service, and returns a hash of the migrated records.
func (s *team) finishMigration() string {
	s.Start()
	s.requireContent()
	s.Stop()
	sum := sha256.New()
	eachFile(s.t, s.DataRoot, func(tx *bbolt.Tx) error {
		for _, name := range migratedBuckets {
			if bucket := tx.Bucket([]byte(name)); bucket != nil {
				c := bucket.Cursor()
				for key, value := c.First(); key != nil; key, value = c.Next() {
					sum.Write(key)
					sum.Write(value)
				}
			}
		}
		return nil
	})
	return fmt.Sprintf("%x", sum.Sum(nil))
}

// killWhileMigrating reports whether the kill came before the migration's end.
func (s *team) killWhileMigrating(pause time.Duration) bool {
	cmd := s.Command("serve")
	log := bufio.NewScanner(st.Must(cmd.StderrPipe())(s.t))
	require.NoError(s.t, cmd.Start())
	began, ended := false, false
	for !began && !ended && log.Scan() {
		began, ended = strings.Contains(log.Text(), "migrating the data root"), strings.Contains(log.Text(), `"serving"`)
	}
	time.Sleep(pause)
	require.NoError(s.t, cmd.Process.Kill())
	for log.Scan() {
		ended = ended || strings.Contains(log.Text(), "migrated the data root")
	}
	require.ErrorContains(s.t, cmd.Wait(), "killed")
	return !ended
}

func TestKillsDuringMigration(t *testing.T) {
	t.Parallel()
	const copies = 2500
	want := largeTeam(t, copies).finishMigration()
	random := rand.New(rand.NewPCG(*migrationSeed, 0))
	s := largeTeam(t, copies)
	for kills := 0; kills < *migrationKills; {
		if s.killWhileMigrating(time.Duration(random.IntN(150)) * time.Millisecond) {
			kills++
			continue
		}
		require.Equal(t, want, s.finishMigration())
		s = largeTeam(t, copies)
	}
	require.Equal(t, want, s.finishMigration())
}

func TestAFullDiskDuringMigrationLosesNothing(t *testing.T) {
	t.Parallel()
	const copies = 1500
	s := largeTeam(t, copies)
	// Writes beyond a file's first 512 KiB fail, which spares the index alone.
	limited := exec.Command("sh", "-c", `ulimit -f 1024 && exec "$0" serve`, st.Program(t, "anteroom"))
	limited.Env = s.Environ()
	out, err := limited.CombinedOutput()
	require.Error(t, err)
	require.Regexp(t, "acme/handbook: the disk is full.*nothing is lost: make room", string(out))
	require.Equal(t, largeTeam(t, copies).finishMigration(), s.finishMigration())
}
