package review_test

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"anteroom/config"
	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/domain/layout"
	"anteroom/service/internal/domain/library"
	"anteroom/service/internal/domain/proposal"
	"anteroom/service/internal/domain/review"
	"anteroom/service/internal/testkit/domaintest"
	"anteroom/service/internal/testkit/needtest"
	st "anteroom/service/internal/testkit/servicetest"
)

var ruleSeeds = flag.Uint64("rules.seeds", 48, "how many random companies to try")

var (
	staff   = []string{"p0@example.test", "p1@example.test", "p2@example.test", "p3@example.test", "p4@example.test"}
	folders = []string{"docs/a/", "docs/a/deep/", "docs/b/", "docs/"}
)

// A company is the service beside a plain reading of its rules, and changes both alike.
type company struct {
	*domaintest.Domain
	reading
	t      *testing.T
	random *rand.Rand
	review string
	steps  []string
}

func TestAFileLandsExactlyWhenAPlainReadingOfTheRulesAllows(t *testing.T) {
	needtest.Time(t)
	t.Parallel()
	var seen sync.Map
	saw := func(what string) { seen.Store(what, true) }
	t.Run("seed", func(t *testing.T) {
		for seed := range *ruleSeeds {
			t.Run(fmt.Sprint(seed), func(t *testing.T) {
				t.Parallel()
				c := newCompany(t, seed)
				for range 25 {
					c.step()
					c.compare(c.some(c.members(), 2), saw)
				}
				c.compare(c.members(), saw)
				saw(c.finish())
			})
		}
	})
	for _, what := range []string{
		"accept", "reject", "needs_changes", "pending", "renamed", "own", "removed", "not_owner", "role",
		"landed by an admin", "landed by an owner", "never landed",
	} {
		_, ok := seen.Load(what)
		assert.True(t, ok, "no seed came to %q", what)
	}
}

func newCompany(t *testing.T, seed uint64) *company {
	c := &company{Domain: domaintest.New(t, st.Options{}), t: t, random: rand.New(rand.NewPCG(seed, 14))}
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(strings.Join(c.steps, "\n"))
		}
	})
	accepted := st.Files{}
	for i := range 3 {
		accepted[c.somePath("old", i)] = strings.Repeat(fmt.Sprintf("text %d\n", i), 5)
	}
	c.Land("docs", accepted)

	c.secondPerson, c.author = c.random.IntN(3) == 0, pick(c.random, staff)
	c.roles = map[string]config.Role{st.Admin: config.Admin, st.Contributor: config.Contributor}
	for _, person := range staff {
		c.roles[person] = pick(c.random, []config.Role{config.Contributor, config.Contributor, config.Reviewer})
	}
	c.applyMembers()
	c.changeRules()
	c.propose(accepted)
	return c
}

func pick[T any](random *rand.Rand, from []T) T { return from[random.IntN(len(from))] }

func (c *company) some(from []string, most int) []string {
	from = slices.Clone(from)
	c.random.Shuffle(len(from), func(i, j int) { from[i], from[j] = from[j], from[i] })
	return from[:1+c.random.IntN(most)]
}

func (c *company) somePath(name string, i int) string {
	return fmt.Sprint(pick(c.random, folders), name, i, pick(c.random, []string{".md", ".md", ".sh"}))
}

func (c *company) applyMembers() {
	tenants := slices.Clone(c.Config.Tenants)
	tenants[0].RequireSecondPerson, tenants[0].Members = c.secondPerson, nil
	for person, role := range c.roles {
		tenants[0].Members = append(tenants[0].Members, config.Member{Subject: person, Role: role})
	}
	c.steps = append(c.steps, fmt.Sprint("members ", c.roles, ", second person ", c.secondPerson))
	c.Clock.Advance(time.Second)
	require.NoError(c.t, c.Registry.Apply(tenants))
	c.Clock.Advance(time.Second)
}

func (c *company) changeRules() {
	c.groups, c.rules = map[string][]string{"x": c.some(staff, 4), "y": c.some(staff, 4)}, nil
	for range 1 + c.random.IntN(3) {
		rule := plainRule{paths: c.some(append([]string{"./"}, folders...), 2), approvals: 2, executable: c.random.IntN(4) == 0}
		if c.random.IntN(4) > 0 {
			rule.owners, rule.approvals = c.some([]string{"group:x", "group:y", staff[0], strings.ToUpper(staff[1]), st.Admin}, 2), pick(c.random, []int{1, 1, 2, 3})
		}
		c.rules = append(c.rules, rule)
	}
	c.steps = append(c.steps, c.yaml())
	c.Land(api.RulesProject, st.Files{layout.RulesFile: fmt.Sprintf("# %d\n%s", len(c.steps), c.yaml())})
}

