package config

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// toolHomes are read, synced or cleaned by other programs, at any depth.
var toolHomes = []string{
	".agents", ".aws", ".claude", ".codex", ".context-room", ".cursor", ".docker",
	".gemini", ".git", ".gnupg", ".kube", ".ssh",
}

// isSharedFolder reports whether other programs use path too, even if it is empty
// today. A directory of our own inside a home is fine.
func (l *loader) isSharedFolder(path string) bool {
	parent, base := filepath.Dir(path), filepath.Base(path)
	if slices.Contains([]string{"/", "/root", "/home", "/Users", "/tmp", "/var/tmp"}, path) ||
		parent == "/home" || parent == "/Users" ||
		slices.Contains([]string{".cache", ".config", ".local"}, base) || filepath.Base(parent) == ".local" {
		return true
	}
	if home := l.variable("HOME"); filepath.IsAbs(home) && within(resolve(home), resolve(path)) {
		return true
	}
	for _, name := range toolHomeVariables {
		if home := l.variable(name); filepath.IsAbs(home) && within(resolve(path), resolve(home)) {
			return true
		}
	}
	return slices.ContainsFunc(strings.Split(path, "/"), func(part string) bool { return slices.Contains(toolHomes, part) })
}

var toolHomeVariables = []string{"CODEX_HOME", "CLAUDE_CONFIG_DIR"}

var (
	// systemFolders hold many programs' files. One of our own inside them is fine.
	systemFolders = strings.Fields(`/etc /etc/opt /usr /usr/etc /usr/lib /usr/share /usr/local /usr/local/etc /usr/local/lib /usr/local/share
		/var /var/cache /var/lib /var/local /var/log /var/mail /var/opt /var/spool /var/backups /lib /lib64 /opt /srv /mnt /media
		/run /run/credentials /run/user /dev /dev/shm
		/etc/default /etc/sysconfig /etc/credstore /etc/letsencrypt /etc/letsencrypt/live /etc/letsencrypt/archive
		/etc/ssl /etc/ssl/certs /etc/ssl/private /etc/pki /etc/pki/tls /etc/pki/tls/certs /etc/pki/tls/private`)
	// systemTrees are the system's at any depth.
	systemTrees = strings.Fields(`/proc /sys /boot /bin /sbin /usr/bin /usr/sbin /usr/local/bin /usr/local/sbin
		/etc/ssh /etc/systemd /etc/security /etc/sudoers.d /etc/pam.d`)
	// partsOfAHome hold whatever a person keeps there.
	partsOfAHome = strings.Fields("Desktop Documents Downloads")
	// signsOfAHome give away one that no variable and no account names.
	signsOfAHome = strings.Fields(".ssh .gnupg .aws .kube .docker .codex .claude.json .netrc .git-credentials .gitconfig .bashrc .zshrc .profile")
)

// OwnsFolder reports whether all that lies below a folder may be left readable: it is no
// system folder, no home and no tool's home, and holds none. It opens nothing there.
func (c *Config) OwnsFolder(folder string) bool {
	l, folder := c.source(), resolve(folder)
	holds := func(other string) bool { return filepath.IsAbs(other) && within(resolve(other), folder) }
	isIn := func(tree string) bool { return within(folder, resolve(tree)) }
	has := func(name string) bool { _, err := os.Lstat(filepath.Join(folder, name)); return err == nil }
	homes := accountHomes()
	for _, name := range append([]string{"XDG_CONFIG_HOME", "XDG_RUNTIME_DIR"}, toolHomeVariables...) {
		homes = append(homes, l.variable(name))
	}
	return !l.isSharedFolder(folder) && filepath.Dir(folder) != "/run/user" && !slices.Contains(partsOfAHome, filepath.Base(folder)) &&
		!slices.ContainsFunc(homes, holds) && !slices.ContainsFunc(systemFolders, holds) && !slices.ContainsFunc(systemTrees, isIn) && !slices.ContainsFunc(signsOfAHome, has)
}

// accountHomes lists those of the local accounts.
func accountHomes() (homes []string) {
	const homeField = 5
	accounts, _ := os.ReadFile("/etc/passwd") // an image may have none
	for line := range strings.Lines(string(accounts)) {
		if fields := strings.Split(line, ":"); len(fields) > homeField {
			homes = append(homes, fields[homeField])
		}
	}
	return homes
}

// Folders returns where a file's replacement will appear, with links followed: beside its
// name and, for a symlink, beside its target. The last is the one that it lies in.
func Folders(file string) []string {
	return slices.Compact([]string{resolve(filepath.Dir(file)), filepath.Dir(resolve(file))})
}

// SecretsIn reports whether a secret that the environment names lies below one of the folders.
func (c *Config) SecretsIn(folders []string) bool {
	l := c.source()
	for name := range l.environ {
		if !strings.HasPrefix(name, prefix) || !strings.Contains(name, "SECRET") || !strings.HasSuffix(name, "_FILE") || l.variable(name) == "" {
			continue
		}
		if file := resolve(l.variable(name)); slices.ContainsFunc(folders, func(folder string) bool { return within(file, folder) }) {
			return true
		}
	}
	return false
}

// within reports whether path is folder or lies below it.
func within(path, folder string) bool {
	relative, err := filepath.Rel(folder, path)
	return err == nil && filepath.IsLocal(relative)
}

// resolve follows links as far as the path exists.
func resolve(path string) string {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return path
}
