//go:build linux || darwin

package dataroot

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
	"go.etcd.io/bbolt"
)

var oldRepositories = []string{"acme/a", "acme/b", "rival/c"}

// addMark is not idempotent, so a record that is rewritten twice shows.
func addMark(value []byte) ([]byte, error) { return append(bytes.Clone(value), '+'), nil }

// migrating rewrites the buckets "first" and "second", two records at a time.
func migrating(log io.Writer, rewrite Rewrite) Option {
	return func(s *settings) {
		WithMigrations(context.Background(), slog.New(slog.NewTextHandler(log, nil)), []Migration{
			{From: 1, Buckets: map[string]Rewrite{"absent": rewrite, "first": rewrite, "second": rewrite}},
		})(s)
		s.batchRecords = 2
	}
}

var marking = migrating(io.Discard, addMark)

// stopAfter lets a number of transactions through. Nothing is written after the
// stop, so the files are as a kill would leave them.
func stopAfter(transactions int) Option {
	return func(s *settings) {
		s.stopped = func() error {
			if transactions--; transactions < 0 {
				return context.Canceled
			}
			return nil
		}
	}
}

// records is what each file of an oldRoot holds, with a suffix on what migrates.
func records(suffix string) map[string]string {
	all := map[string]string{}
	for i := range 5 {
		all[fmt.Sprint("first/", i)], all[fmt.Sprint("second/", i)], all[fmt.Sprint("other/", i)] = "v"+suffix, "v"+suffix, "v"
	}
	return all
}

type oldRoot struct {
	path   string
	backup []byte
	files  map[string]string // repository → the path of its file
}

// newOldRoot makes a closed root of format 1, and its backup.
func newOldRoot(t *testing.T) oldRoot {
	r, path := fresh(t)
	old := oldRoot{path: path, files: map[string]string{}}
	fill := func(tx *bbolt.Tx) (err error) {
		for name, value := range records("") {
			bucket, key, _ := strings.Cut(name, "/")
			err = errors.Join(err, put(tx, []byte(bucket), []byte(key), []byte(value)))
		}
		return errors.Join(err, tx.Bucket(ownBucket).Delete(progressKey))
	}
	for _, name := range oldRepositories {
		db := repository(t, r, name)
		require.NoError(t, db.Update(fill))
		old.files[name] = filepath.Join(path, repositoriesName, db.fileID()+dbSuffix)
	}
	require.NoError(t, r.Index().Update(func(tx *bbolt.Tx) error {
		return errors.Join(fill(tx), put(tx, ownBucket, formatKey, []byte("1")))
	}))
	old.backup = withFormat(t, backUp(t, r), 1)
	require.NoError(t, r.Close())
	return old
}

// withFormat changes the format that a backup's manifest names.
func withFormat(t *testing.T, backup []byte, other int) []byte {
	plain, err := gzip.NewReader(bytes.NewReader(backup))
	require.NoError(t, err)
	files, err := io.ReadAll(plain)
	require.NoError(t, err)
	var out bytes.Buffer
	zipped, _ := gzip.NewWriterLevel(&out, gzip.BestSpeed)
	_, err = zipped.Write(bytes.Replace(files, fmt.Append(nil, `"format": `, format), fmt.Append(nil, `"format": `, other), 1))
	require.NoError(t, errors.Join(err, zipped.Close()))
	return out.Bytes()
}

func requireMigrated(t *testing.T, r *Root, names ...string) {
	t.Helper()
	dbs := []*DB{r.Index()}
	for _, name := range names {
		dbs = append(dbs, repository(t, r, name))
	}
	for _, db := range dbs {
		found := map[string]string{}
		require.NoError(t, db.View(func(tx *bbolt.Tx) (err error) {
			for _, bucket := range []string{"first", "second", "other"} {
				err = errors.Join(err, tx.Bucket([]byte(bucket)).ForEach(func(key, value []byte) error {
					found[bucket+"/"+string(key)] = string(value)
					return nil
				}))
			}
			return err
		}))
		require.Equal(t, records("+"), found, db.name)
	}
}

