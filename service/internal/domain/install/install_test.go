package install_test

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/domain/install"
	"anteroom/service/internal/testkit/domaintest"
	"anteroom/service/internal/testkit/gittest"
	st "anteroom/service/internal/testkit/servicetest"
)

func holding(t testing.TB, n int, name func(int) string) *domaintest.Domain {
	forge, files := gittest.NewServer(t), st.Files{}
	for i := range n {
		files[name(i)] = "text\n"
	}
	forge.Commit(gittest.Main, "Start", files)
	return domaintest.New(t, st.Options{Remote: forge})
}

func document(i int) string { return fmt.Sprintf("docs/%d/%d.md", i%10, i) }

func TestThePartsTogetherAreThePlan(t *testing.T) {
	t.Parallel()
	for _, names := range [][]string{{"private/%d.md"}, {"docs/%d.md"}, {"docs/-/.git%d/Jenkinsfile"}, {"skills/%d/SKILL.md", "docs/%d/Jenkinsfile"}} {
		h := holding(t, 900, func(i int) string { return fmt.Sprintf(names[i%len(names)], i) }).As(st.Reader)
		outline := st.Must(install.Outline(h, install.Selection{}, install.Checkout{}))(t)
		var parts, whole bytes.Buffer
		require.NoError(t, install.WriteParts(t.Context(), h, install.Selection{}, api.DownloadParts{Parts: outline.Parts}, &parts))
		want := api.Install{Snapshot: outline.Snapshot, Projects: []string{"docs", "skills"}, Files: []api.InstallFile{}, Skipped: []api.Skipped{}}
		for _, id := range outline.Parts {
			var (
				size int
				part api.InstallPart
			)
			st.Must(fmt.Fscanln(&parts, &size))(t)
			content := parts.Next(size)
			require.Equal(t, id, fmt.Sprintf("%x", sha256.Sum256(content)))
			require.NoError(t, json.Unmarshal(content, &part))
			want.Files, want.Skipped = append(want.Files, part.Files...), append(want.Skipped, part.Skipped...)
		}
		require.Equal(t, names[0] == "private/%d.md", len(want.Files)+len(want.Skipped) < 900)
		require.NoError(t, install.WritePlan(t.Context(), h, install.Selection{}, &whole))
		require.Equal(t, string(st.Must(json.Marshal(want))(t))+"\n", whole.String())
	}
}

func TestAChangeAltersFewPartsAndAnotherProjectsNone(t *testing.T) {
	d := holding(t, 3000, document)
	agent := d.Agent(st.Contributor)
	before := st.Must(install.Outline(agent, install.Selection{}, install.Checkout{}))(t)
	require.Greater(t, len(before.Parts), 10)

	revision := d.Land("skills", st.Files{"skills/a.md": "hidden\n"}).Commit
	allocations := testing.AllocsPerRun(1, func() { st.Must(install.Outline(agent, install.Selection{}, install.Checkout{}))(t) })
	require.Less(t, allocations, 500.0, "it walks no tree")
	same := st.Must(install.Outline(agent, install.Selection{}, install.Checkout{}))(t)
	require.Equal(t, revision, same.Revision)
	require.Same(t, &before.Parts[0], &same.Parts[0], "it is the one that was remembered")

	// What was made for somebody who sees more is not given out.
	wider := st.Must(install.Outline(d.As(st.Reader), install.Selection{}, install.Checkout{}))(t).Parts
	var out bytes.Buffer
	require.Equal(t, projection.Interrupted, projection.CodeOf(install.WriteParts(t.Context(), agent, install.Selection{}, api.DownloadParts{Parts: wider}, &out)))
	require.Zero(t, out.Len())

	d.Land("docs", st.Files{"docs/3/new.md": "new\n"})
	fresh := slices.DeleteFunc(slices.Clone(st.Must(install.Outline(agent, install.Selection{}, install.Checkout{}))(t).Parts), func(id string) bool { return slices.Contains(before.Parts, id) })
	require.NotEmpty(t, fresh)
	require.LessOrEqual(t, len(fresh), 3)
	require.Equal(t, before.Parts, st.Must(install.Outline(agent, install.Selection{Revision: before.Revision}, install.Checkout{}))(t).Parts)
}

func TestAPlanPastItsLimitsIsRefused(t *testing.T) {
	t.Parallel()
	long := "docs/" + strings.Repeat(strings.Repeat("a", 240)+"/", 4)
	_, err := install.Outline(holding(t, install.MaxPathBytes/len(long), func(i int) string { return fmt.Sprint(long, i) }).As(st.Reader), install.Selection{}, install.Checkout{})
	require.Equal(t, projection.TooLarge, projection.CodeOf(err))
}

// BenchmarkLargestPlans reports the most memory that was live, beside what the step asks for.
func BenchmarkLargestPlans(b *testing.B) {
	pad := strings.Repeat("X", 56)
	for name, path := range map[string]func(int) string{
		"documents": func(i int) string { return fmt.Sprintf("docs/%s/%05d/%d.md", pad, i/2, i) },
		"skills": func(i int) string {
			return fmt.Sprintf("skills/%s%05d/%s", pad, i/2, []string{"SKILL.md", "a.md"}[i%2])
		},
		"skipped": func(i int) string { return fmt.Sprintf("docs/%s/%05d/%d.jenkinsfile", pad[:50], i/100, i) },
	} {
		b.Run(name, func(b *testing.B) {
			h := holding(b, install.MaxFiles, path).As(st.Reader)
			for b.Loop() {
				asked, kept, err := install.Build(h, func(build func()) { b.ReportMetric(float64(peakOf(build))/(1<<20), "MiB-live") })
				require.NoError(b, err)
				b.ReportMetric(float64(asked)/(1<<20), "MiB-asked")
				b.ReportMetric(float64(kept)/(1<<20), "MiB-kept")
			}
		})
	}
}

func peakOf(fn func()) (peak uint64) {
	defer debug.SetGCPercent(debug.SetGCPercent(5))
	live := func() uint64 {
		sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
		metrics.Read(sample)
		return sample[0].Value.Uint64()
	}
	runtime.GC()
	base, done := live(), make(chan struct{})
	go func() { defer close(done); fn() }()
	for {
		select {
		case <-done:
			return max(peak, base) - base
		case <-time.After(time.Millisecond):
			peak = max(peak, live())
		}
	}
}
