//go:build !linux

package confine

// ABI returns ErrUnavailable: only Linux has Landlock.
func ABI() (int, error) { return 0, ErrUnavailable }

// Apply returns ErrUnavailable: only Linux has Landlock.
func Apply(Needs) error { return ErrUnavailable }