// requireFinished opens the root without migrations, so that none can run late.
func requireFinished(t *testing.T, path string, names ...string) {
	t.Helper()
	r := open(t, path)
	requireMigrated(t, r, names...)
	require.NoError(t, r.Close())
}

func storedFormat(t *testing.T, path string) (found string) {
	index, err := bbolt.Open(filepath.Join(path, indexName), 0o600, &bbolt.Options{ReadOnly: true})
	require.NoError(t, err)
	defer index.Close()
	require.NoError(t, index.View(func(tx *bbolt.Tx) error { found = string(tx.Bucket(ownBucket).Get(formatKey)); return nil }))
	return found
}

func TestAMigrationStoppedAtAnyTransactionIsFinishedByTheNextStart(t *testing.T) {
	for name, begin := range map[string]func(old oldRoot, options ...Option) (string, error){
		"Open": func(old oldRoot, options ...Option) (string, error) {
			r, err := Open(old.path, options...)
			if err == nil {
				err = r.Close()
			}
			return old.path, err
		},
		"Restore": func(old oldRoot, options ...Option) (string, error) {
			_, err := Restore(old.path+".restored", bytes.NewReader(old.backup), options...)
			return old.path + ".restored", err
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			old := newOldRoot(t)
			before := tree(t, old.path)
			for done := 0; ; done++ {
				path, err := begin(old, marking, stopAfter(done))
				if err == nil {
					require.Equal(t, 1+4*6+3+1, done, "a start, six batches for each file, a mark for each repository, an end")
					requireFinished(t, path, oldRepositories...)
					return
				}
				require.ErrorIs(t, err, context.Canceled)
				if done == 0 {
					require.True(t, maps.Equal(before, tree(t, old.path)), "something was written")
				} else {
					require.Equal(t, "2", storedFormat(t, path), "an older release must refuse it")
				}
				require.NoError(t, Inspect(path))
				_, err = Open(path)
				require.ErrorContains(t, err, "needs the migration from format 1")
				require.NoError(t, open(t, path, marking).Close())
				requireFinished(t, path, oldRepositories...)

				require.NoError(t, os.RemoveAll(old.path+".restored"))
				for name, content := range before {
					if content != "" {
						require.NoError(t, os.WriteFile(name, []byte(content), 0o600))
					}
				}
			}
		})
	}
}

func TestAnOlderFormatIsLeftAloneWithoutItsMigration(t *testing.T) {
	old := newOldRoot(t)
	before := tree(t, old.path)
	require.NoError(t, Inspect(old.path))
	_, err := Open(old.path)
	require.ErrorIs(t, err, ErrUnsafe)
	require.True(t, maps.Equal(before, tree(t, old.path)), "something was written")

	for text, backup := range map[string][]byte{
		"needs the migration from format 1":                  old.backup,
		"has format 3 and this release reads up to format 2": withFormat(t, backUp(t, populate(t).Root), 3),
	} {
		path := t.TempDir()
		_, err = Restore(path, bytes.NewReader(backup))
		require.ErrorContains(t, err, text)
		require.Len(t, tree(t, path), 1)
		_, err = populate(t).RestoreRepository("acme/handbook", bytes.NewReader(backup))
		require.ErrorContains(t, err, text)
	}
}

func TestDamageStopsNeitherTheMigrationNorTheStart(t *testing.T) {
	for name, corrupt := range map[string]func(path string) error{
		"removed": os.Remove, "cut short": corruptions["cut short"],
		"a record": func(path string) error {
			db, err := bbolt.Open(path, 0o600, nil)
			if err != nil {
				return err
			}
			defer db.Close()
			return db.Update(func(tx *bbolt.Tx) error { return put(tx, []byte("second"), []byte("3"), []byte("bad")) })
		},
	} {
		t.Run(name, func(t *testing.T) {
			old := newOldRoot(t)
			require.NoError(t, corrupt(old.files["acme/b"]))
			var log strings.Builder
			checking := migrating(&log, func(value []byte) ([]byte, error) {
				if string(value) == "bad" {
					return nil, damagedf("a record")
				}
				return addMark(value)
			})
			r := open(t, old.path, checking)
			require.Regexp(t, `WARN.*not migrated.*acme/b`, log.String())
			require.ErrorIs(t, repository(t, r, "acme/b").Damage(), ErrDamaged)
			requireMigrated(t, r, "acme/a", "rival/c")
			require.NoError(t, r.Close())

			log.Reset()
			r = open(t, old.path, checking)
			require.Empty(t, log.String())
			for _, db := range r.dbs {
				require.True(t, !db.checked && db.Damage() == nil, "a later start opened %s", db.name)
			}
			_, err := get(repository(t, r, "acme/b"), "k")
			require.ErrorIs(t, err, ErrDamaged)

			require.NoError(t, os.RemoveAll(old.files["acme/b"]))
			_, err = r.RestoreRepository("acme/b", bytes.NewReader(old.backup))
			require.NoError(t, errors.Join(err, r.Close()))
			requireFinished(t, old.path, oldRepositories...)
		})
	}
}

