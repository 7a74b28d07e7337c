//go:build !linux && !darwin && !windows

package checkout

// identify knows nothing here, so every file is read.
func identify(entry) (changed int64, inode uint64) { return 0, 0 }
