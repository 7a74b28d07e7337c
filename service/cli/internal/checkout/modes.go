package checkout

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"

	gitconfig "github.com/go-git/go-git/v5/plumbing/format/config"
)

// probeName is a file that is made executable, to see whether that lasts.
const probeName = privateFolder + "/executable"

// findModes reports whether an executable bit means anything in the folder. Some file
// systems show it on every file or on none, and a Git checkout can be told to ignore it.
func (f *Folder) findModes() bool {
	plain, _ := f.lstat(ignoreName)
	probe, _ := f.lstat(probeName)
	return hasModes && (plain == nil || !isExecutable(plain)) && (probe == nil || isExecutable(probe)) && !gitIgnoresModes(f.root.Name())
}

// probeModes writes the probe anew if a copy of the folder has lost its bit.
func (f *Folder) probeModes() error {
	if probe, _ := f.lstat(probeName); !hasModes || probe != nil && isExecutable(probe) {
		return nil
	}
	return f.writeNew(probeName, nil, true, func(*os.File) error { return nil })
}

// gitIgnoresModes reports whether dir is in a checkout with core.fileMode off. Git writes
// that in every checkout's own settings. They are read here because a hook starts no program.
func gitIgnoresModes(dir string) bool {
	content, _ := os.ReadFile(filepath.Join(gitFolder(dir), "config")) // without them, modes count
	settings := gitconfig.New()
	_ = gitconfig.NewDecoder(bytes.NewReader(content)).Decode(settings) // core comes first
	return slices.Contains([]string{"false", "no", "off", "0"}, strings.ToLower(settings.Section("core").Option("filemode")))
}

// gitFolder returns where the checkout that holds dir has its settings, also for a
// worktree or a submodule. Outside a checkout, there is nothing at that place.
func gitFolder(dir string) string {
	follow := func(from, file, prefix string) (string, bool) {
		content, err := os.ReadFile(filepath.Join(from, file))
		to := strings.TrimSpace(strings.TrimPrefix(string(content), prefix))
		if !filepath.IsAbs(to) {
			to = filepath.Join(from, to)
		}
		return to, err == nil
	}
	for at, _ := filepath.Abs(dir); ; at = filepath.Dir(at) {
		if own, ok := follow(at, ".git", "gitdir:"); ok {
			common, _ := follow(own, "commondir", "")
			return common
		}
		if _, err := os.Stat(filepath.Join(at, ".git")); err == nil || at == filepath.Dir(at) {
			return filepath.Join(at, ".git")
		}
	}
}

// excuseLostBits has a check name the files whose executable bit Git has lost, and pass. Nobody
// here changed them, and whoever committed them could not have kept it.
func (o *Outcome) excuseLostBits() {
	for i, step := range o.Steps {
		if step.onlyBit && step.Action == Updated {
			o.Steps[i].Action = unchanged
			o.Notes = append(o.Notes, step.Target+" was committed without its executable bit; a sync gives it back")
		}
	}
}
