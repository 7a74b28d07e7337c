package proposal_test

import (
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"anteroom/service/api"
	"anteroom/service/internal/domain/library"
	"anteroom/service/internal/domain/proposal"
	"anteroom/service/internal/testkit/domaintest"
	"anteroom/service/internal/testkit/memorytest"
	"anteroom/service/internal/testkit/needtest"
	st "anteroom/service/internal/testkit/servicetest"
)

// noise makes files of lines that neither compress nor match another seed's.
func noise(seed byte, count, size int) st.Files {
	files, random := st.Files{}, rand.NewChaCha8([32]byte{seed})
	for n := range count {
		var text strings.Builder
		for line := make([]byte, 32); text.Len() < size; {
			_, _ = random.Read(line) // it never fails
			text.WriteString(hex.EncodeToString(line) + "\n")
		}
		files[fmt.Sprintf("docs/%d.txt", n)] = text.String()
	}
	return files
}

func BenchmarkMemory(b *testing.B) {
	b.Run("creating 30 MB", func(b *testing.B) {
		const size = 30_000_000
		d := domaintest.New(b, st.Options{})
		h, in := d.As(st.Contributor), api.CreateProposal{Project: "docs", Title: "Large", Publish: true, Files: st.Edits(noise(1, 10, size/10))}
		in.Base = library.Repository(h).Revision
		var err error
		memorytest.Report(b, size, 5*size, func() { _, _, err = proposal.Create(b.Context(), h, in, "key") })
		require.NoError(b, err)
		require.NotEmpty(b, in.Files) // the request stays in memory, as it does in a server
	})
	b.Run("reading 2,000 conflicts of 64 MiB", func(b *testing.B) {
		d := domaintest.New(b, st.Options{})
		d.Land("docs", noise(1, proposal.MaxFiles, 16_000))
		p := d.Publish(d.As(st.Contributor), "docs", noise(2, proposal.MaxFiles, 16_000))
		d.Land("docs", noise(3, proposal.MaxFiles, 16_000))
		h := d.As(st.Admin)
		var err error
		memorytest.Report(b, 0, 32<<20, func() { p, err = proposal.Get(h, p.ID) })
		require.NoError(b, err)
		require.Len(b, p.Conflicts, proposal.MaxFiles)
	})
}

// This is the largest draft at a limit of 512 MiB, with both a quarter the size.
func TestTheLargestDraftCanBePublished(t *testing.T) {
	needtest.Time(t)
	t.Parallel()
	const files = 8
	s := st.Start(t, st.Options{Env: map[string]string{"ANTEROOM_MEMORY_LIMIT": "128MiB"}})
	ada, text := s.As(st.Admin), noise(1, files, proposal.MaxBytes/4/files)
	p := st.Must(ada.Propose(t.Context(), api.CreateProposal{Project: "docs", Title: "Large", Files: st.Edits(st.Files{"docs/0.txt": ""})}))(t)
	for name, content := range text {
		p = st.Must(ada.Update(t.Context(), p.ID, api.UpdateProposal{Head: p.Head, Files: st.Edits(st.Files{name: content})}))(t)
	}
	p = st.Must(ada.Update(t.Context(), p.ID, api.UpdateProposal{Head: p.Head, Publish: new(true)}))(t)
	require.Equal(t, api.Published, p.State)
}

func TestADeletedFileIsSearchedForCredentialsOnce(t *testing.T) {
	memorytest.Run(t, func() {
		const size, refused = 1 << 20, 100
		f := newFixture(t, st.Options{})
		f.Land("docs", st.Files{"docs/large.txt": strings.Repeat(" ", size)})
		files := st.Files{"docs/large.txt": st.Deleted}
		for i := range refused {
			files[fmt.Sprintf("docs/%d.md", i)] = awsKey
		}
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		require.Len(t, refusals(f.refusal("docs", files)), refused)
		runtime.ReadMemStats(&after)
		require.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(refused*size/2))
	})
}
