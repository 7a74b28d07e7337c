package e2e

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"anteroom/service/api"
	"anteroom/service/client"
	"anteroom/service/internal/testkit/gittest"
	st "anteroom/service/internal/testkit/servicetest"
)

// A steadyLoad is clients that each repeat one kind of work until stop.
type steadyLoad struct {
	t       *testing.T
	stopped atomic.Bool
	clients sync.WaitGroup
	rounds  []*atomic.Int64
}

func (l *steadyLoad) repeat(name string, work func(n int) error) {
	rounds := new(atomic.Int64)
	l.rounds = append(l.rounds, rounds)
	l.clients.Go(func() {
		for n := 0; !l.stopped.Load() && assert.NoError(l.t, work(n), name); n++ {
			rounds.Add(1)
			time.Sleep(5 * time.Millisecond)
		}
	})
}

func (l *steadyLoad) eachHasDone(rounds int64) bool {
	for _, done := range l.rounds {
		if done.Load() < rounds {
			return false
		}
	}
	return true
}

func (l *steadyLoad) stop() {
	l.stopped.Store(true)
	l.clients.Wait()
}

func TestReloadsUnderLoadLoseNoRequest(t *testing.T) {
	t.Parallel()
	const reloads, rounds, mostReloads = 30, 4, 2000
	forge, ctx := gittest.NewServer(t), t.Context()
	// The forge takes both tokens, as one does during a rotation.
	tokens := []string{forge.Token, forge.AlsoAdmit()}
	s := st.Prepare(t, st.Options{Remote: forge, Env: map[string]string{"ANTEROOM_LOG_LEVEL": "warn", "ANTEROOM_POLL_INTERVAL": "500ms"}})
	configure := func(n int) {
		layout, people := st.PlainLayout(), []string{st.Contributor}
		layout["projects"].(st.Fields)["extra"] = []string{fmt.Sprintf("extra-%d/", n)}
		s.Options.Repository = st.Fields{"layout": layout}
		s.Options.MoreRepositories = []st.Fields{{"id": "embedded", "layout": layout}}
		if n%2 == 1 {
			s.Options.MoreRepositories = append(s.Options.MoreRepositories, st.Fields{"id": "passing"})
		}
		if n%6 < 3 {
			people = append(people, newcomer)
		}
		s.Options.Tenant = st.Fields{"members": listedMembers(people...), "limits": st.Fields{"requests_per_second": 50_000 + n, "open_proposals": 1000 + n}}
		replaceFile(t, forge.TokenFile, tokens[n%2])
		s.Environ()
	}
	configure(0)
	startConfined(t, s)

	l, landed := &steadyLoad{t: t}, map[string]*atomic.Int64{}
	defer l.stop()
	waits, endWaits := context.WithCancel(ctx)
	defer endWaits()
	for _, id := range []string{st.Repository, "embedded"} {
		as := func(subject string) st.Member {
			m := s.As(subject)
			m.Repository = m.Client.Repository(st.Tenant, id)
			return m
		}
		ada, cory, reed := as(st.Admin), as(st.Contributor), as(st.Reader)
		ada.Land("docs", st.Files{"docs/first.md": "first\n"})
		count := new(atomic.Int64)
		landed[id] = count
		l.repeat("accepting in "+id, func(n int) error {
			defer count.Add(1)
			return landOnce(ctx, cory, ada, fmt.Sprintf("docs/%d.md", n))
		})
		l.repeat("drafting in "+id, func(n int) error {
			p, err := cory.Propose(ctx, api.CreateProposal{Project: "skills", Title: "Draft", Files: st.Edits(st.Files{"skills/a.md": fmt.Sprintln(n)})})
			if err == nil {
				_, err = cory.Withdraw(ctx, p.ID, p.Head)
			}
			return err
		})
		l.repeat("reading "+id, func(int) error { return readOnce(ctx, reed) })
		cursor := "now"
		l.repeat("waiting in "+id, func(int) error {
			const wait = 50 * time.Second
			began := time.Now()
			list, err := reed.Events(waits, api.Page{Cursor: cursor}, wait)
			if cursor = list.Next; waits.Err() != nil {
				return nil
			} else if err == nil && len(list.Events) == 0 && time.Since(began) < wait {
				return errors.New("the wait was cut short")
			}
			return err
		})
	}
	agent := s.AgentToken(st.Contributor)
	l.repeat("MCP", func(int) error {
		a := s.Do(agent, http.MethodPost, "/mcp", `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"read_document","arguments":{"path":"docs/first.md"}}}`,
			"Content-Type", "application/json", "Accept", "application/json, text/event-stream")
		if a.Status != http.StatusOK || !strings.Contains(a.Body, `first\n`) {
			return errors.New(a.Body)
		}
		return nil
	})

	n := 1
	for ; (n <= reloads || !l.eachHasDone(rounds)) && !t.Failed(); n++ {
		require.Less(t, n, mostReloads, "the reloads starve a client")
		configure(n)
		done := st.Must(s.Client(st.Must(s.Issuer.Operator())(t).Bearer).Reload(ctx))(t)
		require.Subset(t, done.Changes, []api.SettingChange{
			{Tenant: st.Tenant, Repository: st.Repository, Change: "credential changed"}, {Tenant: st.Tenant, Repository: "embedded", Change: "project extra changed"},
		})
	}
	endWaits()
	l.stop()
	for id, count := range landed {
		files := st.Must(s.As(st.Reader).Client.Repository(st.Tenant, id).AllFiles(ctx, client.FileFilter{}))(t)
		require.Len(t, files.Files, 1+int(count.Load()))
		t.Logf("%d reloads, and %d acceptances in %s", n-1, count.Load(), id)
	}
	require.Equal(t, s.As(st.Reader).Revision(), forge.Refs()[gittest.Main])
	require.True(t, st.Must(s.Client(st.Must(s.Issuer.Operator())(t).Bearer).Verify(ctx, "", ""))(t).OK)
	require.Empty(t, s.Log())
}

// landOnce takes a new file from its proposal to its acceptance, and repeats no request.
func landOnce(ctx context.Context, author, admin st.Member, path string) error {
	p, err := author.Propose(ctx, api.CreateProposal{Project: "docs", Title: "Add " + path, Files: st.Edits(st.Files{path: path + "\n"}), Publish: true})
	if err != nil {
		return err
	}
	review, err := admin.TryApprove(ctx, p)
	if err == nil {
		_, err = admin.TryConclude(ctx, review.ID, api.Accept)
	}
	return err
}

func readOnce(ctx context.Context, m st.Member) error {
	repository, err := m.Get(ctx)
	if err == nil && repository.State != api.RepositoryReady {
		return fmt.Errorf("the repository is %s", repository.State)
	}
	_, read := m.Read(ctx, "docs/first.md", "")
	_, search := m.Search(ctx, "first", "", api.Page{})
	_, install := m.Install(ctx, "docs")
	return errors.Join(err, read, search, install)
}
