//go:build darwin || windows

package credentials

func (systemStore) present() error { return nil }

func findBus() error { return nil }
