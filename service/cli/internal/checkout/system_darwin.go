package checkout

import (
	"errors"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

const canFlushAll, canExchange = false, true

// noWait spares package os four system calls for each file that it opens.
const noWait = syscall.O_NONBLOCK

func identify(p entry) (changed int64, inode uint64) {
	stat := p.info.Sys().(*syscall.Stat_t)
	return stat.Ctimespec.Nano(), stat.Ino
}

// writeOut hands a file to the drive. One later Sync, which is slow, empties the drive's cache for all.
func writeOut(file *os.File) error { return unix.Fsync(int(file.Fd())) }

func flushAll(*tree) error { return errors.ErrUnsupported }

func exchangeAt(aIn *os.File, a string, bIn *os.File, b string) error {
	return unix.RenameatxNp(int(aIn.Fd()), a, int(bIn.Fd()), b, unix.RENAME_SWAP)
}
