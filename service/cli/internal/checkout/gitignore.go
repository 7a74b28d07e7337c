package checkout

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"anteroom/config/textfile"
	"anteroom/service/internal/domain/layout"
)

const gitignoreName = ".gitignore"

// ignores tells which files Git ignores. The person's git is asked about a scratch tree that
// holds only copies of the rules. So the folder need not be in a checkout, and a rule that
// hides a whole folder of installed files can be lifted while the others still apply in it.
//
// Names are relative to the Folder, but for the keys of rules, which are below the scratch tree.
type ignores struct {
	// top is that of the checkout or, without one, of the disk. prefix leads from it to the Folder.
	top, prefix string
	// rules are by folder, whose top is ".". first is the first file that had any.
	rules   map[string][]ignoreRule
	first   string
	unsaved map[string]bool
	scratch string
}

// An ignoreRule is a line, and the file that it is from.
type ignoreRule struct{ text, file string }

// A verdict is the rule that ignores something, if one does.
type verdict struct {
	*ignoreRule
	folder string
}

func (f *Folder) readIgnores(ctx context.Context) (*ignores, error) {
	dir, err := filepath.Abs(f.root.Name())
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return nil, err
	}
	g := &ignores{top: dir, prefix: ".", rules: map[string][]ignoreRule{}, unsaved: map[string]bool{}}
	for g.top != filepath.Dir(g.top) {
		if _, err := os.Lstat(filepath.Join(g.top, ".git")); err == nil {
			break
		}
		g.top, g.prefix = filepath.Dir(g.top), path.Join(filepath.Base(g.top), g.prefix)
	}
	global, set := f.git(ctx, "config", "--path", "core.excludesFile")
	if home, _ := os.UserHomeDir(); !set {
		global = filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(home, ".config")), "git", "ignore")
	}
	if !filepath.IsAbs(global) {
		global = filepath.Join(g.top, global)
	}
	// A later line wins, so these go before the top's own.
	return g, errors.Join(g.add(".", global), g.add(".", filepath.Join(gitFolder(dir), "info", "exclude")), g.add(".", filepath.Join(g.top, gitignoreName)))
}

// add reads a file of rules, if there is one.
func (g *ignores) add(folder, file string) error {
	if _, read := g.rules[folder]; !read {
		g.rules[folder] = nil
	}
	if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	text, err := textfile.Read(file)
	if err != nil {
		return fmt.Errorf("it cannot be told which files Git ignores: %s: %w", file, err)
	}
	name := file
	if inside, err := filepath.Rel(filepath.Join(g.top, g.prefix), file); err == nil && filepath.IsLocal(inside) {
		name = filepath.ToSlash(inside)
	}
	for line := range strings.Lines(string(text)) {
		g.rules[folder] = append(g.rules[folder], ignoreRule{strings.TrimRight(line, "\r\n"), name})
	}
	g.first, g.unsaved[folder] = cmp.Or(g.first, name), true
	return nil
}

// readAbove reads the rules that bear on something in the scratch tree.
func (g *ignores) readAbove(name string) error {
	for folder := range layout.FoldersAbove(name) {
		if _, read := g.rules[folder]; !read {
			if err := g.add(folder, filepath.Join(g.top, folder, gitignoreName)); err != nil {
				return err
			}
		}
	}
	return nil
}

var globSign = regexp.MustCompile(`[\\*?[]`)

// lift makes way for a search of some folders, although Git ignores them as a whole.
func (g *ignores) lift(ctx context.Context, folders []string) error {
	folders = slices.DeleteFunc(slices.Clone(folders), func(folder string) bool { return path.Join(g.prefix, folder) == "." })
	verdicts, err := g.ask(ctx, mapped(folders, func(folder string) string { return folder + "/" }))
	if err != nil {
		return err
	}
	var probes []string
	for i, folder := range folders {
		if verdicts[i].ignoreRule == nil && skillOf(folder+"/") == "" {
			continue
		}
		probes = append(probes, path.Join(folder, "any-new-file"))
		if verdicts[i].ignoreRule == nil {
			continue
		}
		for name := range layout.FoldersAbove(path.Join(g.prefix, folder) + "/") {
			in, rule := path.Dir(name), ignoreRule{text: "!/" + globSign.ReplaceAllString(path.Base(name), `\$0`) + "/"}
			if !slices.Contains(g.rules[in], rule) {
				g.rules[in], g.unsaved[in] = append(g.rules[in], rule), true
			}
		}
	}
	// A rule such as .claude/** goes on to hide each file in them.
	for len(probes) > 0 {
		if verdicts, err = g.ask(ctx, probes); err != nil {
			return err
		}
		var again []string
		for i, v := range verdicts {
			if v.ignoreRule != nil && v.folder != path.Dir(path.Join(g.prefix, probes[i])) {
				v.text, g.unsaved[v.folder], again = "", true, append(again, probes[i])
			}
		}
		probes = again
	}
	return nil
}

