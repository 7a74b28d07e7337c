package checkout

import (
	"context"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

// takeTurn waits until no other sync is at work in the folder, and tells changed
// what those ahead did.
func (f *Folder) takeTurn(ctx context.Context, changed func(target string)) (release func(), err error) {
	for _, name := range []string{downloads, flockName} {
		if _, err := f.lstat(name); err != nil {
			return nil, err
		}
	}
	if err := f.root.MkdirAll(privateFolder, 0o777); err != nil {
		return nil, err
	}
	mutex := flock.New(filepath.Join(f.root.Name(), f.root.real(flockName)))
	free, err := mutex.TryLock()
	if err == nil && !free {
		err = f.wait(ctx, mutex, changed)
	}
	if err == nil {
		_, err = f.writeRecord(ignoreName, []byte(ignoreAll))
	}
	if err == nil {
		err = f.probeModes()
	}
	if err != nil {
		mutex.Close()
		return nil, err
	}
	return func() { mutex.Close() }, nil
}

func (f *Folder) wait(ctx context.Context, mutex *flock.Flock, changed func(target string)) error {
	before, err := f.savedState()
	if err != nil {
		return err
	}
	if _, err := mutex.TryLockContext(ctx, 20*time.Millisecond); err != nil {
		return err
	}
	f.loaded.Store(nil)
	after, err := f.savedState()
	if err != nil {
		return err
	}
	for target, o := range after.origins {
		if before.origins[target].InstallFile != o.InstallFile {
			changed(target)
		}
		delete(before.origins, target)
	}
	for target := range before.origins {
		changed(target)
	}
	return nil
}
