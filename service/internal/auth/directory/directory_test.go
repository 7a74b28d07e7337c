package directory_test

import (
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
	"time"

	"go.etcd.io/bbolt"

	"github.com/stretchr/testify/require"

	"anteroom/config"
	"anteroom/dataroot"
	"anteroom/projection"
	"anteroom/service/internal/auth/directory"
)

func TestARoleBelongsToOneExactSubjectInOneTenant(t *testing.T) {
	d := directory.New([]config.Tenant{
		{ID: "rival", Members: []config.Member{{Subject: "ada", Role: config.Reader}, {Subject: "sam", Role: config.Admin}}},
		{ID: "acme", Members: []config.Member{{Subject: "ada", Role: config.Admin}}},
	})
	require.Equal(t, config.Admin, d.Role("acme", "ada"))
	require.Equal(t, config.Reader, d.Role("rival", "ada"))
	require.Zero(t, d.Role("acme", "sam"))
	require.Zero(t, d.Role("acme", "Ada"))
	require.Zero(t, d.Role("absent", "ada"))
	require.Nil(t, d.Tenant("absent"))
	require.Equal(t, []*config.Tenant{d.Tenant("rival"), d.Tenant("acme")}, d.TenantsOf("ada"))
	require.Empty(t, d.TenantsOf("Ada"))
}

const (
	ada = "ada@example.test"
	bo  = "bo@example.test"
)

// disk is an index that can fill up.
type disk struct {
	*bbolt.DB
	full   bool
	writes int
}

func (d *disk) Update(fn func(*bbolt.Tx) error) error {
	if d.writes++; d.full {
		return dataroot.ErrFull
	}
	return d.DB.Update(fn)
}

type fixture struct {
	*directory.Current
	t    *testing.T
	disk *disk
	now  time.Time
}

// file lists Ada as acme's admin, and others as its reviewers.
func file(reviewers ...string) []config.Tenant {
	acme := config.Tenant{ID: "acme", Members: []config.Member{{Subject: ada, Role: config.Admin}}}
	for _, subject := range reviewers {
		acme.Members = append(acme.Members, config.Member{Subject: subject, Role: config.Reviewer})
	}
	return []config.Tenant{acme, {ID: "rival", Members: []config.Member{{Subject: bo, Role: config.Admin}}}}
}

func start(t *testing.T, tenants []config.Tenant) *fixture {
	db, err := bbolt.Open(filepath.Join(t.TempDir(), "index.db"), 0o600, &bbolt.Options{NoSync: true})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, db.Close()) })
	f := &fixture{t: t, disk: &disk{DB: db}, now: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)}
	f.restart(tenants)
	return f
}

func (f *fixture) restart(tenants []config.Tenant) {
	f.Current = directory.NewCurrent(tenants)
	require.NoError(f.t, f.Attach(f.disk, func() time.Time { return f.now }))
	f.reload(tenants)
}

func (f *fixture) reload(tenants []config.Tenant) { require.NoError(f.t, f.Apply(tenants)) }

// later moves the clock on, and returns a moment at which nothing changed.
func (f *fixture) later() time.Time {
	f.now = f.now.Add(2 * time.Second)
	return f.now.Add(-time.Second)
}

func (f *fixture) put(subject string, role config.Role, service bool) error {
	_, err := f.Put("acme", ada, directory.Member{Subject: subject, Role: role, Service: service})
	return err
}

func (f *fixture) counts(subject string, then time.Time) bool {
	return f.Load().MemberSince("acme", subject, then).Role != 0
}

// The model numbers each subject's memberships. A token belongs to the one in which it was made.
func TestATokenCountsOnlyInTheMembershipThatItWasMadeIn(t *testing.T) {
	type standing struct {
		role        config.Role
		listed      bool
		memberships int
	}
	type token struct {
		subject    string
		made       time.Time
		membership int
	}
	subjects := []string{bo, "cy@example.test", "auth0|Di"}
	for seed := range uint64(40) {
		random, tenants := rand.New(rand.NewPCG(seed, 0)), file()
		f, model := start(t, tenants), map[string]*standing{subjects[0]: {}, subjects[1]: {}, subjects[2]: {}}
		set := func(m *standing, role config.Role, listed bool) {
			if m.role == 0 && role != 0 {
				m.memberships++
			}
			m.role, m.listed = role, listed
		}
		var tokens []token
		for range 60 {
			subject := subjects[random.IntN(len(subjects))]
			switch m, role := model[subject], config.Role(1+random.IntN(3)); random.IntN(5) {
			case 0:
				allowed := !m.listed && len(tenants) == 2
				if require.Equal(t, allowed, f.put(subject, role, false) == nil); allowed {
					set(m, role, false)
				}
			case 1:
				allowed := !m.listed && m.role != 0
				if require.Equal(t, allowed, f.Remove("acme", ada, subject) == nil); allowed {
					set(m, 0, false)
				}
			case 2:
				listed := slices.DeleteFunc(slices.Clone(subjects), func(string) bool { return random.IntN(3) > 0 })
				gone := random.IntN(6) == 0
				if tenants = file(listed...); gone {
					tenants = tenants[1:]
				}
				for subject, m := range model {
					if !gone && slices.Contains(listed, subject) {
						set(m, config.Reviewer, true)
					} else if gone || m.listed {
						set(m, 0, false)
					}
				}
				[]func([]config.Tenant){f.reload, f.restart}[random.IntN(2)](tenants)
			case 3:
				f.restart(tenants)
			}
			made := f.later()
			for subject, m := range model {
				require.Equal(t, m.role, f.Load().Role("acme", subject), "seed %d", seed)
				made := token{subject, made, max(m.memberships, 1)} // one from before the first waits for it
				if m.role == 0 && m.memberships > 0 {
					made.membership = -1
				}
				tokens = append(tokens, made)
			}
			for _, token := range tokens {
				m := model[token.subject]
				if want := m.role != 0 && m.memberships == token.membership; f.counts(token.subject, token.made) != want {
					t.Fatalf("seed %d: %+v for %+v: want %t", seed, token, m, want)
				}
			}
			require.Equal(t, config.Admin, f.Load().MemberSince("rival", bo, time.Time{}).Role, "another tenant is left alone")
		}
	}
}

