package marketplace_test

import (
	"bytes"
	"io"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/domain/internal/repository"
	"anteroom/service/internal/domain/inventory"
	"anteroom/service/internal/domain/marketplace"
	"anteroom/service/internal/git/gitstore"
	"anteroom/service/internal/host/budget"
	"anteroom/service/internal/testkit/gittest"
	st "anteroom/service/internal/testkit/servicetest"
)

// packFor is the pack of the head for a client that has some commits.
func packFor(t testing.TB, h *repository.Handle, has ...gitstore.ID) *marketplace.Pack {
	d := st.Must(marketplace.Open(t.Context(), h, "docs"))(t)
	offer := st.Must(d.Negotiate(marketplace.Request{Wants: []gitstore.ID{d.Head}, Haves: has, Thin: true}))(t)
	return st.Must(offer.Pack())(t)
}

func noise(seed byte, size int) string {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(data) // never fails
	return strings.ReplaceAll(string(data), "|", "-")
}

type writerFunc func([]byte)

func (f writerFunc) Write(p []byte) (int, error) { f(p); return len(p), nil }

func TestAPackHasWhatTheClientLacksAndNoMore(t *testing.T) {
	t.Parallel()
	s, text := newSite(t, "docs/"), noise(1, 10_000)
	s.accept(st.Files{"docs/a": text, "docs/old/b": noise(2, 10_000), "other/c": "c"})
	h, repo := s.Agent(st.Reader, api.OperationRead), gittest.NewRepo(t)
	var head gitstore.ID
	fetch := func() (objects, size int) {
		var pack bytes.Buffer
		require.NoError(t, packFor(t, h, head).Write(t.Context(), &pack))
		gittest.Pipe(t, repo.Dir, pack.String(), "index-pack", "--stdin", "--fix-thin", "--strict")
		head = st.Must(marketplace.Open(t.Context(), h, "docs"))(t).Head
		return int(pack.Bytes()[11]), pack.Len()
	}
	fetch()

	s.accept(st.Files{"docs/old/b": st.Deleted, "docs/new/b": noise(2, 10_000), "docs/a": text + "more"})
	objects, size := fetch()
	require.Equal(t, 4, objects, "the commit, the top, docs and a: not what has only moved")
	require.Less(t, size, 1000, "a is a delta")

	var edits []st.Files
	for i := range 60 {
		edits = append(edits, st.Files{"docs/a": text + strings.Repeat("x", i)})
	}
	s.accept(edits...)
	_, size = fetch()
	require.InDelta(t, 35_000, size, 10_000, "one whole version ends a chain of 50 deltas")

	repo.Git("update-ref", marketplace.Branch, head.String())
	require.Empty(t, repo.Git("fsck", "--strict", "--unreachable"))
}

func TestAPackOfLongFilesHoldsLittle(t *testing.T) {
	t.Parallel()
	s := newSite(t, "docs/")
	s.accept(st.Files{"docs/whole": noise(1, 1<<20) + strings.Repeat("x", 1<<20+1), "docs/in-chunks": noise(2, 1<<20) + strings.Repeat("x", 3<<20+1)})
	h := s.Agent(st.Reader, api.OperationRead)
	ctx, end := budget.Begin(t.Context())
	defer end()
	require.NoError(t, h.CountRequest(ctx))
	var sent bytes.Buffer
	require.NoError(t, packFor(t, h).Write(ctx, writerFunc(func(p []byte) {
		require.Greater(t, h.Job.Held(), int64(len(p)))
		require.Less(t, h.Job.Held(), int64(1<<20))
		sent.Write(p)
	})))
	gittest.Pipe(t, gittest.NewRepo(t).Dir, sent.String(), "index-pack", "--stdin", "--strict")
}

func TestAPackStopsOnceItsContentIsWithdrawn(t *testing.T) {
	t.Parallel()
	for name, withdraw := range map[string]func(site){
		"recall":    func(s site) { s.recall("docs/c", "") },
		"narrowing": func(s site) { require.NoError(t, s.Registry.Apply(s.tenants("docs/a"))) },
	} {
		s := newSite(t, "docs/")
		s.accept(st.Files{"docs/a": noise(1, 100_000), "docs/b": noise(2, 100_000), "docs/c": noise(3, 100_000)})
		pack, writes := packFor(t, s.Agent(st.Reader, api.OperationRead)), 0
		require.NoError(t, pack.Check())

		err := pack.Write(t.Context(), writerFunc(func([]byte) {
			if writes++; writes == 1 {
				withdraw(s)
			}
		}))
		require.Equal(t, []any{1, projection.Interrupted}, []any{writes, projection.CodeOf(err)}, name)
		require.Error(t, pack.Check(), name)
	}
}

func TestTheInventoryListsAClone(t *testing.T) {
	t.Parallel()
	s := newSite(t, "docs/")
	revision, h := s.accept(st.Files{"docs/a.md": "1"}), s.Agent(st.Reader, api.OperationRead)
	listed := func() []any {
		all := st.Must(inventory.Installs(t.Context(), s.As(st.Admin), api.InstallationFilter{}, api.Page{}))(t).Installs
		require.Len(t, all, 1)
		return []any{all[0].Revision, all[0].Behind}
	}
	require.NoError(t, packFor(t, h).Write(t.Context(), io.Discard))
	require.Equal(t, []any{revision, false}, listed())
	next := s.accept(st.Files{"docs/a.md": "2"})
	require.Equal(t, []any{revision, true}, listed())
	require.NoError(t, packFor(t, h).Write(t.Context(), io.Discard))
	require.Equal(t, []any{next, false}, listed())
}
