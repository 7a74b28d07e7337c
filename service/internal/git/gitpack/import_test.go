package gitpack_test

import (
	"bytes"
	"compress/flate"
	"compress/zlib"
	"context"
	"crypto/sha1"
	"encoding/binary"
	"hash/adler32"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.etcd.io/bbolt"

	"anteroom/projection"
	"anteroom/service/internal/git/gitpack"
	"anteroom/service/internal/git/gitstore"
	"anteroom/service/internal/host/budget"
	"anteroom/service/internal/testkit/gittest"
)

// packed writes one entry by hand. base is the id that a delta builds on.
func packed(kind plumbing.ObjectType, declared int, base, data []byte) []byte {
	entry := bytes.NewBuffer(binary.AppendUvarint([]byte{0x80 | byte(kind)<<4 | byte(declared&15)}, uint64(declared>>4)))
	entry.Write(base)
	z := zlib.NewWriter(entry)
	_, _ = z.Write(data)
	_ = z.Close()
	return entry.Bytes()
}

func blob(text string) []byte { return packed(plumbing.BlobObject, len(text), nil, []byte(text)) }

func blobID(text string) ID { return plumbing.ComputeHash(plumbing.BlobObject, []byte(text)) }

func deltaOn(base string, delta []byte) []byte {
	id := blobID(base)
	return packed(plumbing.REFDeltaObject, len(delta), id[:], delta)
}

func delta(from, to string) []byte {
	return deltaOn(from, packfile.DiffDelta([]byte(from), []byte(to)))
}

// deltaBack turns one byte into "x". distance says how far back its base lies.
func deltaBack(distance ...byte) []byte {
	return packed(plumbing.OFSDeltaObject, 4, distance, []byte{1, 1, 1, 'x'})
}

func unsealed(count int, entries ...[]byte) []byte {
	return append(binary.BigEndian.AppendUint32([]byte("PACK\x00\x00\x00\x02"), uint32(count)), slices.Concat(entries...)...)
}

func seal(pack []byte) []byte {
	sum := sha1.Sum(pack)
	return slices.Concat(pack, sum[:])
}

func pack(entries ...[]byte) []byte { return seal(unsealed(len(entries), entries...)) }

func TestImportStoresWhatGitPacked(t *testing.T) {
	repo := history(t, 30, 40)
	for name, flags := range map[string][]string{"deltas by offset": {"--delta-base-offset"}, "deltas by id": nil} {
		t.Run(name, func(t *testing.T) {
			assert.ElementsMatch(t, needed(repo, "main"), stored(t, imported(t, packOf(t, repo, "main", flags...))))
		})
	}
	t.Run("thin", func(t *testing.T) {
		thin := packOf(t, repo, "main ^main~5", "--thin", "--delta-base-offset")
		require.ErrorIs(t, gitpack.Import(t.Context(), newStore(t), bytes.NewReader(thin), gitpack.Limits{}), gitstore.ErrMissing)

		store := imported(t, packOf(t, repo, "main~5"))
		require.NoError(t, gitpack.Import(t.Context(), store, bytes.NewReader(thin), gitpack.Limits{}))
		assert.ElementsMatch(t, needed(repo, "main"), stored(t, store))
	})
}

func TestImportTakesDeltasBeforeTheirBase(t *testing.T) {
	store := imported(t, pack(delta("second", "third"), delta("first", "second"), blob("first"), blob("")))
	assert.ElementsMatch(t,
		[]string{blobID("first").String(), blobID("second").String(), blobID("third").String(), blobID("").String()},
		stored(t, store))
}

func TestImportFindsABaseByItsDistance(t *testing.T) {
	store := imported(t, pack(blob("a"), deltaBack(byte(len(blob("a"))))))
	assert.ElementsMatch(t, []string{blobID("a").String(), blobID("x").String()}, stored(t, store))
}

