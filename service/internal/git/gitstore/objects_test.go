package gitstore

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/klauspost/compress/s2"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"anteroom/dataroot"
	"anteroom/projection"
	"anteroom/service/internal/git/gitdelta"
	"anteroom/service/internal/host/budget"
)

const blobType = plumbing.BlobObject

func noise(seed byte, size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(data)
	return data
}

func newJob(t testing.TB) *budget.Job {
	ctx, end := budget.Begin(t.Context())
	t.Cleanup(end)
	return budget.New(512 << 20).NewShare().Job(ctx)
}

// putPlain stores a file as format 1 did.
func putPlain(tx *Tx, data []byte) ID {
	id := quickHash(blobType, data)
	if !tx.Has(id) {
		key := must(tx.newKey())
		must(0, errors.Join(tx.putData(key, append([]byte{byte(blobType)}, s2.Encode(nil, data)...)), tx.index(id, key)))
	}
	return id
}

// putPacked stores a file as a pack's delta on another.
func putPacked(tx *Tx, data []byte, base ID) ID {
	o, delta := Object{quickHash(blobType, data), blobType, data, base}, gitdelta.Make(must(tx.Blob(base)), data, 2*len(data)+64)
	return must(o.ID, tx.PutDeflated(o, plainZlib.append(nil, delta), len(delta)))
}

func keepOnly(store *Store, ids ...ID) error {
	return store.Compact(func(tx *Tx) (*Marks, error) {
		var keep Marks
		for _, id := range ids {
			*keep.Of(tx, id) = 1
		}
		return &keep, nil
	})
}

func depth(tx *Tx, id ID) (n int) {
	for e := must(tx.entry(id)); e.form == formDelta; e = must(tx.entry(e.base)) {
		n++
	}
	return n
}

func dataBytes(tx *Tx) (n int) {
	for _, value := range tx.Scan(objectData, "", "") {
		n += len(value)
	}
	return n
}

func TestAnySequenceReadsBackExactly(t *testing.T) {
	undo := errors.New("undo")
	for seed := range uint64(8) {
		job := newJob(t)
		random, path := rand.New(rand.NewPCG(seed, 0)), filepath.Join(t.TempDir(), "data")
		root := must(dataroot.Open(path))
		store := New(must(root.Repository("acme/handbook"))).For(job)
		files, ids, gone := map[ID][]byte{}, []ID{}, []ID{}
		var history []Succession
		put := func(tx *Tx) {
			before, data := ID{}, noise(byte(random.Uint32()), []int{40, 3000, 70_000}[random.IntN(3)])
			if len(ids) > 0 && random.IntN(8) > 0 {
				before = ids[max(0, len(ids)-1-random.IntN(3))]
				at := random.IntN(len(files[before]))
				data = slices.Concat(files[before][:at], fmt.Append(nil, random.Uint64()), files[before][at+1:])
			}
			var id ID
			switch way := random.IntN(3); {
			case way == 0:
				id = putPlain(tx, data)
			case way == 1 && !before.IsZero():
				id = putPacked(tx, data, before)
			default:
				id = must(tx.putLike(blobType, data, before))
			}
			files[id], ids, history = data, append(ids, id), append(history, Succession{before, id})
		}
		for range 25 {
			switch random.IntN(8) {
			case 0:
				for _, id := range ids {
					if random.IntN(3) == 0 {
						gone = append(gone, id)
						delete(files, id)
					}
				}
				ids = slices.DeleteFunc(ids, func(id ID) bool { return files[id] == nil })
				history = slices.DeleteFunc(history, func(s Succession) bool { return files[s.After] == nil })
				require.NoError(t, keepOnly(store, ids...))
			case 1:
				require.NoError(t, root.Close())
				root = must(dataroot.Open(path))
				store = New(must(root.Repository("acme/handbook"))).For(job)
			case 2:
				require.NoError(t, store.Repack(history))
			case 3:
				require.Equal(t, undo, store.Update(func(tx *Tx) error {
					id := must(tx.PutBlob(fmt.Append(nil, random.Uint64())))
					must(tx.Blob(id))
					gone = append(gone, id)
					return undo
				}))
			default:
				within(t, store.Update, func(tx *Tx) { put(tx); put(tx); put(tx) })
			}
			for _, reader := range []*Store{store, store.For(nil)} {
				within(t, reader.View, func(tx *Tx) {
					if random.IntN(2) == 0 {
						tx.Private()
					}
					for _, id := range slices.Backward(ids) {
						require.True(t, bytes.Equal(files[id], must(tx.Blob(id))), "seed %d", seed)
						require.EqualValues(t, len(files[id]), must(tx.ObjectSize(id)))
					}
					for _, id := range gone {
						_, err := tx.Blob(id)
						_, openErr := tx.Open(id)
						require.Equal(t, files[id] == nil, errors.Is(err, ErrMissing) && errors.Is(openErr, ErrMissing), "seed %d", seed)
					}
					require.ElementsMatch(t, slices.Collect(maps.Keys(files)), slices.Collect(tx.Objects(ID{})))
				})
			}
		}
		require.NoError(t, root.Close())
	}
}