func TestATokenOfTheSameMillisecond(t *testing.T) {
	f := start(t, file())
	require.NoError(t, f.put(bo, config.Reader, false))
	require.NoError(t, f.Remove("acme", ada, bo))
	require.NoError(t, f.put(bo, config.Reader, false))
	require.False(t, f.counts(bo, f.now), "as the removal stays dead")
	require.True(t, f.counts(bo, f.now.Add(time.Millisecond)))

	before := f.later()
	require.NoError(t, f.Remove("acme", ada, bo))
	f.now = f.now.Add(-time.Hour)
	require.NoError(t, f.put(bo, config.Reader, false))
	require.False(t, f.counts(bo, before), "a clock that is set back revives nothing")

	live := directory.NewCurrent(file(bo))
	for range 20 {
		require.NoError(t, live.Apply(file()))
		out := time.UnixMilli(time.Now().UnixMilli())
		require.NoError(t, live.Apply(file(bo)))
		require.Zero(t, live.Load().MemberSince("acme", bo, out))
		require.NotZero(t, live.Load().MemberSince("acme", bo, time.UnixMilli(time.Now().UnixMilli())))
	}
}

func TestAnAddressIsOneMemberInAnyCase(t *testing.T) {
	f := start(t, file())
	require.NoError(t, f.put("Bo@Example.test", config.Reader, false))
	made := f.later()
	require.Equal(t, "Bo@Example.test", f.Load().Member("acme", "BO@EXAMPLE.TEST").Subject)
	require.Len(t, f.Load().TenantsOf(bo), 2)
	require.ErrorContains(t, f.put(bo, config.Reviewer, false), "Bo@Example.test is a member already")
	require.NoError(t, f.Remove("acme", ada, bo))
	f.later()
	f.restart(file("bO@example.test"))
	require.False(t, f.counts("Bo@Example.test", made), "another spelling does not get around a removal")
}

func TestAServiceAccountIsNeverAPerson(t *testing.T) {
	f := start(t, file())
	require.NoError(t, f.put(bo, config.Reader, false))
	require.ErrorContains(t, f.put(bo, config.Reader, true), "is or was a person")
	require.NoError(t, f.Remove("acme", ada, bo))
	f.restart(file())
	require.ErrorContains(t, f.put("BO@example.test", config.Reader, true), "is or was a person")

	earlier := f.later()
	require.NoError(t, f.put("ci", config.Reader, true))
	made := f.later()
	require.False(t, f.counts("ci", earlier))
	require.True(t, f.counts("ci", made))
	require.ErrorContains(t, f.put("ci", config.Reader, false), "remove it first")

	f.reload(file("ci"))
	require.False(t, f.Load().Member("acme", "ci").Service)
	require.False(t, f.counts("ci", made), "the tokens that admins made for it do not pass to the person")
	require.True(t, f.counts("ci", f.later()))
}

func TestOnAFullDiskRightsShrinkButDoNotGrow(t *testing.T) {
	f := start(t, file("rita"))
	require.NoError(t, f.put(bo, config.Reviewer, false))
	require.NoError(t, f.put("cy", config.Reviewer, false))
	f.disk.full, f.disk.writes = true, 0
	f.restart(file("rita"))
	require.Zero(t, f.disk.writes, "the same file needs no write")

	before := f.Load()
	require.ErrorIs(t, f.Apply(file("new")), dataroot.ErrFull)
	require.ErrorIs(t, f.put("new", config.Reader, false), dataroot.ErrFull)
	require.Same(t, before, f.Load())

	for range 2 { // a repeat must not claim that all is well
		require.ErrorIs(t, f.Remove("acme", ada, bo), directory.ErrUnsaved)
		require.ErrorIs(t, f.put("cy", config.Reader, false), directory.ErrUnsaved)
	}
	narrowed := func() {
		require.Zero(t, f.Load().Role("acme", bo))
		require.Equal(t, config.Reader, f.Load().Role("acme", "cy"))
	}
	narrowed()
	f.disk.full = false
	require.NoError(t, f.Save())
	f.restart(file("rita"))
	narrowed()
}

func TestAdminsCanAddOnlySoMany(t *testing.T) {
	numbered := func(n int) (subjects []string) {
		for i := range n {
			subjects = append(subjects, strconv.Itoa(i))
		}
		return subjects
	}
	f := start(t, file(numbered(directory.MaxMembers-2)...))
	require.NoError(t, f.put(bo, config.Reader, false))
	require.Equal(t, projection.TooLarge, projection.CodeOf(f.put("cy", config.Reader, false)))
	require.NoError(t, f.put(bo, config.Reviewer, false))

	f.reload(file(numbered(directory.MaxNames - 2)...))
	f.reload(file())
	require.Equal(t, projection.TooLarge, projection.CodeOf(f.put("cy", config.Reader, false)))
	require.NoError(t, f.put("7", config.Reader, false), "somebody who comes back takes no more room")
}
