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
