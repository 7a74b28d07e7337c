//go:build linux || darwin

package migrate

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"go.etcd.io/bbolt"

	"anteroom/dataroot"
)

func checksummed(text string) []byte {
	return binary.BigEndian.AppendUint32([]byte(text), crc32.Checksum([]byte(text), crc32.MakeTable(crc32.Castagnoli)))
}

func rewrite(bucket string, value []byte) ([]byte, error) { return All()[0].Buckets[bucket](value) }

// Keys are in order here, because a rewrite sorts them and the test compares bytes.
var format2Cases = map[string]struct{ bucket, before, after string }{
	"decisions": {
		"review.records",
		`{"files":[{"after":"b","before":"a","decided_by":"ada","decision":"accept","path":"x"},{"decided_by":"abe","decision":"reject"},` +
			`{"decided_by":"rita","decision":"needs_changes"},{"after":"b","decision":"pending"}]}`,
		`{"files":[{"decisions":[{"by":"ada","decision":"accept"}],"path":"x"},{"decisions":[{"by":"abe","decision":"reject"}]},` +
			`{"decisions":[{"by":"rita","decision":"needs_changes"}]},{}]}`,
	},
	"a review's other fields": {
		"review.records",
		`{"files":[{"changes":[{"before":"a","after":"b"}],"decision":"pending","findings":[{"code":"broken_link"}]}],"generation":18446744073709551615}`,
		`{"files":[{"changes":[{"before":"a","after":"b"}],"findings":[{"code":"broken_link"}]}],"generation":18446744073709551615}`,
	},
	"seen": {
		"review.records",
		`{"seen":{"b":"","a":"100644 0a"}}`,
		`{"seen":[{"path":"a","version":"100644 0a"},{"path":"b","version":""}]}`,
	},
	"no files": {"review.records", `{"files":null}`, `{"files":null}`},
	"flaw": {
		"proposal.records",
		`{"files":[],"flaw":{"code":"too_large"},"title":"café \u003c\u0026\u003e","unknown":1.50}`,
		`{"files":[],"invalid":{"code":"too_large"},"title":"café \u003c\u0026\u003e","unknown":1.50}`,
	},
	"findings": {
		"proposal.records",
		`{"files":[{"findings":[{"code":"broken_link"},{"code":"html_comment","line":3},{"code":"broken_dependency"}]},` +
			`{"findings":[{"code":"broken_dependency"}]},{"findings":[{"code":"html_comment"}]},{"findings":[]},{"findings":null}]}`,
		`{"files":[{"findings":[{"code":"broken_link"},{"code":"html_comment","line":3},{"code":"broken_dependency"}],"project_findings":[{"code":"html_comment","line":3}]},` +
			`{"findings":[{"code":"broken_dependency"}],"project_findings":[]},{"findings":[{"code":"html_comment"}]},{"findings":[]},{"findings":null}]}`,
	},
}

func TestFormat2RewritesStoredAndJournalledRecordsAlike(t *testing.T) {
	intent := func(bucket, record string) []byte {
		value := base64.StdEncoding.EncodeToString(checksummed(record))
		receipt := base64.StdEncoding.EncodeToString(checksummed(`{"flaw":1,"files":[{"decision":"accept"}]}`))
		return checksummed(fmt.Sprintf(`{"entries":[{"seq":0,"kind":"accepted"}],"writes":[{"bucket":%[1]q,"key":"a\u0000b","value":%[2]q},`+
			`{"bucket":%[1]q,"key":"deleted","value":null},{"bucket":"audit.receipts","key":"r","value":%[3]q},`+
			`{"add":-1,"bucket":"proposal.counters","key":"open","value":null}]}`, bucket, value, receipt))
	}
	for name, c := range format2Cases {
		t.Run(name, func(t *testing.T) {
			stored, err := rewrite(c.bucket, checksummed(c.before))
			require.NoError(t, err)
			require.Equal(t, string(checksummed(c.after)), string(stored))

			journalled, err := rewrite(intentBucket, intent(c.bucket, c.before))
			require.NoError(t, err)
			require.Equal(t, string(intent(c.bucket, c.after)), string(journalled))
		})
	}
}

