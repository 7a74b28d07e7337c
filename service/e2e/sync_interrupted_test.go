//go:build linux || darwin

package e2e

import (
	"fmt"
	"io"
	"log"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	st "anteroom/service/internal/testkit/servicetest"
)

// stalling passes on some bytes of an answer, and then nothing until the client leaves.
type stalling struct {
	io.ReadCloser
	left int
	gone <-chan struct{}
}

func (s *stalling) Read(p []byte) (int, error) {
	if s.left == 0 {
		<-s.gone
		return 0, io.ErrClosedPipe
	}
	n, err := s.ReadCloser.Read(p[:min(len(p), s.left)])
	s.left -= n
	return n, err
}

func TestHooksOverASlowLinkFinishAFirstSync(t *testing.T) {
	t.Parallel()
	s, files := st.Start(t, st.Options{}), st.Files{"docs/large.md": strings.Repeat("More than one hook has time for.\n", 3000)}
	for i := range 400 { // nor has it for their list
		files[fmt.Sprintf("docs/%d.md", i)] = fmt.Sprintln(i)
	}
	s.As(st.Admin).Land("docs", files)
	target := st.Must(url.Parse(s.URL))(t)
	slow := httptest.NewServer(&httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(target) }, FlushInterval: -1, ErrorLog: log.New(io.Discard, "", 0),
		ModifyResponse: func(r *http.Response) error {
			r.Body = &stalling{r.Body, 50 << 10, r.Request.Context().Done()}
			return nil
		},
	})
	defer slow.Close()
	w, hooks := newWorkFolder(t, s, nil).with("ANTEROOM_URL="+slow.URL), 0
	for ; len(w.files()) < len(files); hooks++ {
		require.Less(t, hooks, 60)
		require.Zero(t, w.hook("--project", "docs"))
	}
	require.Greater(t, hooks, 2)
	require.Equal(t, files, w.files())
}

// A sync is killed a seeded moment after it has written the lock, which is when files begin to move.
func TestAKilledSyncLeavesNoHalfSkill(t *testing.T) {
	t.Parallel()
	const skills, rounds = 12, 12
	// Each version has a file of its own, and lacks the last one's.
	version := func(skill, n int) st.Files {
		files := st.Files{fmt.Sprintf("only/%d.md", n): "x\n", "same.md": "same\n"}
		files["SKILL.md"] = fmt.Sprintf("---\nname: s%d\ndescription: Version %d.\n---\n", skill, n)
		for i := range 4 {
			files[fmt.Sprintf("notes/%d.md", i)] = fmt.Sprintln(skill, i, n)
		}
		return files
	}
	s, random := st.Start(t, st.Options{}), rand.New(rand.NewPCG(1, 1))
	w := newWorkFolder(t, s, nil)
	versions := func(newest int) (old int) {
		found := map[string]st.Files{}
		for name, content := range w.files() {
			parts := strings.SplitN(name, "/", 4)
			folder := strings.Join(parts[:3], "/")
			if found[folder] == nil {
				found[folder] = st.Files{}
			}
			found[folder][parts[3]] = content
		}
		if newest > 0 {
			require.Len(t, found, 2*skills)
			require.Equal(t, "mine\n", found[".claude/skills/s0"]["mine.md"])
			delete(found[".claude/skills/s0"], "mine.md")
		}
		for folder, files := range found {
			skill := st.Must(strconv.Atoi(path.Base(folder)[1:]))(t)
			if !maps.Equal(files, version(skill, newest)) {
				require.Equal(t, version(skill, newest-1), files, folder)
				old++
			}
		}
		return old
	}
	lock := func() string {
		content, _ := os.ReadFile(filepath.Join(w.dir, "anteroom.lock")) // at first there is none
		return string(content[:min(len(content), 200)])
	}
	midway := 0
	for n := range rounds {
		change := st.Files{}
		for skill := range skills {
			for name, content := range version(skill, n) {
				change[fmt.Sprintf("skills/s%d/%s", skill, name)] = content
			}
			if n > 0 {
				change[fmt.Sprintf("skills/s%d/only/%d.md", skill, n-1)] = st.Deleted
			}
		}
		s.As(st.Admin).Land("skills", change)
		before, cmd := lock(), w.command("sync")
		require.NoError(t, cmd.Start())
		require.Eventually(t, func() bool { return lock() != before }, time.Minute, time.Millisecond)
		time.Sleep(time.Duration(random.Int64N(int64(30 * time.Millisecond))))
		_, _ = cmd.Process.Kill(), cmd.Wait() // it may have finished
		if old := versions(n); old > 0 && old < 2*skills {
			midway++
		}
		w.run(0, "sync")
		require.Zero(t, versions(n))
		w.write(st.Files{".claude/skills/s0/mine.md": "mine\n"})
	}
	t.Logf("%d of %d kills fell between two skills", midway, rounds)
}

func TestASettledFolderStillHearsOfChangedSettings(t *testing.T) {
	t.Parallel()
	s := st.Start(t, st.Options{})
	s.As(st.Admin).Land("docs", st.Files{"docs/a.md": "a\n", "README.md": "read me\n"})
	w := newWorkFolder(t, s, nil)
	w.run(0, "sync")
	w.run(0, "sync")
	s.Stop()
	s.Options.Repository = st.Fields{"layout": st.Fields{"branch": "main", "projects": st.Fields{"docs": []string{"docs/"}, "skills": []string{"skills/"}}}}
	s.Start()
	require.Zero(t, w.hook())
	require.Equal(t, st.Files{"docs/a.md": "a\n"}, w.files())
}