func TestImportRefusesBeforeStoring(t *testing.T) {
	good := pack(blob("12345"), delta("12345", "1234567890"))
	flipped := slices.Clone(good)
	flipped[15] ^= 1
	exact := gitpack.Limits{PackBytes: int64(len(good)), InflatedBytes: 5 + 13, Objects: 2} // the delta is longer than its result
	require.NoError(t, gitpack.Import(t.Context(), newStore(t), bytes.NewReader(good), exact))

	for name, c := range map[string]struct {
		pack   []byte
		limits gitpack.Limits
		want   error
	}{
		"packed bytes":       {good, gitpack.Limits{PackBytes: exact.PackBytes - 1}, gitpack.ErrTooLarge},
		"inflated bytes":     {good, gitpack.Limits{InflatedBytes: exact.InflatedBytes - 1}, gitpack.ErrTooLarge},
		"objects":            {good, gitpack.Limits{Objects: 1}, gitpack.ErrTooLarge},
		"declared count":     {pack: seal(unsealed(1 << 30)), want: gitpack.ErrTooLarge},
		"declared size":      {pack: pack(blob("a"), packed(plumbing.BlobObject, 1<<40, nil, nil)), want: gitpack.ErrTooLarge},
		"size of a result":   {pack: pack(blob("a"), deltaOn("a", binary.AppendUvarint([]byte{1}, 1<<63))), want: gitpack.ErrTooLarge},
		"a huge folder":      {pack: pack(blob("a"), packed(plumbing.TreeObject, 17<<20, nil, nil)), want: gitpack.ErrTooLarge},
		"more than declared": {pack: pack(blob("a"), packed(plumbing.BlobObject, 1, nil, []byte("bc"))), want: gitstore.ErrMalformed},
		"less than declared": {pack: pack(blob("a"), packed(plumbing.BlobObject, 3, nil, []byte("bc"))), want: gitstore.ErrMalformed},
		"unknown type":       {pack: pack(blob("a"), packed(5, 0, nil, nil)), want: gitstore.ErrMalformed},
		"not a pack":         {pack: seal([]byte("KCAP\x00\x00\x00\x02\x00\x00\x00\x00")), want: gitstore.ErrMalformed},
		"later version":      {pack: seal([]byte("PACK\x00\x00\x00\x09\x00\x00\x00\x00")), want: gitstore.ErrMalformed},
		"its own base":       {pack: pack(blob("a"), deltaBack(0)), want: gitstore.ErrMalformed},
		"base before start":  {pack: pack(blob("a"), deltaBack(0x7f)), want: gitstore.ErrMalformed},
		"endless distance":   {pack: pack(blob("a"), deltaBack(bytes.Repeat([]byte{0xff}, 20)...)), want: gitstore.ErrMalformed},
		"too few objects":    {pack: seal(unsealed(2, blob("a"))), want: gitstore.ErrMalformed},
		"flipped bit":        {pack: flipped, want: gitstore.ErrMalformed},
		"cut short":          {pack: good[:len(good)-1], want: gitstore.ErrMalformed},
		"nothing":            {want: gitstore.ErrMalformed},
	} {
		t.Run(name, func(t *testing.T) {
			store := newStore(t)
			require.ErrorIs(t, gitpack.Import(t.Context(), store, bytes.NewReader(c.pack), c.limits), c.want)
			assert.Empty(t, stored(t, store))
		})
	}
}

func TestImportRefusesAnEntryThatCopiesFromAnEarlierPack(t *testing.T) {
	const text = "Another store."
	earlier := text + strings.Repeat(" ", 16<<10-len(text)) // the size of go-git's pooled buffers
	imported(t, pack(blob(earlier), blob(earlier), blob(earlier)))

	// The zlib header declares no dictionary, but the data needs one.
	entry := bytes.NewBuffer([]byte{byte(plumbing.BlobObject)<<4 | byte(len(text)), 0x78, 0x9c})
	z, err := flate.NewWriterDict(entry, flate.BestCompression, []byte(earlier))
	require.NoError(t, err)
	_, _ = z.Write([]byte(text))
	require.NoError(t, z.Close())
	bad := pack(binary.BigEndian.AppendUint32(entry.Bytes(), adler32.Checksum([]byte(text))))

	store := newStore(t)
	require.ErrorIs(t, gitpack.Import(t.Context(), store, bytes.NewReader(bad), gitpack.Limits{}), gitstore.ErrMalformed)
	assert.Empty(t, stored(t, store))
}

// watchedDB calls committed after each write.
type watchedDB struct {
	gitstore.DB
	committed func()
}

func (db watchedDB) Update(fn func(*bbolt.Tx) error) error {
	defer db.committed()
	return db.DB.Update(fn)
}