// propose adds, edits, deletes or renames up to three files.
func (c *company) propose(accepted st.Files) {
	h := c.As(c.author)
	in := api.CreateProposal{Project: "docs", Title: "A change", Base: library.Repository(h).Revision, Publish: true}
	for i, old := range c.some(slices.Sorted(maps.Keys(accepted)), 3) {
		fresh, f := c.somePath("new", i), &plainFile{[]string{old}, map[string]api.Decision{}, map[string]bool{}}
		edits := []api.FileEdit{{Path: old, Delete: true}}
		switch c.random.IntN(4) {
		case 0:
			f.paths, edits = []string{fresh}, st.Edits(st.Files{fresh: fmt.Sprintln("something else", i)})
		case 1:
			edits = st.Edits(st.Files{old: accepted[old] + "more\n"})
		case 2:
			f.paths, edits = []string{fresh, old}, append(edits, st.Edits(st.Files{fresh: accepted[old]})...)
		}
		c.files, in.Files, c.steps = append(c.files, f), append(in.Files, edits...), append(c.steps, fmt.Sprint(c.author, " proposes ", f.paths))
	}
	p, _, err := proposal.Create(c.t.Context(), h, in, "")
	require.NoError(c.t, err)
	rv, _, err := review.Open(c.t.Context(), c.As(st.Admin), p.ID, api.OpenReview{Head: p.Head})
	require.NoError(c.t, err)
	c.review = rv.ID
}

func (c *company) members() []string { return slices.Sorted(maps.Keys(c.roles)) }

func (c *company) step() {
	switch person, n := pick(c.random, staff), c.random.IntN(20); {
	case n == 0:
		c.changeRules()
	case n == 1:
		delete(c.roles, person)
		for _, f := range c.files {
			f.lapsed[person] = true
		}
		c.applyMembers()
	case n < 4:
		c.roles[person] = pick(c.random, []config.Role{config.Reader, config.Contributor, config.Reviewer})
		c.applyMembers()
	default:
		choice := api.Accept
		if n < 8 {
			choice = pick(c.random, []api.Decision{api.Reject, api.Reject, api.NeedsChanges, api.Pending, api.Pending})
		}
		c.decide(pick(c.random, c.members()), pick(c.random, c.files), choice)
	}
}

func (c *company) decide(person string, f *plainFile, choice api.Decision) {
	c.steps = append(c.steps, fmt.Sprint(person, " decides ", choice, " on ", f.paths[0]))
	_, err := review.Decide(c.t.Context(), c.As(person), c.review, one(f.paths[0], choice))
	if !c.mayDecide(person, f) {
		requireCode(c.t, projection.Forbidden, err)
		return
	}
	require.NoError(c.t, err)
	if f.decisions[person], f.lapsed[person] = choice, false; choice == api.Pending {
		delete(f.decisions, person)
	}
}

// compare asks the service everything that the reading can answer, as each of some members.
func (c *company) compare(people []string, saw func(string)) {
	for _, person := range people {
		h := c.As(person)
		rv := st.Must(review.Get(h, c.review))(c.t)
		require.Len(c.t, rv.Files, len(c.files))
		for _, f := range c.files {
			got := rv.Files[slices.IndexFunc(rv.Files, func(got api.ReviewFile) bool { return got.Path == f.paths[0] })]
			require.Equal(c.t, c.result(f), got.Decision, got.Path)
			require.Equal(c.t, c.mayDecide(person, f), got.MayDecide, "may %s decide %s", person, got.Path)
			require.Equal(c.t, c.waitsFor(person, f), got.YourTurn, "does %s wait for %s", got.Path, person)
			require.True(c.t, !got.YourTurn || rv.Proposal.YourTurn && slices.Contains(rv.Proposal.Needed, person))
			saw(string(got.Decision))
			saw(string(got.Status))
			for _, d := range got.Decisions {
				if saw(string(d.Ignored)); d.Own {
					saw("own")
				}
			}
		}
		_, err := review.Challenge(h, c.review, api.CreateChallenge{Action: api.Accept})
		require.Equal(c.t, c.lands(person), err == nil, "can %s accept: %v", person, err)
		listed := st.Must(proposal.List(h, proposal.Filter{State: "open"}, api.Page{}))(c.t).Proposals
		require.Equal(c.t, rv.Proposal.Needed, listed[0].Needed, "the queue and the review agree")
	}
}

// finish has everybody accept all but at most one file, and each try to conclude.
func (c *company) finish() string {
	for i, f := range c.files {
		for _, person := range c.members() {
			if i != 1 {
				c.decide(person, f, api.Accept)
			}
		}
	}
	before := c.versions()
	for _, person := range slices.Backward(c.members()) {
		_, err := c.Conclude(c.As(person), c.review, api.Accept)
		require.Equal(c.t, c.lands(person), err == nil, "%s accepts: %v", person, err)
		after := c.versions()
		for _, f := range c.files {
			for _, path := range f.paths {
				require.Equal(c.t, err == nil && c.result(f) == api.Accept, before[path] != after[path], "did %s change", path)
			}
		}
		switch {
		case err == nil && c.roles[person] == config.Admin:
			return "landed by an admin"
		case err == nil:
			return "landed by an owner"
		}
	}
	return "never landed"
}

func (c *company) versions() map[string]string {
	contents := map[string]string{}
	for _, f := range c.files {
		for _, path := range f.paths {
			if d, err := domaintest.File(c.As(st.Admin), path, ""); projection.CodeOf(err) != projection.NotFound {
				require.NoError(c.t, err)
				contents[path] = string(d.Content)
			}
		}
	}
	return contents
}
