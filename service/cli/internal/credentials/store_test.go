package credentials

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestTokensGoInTheSystemsStoreOrElseInAPrivateFile(t *testing.T) {
	t.Parallel()
	s := newStandIn(t)
	store, system := newStore(t)
	kept := s.signIn(t, store, time.Hour, "")
	content, err := os.ReadFile(kept.File)
	require.NoError(t, err)
	require.NotContains(t, string(content), "refresh0")
	require.NoError(t, kept.NoSystem)
	require.Equal(t, 1, system.count())

	s.signIn(t, store, time.Hour, "")
	require.Equal(t, 1, system.count(), "the old tokens are gone")
	require.Equal(t, []string{"refresh0"}, s.revoked)

	system.absent = errors.New("absent")
	require.ErrorIs(t, store.Check(t.Context(), s.URL, InSystem), system.absent)
	_, err = store.Keep(t.Context(), s.service, Grant{}, SignIn{}, nil, InSystem)
	require.ErrorIs(t, err, system.absent)
	require.Len(t, s.revoked, 1, "a sign-in that fails ends none")

	require.NoError(t, os.Chmod(filepath.Dir(kept.File), 0o755))
	kept = s.signIn(t, store, time.Hour, "")
	require.ErrorIs(t, kept.NoSystem, system.absent)
	require.Zero(t, system.count())
	for path, want := range map[string]os.FileMode{kept.File: 0o600, filepath.Dir(kept.File): 0o700} {
		info, err := os.Stat(path)
		require.NoError(t, err)
		require.True(t, info.Mode().Perm() == want || runtime.GOOS == "windows", "%s has %v", path, info.Mode())
	}
}

func TestASignInThatCannotBeReadIsNotTakenForNone(t *testing.T) {
	t.Parallel()
	s := newStandIn(t)
	store, system := newStore(t)
	kept := s.signIn(t, store, time.Hour, InSystem)
	refused := func(why string) {
		t.Helper()
		_, err := store.Source(s.service).Token(t.Context(), "")
		require.ErrorAs(t, err, new(*StoreError))
		require.ErrorContains(t, err, why)
		require.NotContains(t, err.Error(), "secret")
		origins, err := store.Origins()
		require.NoError(t, err)
		require.Equal(t, []string{s.URL}, origins)
	}
	system.locked = errors.New("locked")
	refused("cannot be reached: locked")
	system.locked = nil
	system.secrets.Clear()
	refused("no longer in the system's store")
	for _, content := range []string{"", `{"tokens": "secret"}`, `{"url": "https://other.test", "tokens": {"access_token": "secret"}}`} {
		require.NoError(t, os.WriteFile(kept.File, []byte(content), 0o600))
		refused("damaged")
	}
	require.ErrorContains(t, s.signIn(t, store, time.Hour, InFile).Old.Grant, "damaged")
}

func TestForgettingSaysWhatIsLeft(t *testing.T) {
	t.Parallel()
	s := newStandIn(t)
	store, system := newStore(t)
	forget := func() Leftovers {
		left, err := store.Forget(t.Context(), s.service)
		require.NoError(t, err)
		origins, err := store.Origins()
		require.NoError(t, err)
		require.Empty(t, origins)
		return left
	}
	s.signIn(t, store, 0, InSystem)
	require.Zero(t, forget())
	require.Equal(t, []string{"refresh0"}, s.revoked)
	require.Zero(t, system.count())

	s.signIn(t, store, 0, InSystem)
	system.locked = errors.New("locked")
	left := forget()
	require.ErrorIs(t, left.Grant, system.locked)
	require.ErrorIs(t, left.Secret, system.locked)

	s.signIn(t, store, 0, InFile)
	s.Close()
	require.Error(t, forget().Grant)
}
