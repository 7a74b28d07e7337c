package config

import (
	"path/filepath"
	"slices"
	"strings"

	"anteroom/dataroot"
)

func (l *loader) dataRoot(inspect bool) {
	const name, example = prefix + "DATA_ROOT", "a directory of its own, such as /var/lib/anteroom"
	var v struct {
		Path string `env:"DATA_ROOT"`
	}
	l.parse(&v)
	path := filepath.Clean(v.Path)
	switch {
	case v.Path == "":
		if inspect {
			l.fault(name, "is required; give the service %s", example)
		}
	case !filepath.IsAbs(path) || slices.Contains(strings.Split(v.Path, "/"), ".."):
		l.fault(name, "must be an absolute path without \"..\"; give the service %s", example)
	case l.isSharedFolder(path):
		l.fault(name, "is /, a home or a tool's home; give the service %s", example)
	default:
		l.config.DataRoot = path
		l.config.sensitive = append(l.config.sensitive, NewSecret(path))
		if !inspect {
			return
		}
		if err := dataroot.Inspect(path); err != nil {
			l.fault(name, "%v", err)
		}
	}
}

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
	for _, name := range []string{"CODEX_HOME", "CLAUDE_CONFIG_DIR"} {
		if home := l.variable(name); filepath.IsAbs(home) && within(resolve(path), resolve(home)) {
			return true
		}
	}
	return slices.ContainsFunc(strings.Split(path, "/"), func(part string) bool { return slices.Contains(toolHomes, part) })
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