// A new checksum over damaged bytes would hide the damage for good.
func TestADamagedRecordIsNotRewritten(t *testing.T) {
	changed := bytes.Replace(checksummed(`{"title":"a"}`), []byte(`"a"`), []byte(`"b"`), 1)
	kept, err := rewrite("proposal.records", changed)
	require.NoError(t, err)
	require.Equal(t, changed, kept)
	for bucket, value := range map[string][]byte{
		"review.records": checksummed(`{"files":"not a list"}`),
		intentBucket:     checksummed(`{"writes":[{"bucket":"proposal.records","value":"` + base64.StdEncoding.EncodeToString(changed) + `"}]}`),
	} {
		_, err := rewrite(bucket, value)
		require.ErrorIs(t, err, dataroot.ErrDamaged, bucket)
	}
}

// countdown is a context that ends after some transactions, each of which asks it once.
type countdown struct {
	context.Context
	left int
}

func (c *countdown) Err() error {
	if c.left--; c.left < 0 {
		return context.Canceled
	}
	return nil
}

func migrations(ctx context.Context) dataroot.Option {
	return dataroot.WithMigrations(ctx, slog.New(slog.DiscardHandler), All())
}

// restoreReleased restores a backup that the release of format 1 made.
func restoreReleased(ctx context.Context, t *testing.T) (path string, err error) {
	backup, err := os.ReadFile("../../../e2e/testdata/format-1-team/backup.tar.gz")
	require.NoError(t, err)
	path = filepath.Join(t.TempDir(), "data")
	_, err = dataroot.Restore(path, bytes.NewReader(backup), migrations(ctx))
	return path, err
}

// readBuckets returns the records of all repositories, by bucket and then by file and key.
func readBuckets(t *testing.T, path string) map[string]map[string]string {
	all := map[string]map[string]string{}
	files, err := filepath.Glob(filepath.Join(path, "repositories", "*.db"))
	require.NoError(t, err)
	for _, file := range files {
		db, err := bbolt.Open(file, 0o600, &bbolt.Options{ReadOnly: true})
		require.NoError(t, err)
		require.NoError(t, db.View(func(tx *bbolt.Tx) error {
			return tx.ForEach(func(name []byte, bucket *bbolt.Bucket) error {
				if all[string(name)] == nil {
					all[string(name)] = map[string]string{}
				}
				return bucket.ForEach(func(key, value []byte) error {
					all[string(name)][filepath.Base(file)+" "+string(key)] = string(value)
					return nil
				})
			})
		}))
		require.NoError(t, db.Close())
	}
	return all
}

func TestTheReleasedDataChangesOnlyWhereItShould(t *testing.T) {
	path, err := restoreReleased(&countdown{t.Context(), 0}, t)
	require.ErrorIs(t, err, context.Canceled)
	before := readBuckets(t, path)
	path, err = restoreReleased(t.Context(), t)
	require.NoError(t, err)
	after := readBuckets(t, path)

	require.Len(t, after, len(before))
	require.NotEmpty(t, before["audit.journal"])
	require.NotEmpty(t, before["audit.receipts"])
	changing := []string{"dataroot", intentBucket, "proposal.records", "review.records"}
	for bucket, records := range before {
		if slices.Contains(changing, bucket) {
			require.NotEqual(t, records, after[bucket], bucket)
		} else {
			require.Equal(t, records, after[bucket], bucket)
		}
	}
	reviews, proposals := fmt.Sprint(after["review.records"]), fmt.Sprint(after["proposal.records"])
	require.Contains(t, reviews, `"decisions":[{"by":"rita@example.test","decision":"needs_changes"}]`)
	require.NotContains(t, reviews, `"decided_by"`)
	require.Contains(t, proposals, `"project_findings":[{"code":"html_comment"`)
	require.Contains(t, proposals, `"invalid":{"code"`)
	require.NotContains(t, proposals, `"flaw"`)
}

func TestAnInterruptedMigrationEndsLikeAWholeOne(t *testing.T) {
	path, err := restoreReleased(t.Context(), t)
	require.NoError(t, err)
	want := readBuckets(t, path)
	for transactions := 0; ; transactions++ {
		path, err := restoreReleased(&countdown{t.Context(), transactions}, t)
		if err == nil {
			require.Greater(t, transactions, 10)
			return
		}
		require.ErrorIs(t, err, context.Canceled)
		root, err := dataroot.Open(path, migrations(t.Context()))
		require.NoError(t, err)
		require.NoError(t, root.Close())
		require.Equal(t, want, readBuckets(t, path), "after %d transactions", transactions)
	}
}
