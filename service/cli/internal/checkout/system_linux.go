package checkout

import (
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

const canFlushAll, canExchange = true, true

// noWait spares package os four system calls for each file that it opens.
const noWait = syscall.O_NONBLOCK

func identify(p entry) (changed int64, inode uint64) {
	stat := p.info.Sys().(*syscall.Stat_t)
	return stat.Ctim.Nano(), stat.Ino
}

func writeOut(file *os.File) error { return file.Sync() }

func flushAll(root *tree) error {
	dir, err := root.Open(privateFolder)
	if err != nil {
		return err
	}
	defer dir.Close()
	return unix.Syncfs(int(dir.Fd()))
}

func exchangeAt(aIn *os.File, a string, bIn *os.File, b string) error {
	return unix.Renameat2(int(aIn.Fd()), a, int(bIn.Fd()), b, unix.RENAME_EXCHANGE)
}
