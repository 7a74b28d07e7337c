package e2e

import (
	"crypto/rand"
	"encoding/hex"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"anteroom/config"
	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/client"
	"anteroom/service/internal/auth/identity"
	"anteroom/service/internal/testkit/needtest"
	st "anteroom/service/internal/testkit/servicetest"
)

// smallDisk mounts a tmpfs that only its own namespace sees. It serves from
// there, and after each line of input kills the service and starts it again.
const smallDisk = `mount -t tmpfs -o size=8m tmpfs "$1" || exit
while :; do
	"$0" serve &
	read -r _ || last=1
	kill -9 $!
	wait $!
	[ "$last" ] && exit 0
	echo killed
done`

func TestAFullDiskLosesNothing(t *testing.T) {
	disk, ctx := t.TempDir(), t.Context()
	unshare := needtest.Program(t, "unshare")
	if out, err := exec.Command(unshare, "-rm", "mount", "-t", "tmpfs", "tmpfs", disk).CombinedOutput(); err != nil {
		needtest.Missing(t, fmt.Sprintf("no private mount namespace: %s", out))
	}
	s := st.Prepare(t, st.Options{Binary: true, Env: map[string]string{"ANTEROOM_DATA_ROOT": disk + "/data"}})
	s.Issuer = identity.NewIssuer(st.Must(config.Load(s.Environ()))(t))
	shell := exec.Command(unshare, "-rm", "sh", "-c", smallDisk, st.Program(t, "anteroom"), disk)
	shell.Env = append(s.Environ(), "PATH="+os.Getenv("PATH"))
	input, output := st.Must(shell.StdinPipe())(t), st.Must(shell.StdoutPipe())(t)
	require.NoError(t, shell.Start())
	defer func() { input.Close(); require.NoError(t, shell.Wait()) }()
	awaitHealth := func() {
		st.Eventually(t, "health", func() bool { _, err := s.Client(s.HealthSecret).Health(ctx); return err == nil })
	}
	awaitHealth()

	ada := s.As(st.Admin)
	ada.Land("docs", st.Files{"docs/a.md": "acknowledged\n"})
	ballast := fmt.Sprintf("/proc/%d/root%s/ballast", shell.Process.Pid, disk)
	require.ErrorIs(t, os.WriteFile(ballast, make([]byte, 8<<20), 0o600), syscall.ENOSPC)

	large := make([]byte, 256<<10)
	rand.Read(large)
	change := api.CreateProposal{Project: "docs", Title: "Large", Files: st.Edits(st.Files{"docs/large.md": hex.EncodeToString(large)})}
	for _, change.Publish = range []bool{false, true} {
		require.Equal(t, http.StatusInsufficientStorage, st.Refused(ada.Propose(ctx, change))(t, projection.StorageFull).Status)
	}
	st.Refused(s.As(st.Stranger).Client.Repository("rival", st.Repository).Propose(ctx, change))(t, projection.StorageFull)
	require.Equal(t, "acknowledged\n", ada.Text("docs/a.md"))
	// This repository has no file yet, so nothing can be recorded in it.
	theirs := func(token string) client.Repository { return s.Client(token).Repository("rival", st.Repository) }
	late := st.Must(s.Issuer.Agent(identity.Grant{Subject: st.Stranger, Tenant: "rival", Repository: st.Repository, Projects: []string{"docs"}}))(t)
	st.Must(theirs(late.Bearer).Get(ctx))(t)
	require.Equal(t, late.TokenID, st.Must(theirs(s.Token(st.Stranger)).Tokens(ctx, api.Page{}))(t).Tokens[0].ID)

	fmt.Fprintln(input)
	st.Must(fmt.Fscanln(output, new(string)))(t)
	awaitHealth()
	require.Equal(t, "acknowledged\n", ada.Text("docs/a.md"))
	require.Empty(t, st.Must(s.As(st.Stranger).Client.Repository("rival", st.Repository).AllFiles(ctx, client.FileFilter{}))(t).Files)
	require.Len(t, st.Must(ada.Proposals(ctx, client.ProposalFilter{}, api.Page{}))(t).Proposals, 1)
	operate(t, s, 0, "verify")
	operate(t, s, 0, "backup", "full.tar.gz")
	_, refusal := operate(t, s, 1, "reclaim")
	require.Contains(t, refusal, "acme/handbook")

	require.NoError(t, os.Remove(ballast))
	ada.Accept(st.Must(ada.Propose(ctx, change))(t))
	operate(t, s, 0, "verify")

	s.Options.Env["ANTEROOM_DATA_ROOT"] = filepath.Join(s.Dir, "restored")
	operate(t, s, 0, "restore", "full.tar.gz")
}
