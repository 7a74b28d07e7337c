//go:build linux || darwin

package e2e

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/testkit/gittest"
	st "anteroom/service/internal/testkit/servicetest"
)

// operate runs a command with the service's environment, wants an exit status,
// and returns its standard output and error.
func operate(t *testing.T, s *st.Service, status int, args ...string) (stdout, stderr string) {
	t.Helper()
	var out, problem strings.Builder
	cmd := s.Command(args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = s.Dir, &out, &problem
	err := cmd.Run()
	require.Equal(t, status, cmd.ProcessState.ExitCode(), "%v: %v\n%s", args, err, &problem)
	return out.String(), problem.String()
}

func TestABadConfigurationExitsWith2AndWritesNothing(t *testing.T) {
	const secret = "too-short-a-secret"
	s := st.Prepare(t, st.Options{Binary: true, Tenant: st.Fields{"colour": "red"}, Env: map[string]string{
		"ANTEROOM_PUBLIC_HOST": "*.example.test", "ANTEROOM_RUNNER_SECRET": secret, "ANTEROOM_POLL_INTERVALL": "1s",
	}})
	_, faults := operate(t, s, 2, "serve")
	for _, want := range []string{"4 faults", "ANTEROOM_PUBLIC_HOST", "ANTEROOM_RUNNER_SECRET: is shorter", "did you mean ANTEROOM_POLL_INTERVAL?", "tenants[0].colour"} {
		require.Contains(t, faults, want)
	}
	require.NotContains(t, faults, secret)
	require.NoDirExists(t, s.DataRoot)

	s.Options = st.Options{Binary: true}
	elsewhere := t.TempDir()
	require.NoError(t, os.Symlink(elsewhere, s.DataRoot))
	_, faults = operate(t, s, 2, "serve")
	require.Contains(t, faults, "symbolic link")
	require.Empty(t, st.Must(os.ReadDir(elsewhere))(t))

	require.NoError(t, os.Remove(s.DataRoot))
	s.Start()
	_, refusal := operate(t, s, 1, "serve")
	require.Contains(t, refusal, "another process is using the data root")

	require.NoError(t, os.Rename(s.DataRoot, s.DataRoot+".moved"))
	require.Equal(t, http.StatusServiceUnavailable, s.Do(s.HealthSecret, http.MethodGet, "/api/health", "").Status)
	require.Equal(t, http.StatusServiceUnavailable, s.Do(s.Token(st.Admin), http.MethodGet, st.Base+"/files", "").Status)
}

func TestBackupAndRestore(t *testing.T) {
	s := st.Start(t, st.Options{Binary: true, TLS: true})
	ada, agent, ctx := s.As(st.Admin), s.Agent(st.Contributor), t.Context()
	receipt := ada.Land("docs", st.Files{"docs/a.md": "saved\n"}).Receipt
	open := agent.Publish("docs", "Open", st.Files{"docs/b.md": "proposed\n"})
	review := ada.Approve(open)
	draft := st.Must(agent.Propose(ctx, api.CreateProposal{Project: "docs", Title: "Draft", Files: st.Edits(st.Files{"docs/c.md": "drafted\n"})}))(t)
	link := strings.TrimPrefix(st.Must(s.Issuer.Link(st.Admin, 0))(t).Bearer, s.URL)
	require.Equal(t, http.StatusOK, s.Do("", http.MethodGet, link, "").Status)

	operate(t, s, 0, "backup", "backup.tar.gz")
	_, refusal := operate(t, s, 1, "backup", "backup.tar.gz")
	require.Contains(t, refusal, "is not replaced")
	require.Equal(t, os.FileMode(0o600), st.Must(os.Stat(filepath.Join(s.Dir, "backup.tar.gz")))(t).Mode())
	piped, _ := operate(t, s, 0, "backup", "-")
	require.NoError(t, agent.Client.RevokeOwnToken(ctx))
	ada.Land("docs", st.Files{"docs/a.md": "after the backup\n"})

	_, refusal = operate(t, s, 1, "restore", "backup.tar.gz")
	require.Contains(t, refusal, "Stop the service")
	s.Stop()
	operate(t, s, 1, "backup", "stopped.tar.gz")
	require.Empty(t, st.Must(filepath.Glob(filepath.Join(s.Dir, "*stopped*")))(t))
	_, refusal = operate(t, s, 1, "restore", "backup.tar.gz")
	require.Contains(t, refusal, "never overwrites")
	require.NoError(t, os.RemoveAll(s.DataRoot))
	restore := s.Command("restore", "-")
	restore.Stdin = strings.NewReader(piped)
	require.Contains(t, string(st.Must(restore.CombinedOutput())(t)), "every earlier token")
	s.Start()

	for _, earlier := range []st.Member{agent, ada} {
		st.Refused(earlier.Read(ctx, "docs/a.md", ""))(t, projection.Unauthenticated)
	}
	require.Equal(t, http.StatusUnauthorized, s.Do("", http.MethodGet, link, "").Status)
	ada = s.As(st.Admin)
	require.Equal(t, "saved\n", ada.Text("docs/a.md"))
	require.Equal(t, receipt, st.Must(ada.Receipt(ctx, receipt.Proposal))(t))
	require.Equal(t, "drafted\n", string(st.Must(ada.ProposedFile(ctx, draft.ID, "docs/c.md"))(t)))
	require.Equal(t, receipt.PublicKey, st.Must(ada.TryConclude(ctx, review.ID, api.Accept))(t).Receipt.PublicKey)

	var found api.Verification
	report, _ := operate(t, s, 0, "verify", "--json")
	require.NoError(t, json.Unmarshal([]byte(report), &found))
	require.Equal(t, 2, found.Repositories[0].Receipts)
	report, _ = operate(t, s, 0, "reclaim", "--tenant", st.Tenant)
	require.Regexp(t, `acme/handbook +ok +0`, report)
}

func TestARestoredCopyCatchesUpWithItsRemote(t *testing.T) {
	s := st.Start(t, st.Options{Binary: true, Remote: gittest.NewServer(t)})
	ada := s.As(st.Admin)
	ada.Land("docs", st.Files{"docs/a.md": "saved\n"})
	open := ada.Publish("docs", "Open", st.Files{"docs/a.md": "later\n"})
	operate(t, s, 0, "backup", "backup.tar.gz")
	ada.Accept(open)
	s.Stop()
	require.NoError(t, os.RemoveAll(s.DataRoot))
	operate(t, s, 0, "restore", "backup.tar.gz")
	s.Start()
	ada = s.As(st.Admin)
	st.Must(ada.Refresh(t.Context()))(t)
	require.Equal(t, "later\n", ada.Text("docs/a.md"))
	require.Equal(t, api.Accepted, st.Must(ada.Proposal(t.Context(), open.ID))(t).State)
	operate(t, s, 0, "verify")
}

func TestADamagedRepositoryIsQuarantinedAndComesBack(t *testing.T) {
	const text = "QWERTYUIOPASDFGHJKLZXCVBNM\n" // too short to be compressed
	s := st.Start(t, st.Options{Binary: true})
	ada, ctx := s.As(st.Admin), t.Context()
	ada.Land("docs", st.Files{"docs/a.md": text})
	file := st.Must(filepath.Glob(filepath.Join(s.DataRoot, "repositories", "*.db")))(t)[0]
	sam := s.As(st.Stranger)
	sam.Repository = sam.Client.Repository("rival", st.Repository)
	sam.Land("docs", st.Files{"docs/a.md": "theirs\n"})
	operate(t, s, 0, "backup", "sound.tar.gz")
	s.Stop()
	require.NoError(t, os.WriteFile(file, bytes.ReplaceAll(st.Must(os.ReadFile(file))(t), []byte("QWERTY"), []byte("AZERTY")), 0o600))
	s.Start()

	require.NotContains(t, st.Refused(ada.Read(ctx, "docs/a.md", ""))(t, projection.StorageDamaged).Detail, s.DataRoot)
	st.Refused(ada.Propose(ctx, api.CreateProposal{Project: "docs", Title: "More"}))(t, projection.StorageDamaged)
	sam.Land("docs", st.Files{"docs/a.md": "theirs, later\n"})
	require.True(t, st.Must(s.Client(s.HealthSecret).Health(ctx))(t).OK)
	require.Contains(t, string(st.Must(s.Client(s.HealthSecret).Metrics(ctx))(t)), `anteroom_repositories{state="damaged"} 1`)
	report, _ := operate(t, s, 1, "verify")
	require.Regexp(t, `acme/handbook +storage_damaged.*\nrival/handbook +ok`, report)
	_, warning := operate(t, s, 1, "backup", "rest.tar.gz")
	require.Contains(t, warning, "acme/handbook")
	require.FileExists(t, filepath.Join(s.Dir, "rest.tar.gz"))

	s.Stop()
	one := []string{"restore", "--tenant", st.Tenant, "--repository", st.Repository, "sound.tar.gz"}
	_, refusal := operate(t, s, 1, one...)
	require.Contains(t, refusal, "first move "+file)
	require.NoError(t, os.Rename(file, filepath.Join(s.Dir, "damaged.db")))
	operate(t, s, 0, one...)
	s.Start()
	require.Equal(t, text, ada.Text("docs/a.md"))
	require.Equal(t, "theirs, later\n", sam.Text("docs/a.md"))
	operate(t, s, 0, "verify")
}

func TestStockGitClonesAnExport(t *testing.T) {
	s := st.Start(t, st.Options{Binary: true})
	ada := s.As(st.Admin)
	ada.Land("docs", st.Files{"docs/a.md": "first\n"})
	commit := ada.Land("docs", st.Files{"docs/a.md": "second\r\n"}).Commit
	open := ada.Publish("docs", "Open", st.Files{"docs/b.md": "proposed\n"})

	operate(t, s, 2, "export", "handbook.bundle")
	operate(t, s, 1, "export", "--tenant", st.Tenant, "--repository", "absent", "handbook.bundle")
	operate(t, s, 0, "export", "--tenant", st.Tenant, "--repository", st.Repository, "handbook.bundle")
	gittest.Git(t, s.Dir, "clone", "handbook.bundle")
	clone := filepath.Join(s.Dir, "handbook")
	gittest.Git(t, clone, "fsck", "--strict")
	require.Equal(t, commit, gittest.Git(t, clone, "rev-parse", "HEAD"))
	require.Equal(t, open.Head, gittest.Git(t, clone, "rev-parse", "origin/"+open.Branch))
	require.Equal(t, "second\r\n", string(st.Must(os.ReadFile(filepath.Join(clone, "docs", "a.md")))(t)))
}

func TestALargeFileStreamsAndIsCutWhereItIsDamaged(t *testing.T) {
	const marker = "QWERTYUIOPASDFGHJKLZXCVBNM" // occurs once, so it is not compressed
	content := "\x89PNG\r\n\x1a\n" + strings.Repeat("filler ", 1<<20) + marker + strings.Repeat("filler ", 1<<16)
	forge := gittest.NewServer(t)
	forge.Commit(gittest.Main, "Add a picture", map[string]string{"docs/large.png": content})
	s := st.Start(t, st.Options{Binary: true, Remote: forge})
	ada, url := s.As(st.Admin), st.Base+"/files/docs/large.png"
	st.Must(ada.Refresh(t.Context()))(t)
	whole := s.Do(ada.Token, http.MethodGet, url, "")
	require.True(t, whole.Body == content)
	etag := `"` + forge.Git("rev-parse", "main:docs/large.png") + `"`
	headers := func(h http.Header) []string {
		return []string{h.Get("Content-Type"), h.Get("Content-Length"), h.Get("ETag")}
	}
	require.Equal(t, []string{"image/png", strconv.Itoa(len(content)), etag}, headers(whole.Header))

	s.Stop()
	file := st.Must(filepath.Glob(filepath.Join(s.DataRoot, "repositories", "*.db")))(t)[0]
	require.NoError(t, os.WriteFile(file, bytes.ReplaceAll(st.Must(os.ReadFile(file))(t), []byte("QWERTY"), []byte("AZERTY")), 0o600))
	s.Start()
	// These two do not meet the damage, since they do not read that far.
	require.Equal(t, headers(whole.Header), headers(s.Do(ada.Token, http.MethodHead, url, "").Header))
	require.Equal(t, http.StatusNotModified, s.Do(ada.Token, http.MethodGet, url, "", "If-None-Match", etag).Status)

	request := st.Must(http.NewRequestWithContext(t.Context(), http.MethodGet, s.URL+url, nil))(t)
	request.Header.Set("Authorization", "Bearer "+ada.Token)
	response, err := st.NewHTTPClient(nil).Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	_, err = io.Copy(io.Discard, response.Body)
	require.ErrorIs(t, err, io.ErrUnexpectedEOF)
	st.Refused(ada.Read(t.Context(), "docs/large.png", ""))(t, projection.StorageDamaged)
}
