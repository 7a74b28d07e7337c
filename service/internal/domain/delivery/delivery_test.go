package delivery_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"anteroom/projection"
	"anteroom/service/internal/domain/audit"
	"anteroom/service/internal/domain/delivery"
	"anteroom/service/internal/domain/history"
	"anteroom/service/internal/domain/internal/repository"
	"anteroom/service/internal/git/gitstore"
	"anteroom/service/internal/testkit/domaintest"
	"anteroom/service/internal/testkit/gittest"
	st "anteroom/service/internal/testkit/servicetest"
)

const (
	notes   gitstore.Table[string] = "test.notes"
	sideRef string                 = "refs/anteroom/test"
)

type fixture struct {
	*domaintest.Domain
	t      *testing.T
	remote *gittest.Server
	// planned has the commit of each plan that was made.
	planned []gitstore.ID
}

func withRemote(t *testing.T) *fixture {
	remote := gittest.NewServer(t)
	remote.Commit(gittest.Main, "Start", st.Files{"docs/first.md": "first\n"})
	return &fixture{Domain: domaintest.New(t, st.Options{Remote: remote}), t: t, remote: remote}
}

func (f *fixture) repo() *repository.Repository { return f.Registry.Find(st.Tenant, st.Repository) }

// run delivers a plan with one of everything: a commit on the accepted branch, a
// second ref, a write and an audit entry. alter may change it.
func (f *fixture) run(alter func(*delivery.Plan)) error {
	return delivery.Run(f.t.Context(), f.repo(), func(tx *gitstore.Tx, s *history.Snapshot) (*delivery.Plan, error) {
		blob := st.Must(tx.PutBlob([]byte("ours\n")))(f.t)
		tree := st.Must(tx.Edit(s.Tree, map[string]gitstore.Version{"docs/ours.md": {Mode: gitstore.Regular, ID: blob}}))(f.t)
		by := gitstore.NewIdent(st.Admin, f.Clock.Now())
		commit := st.Must(tx.PutCommit(tree, s.Revision, by, by, "Ours\n"))(f.t)
		f.planned = append(f.planned, commit)
		plan := &delivery.Plan{
			Kind: "test", Subject: "ours", Writes: []gitstore.Write{notes.Put("note", new("written"))}, Entries: []audit.Entry{{Kind: "tested"}},
			Updates: []delivery.Update{{Ref: gittest.Main, Old: s.Revision, New: commit}, delivery.Move(tx, sideRef, commit)},
		}
		if alter != nil {
			alter(plan)
		}
		return plan, nil
	})
}

// expect requires all of the last plan, here and on the remote, or none of it.
func (f *fixture) expect(all bool) {
	f.t.Helper()
	commit, entries := f.planned[len(f.planned)-1], len(f.Audit("tested"))
	parts := map[string]bool{"the entry": entries > 0}
	require.NoError(f.t, f.repo().View(nil, func(tx *gitstore.Tx, s *history.Snapshot) error {
		note, err := notes.Get(tx, "note")
		parts["the write"], parts["the accepted revision"] = note != nil, s.Revision == commit
		parts["the branch"], parts["the second ref"] = tx.Ref(gittest.Main) == commit, tx.Ref(sideRef) == commit
		return err
	}))
	if f.remote != nil {
		refs := f.remote.Refs()
		parts["the remote's branch"], parts["the remote's second ref"] = refs[gittest.Main] == commit.String(), refs[sideRef] == commit.String()
	}
	for part, there := range parts {
		assert.Equal(f.t, all, there, part)
	}
	assert.LessOrEqual(f.t, entries, 1)
	assert.False(f.t, f.repo().Unsettled.Load(), "an intent is left open")
}

func TestAnEmbeddedPlanAppliesWholeOrNotAtAll(t *testing.T) {
	for name, spoil := range map[string]func(*delivery.Plan){
		"preparing fails":      func(p *delivery.Plan) { p.Prepare = func() error { return errors.New("no space") } },
		"the last write fails": func(p *delivery.Plan) { p.Writes = append(p.Writes, notes.Put(strings.Repeat("k", 1<<16), new(""))) },
		"the last entry fails": func(p *delivery.Plan) {
			p.Entries = append(p.Entries, audit.Entry{Kind: "unwritable", Time: time.Date(10_000, 1, 1, 0, 0, 0, 0, time.UTC)})
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := &fixture{Domain: domaintest.New(t, st.Options{}), t: t}
			require.Error(t, f.run(spoil))
			f.expect(false)
			require.NoError(t, f.run(nil))
			f.Restart()
			f.expect(true)
		})
	}
}

func TestAPlanIsMadeAgainAfterAnotherWriter(t *testing.T) {
	t.Parallel()
	f := withRemote(t)
	theirs := f.remote.Commit(gittest.Main, "Theirs", st.Files{"theirs.md": "theirs\n"})
	require.NoError(t, f.run(nil))
	f.expect(true)
	assert.Len(t, f.planned, 2)
	assert.Equal(t, theirs, f.remote.Git("rev-parse", "main^"))
	assert.Equal(t, "docs/first.md\ndocs/ours.md\ntheirs.md", f.remote.Git("ls-tree", "-r", "--name-only", "main"))
}

func TestARefusedPushLeavesNothing(t *testing.T) {
	t.Parallel()
	f := withRemote(t)
	f.remote.Hook("update", `test "$1" != `+sideRef)
	require.Equal(t, projection.RemoteRefused, projection.CodeOf(f.run(nil)))
	f.expect(false)
	assert.Len(t, f.Audit("delivery_failed"), 1)

	f.remote.Hook("update", "")
	f.Restart()
	require.NoError(t, delivery.Sync(t.Context(), f.repo()))
	f.expect(false)
}

func TestAnOpenIntentIsSettledAfterARestart(t *testing.T) {
	for name, c := range map[string]struct {
		push               gittest.Fault
		anotherWriter, all bool
	}{
		"the push had landed":       {push: gittest.DropAfter, all: true},
		"the push never arrived":    {push: gittest.Drop, all: true},
		"another writer came first": {push: gittest.Drop, anotherWriter: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := withRemote(t)
			f.remote.Intercept(func(call *gittest.Call) gittest.Fault {
				if call.Step != gittest.Push {
					return gittest.None
				}
				f.remote.Always(gittest.Down)
				return c.push
			})
			require.Equal(t, projection.DeliveryUnknown, projection.CodeOf(f.run(nil)))
			require.Empty(t, f.Audit("tested"), "nothing is applied before it is seen on the remote")
			if c.anotherWriter {
				f.remote.Commit(gittest.Main, "Theirs", st.Files{"docs/theirs.md": "theirs\n"})
			}
			f.Restart()
			f.remote.Heal()
			require.NoError(t, delivery.Sync(t.Context(), f.repo()))
			f.expect(c.all)
		})
	}
}
