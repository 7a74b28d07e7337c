// Package credentials keeps a person's sign-ins, and hands out their access tokens.
//
// Each sign-in has a private folder, with a record, a lock and perhaps a certificate.
// Its tokens are in the system's store or, where there is none, in the record. Whatever
// changes a sign-in holds its lock, across processes.
package credentials

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"anteroom/config/textfile"
)

const (
	recordName = "sign-in.json"
	caName     = "ca.pem"
	lockName   = "lock"
	lockPause  = 10 * time.Millisecond
)

// ErrNotSignedIn is returned for an origin that has no sign-in.
var ErrNotSignedIn = errors.New("not signed in")

// A StoreError says that a sign-in cannot be read or written now.
type StoreError struct {
	Err error
	// Place is where the trouble is.
	Place Place
}

func (e *StoreError) Error() string { return e.Err.Error() }
func (e *StoreError) Unwrap() error { return e.Err }

func fileError(format string, args ...any) error {
	return &StoreError{fmt.Errorf(format, args...), InFile}
}

func systemError(format string, args ...any) error {
	return &StoreError{fmt.Errorf(format, args...), InSystem}
}

// A Store is the sign-ins of one person.
type Store struct {
	dir    string
	system system
	// refreshing is read-locked from the sending of a refresh token until its successor is stored.
	refreshing sync.RWMutex
}

// Open names the store in a folder, which need not exist. It reads nothing.
func Open(dir string) *Store { return &Store{dir: dir, system: systemStore{}} }

// A SignIn is a grant of one service. It holds no secret.
type SignIn struct {
	// URL is the only origin to which the tokens go.
	URL      string `json:"url"`
	Subject  string `json:"subject"`
	ClientID string `json:"client_id"`
	// Repositories were ticked, as TENANT/REPOSITORY. They choose among sign-ins without a request.
	Repositories []string `json:"repositories"`
	// Account is the tokens' name in the system's store. It is empty if they are in File.
	Account string `json:"account,omitempty"`

	File string `json:"-"`
	// CAFile is a copy of the certificates to trust instead of the system's, or empty.
	CAFile string `json:"-"`
}

// Tokens are a sign-in's secrets.
type Tokens struct {
	Access  string `json:"access_token"`
	Refresh string `json:"refresh_token"`
	// Expiry is by this machine's clock, so that it does not matter what the service's says.
	Expiry time.Time `json:"expiry"`
}

type record struct {
	SignIn
	Tokens Tokens `json:"tokens,omitzero"`
}

func (s *Store) folder(origin string) string { return filepath.Join(s.dir, url.QueryEscape(origin)) }

// Origins lists where there is a sign-in, sound or not.
func (s *Store) Origins() (origins []string, _ error) {
	entries, err := os.ReadDir(s.dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fileError("the sign-ins cannot be read: %w", err)
	}
	for _, entry := range entries {
		origin, _ := url.QueryUnescape(entry.Name()) // any other name has no record
		if _, err := os.Lstat(filepath.Join(s.folder(origin), recordName)); entry.IsDir() && !errors.Is(err, fs.ErrNotExist) {
			origins = append(origins, origin)
		}
	}
	return origins, nil
}

// Knows reports whether the person has ever begun to sign in at an origin.
func (s *Store) Knows(origin string) bool {
	_, err := os.Lstat(s.folder(origin))
	return err == nil
}

// Find returns the sign-in of exactly that origin. It does not ask the system's store.
func (s *Store) Find(origin string) (SignIn, error) {
	r, err := s.record(origin)
	return r.SignIn, err
}

func (s *Store) record(origin string) (r record, _ error) {
	file := filepath.Join(s.folder(origin), recordName)
	content, err := textfile.Read(file)
	if errors.Is(err, fs.ErrNotExist) {
		return r, ErrNotSignedIn
	} else if err != nil {
		return r, fileError("the sign-in to %s cannot be read: %w", origin, err)
	}
	// The decoder's error could quote a token.
	if err := json.Unmarshal(content, &r); err != nil || r.URL != origin {
		return record{}, fileError("the sign-in to %s is damaged, in %s", origin, file)
	}
	r.File = file
	if _, err := os.Lstat(filepath.Join(s.folder(origin), caName)); err == nil {
		r.CAFile = filepath.Join(s.folder(origin), caName)
	}
	return r, nil
}

// load returns a record with its tokens, wherever they are kept.
func (s *Store) load(ctx context.Context, origin string) (record, error) {
	r, err := s.record(origin)
	if err != nil || r.Account == "" {
		return r, err
	}
	secret, err := s.system.get(ctx, r.Account)
	switch {
	case errors.Is(err, errNoSecret), err == nil && json.Unmarshal([]byte(secret), &r.Tokens) != nil:
		return r, systemError("the sign-in to %s is no longer in the system's store", origin)
	case err != nil:
		return r, systemError("the sign-in to %s is in the system's store, which cannot be reached: %w", origin, err)
	}
	return r, nil
}

// saveTokens needs the lock.
func (s *Store) saveTokens(ctx context.Context, r record) error {
	if r.Account == "" {
		return s.saveRecord(r)
	}
	secret, err := json.Marshal(r.Tokens)
	if err != nil {
		return err
	}
	if err := s.system.set(ctx, r.Account, string(secret)); err != nil {
		return systemError("the system's store cannot be written: %w", err)
	}
	return nil
}

// saveRecord needs the lock.
func (s *Store) saveRecord(r record) error {
	if r.Account != "" {
		r.Tokens = Tokens{}
	}
	content, err := json.MarshalIndent(r, "", "  ")
	if err != nil {
		return err
	}
	return s.write(r.URL, recordName, append(content, '\n'))
}

// write replaces a private file whole. The lock makes one name for the new file enough,
// so a crash leaves no pile of secrets.
func (s *Store) write(origin, name string, content []byte) error {
	path := filepath.Join(s.folder(origin), name)
	file, err := os.OpenFile(path+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err == nil {
		_, err = file.Write(content)
		err = errors.Join(err, file.Sync(), file.Close())
	}
	if err == nil {
		err = os.Rename(path+".new", path)
	}
	if err != nil {
		return fileError("the sign-in to %s cannot be written: %w", origin, err)
	}
	// Or a power cut could bring a spent refresh token back. Windows cannot do this.
	if folder, err := os.Open(s.folder(origin)); err == nil {
		_, _ = folder.Sync(), folder.Close()
	}
	return nil
}

// lock waits until nothing else changes an origin's sign-in. The lock's file is
// never removed, as two processes could then each hold one of that name.
func (s *Store) lock(ctx context.Context, origin string) (unlock func(), _ error) {
	folder := s.folder(origin)
	lock := flock.New(filepath.Join(folder, lockName))
	err := os.MkdirAll(folder, 0o700)
	if err == nil {
		err = os.Chmod(folder, 0o700) // a copy of a home may have lost its modes
	}
	if err == nil {
		_, err = lock.TryLockContext(ctx, lockPause)
	}
	if err != nil && ctx.Err() != nil {
		return nil, ctx.Err()
	} else if err != nil {
		return nil, fileError("the sign-in to %s cannot be written: %w", origin, err)
	}
	return func() { _ = lock.Close() }, nil // the process's end unlocks too
}
