//go:build unix

package githttp_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"anteroom/service/internal/testkit/gittest"
	st "anteroom/service/internal/testkit/servicetest"
)

// BenchmarkClone gives the processor time of answering a whole clone of 3,000 files of 8 KB.
// Ours includes the reading of the answer, which happens in this process.
func BenchmarkClone(b *testing.B) {
	s, random := serve(b, 1), rand.New(rand.NewPCG(1, 2))
	for part := range 3 {
		files := st.Files{}
		for i := range 1000 {
			var text strings.Builder
			for text.Len() < 8000 {
				fmt.Fprintf(&text, "word%d ", random.IntN(1+random.IntN(2000)))
			}
			files[fmt.Sprintf("docs/%d/%d/%d.md", part, i/10, i)] = text.String()
		}
		s.admin.Land("docs", files)
	}
	dir, body := s.clone("--bare"), frame("want "+s.tip()+" side-band-64k no-progress", "", "done")
	gittest.Git(b, dir, "gc", "--quiet")

	backend := func() int {
		cmd := gittest.Command(dir, "http-backend")
		cmd.Stdin, cmd.Env = strings.NewReader(body), append(cmd.Env, "GIT_PROJECT_ROOT="+dir, "GIT_HTTP_EXPORT_ALL=1",
			"PATH_INFO=/git-upload-pack", "REQUEST_METHOD=POST", "CONTENT_TYPE=application/x-git-upload-pack-request")
		return len(st.Must(cmd.Output())(b))
	}
	measure := func(name string, who int, clone func() int) {
		b.Run(name, func(b *testing.B) {
			before, size := processorTime(b, who), 0
			for b.Loop() {
				size = clone()
			}
			b.ReportMetric((processorTime(b, who)-before).Seconds()*1000/float64(b.N), "cpu-ms/op")
			b.ReportMetric(float64(size)/1e6, "MB")
		})
	}
	measure("anteroom", syscall.RUSAGE_SELF, func() int { return len(s.Do(s.token, "POST", address+"/git-upload-pack", body).Body) })
	measure("http-backend", syscall.RUSAGE_CHILDREN, backend)
}

func processorTime(b *testing.B, who int) time.Duration {
	var usage syscall.Rusage
	require.NoError(b, syscall.Getrusage(who, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
