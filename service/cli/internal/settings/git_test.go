package settings

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const oddProgram = `it's "my" $HOME/ante room`

// gitHome has a configuration, and a program that answers as a helper.
func gitHome(t *testing.T, config string) (home string, environ []string) {
	home = tree{".gitconfig": config, oddProgram: "#!/bin/sh\n[ \"$*\" = 'git-credential get' ] && printf 'username=u\\npassword=fresh\\n'"}.in(t)
	require.NoError(t, os.Chmod(filepath.Join(home, oddProgram), 0o755))
	return home, []string{"HOME=" + home, "PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "GIT_TERMINAL_PROMPT=0"}
}

// Not parallel: a script that one test is writing cannot be run while another forks.
func TestGitAsksOnlyOurHelperAndOnlyForTheService(t *testing.T) {
	const config = "# mine\n[credential]\n\thelper = store\n"
	home, environ := gitHome(t, config)
	const stored = "https://u:stale@anteroom.example.test\nhttps://u:other@anteroom.example.test%3a8443\n"
	require.NoError(t, os.WriteFile(filepath.Join(home, ".git-credentials"), []byte(stored), 0o600))
	credential := func(action, input string) string {
		command := exec.Command("git", "credential", action)
		command.Dir, command.Env, command.Stdin = home, environ, strings.NewReader(input)
		output, err := command.Output()
		require.NoError(t, err)
		return string(output)
	}
	setUp := func(program string) Status {
		before := treeAt(t, home)
		helper := PlanGitHelper(t.Context(), environ, origin, filepath.Join(home, program))
		require.Equal(t, before, treeAt(t, home))
		helper.Write(t.Context())
		return helper.Status
	}
	assert.Equal(t, []Status{Added, Updated, Present}, []Status{setUp("moved"), setUp(oddProgram), setUp(oddProgram)})
	assert.True(t, strings.HasPrefix(treeAt(t, home)[".gitconfig"], config))
	assert.NotContains(t, treeAt(t, home)[".gitconfig"], "moved")

	answer := credential("fill", "url="+origin+"/git/acme/handbook/docs.git\n")
	assert.Contains(t, answer, "password=fresh")
	credential("approve", answer)
	assert.Equal(t, stored, treeAt(t, home)[".git-credentials"])
	assert.Contains(t, credential("fill", "url="+origin+":8443/x.git\n"), "password=other")

	// A helper that was added since is put before ours.
	later := treeAt(t, home)[".gitconfig"] + "[credential \"https://*.example.test\"]\n\thelper = store\n"
	require.NoError(t, os.WriteFile(filepath.Join(home, ".gitconfig"), []byte(later), 0o666))
	assert.Equal(t, []Status{Updated, Present}, []Status{setUp(oddProgram), setUp(oddProgram)})
	credential("approve", answer)
	assert.Equal(t, stored, treeAt(t, home)[".git-credentials"])
}

func TestWhatKeepsGitsHelperFromCountingIsSaid(t *testing.T) {
	t.Parallel()
	for config, reason := range map[string]string{
		"[credential \"" + origin + "\"]\n\tusername = u\n[credential]\n\thelper = store\n": "another comes later",
		"[broken": "bad config line",
	} {
		_, environ := gitHome(t, config)
		helper := PlanGitHelper(t.Context(), environ, origin, "/bin/anteroom")
		helper.Write(t.Context())
		assert.Equal(t, LeftAlone, helper.Status)
		assert.Contains(t, helper.Reason, reason)
		assert.Contains(t, helper.ByHand, `helper = "!'/bin/anteroom' git-credential"`)
	}
}

func TestGitTrustsWhatTheSignInTrusts(t *testing.T) {
	t.Parallel()
	const config = "[http]\n\tsslCAInfo = /company.pem\n"
	setUp := func(home, file string) Status {
		environ := []string{"HOME=" + home, "GIT_CONFIG_NOSYSTEM=1"}
		trust := PlanGitTrust(t.Context(), environ, origin, "/sign-in", file)
		if trust == nil {
			return ""
		}
		trust.Write(t.Context())
		return trust.Status
	}
	home := tree{".gitconfig": config}.in(t)
	assert.Equal(t, []Status{"", Added, Present}, []Status{setUp(home, ""), setUp(home, "/sign-in/ca.pem"), setUp(home, "/sign-in/ca.pem")})
	section := "[http \"" + origin + "\"]\n\tsslCAInfo = "
	assert.Equal(t, config+section+"/sign-in/ca.pem\n", treeAt(t, home)[".gitconfig"])
	assert.Equal(t, Updated, setUp(home, ""))
	assert.Equal(t, config, treeAt(t, home)[".gitconfig"])

	own := tree{".gitconfig": section + "/mine.pem\n"}
	home = own.in(t)
	assert.Equal(t, []Status{"", Present}, []Status{setUp(home, ""), setUp(home, "/sign-in/ca.pem")})
	assert.Equal(t, own[".gitconfig"], treeAt(t, home)[".gitconfig"])
}
