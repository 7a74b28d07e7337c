package config

import (
	"errors"
	"io/fs"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// hasWriter asks the kernel, which grants a read lease only while nobody has the file open
// for writing. It tells only the file's owner, and not on every file system.
func hasWriter(f *os.File) (has, known bool) {
	_, err := unix.FcntlInt(f.Fd(), unix.F_SETLEASE, unix.F_RDLCK)
	if err == nil {
		_, _ = unix.FcntlInt(f.Fd(), unix.F_SETLEASE, unix.F_UNLCK) // closing the file would too
		return false, true
	}
	has = errors.Is(err, unix.EAGAIN) && grantsLeases(f)
	return has, has
}

// grantsLeases is false for the network's file systems, which give a writer's answer
// whenever their server has not delegated the file.
func grantsLeases(f *os.File) bool {
	var system unix.Statfs_t
	if unix.Fstatfs(int(f.Fd()), &system) != nil {
		return false
	}
	kind := uint32(system.Type)
	return kind != unix.NFS_SUPER_MAGIC && kind != unix.CIFS_SUPER_MAGIC && kind != unix.SMB2_SUPER_MAGIC
}

// isDeleted reports a file that no folder has. Only a mount still leads to it.
func isDeleted(info fs.FileInfo) bool {
	stat, ok := info.Sys().(*syscall.Stat_t)
	return ok && stat.Nlink == 0
}

// modeAllows tells a refusal by Landlock, which has no say in access(2), from one by a file's mode.
func modeAllows(path string) bool { return unix.Access(path, unix.R_OK) == nil }