func TestChangesToAWideFolderCostLittleAndKeepChainsShort(t *testing.T) {
	store, files := newStore(t).For(newJob(t)), model{}
	for i := range 2000 {
		files[fmt.Sprintf("docs/page-%05d.md", i)] = Version{Regular, quickHash(blobType, fmt.Append(nil, i))}
	}
	const changes = 1000
	within(t, store.Update, func(tx *Tx) {
		root := must(tx.Edit(ID{}, files))
		start, deepest := dataBytes(tx), 0
		for i := range changes {
			root = must(tx.Edit(root, model{fmt.Sprintf("docs/page-%05d.md", i*37%2000): {Regular, quickHash(blobType, fmt.Append(nil, "new", i))}}))
			deepest = max(deepest, depth(tx, must(tx.Lookup(root, "docs")).ID))
		}
		require.Less(t, (dataBytes(tx)-start)/changes, 500, "of a tree of 80,000 bytes")
		require.Less(t, deepest, 30)
	})
}

func TestAStagedFileIsKeptAsADeltaOnTheOneItReplaces(t *testing.T) {
	store, text := newStore(t), string(noise(1, 1<<20))
	var root ID
	var objects []Object
	within(t, store.Update, func(tx *Tx) { root = must(tx.Edit(ID{}, model{"docs/a.md": file(tx, text)})) })
	within(t, store.Stage, func(tx *Tx) {
		between := must(tx.Edit(root, model{"docs/a.md": file(tx, text+"never kept")}))
		objects = must(tx.Staged(must(tx.Edit(between, model{"docs/a.md": file(tx, "A line.\n"+text)}))))
	})
	within(t, store.Update, func(tx *Tx) {
		before := dataBytes(tx)
		require.NoError(t, tx.Keep(objects))
		require.Less(t, dataBytes(tx)-before, 300)
	})
}

func TestAPacksDeltaIsNotKeptIfReadingItWouldCostTooMuch(t *testing.T) {
	within(t, newStore(t).Update, func(tx *Tx) {
		data := noise(1, 1000)
		id, deepest := must(tx.PutBlob(data)), 0
		for i := range 400 {
			data = fmt.Append(slices.Clip(data), i)
			id = putPacked(tx, data, id)
			deepest = max(deepest, depth(tx, id))
		}
		require.Equal(t, maxCost/linkCost-1, deepest)

		wide := noise(2, 1<<20)
		require.Zero(t, depth(tx, putPacked(tx, wide[:1000], must(tx.PutBlob(wide)))), "a small file on a large one")
	})
}