func TestAFileCopiedBackByHandIsNeverServedUnmigrated(t *testing.T) {
	old := newOldRoot(t)
	copied := tree(t, old.path)[old.files["acme/a"]]
	require.NoError(t, open(t, old.path, marking).Close())
	require.NoError(t, os.WriteFile(old.files["acme/a"], []byte(copied), 0o600))

	r := open(t, old.path)
	_, err := get(repository(t, r, "acme/a"), "k")
	require.ErrorContains(t, err, "needs the migration from format 1")
	require.NoError(t, r.Close())

	r = open(t, old.path, marking)
	requireMigrated(t, r, oldRepositories...)
	require.NoError(t, repository(t, r, "acme/a").Update(func(tx *bbolt.Tx) error {
		return put(tx, ownBucket, progressKey, encode(fileProgress{Format: format + 1}))
	}))
	require.NoError(t, r.Close())
	_, err = get(repository(t, open(t, old.path, marking), "acme/a"), "k")
	require.ErrorContains(t, err, "has format 3")
}

func TestNewAndCompactedFilesAreNotMigratedAgain(t *testing.T) {
	old := newOldRoot(t)
	r := open(t, old.path, marking)
	require.NoError(t, repository(t, r, "acme/a").Compact(nil))
	require.NoError(t, set(repository(t, r, "acme/new"), "k", "v"))
	r = restored(t, backUp(t, r))
	requireMigrated(t, r, oldRepositories...)
	requireValue(t, repository(t, r, "acme/new"), "k", "v")
}

func TestAnErrorInABatchLosesNothing(t *testing.T) {
	old, calls := newOldRoot(t), 0
	_, err := Open(old.path, migrating(io.Discard, func(value []byte) ([]byte, error) {
		if calls++; calls == 24 { // the second of a batch in acme/b
			return nil, markFull(syscall.ENOSPC)
		}
		return addMark(value)
	}))
	require.ErrorIs(t, err, ErrFull)
	require.ErrorContains(t, err, "acme/b")
	require.NoError(t, open(t, old.path, marking).Close())
	requireFinished(t, old.path, oldRepositories...)
}

func TestALargeFileMigratesInBoundedBatchesAndLogsItsProgress(t *testing.T) {
	r, _ := fresh(t)
	db := repository(t, r, "acme/large")
	fill(t, db, 400) // of 200 bytes
	require.NoError(t, db.Update(func(tx *bbolt.Tx) error { return tx.Bucket(ownBucket).Delete(progressKey) }))

	var log strings.Builder
	var batches []int
	s := newSettings(nil)
	s.batchBytes = 2000
	s.stopped = func() error { batches = append(batches, 0); return nil }
	s.migrations = []Migration{{From: 1, Buckets: map[string]Rewrite{"test": func(value []byte) ([]byte, error) {
		batches[len(batches)-1]++
		return addMark(value)
	}}}}
	require.NoError(t, s.migrateFile(db.file, slog.New(slog.NewTextHandler(&log, nil))))
	require.Equal(t, slices.Repeat([]int{10}, 40), batches)
	require.Regexp(t, `(?s)records=160\n.*records=320\n$`, log.String())
	for i := range 400 {
		requireValue(t, db, fmt.Sprint("key", i), strings.Repeat("x", 200)+"+")
	}
}