func mapped[T, U any](list []T, change func(T) U) []U {
	changed := make([]U, len(list))
	for i, item := range list {
		changed[i] = change(item)
	}
	return changed
}

// ask judges files, and folders that are named with a final slash.
func (g *ignores) ask(ctx context.Context, names []string) ([]verdict, error) {
	verdicts := make([]verdict, len(names))
	var input bytes.Buffer
	var folders []string
	for _, name := range names {
		at := path.Join(g.prefix, name)
		if err := g.readAbove(at); err != nil {
			return nil, err
		}
		if input.WriteString("./" + at + "\x00"); strings.HasSuffix(name, "/") {
			folders = append(folders, at)
		}
	}
	if g.first == "" || len(names) == 0 {
		return verdicts, nil
	}
	var output []byte
	err := g.save(ctx, folders)
	if err == nil {
		output, err = g.run(ctx, input.Bytes(), "check-ignore", "--no-index", "--stdin", "-z", "--verbose", "--non-matching")
	}
	// Each answer is a file of rules, a line in it, the rule and the name. The status is 1 if nothing is ignored.
	fields := strings.Split(string(output), "\x00")
	if len(fields) != 4*len(names)+1 {
		return nil, fmt.Errorf("git is needed to tell which new files %s leaves out; install it, or name each new file: %w", g.first, cmp.Or(ctx.Err(), err, errors.ErrUnsupported))
	}
	for i := range verdicts {
		folder := path.Dir(fields[4*i])
		if line, _ := strconv.Atoi(fields[4*i+1]); line > 0 && line <= len(g.rules[folder]) && !strings.HasPrefix(fields[4*i+2], "!") {
			verdicts[i] = verdict{&g.rules[folder][line-1], folder}
		}
	}
	return verdicts, nil
}

// save brings the scratch tree up to date, and makes some folders in it.
func (g *ignores) save(ctx context.Context, folders []string) (err error) {
	if g.scratch == "" {
		if g.scratch, err = os.MkdirTemp("", "anteroom-ignore-"); err != nil {
			return err
		}
		if _, err := g.run(ctx, nil, "init", "--quiet", "--template="); err != nil {
			return err
		}
	}
	for _, folder := range folders {
		err = errors.Join(err, os.MkdirAll(filepath.Join(g.scratch, folder), 0o700))
	}
	for folder := range g.unsaved {
		lines := mapped(g.rules[folder], func(rule ignoreRule) string { return rule.text + "\n" })
		err = errors.Join(err, os.MkdirAll(filepath.Join(g.scratch, folder), 0o700),
			os.WriteFile(filepath.Join(g.scratch, folder, gitignoreName), []byte(strings.Join(lines, "")), 0o600))
	}
	clear(g.unsaved)
	return err
}

func (g *ignores) run(ctx context.Context, input []byte, args ...string) ([]byte, error) {
	command := exec.CommandContext(ctx, "git", append([]string{"-c", "core.excludesFile=" + os.DevNull}, args...)...)
	command.Dir, command.Stdin = g.scratch, bytes.NewReader(input)
	// In a Git hook, variables name the person's repository.
	command.Env = slices.DeleteFunc(command.Environ(), func(setting string) bool { return strings.HasPrefix(setting, "GIT_") })
	return command.Output()
}

func (g *ignores) close() {
	if g != nil && g.scratch != "" {
		_ = os.RemoveAll(g.scratch) // it is among the system's temporary files
	}
}
