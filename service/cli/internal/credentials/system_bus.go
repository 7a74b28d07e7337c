//go:build !darwin && !windows

package credentials

import (
	"errors"
	"os"

	"github.com/godbus/dbus/v5"
)

// present goes by the variable alone: a session without it, such as a test's, is not the desktop's.
func (systemStore) present() error {
	if os.Getenv("DBUS_SESSION_BUS_ADDRESS") == "" {
		return errors.New("this session has no D-Bus")
	}
	return nil
}

// findBus fails where the library would start a D-Bus daemon of its own, and leave it running.
func findBus() error {
	bus, err := dbus.SessionBusPrivateNoAutoStartup()
	if err != nil {
		return err
	}
	return bus.Close()
}