func TestCompactLeavesNothingOfABaseButWhatItsDeltasShare(t *testing.T) {
	path := filepath.Join(t.TempDir(), "data")
	root := must(dataroot.Open(path))
	defer root.Close()
	store, secret, shared := New(must(root.Repository("acme/handbook"))), noise(1, 500), noise(2, 100_000)
	onDisk := func() bool { // noise does not compress
		return bytes.Contains(must(os.ReadFile(must(filepath.Glob(path + "/repositories/*.db"))[0])), secret)
	}
	var first, second ID
	within(t, store.Update, func(tx *Tx) {
		first = putPacked(tx, shared, must(tx.PutBlob(slices.Concat(secret, shared))))
		second = putPacked(tx, shared[1:], first)
		require.Equal(t, 2, depth(tx, second))
	})
	require.True(t, onDisk())
	require.NoError(t, keepOnly(store, first, second))
	require.False(t, onDisk())
	within(t, store.View, func(tx *Tx) { require.Equal(t, shared[1:], must(tx.Blob(second))) })
}

func TestRepackMakesDeltasAndChunksOfWhatFormat1Stored(t *testing.T) {
	store, data, history := newStore(t), noise(1, 20_000), []Succession{{}}
	within(t, store.Update, func(tx *Tx) {
		history[0].After = putPlain(tx, make([]byte, LargeBytes+1))
		for i := range 50 {
			data = fmt.Append(slices.Clip(data), i)
			history = append(history, Succession{history[i].After, putPlain(tx, data)})
		}
	})
	require.NoError(t, store.Repack(history))
	within(t, store.View, func(tx *Tx) {
		require.Less(t, dataBytes(tx), 30_000)
		require.True(t, must(tx.Open(history[0].After)).chunked)
		for _, s := range history {
			require.NoError(t, tx.Check(s.After))
		}
	})
}

type writerFunc func([]byte)

func (w writerFunc) Write(p []byte) (int, error) {
	w(p)
	return len(p), nil
}

func open(t *testing.T, store *Store, id ID) (s Source) {
	within(t, store.View, func(tx *Tx) { s = must(tx.OpenBlob(id)) })
	return s
}

func TestObjectsOfEverySizeStream(t *testing.T) {
	store := newStore(t).For(newJob(t))
	for _, size := range []int{0, 1, LargeBytes, LargeBytes + 1, 2 * LargeBytes} {
		data := bytes.Repeat(noise(1, 1001), size/1001+1)[:size]
		id := must(store.PutFrom(blobType, int64(size), bytes.NewReader(data)))
		require.Equal(t, plumbing.ComputeHash(blobType, data), id)
		var got []byte
		require.NoError(t, open(t, store, id).Copy(t.Context(), writerFunc(func(p []byte) {
			require.True(t, size <= LargeBytes || len(p) <= chunkBytes)
			if len(got) == 0 { // this would wait for an open transaction
				require.NoError(t, keepOnly(store, id))
			}
			got = append(got, p...)
		})))
		require.True(t, bytes.Equal(data, got))
		require.True(t, bytes.Equal(data[:min(size, chunkBytes)], must(open(t, store, id).Start())))

		var before int
		within(t, store.View, func(tx *Tx) {
			before = dataBytes(tx)
			require.True(t, bytes.Equal(data, must(tx.Blob(id))))
		})
		must(store.PutFrom(blobType, int64(size), bytes.NewReader(data)))
		within(t, store.View, func(tx *Tx) { require.Equal(t, before, dataBytes(tx), "stored twice") })
		for _, wrong := range []int{size + 1, max(size, 2) - 1} {
			if _, err := store.PutFrom(blobType, int64(wrong), bytes.NewReader(data)); wrong != size {
				require.ErrorIs(t, err, ErrMalformed)
			}
		}
	}
}