func TestImportCommitsInBatchesAndCanBeRepeated(t *testing.T) {
	objects := make([]gitstore.Object, 5000)
	for i := range objects {
		objects[i] = gitstore.Object{Type: plumbing.BlobObject, Data: []byte(strconv.Itoa(i))}
	}
	many, err := written(t, objects)
	require.NoError(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	store := gitstore.New(watchedDB{newDB(t), cancel})

	require.ErrorIs(t, gitpack.Import(ctx, store, bytes.NewReader(many), gitpack.Limits{}), context.Canceled)
	assert.Len(t, stored(t, store), 4096)
	require.NoError(t, gitpack.Import(t.Context(), store, bytes.NewReader(many), gitpack.Limits{}))
	assert.Len(t, stored(t, store), len(objects))
}

// Whatever a remote sends, it is refused or stored under its true ids, and
// walking it ends.
func FuzzImport(f *testing.F) {
	id := blobID("a")
	tree := append([]byte("100644 a\x00"), id[:]...)
	f.Add(unsealed(2, blob("a"), packed(plumbing.TreeObject, len(tree), nil, tree)))
	f.Add(unsealed(2, delta("first", "second"), blob("first")))
	f.Add(unsealed(1, deltaBack(0)))
	f.Add(unsealed(2, blob("a"), deltaBack(byte(len(blob("a"))))))
	f.Add(unsealed(2, packed(plumbing.TagObject, 1, nil, []byte("x")), packed(plumbing.CommitObject, 0, nil, nil)))
	f.Fuzz(func(t *testing.T, body []byte) {
		store := newStore(t)
		if gitpack.Import(t.Context(), store, bytes.NewReader(seal(body)), gitpack.Limits{InflatedBytes: 1 << 20}) != nil {
			return
		}
		all := stored(t, store)
		for _, tip := range all {
			ids, _ := reachable(store, []ID{plumbing.NewHash(tip)}, nil)
			require.Subset(t, all, ids)
		}
	})
}

func TestImportKeepsDeltas(t *testing.T) {
	pack, db := packOf(t, history(t, 30, 400), "main", "--delta-base-offset"), newDB(t)
	require.NoError(t, gitpack.Import(t.Context(), gitstore.New(db), bytes.NewReader(pack), gitpack.Limits{}))
	assert.Less(t, db.Size(), int64(3*len(pack)), "though most entries are smaller than their place in the index")
}

func TestLargeFilesAndTheirDeltasGoInAndOut(t *testing.T) {
	var rows strings.Builder
	for i := 0; rows.Len() < gitstore.LargeBytes+1000; i++ {
		rows.WriteString(strconv.Itoa(i) + ",a row of a table\n")
	}
	repo, text := gittest.NewRepo(t), rows.String()
	for _, version := range []string{text, text[len(text)/2:] + text[:len(text)/2], text[:len(text)-2000], text + "last\n"} {
		repo.Commit(gittest.Main, "Edit", map[string]string{"table.csv": version})
	}
	store := imported(t, packOf(t, repo, "main", "--delta-base-offset"))
	require.ElementsMatch(t, needed(repo, "main"), stored(t, store))

	var bundle bytes.Buffer
	require.NoError(t, gitpack.WriteBundle(t.Context(), &bundle, store, map[string]ID{gittest.Main: idOf(t, repo, "main")}, gittest.Main))
	other := gittest.NewRepo(t)
	_, pack, _ := strings.Cut(bundle.String(), "\n\n")
	gittest.Pipe(t, other.Dir, pack, "index-pack", "--stdin", "--strict")
	require.Equal(t, needed(repo, "main"), needed(other, repo.Git("rev-parse", "main")))
}

func TestImportDoesNotStorePadding(t *testing.T) {
	entry := bytes.NewBuffer([]byte{byte(plumbing.BlobObject)<<4 | 1})
	z := zlib.NewWriter(entry)
	_, _ = z.Write([]byte("a"))
	for range 100_000 {
		require.NoError(t, z.Flush())
	}
	require.NoError(t, z.Close())
	db := newDB(t)
	require.NoError(t, gitpack.Import(t.Context(), gitstore.New(db), bytes.NewReader(pack(entry.Bytes())), gitpack.Limits{}))
	assert.Less(t, db.Size(), int64(entry.Len()/4))
	assert.Equal(t, []string{blobID("a").String()}, stored(t, gitstore.New(db)))
}

func TestImportNeedsFreeMemoryAndGivesItBack(t *testing.T) {
	share, large := budget.New(16<<20).NewShare(), packOf(t, history(t, 30, 2), "main")
	busy, endBusy := share.Job(t.Context()).Part(t.Context())
	require.NoError(t, busy.Reserve(3<<20))
	store := newStore(t).For(share.Job(t.Context()))
	require.Equal(t, projection.Overloaded, projection.CodeOf(gitpack.Import(t.Context(), store, bytes.NewReader(large), gitpack.Limits{})))
	endBusy()
	for range 2 {
		require.NoError(t, gitpack.Import(t.Context(), store, bytes.NewReader(large), gitpack.Limits{}))
	}
}
