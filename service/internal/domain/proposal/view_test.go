package proposal_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/domain/proposal"
	"anteroom/service/internal/domain/registry"
	st "anteroom/service/internal/testkit/servicetest"
)

func secondPerson(required bool) st.Options {
	return st.Options{Tenant: st.Fields{"require_second_person": required}}
}

func TestWhoseTurnItIsAndWhatEachMayDo(t *testing.T) {
	t.Parallel()
	const (
		visitor  = "comment request_run"
		author   = visitor + " update"
		reviewer = author + " decide"
		admin    = reviewer + " reject dismiss accept"
		turn     = " turn"
	)
	for _, required := range []bool{false, true} {
		f := newFixture(t, secondPerson(required))
		usual := f.Publish(f.agent, "docs", st.Files{"docs/a.md": "a\n"})
		byAdmin := f.Publish(f.Agent(st.Admin), "docs", st.Files{"docs/a.md": "a\n"})
		joint := f.Publish(f.As(st.Reviewer), "docs", st.Files{"docs/a.md": "a\n"})
		st.Must(proposal.Update(t.Context(), f.As(st.Admin), joint.ID, api.UpdateProposal{Head: joint.Head, Files: st.Edits(st.Files{"docs/a.md": "b\n"})}))(t)
		sentBack := f.Publish(f.agent, "docs", st.Files{"docs/a.md": "a\n"})
		f.Decide(f.As(st.Reviewer), sentBack, api.NeedsChanges)
		draft := st.Must(f.create(api.CreateProposal{Files: st.Edits(st.Files{"docs/a.md": "a\n"})}))(t)
		conflicted := f.Publish(f.agent, "docs", st.Files{"docs/b.md": "mine\n"})
		f.Land("docs", st.Files{"docs/b.md": "theirs\n"})

		for name, c := range map[string]struct {
			who *registry.Handle
			p   api.Proposal
			// withSecondPerson is set where that changes anything.
			want, withSecondPerson string
		}{
			"a reader":                       {f.As(st.Reader), usual, "", ""},
			"a contributor":                  {f.As(st.Contributor), byAdmin, visitor, ""},
			"a reviewer":                     {f.As(st.Reviewer), usual, reviewer + turn, ""},
			"an admin":                       {f.As(st.Admin), usual, admin + turn, ""},
			"the author":                     {f.As(st.Contributor), usual, author, ""},
			"the author's agent":             {f.agent, usual, author, ""},
			"an agent that only reads":       {f.Agent(st.Contributor, api.OperationRead), sentBack, "", ""},
			"an agent that only proposes":    {f.Agent(st.Contributor, api.OperationPropose), usual, "comment update", ""},
			"an admin's agent":               {f.Agent(st.Admin), usual, "comment", ""},
			"an admin whose agent wrote it":  {f.As(st.Admin), byAdmin, admin + turn, reviewer + " reject"},
			"a reviewer who wrote it":        {f.As(st.Reviewer), joint, reviewer + turn, reviewer},
			"an admin who updated it":        {f.As(st.Admin), joint, admin + turn, reviewer + " reject"},
			"the second person":              {f.As(st.OtherAdmin), joint, admin + turn, ""},
			"the author, asked for changes":  {f.As(st.Contributor), sentBack, author + turn, ""},
			"the agent, after a conflict":    {f.agent, conflicted, author + turn, ""},
			"an admin, while changes wait":   {f.As(st.Admin), sentBack, admin, ""},
			"an admin, before it is offered": {f.As(st.Admin), draft, author, ""},
		} {
			if required && c.withSecondPerson != "" {
				c.want = c.withSecondPerson
			}
			p := f.get(c.who, c.p.ID)
			if p.YourTurn {
				p.May = append(p.May, "turn")
			}
			assert.ElementsMatch(t, strings.Fields(c.want), p.May, "%s; second person required: %t", name, required)
		}
	}
}

func TestAnAdminHasTheTurnExactlyIfTheyMayThenAccept(t *testing.T) {
	t.Parallel()
	members := []string{st.Admin, st.OtherAdmin, st.Reviewer, st.Contributor}
	for _, required := range []bool{false, true} {
		f := newFixture(t, secondPerson(required))
		for seed := range uint64(20) {
			random, path := rand.New(rand.NewPCG(seed, 0)), fmt.Sprintf("docs/%d.md", seed)
			wrote := []string{members[random.IntN(4)]}
			by := f.As(wrote[0])
			if random.IntN(2) == 0 {
				by = f.Agent(wrote[0])
			}
			p := f.Publish(by, "docs", st.Files{path: "first\n"})
			for n := range random.IntN(3) {
				wrote = append(wrote, members[random.IntN(3)])
				p = st.Must(proposal.Update(t.Context(), f.As(wrote[n+1]), p.ID, api.UpdateProposal{Head: p.Head, Files: st.Edits(st.Files{path: fmt.Sprintln(n)})}))(t)
			}
			admin := f.As(members[random.IntN(2)])
			story := fmt.Sprintf("seed %d, second person required: %t, written by %q, read by %s", seed, required, wrote, admin.Caller.Subject)
			p = f.get(admin, p.ID)
			require.Equal(t, !required || !slices.Contains(wrote, admin.Caller.Subject), p.YourTurn, story)
			require.Equal(t, p.YourTurn, slices.Contains(p.May, api.MayAccept), story)
			if _, err := f.Conclude(admin, f.Decide(admin, p, api.Accept).ID, api.Accept); p.YourTurn {
				require.NoError(t, err, story)
			} else {
				require.Equal(t, projection.Forbidden, projection.CodeOf(err), story)
			}
		}
	}
}
