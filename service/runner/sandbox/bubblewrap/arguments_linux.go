package bubblewrap

import (
	"fmt"
	"os"
	"path"
	"strconv"

	"anteroom/service/api"
	"anteroom/service/runner/policy"
	"anteroom/service/runner/sandbox"
)

// The descriptors that bwrap inherits, in the order of exec.Cmd.ExtraFiles.
const (
	infoFD, readyFD, seccompFD, scriptFD, proceedFD, keptFD = "3", "4", "5", "6", "7", "8"

	scriptPath, seedPath = "/run/launch", "/run/seed"
)

// Programs need these to start and to check a certificate. None holds a secret.
var (
	systemFolders = []string{"/bin", "/sbin", "/lib", "/lib32", "/lib64"}
	systemFiles   = []string{"/etc/alternatives", "/etc/ld.so.cache", "/etc/ssl/certs"}
	resolverFiles = []string{"/etc/resolv.conf", "/etc/hosts", "/etc/nsswitch.conf"}
)

func (b *box) writable() bool { return b.spec.Plan.Filesystem.Worktree == api.ReadWrite }

func (b *box) arguments(c sandbox.Command) []string {
	user := strconv.Itoa(sandbox.User)
	args := []string{
		"--unshare-all", "--unshare-user", "--disable-userns", "--uid", user, "--gid", user, "--cap-drop", "ALL",
		"--hostname", "sandbox", "--clearenv", "--as-pid-1", "--die-with-parent", "--info-fd", infoFD, "--seccomp", seccompFD,
		"--ro-bind", "/usr", "/usr", "--proc", "/proc", "--dev", "/dev", "--ro-bind-data", scriptFD, scriptPath,
	}
	add := func(more ...string) { args = append(args, more...) }
	tmpfs := func(at string, size int64) { add("--size", strconv.FormatInt(size, 10), "--tmpfs", at) }
	share := func(names ...string) {
		for _, name := range names {
			add("--ro-bind-try", name, name)
		}
	}

	for _, folder := range systemFolders {
		if target, err := os.Readlink(folder); err == nil {
			add("--symlink", target, folder)
		} else {
			share(folder)
		}
	}
	share(systemFiles...)
	if b.spec.Plan.Network.Egress == api.EgressOpen {
		add("--share-net")
		share(resolverFiles...)
	}
	disk := b.spec.Plan.Filesystem.DiskBytes
	tmpfs("/tmp", disk)
	tmpfs("/dev/shm", sandbox.SharedMemoryBytes)
	if b.writable() {
		add("--ro-bind", b.staged(), seedPath)
		tmpfs(policy.Worktree, disk)
	} else {
		add("--ro-bind", b.staged(), policy.Worktree)
	}
	for name, source := range b.spec.Mounts {
		add("--ro-bind", source, path.Join(sandbox.MountRoot, name))
	}
	// Both are tmpfs mounts without a size.
	add("--remount-ro", "/dev", "--remount-ro", "/")

	// Set inside the user namespace, the limit on processes counts this sandbox's alone.
	// The limit on data is a backstop between two samples of watchMemory.
	limits := c.Plan.Process
	add("--", "/usr/bin/prlimit", fmt.Sprint("--nproc=", limits.PIDs), fmt.Sprint("--data=", 2*limits.MemoryBytes),
		fmt.Sprint("--nofile=", sandbox.OpenFiles), "--core=0", "--", "/bin/sh", scriptPath)
	return args
}

// script keeps the command and its environment off this machine's process list.
// The terminal becomes the command's own, so that Ctrl-C reaches it and not bwrap.
func (b *box) script(c sandbox.Command) string {
	script := "PATH=/usr/bin:/bin\numask 022\n"
	if b.kept != nil {
		script += "cp -a /proc/self/fd/" + keptFD + "/. " + policy.Worktree + " || exit\n"
	} else if b.writable() {
		script += "cp -R " + seedPath + "/. " + policy.Worktree + " || exit\n"
	}
	// The command waits until the runner holds its worktree, and inherits none of these.
	script += fmt.Sprintf("echo >&%s\nread -r _ <&%s || exit\nexec %[1]s>&- %[2]s<&- %[3]s<&-\n", readyFD, proceedFD, keptFD)
	return script + c.Script("setsid --ctty")
}
