package credentials

import (
	"context"
	"errors"
	"time"

	"github.com/zalando/go-keyring"
)

const (
	serviceName = "anteroom"
	// systemTimeout leaves a person time to unlock the store.
	systemTimeout = time.Minute
	// systemSlow is more than a store takes that is not waiting for somebody.
	systemSlow = time.Second
)

var (
	errNoSecret = keyring.ErrNotFound
	errSilent   = errors.New("it does not answer, and may be locked")
)

// system is the system's store of secrets.
type system interface {
	// present fails if this session has none.
	present() error
	get(ctx context.Context, account string) (string, error)
	set(ctx context.Context, account, secret string) error
	remove(ctx context.Context, account string) error
}

// systemStore is the Keychain, the Credential Manager or the Secret Service.
type systemStore struct{}

func (systemStore) get(ctx context.Context, account string) (string, error) {
	return ask(ctx, onBus(func() (string, error) { return keyring.Get(serviceName, account) }))
}

func (systemStore) set(ctx context.Context, account, secret string) error {
	_, err := ask(ctx, onBus(func() (string, error) { return "", keyring.Set(serviceName, account, secret) }))
	return err
}

func (systemStore) remove(ctx context.Context, account string) error {
	_, err := ask(ctx, onBus(func() (string, error) { return "", keyring.Delete(serviceName, account) }))
	return err
}

func onBus(call func() (string, error)) func() (string, error) {
	return func() (string, error) {
		if err := findBus(); err != nil {
			return "", err
		}
		return call()
	}
}

// ask bounds a call of the library, which would wait for ever on a locked store.
func ask(ctx context.Context, call func() (string, error)) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, systemTimeout)
	defer cancel()
	var secret string
	done, start := make(chan error, 1), time.Now()
	go func() {
		var err error
		secret, err = call()
		done <- err
	}()
	select {
	case err := <-done:
		return secret, err
	case <-ctx.Done():
		if errors.Is(ctx.Err(), context.DeadlineExceeded) && time.Since(start) > systemSlow {
			return "", errSilent
		}
		return "", ctx.Err()
	}
}
