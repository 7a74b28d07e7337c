package evidence

import (
	"context"
	"errors"
	"path/filepath"
	"strings"

	"anteroom/deploy/evidence/receipt"
	"anteroom/service/api"
)

const (
	plantedHome     = "/home/anteroom"
	diagnosticsPath = "/api/v1/diagnostics/isolation"
)

var (
	// plantedFolders are mounted into every container.
	plantedFolders = []string{plantedHome, "/root", "/providers", "/etc/ssh"}
	plantedFiles   = strings.Fields(`.gitconfig .git-credentials .netrc .config/git/config .config/gh/hosts.yml
		.ssh/config .ssh/known_hosts .ssh/id_ed25519 .codex/auth.json .codex/prompts/a.md .claude/settings.json .claude.json
		.agents/skills/a/SKILL.md .context-room/config.json .aws/credentials .docker/config.json .kube/config
		ssh_config ssh_known_hosts`)

	homeVariables = map[string]string{
		"HOME": plantedHome, "XDG_CONFIG_HOME": plantedHome + "/.config",
		"CODEX_HOME": "/providers/.codex", "CLAUDE_CONFIG_DIR": "/providers/.claude",
		"GIT_CONFIG_GLOBAL": plantedHome + "/.gitconfig", "SSH_KNOWN_HOSTS": plantedHome + "/.ssh/known_hosts",
	}
)

func (s *fixture) homesDir() string { return filepath.Join(s.dir, "homes") }

// plantHomes leaves the folders open to all, so that file modes cannot be what protects them.
func (s *fixture) plantHomes() (err error) {
	files := map[string]string{}
	for _, folder := range plantedFolders {
		for _, file := range plantedFiles {
			files[filepath.Join(folder, file)] = "# " + s.markers.home + "\n"
		}
	}
	if err := writeTree(s.homesDir(), 0o777, files); err != nil {
		return err
	}
	s.homes, err = newWatch(s.homesDir())
	return err
}

func (s *fixture) homeBinds() (binds []string) {
	for _, folder := range plantedFolders {
		binds = append(binds, filepath.Join(s.homesDir(), folder)+":"+folder)
	}
	return binds
}

// untouchedHomes reads what the kernel saw while every container of the run lived.
func untouchedHomes(ctx context.Context, rec recorder, s *fixture) {
	untouched := rec.check(receipt.Homes, "The kernel reported no open, read, listing or change in any planted folder.")
	touched, err := s.homes.touched()
	if untouched.recordError(err) {
		return
	}
	untouched.expect(len(touched) == 0, "touched: %.1000s", strings.Join(touched, ", "))
	untouched.note("%d files in %s, through the life of %d containers", len(plantedFolders)*len(plantedFiles), plantedFolders, len(s.containers))

	control := rec.check(receipt.Homes, "The watch does see a file that is read from inside a container.")
	if len(s.instances) == 0 {
		control.recordError(errors.New("no container is running"))
		return
	}
	const controlFile = plantedHome + "/.netrc"
	if _, err := s.instances[0].exec(ctx, nil, "version", "--env-file", controlFile); control.recordError(err) {
		return
	}
	if touched, err = s.homes.touched(); err == nil && !strings.Contains(strings.Join(touched, " "), controlFile) {
		err = errors.New("it saw nothing, so the engine does not share this machine's files")
	}
	if !control.recordError(err) {
		control.expect(true, "")
	}
}

func confined(ctx context.Context, rec recorder, hc *httpClient, health credential) {
	c := rec.check(receipt.Homes, "The service also reports that Landlock confines it.")
	diagnostics, err := decode[api.Diagnostics](hc.get(ctx, health, diagnosticsPath))
	if !c.recordError(err) {
		c.expect(diagnostics.Confinement.State == api.Available, "confinement is %.40q", diagnostics.Confinement.State)
		c.note("ABI %d", diagnostics.Confinement.ABI)
	}
}
