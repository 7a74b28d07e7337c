package policy

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"anteroom/projection"
	"anteroom/service/api"
)

// The limits of a command and its environment.
const (
	maxArguments    = 256
	maxCommandBytes = 16 << 10
	maxEnvBytes     = 8 << 10
	maxCwdBytes     = 1 << 10
)

var envName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

func oneOf(raw []byte, closed, open string) (string, error) {
	value, err := decode[string](raw, "a string")
	if err == nil && value != closed && value != open {
		err = unenforceableError(fmt.Sprintf("it must be %s or %s", closed, open))
	}
	return value, err
}

func (c *check) worktree(raw []byte) (err error) {
	c.plan.Filesystem.Worktree, err = oneOf(raw, api.ReadOnly, api.ReadWrite)
	return err
}

func (c *check) mounts(raw []byte) error {
	names, err := decode[[]string](raw, "a list of names")
	if err != nil {
		return err
	}
	for _, name := range names {
		if !slices.Contains(c.grants.Mounts, name) {
			return unenforceableError("a mount is a name that the configuration lists, never a host path")
		}
	}
	slices.Sort(names)
	c.plan.Filesystem.Mounts = append([]string{}, slices.Compact(names)...)
	return nil
}

func (c *check) egress(raw []byte) (err error) {
	c.plan.Network.Egress, err = oneOf(raw, api.EgressNone, api.EgressOpen)
	if c.plan.Network.Egress == api.EgressOpen && !c.grants.Egress {
		return unenforceableError("the configuration does not allow open egress")
	}
	return err
}

// emptyList accepts only an empty list with egress none, since no back end enforces more.
func (c *check) emptyList(raw []byte) error {
	list, err := decode[[]any](raw, "a list")
	if err != nil || len(list) > 0 || c.plan.Network.Egress != api.EgressNone {
		return unenforceableError("no back end enforces it; egress is either none or open")
	}
	return nil
}

func only(required bool, why string) func(*check, []byte) error {
	return func(_ *check, raw []byte) error {
		value, err := decode[bool](raw, "true or false")
		if err == nil && value != required {
			return unenforceableError(why)
		}
		return err
	}
}

func (c *check) cwd(raw []byte) error {
	dir, err := decode[string](raw, "a string")
	if err != nil {
		return err
	}
	if len(dir) > maxCwdBytes || strings.ContainsRune(dir, 0) {
		return fmt.Errorf("it must have at most %d bytes, none of them NUL", maxCwdBytes)
	}
	if !path.IsAbs(dir) {
		dir = Worktree + "/" + dir
	}
	if slices.Contains(strings.Split(dir, "/"), "..") || !strings.HasPrefix(dir+"/", Worktree+"/") {
		return unenforceableError("it must be a folder of the worktree, without ..")
	}
	c.plan.Process.Cwd = path.Clean(dir)
	return nil
}

func (c *check) env(raw []byte) error {
	given, err := decode[map[string]*string](raw, "an object of strings")
	if err != nil {
		return err
	}
	env := map[string]string{}
	for name, value := range given {
		if value != nil {
			env[name] = *value
		}
	}
	size := 0
	for name, value := range env {
		if !envName.MatchString(name) || strings.ContainsRune(value, 0) {
			return unenforceableError("a name has only letters, digits and _ and starts with no digit, and a value has no NUL")
		}
		size += len(name) + len(value) + 2
	}
	if size > maxEnvBytes {
		return unenforceableError(fmt.Sprintf("it may hold at most %d bytes", maxEnvBytes))
	}
	c.plan.Env = env
	c.plan.Process.EnvNames = append([]string{}, slices.Sorted(maps.Keys(env))...)
	return nil
}

// CheckCommand refuses a command that could not be run exactly as given.
func CheckCommand(command []string) error {
	whole := strings.Join(command, " ")
	switch {
	case len(command) == 0 || command[0] == "":
		return fieldError("command", errors.New("it must name a program"))
	case len(command) > maxArguments || len(whole) > maxCommandBytes:
		return projection.Fail(projection.TooLarge, "A command has at most %d words and %d bytes.", maxArguments, maxCommandBytes).In("command")
	case strings.ContainsRune(whole, 0):
		return fieldError("command", errors.New("it may hold no NUL"))
	case strings.Contains(command[0], "=") || strings.HasPrefix(command[0], "-"):
		return fieldError("command", errors.New("its first word is a program, with no = in it and no - before it; variables go in process.env"))
	}
	return nil
}

// CheckSandbox refuses what a back end does not have. An empty back end passes.
func CheckSandbox(kind api.RunKind, backend api.Backend, image string) error {
	switch {
	case kind != api.OneShot && kind != api.Session:
		return fieldError("kind", errors.New("it must be one_shot or session"))
	case backend != "" && backend != api.Docker && backend != api.Bubblewrap:
		return fieldError("backend", errors.New("it must be docker or bubblewrap"))
	case backend == api.Bubblewrap && image != "":
		return projection.Fail(projection.PolicyRefused, "The bubblewrap back end has no images; docker has.").In("image")
	case image != "" && !imageName.MatchString(image):
		return fieldError("image", errors.New("it must be an image's name, as a runner lists it"))
	}
	return nil
}

var imageName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._:/@-]{0,254}$`)