func TestADamagedLargeObjectIsNeverCopiedWhole(t *testing.T) {
	store, data := newStore(t), noise(1, LargeBytes+1)
	var id ID
	within(t, store.Update, func(tx *Tx) {
		id = must(tx.PutBlob(data))
		data[chunkBytes] ^= 1
		require.NoError(t, tx.putChunks(must(tx.entry(id)).key, 0, data))
		require.ErrorIs(t, tx.Check(id), dataroot.ErrDamaged)
	})
	var got bytes.Buffer
	require.ErrorIs(t, open(t, store, id).Copy(t.Context(), &got), dataroot.ErrDamaged)
	require.Less(t, got.Len(), len(data))
	require.ErrorIs(t, store.View(func(*Tx) error { return nil }), dataroot.ErrDamaged, "it is quarantined")
}

func TestALargeObjectIsReadWholeOnlyWithinTheBudget(t *testing.T) {
	share, store := budget.New(64<<20).NewShare(), newStore(t)
	id := must(store.PutFrom(blobType, 9<<20, bytes.NewReader(make([]byte, 9<<20))))
	ctx, end := budget.Begin(t.Context())
	defer end()
	read := func(job *budget.Job) error {
		return store.For(job).View(func(tx *Tx) error { _, err := tx.Blob(id); return err })
	}
	first := share.Job(ctx)
	second, endSecond := share.Job(t.Context()).Part(t.Context())
	defer endSecond()
	require.NoError(t, read(first))
	require.Equal(t, projection.Overloaded, projection.CodeOf(read(second)))
	require.NoError(t, open(t, store.For(second), id).Copy(t.Context(), io.Discard))
}

func TestAPassGivesBackWhatItHeld(t *testing.T) {
	job := newJob(t)
	within(t, newStore(t).For(job).View, func(tx *Tx) {
		require.NoError(t, tx.Hold(1<<20))
		done := tx.Private()
		require.NoError(t, tx.Hold(8<<20))
		done()
		require.EqualValues(t, 1<<20, job.Held())
	})
	require.Zero(t, job.Held())
}

func TestALongRecordIsCompressedAndComesBackExactly(t *testing.T) {
	const notes Table[string] = "notes"
	rapid.Check(t, func(t *rapid.T) {
		text := string(bytes.Repeat([]byte(rapid.StringMatching(`[a-zé ]{1,9}`).Draw(t, "word")), rapid.IntRange(0, 2000).Draw(t, "times")))
		value := notes.Put("", &text).Value
		require.Equal(t, `"`+text+`"`, string(must(notes.Bytes(value))))
		require.Less(t, len(value), deflateFrom+4)
	})
}

func TestTheVocabularyNeverChanges(t *testing.T) {
	require.Equal(t, "0f50ef4d3414e3570537b63f16666e99760251e9", quickHash(blobType, []byte(vocabulary)).String())
}

// Whatever an entry holds, reading it gives the right bytes or reports damage.
func FuzzEntry(f *testing.F) {
	store, base := newStore(f), noise(1, 100)
	want := append(slices.Clip(base), "more"...)
	var id ID
	var key []byte
	within(f, store.Update, func(tx *Tx) {
		id = putPacked(tx, want, must(tx.PutBlob(base)))
		e := must(tx.entry(id))
		key = bytes.Clone(e.key)
		f.Add(bytes.Clone(tx.Value(objectData, string(key))))
		f.Add(must(tx.encode(Object{Type: blobType, Data: want})))
		e.base = id // a circle
		f.Add(append(e.header(0), e.body...))
	})
	undo := errors.New("undo")
	f.Fuzz(func(t *testing.T, value []byte) {
		require.Equal(t, undo, store.Update(func(tx *Tx) error {
			require.NoError(t, tx.putData(key, value))
			if got, err := tx.Blob(id); !bytes.Equal(got, want) && !errors.Is(err, ErrMalformed) {
				require.ErrorIs(t, err, dataroot.ErrDamaged)
			}
			return undo
		}))
	})
}
