package dataroot

import (
	"errors"
	"io/fs"
	"os"
	"runtime"
	"runtime/debug"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"go.etcd.io/bbolt"
)

const (
	// One page size everywhere, so that a data root can move between machines.
	pageSize = 4096
	// Growing the map waits for every reader, so it starts larger than most
	// files get. It costs address space only.
	defaultMapBytes = 1 << 30
	// Growing the file costs a sync; bbolt's own step of 16 MiB suits one big
	// file, not a thousand small ones.
	growBytes = 512 << 10
)

type access int

const (
	readWrite access = iota
	readOnly
	reopened // readWrite, for a file whose pages this process has checked
)

// file is one open bbolt file.
type file struct {
	bolt *bbolt.DB
	os   *os.File
	inode
	// readers is held shared from before a View begins, so that close waits for it.
	readers sync.RWMutex
	// panicked is set once bbolt has panicked, perhaps with a lock held. Nothing
	// may call it again.
	panicked atomic.Bool
}

// openFile opens a file that must exist: bbolt would take an absent or emptied
// one for a new database.
func (s *settings) openFile(d dir, name string, mode access) (*file, error) {
	flag := os.O_RDWR
	if mode == readOnly {
		flag = os.O_RDONLY
	}
	f, _, err := d.open(name, regular, flag)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, damagedf("%s is missing", name)
	}
	if err != nil {
		return nil, err
	}
	switch {
	case mode == readOnly && lockShared(f) != nil:
		err = ErrLocked // its pages are changing
	case mode == reopened:
		_, err = readMeta(f)
	default:
		err = checkPages(f)
	}
	if err != nil {
		unlock(f)
		f.Close()
		return nil, err
	}
	return s.mapFile(f, mode)
}

// createFile makes a database that appears whole, with what fill wrote.
func (s *settings) createFile(d dir, name string, fill func(*bbolt.Tx) error) (*file, error) {
	return s.buildFile(d, name, func(f *file) error { return f.transact(true, fill) })
}

func (s *settings) buildFile(d dir, name string, fill func(*file) error) (_ *file, err error) {
	if err := d.remove(name + unfinished); err != nil {
		return nil, err
	}
	raw, err := d.create(name + unfinished)
	if err != nil {
		return nil, err
	}
	defer func() { _ = d.remove(name + unfinished) }() // else the next start clears it
	f, err := s.mapFile(raw, readWrite)
	if err != nil {
		return nil, err
	}
	if err = fill(f); err == nil {
		err = renameAt(d.File, name+unfinished, name)
	}
	if err == nil {
		err = d.Sync()
	}
	if err != nil {
		return nil, errors.Join(markFull(err), f.close())
	}
	return f, nil
}

// mapFile hands a descriptor to bbolt, which formats an empty file.
func (s *settings) mapFile(f *os.File, mode access) (*file, error) {
	n, err := statFile(f)
	if err != nil {
		f.Close()
		return nil, err
	}
	// The free list stays synced: without it every open walks the whole file,
	// on a goroutine whose panic nobody can recover.
	options := &bbolt.Options{
		OpenFile:        func(string, int, os.FileMode) (*os.File, error) { return f, nil },
		ReadOnly:        mode == readOnly,
		Timeout:         5 * time.Second, // Inspect holds the index for a moment
		PageSize:        pageSize,
		InitialMmapSize: s.mapBytes,
		FreelistType:    bbolt.FreelistMapType,
		NoStatistics:    true,
	}
	opened := &file{os: f, inode: n.inode}
	err = opened.guard(func() (err error) {
		opened.bolt, err = bbolt.Open(f.Name(), 0o600, options)
		return err
	})
	if err != nil {
		opened.abandon()
		return nil, markFull(err)
	}
	opened.bolt.AllocSize = growBytes
	return opened, nil
}

// guard turns the two ways in which bbolt meets damage, a fault in its map and
// a failed assertion, into ErrDamaged. Any other panic is the caller's bug.
func (f *file) guard(fn func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		cause := recover()
		if cause == nil {
			return
		}
		if _, fault := cause.(interface{ Addr() uintptr }); !fault && !panickedInBolt() {
			panic(cause)
		}
		f.panicked.Store(true)
		err = damagedf("%s: %v", f.os.Name(), cause)
	}()
	return fn()
}

// panickedInBolt looks at the first frame below the panic that is not Go's own.
func panickedInBolt() bool {
	var callers [32]uintptr
	frames := runtime.CallersFrames(callers[:runtime.Callers(3, callers[:])])
	for {
		frame, more := frames.Next()
		if !more || !strings.HasPrefix(frame.Function, "runtime.") {
			return strings.HasPrefix(frame.Function, "go.etcd.io/bbolt")
		}
	}
}

// transact calls fn inside a transaction, and ends that whatever happens.
func (f *file) transact(writable bool, fn func(*bbolt.Tx) error) error {
	var tx *bbolt.Tx
	err := f.guard(func() (err error) {
		tx, err = f.bolt.Begin(writable)
		return err
	})
	if err != nil {
		return err
	}
	defer func() {
		if !f.panicked.Load() {
			_ = f.guard(tx.Rollback) // after a commit there is nothing to undo
		}
	}()
	return f.guard(func() error {
		if err := fn(tx); err != nil || !tx.Writable() {
			return err
		}
		return markFull(tx.Commit())
	})
}

// close waits for open transactions.
func (f *file) close() error {
	if f.panicked.Load() {
		f.abandon()
		return nil
	}
	f.readers.Lock()
	defer f.readers.Unlock()
	return f.bolt.Close()
}

// abandon lets go of the file without calling bbolt. The map stays until the
// process ends, and would keep the lock with it.
func (f *file) abandon() {
	unlock(f.os)
	f.os.Close()
}
