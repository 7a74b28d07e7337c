package proposal_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"anteroom/service/api"
	"anteroom/service/internal/domain/proposal"
	"anteroom/service/internal/testkit/domaintest"
	"anteroom/service/internal/testkit/needtest"
	st "anteroom/service/internal/testkit/servicetest"
)

// contested has that many lines in which two sides differ, with others between them.
func contested(side string, lines int) st.Files {
	var text strings.Builder
	for i := range lines {
		fmt.Fprintf(&text, "%s %d\nbetween %d\n", side, i, i)
	}
	return st.Files{"docs/a.txt": text.String()}
}

func conflicting(t testing.TB, proposals, lines int) *domaintest.Domain {
	d := domaintest.New(t, st.Options{})
	d.Land("docs", contested("base", lines))
	for n := range proposals {
		d.Publish(d.As(st.Contributor), "docs", contested(fmt.Sprint("mine", n), lines))
	}
	d.Land("docs", contested("theirs", lines))
	return d
}

func TestAListCountsTheHunksThatItLeavesOut(t *testing.T) {
	t.Parallel()
	for _, lines := range []int{3, 1000} {
		admin := conflicting(t, 1, lines).As(st.Admin)
		listed := st.Must(proposal.List(admin, proposal.Filter{State: "conflict"}, api.Page{}))(t).Proposals[0]
		some, all := listed.Conflicts[0], st.Must(proposal.Get(admin, listed.ID))(t).Conflicts[0]
		require.Len(t, all.Hunks, lines)
		assert.Zero(t, all.HunksOmitted)
		assert.Equal(t, all.Hunks[:lines-some.HunksOmitted], some.Hunks)
		assert.NotEmpty(t, some.Hunks)
		assert.Equal(t, lines > 3, some.HunksOmitted > 0)
	}
}

func TestASecondListMergesNothing(t *testing.T) {
	admin := conflicting(t, 3, 5000).As(st.Admin)
	// A merge allocates for each hunk. The run before the counted one fills the cache.
	allocations := testing.AllocsPerRun(1, func() {
		require.Len(t, st.Must(proposal.List(admin, proposal.Filter{State: "conflict"}, api.Page{}))(t).Proposals, 3)
	})
	assert.Less(t, allocations, 5000.0)
}

func TestAPageOfLargeProposalsIsShortAndGoesOn(t *testing.T) {
	needtest.Time(t)
	t.Parallel()
	d := domaintest.New(t, st.Options{})
	files := st.Files{}
	for n := range 1500 {
		files[fmt.Sprintf("docs/%s%d.txt", strings.Repeat(strings.Repeat("a", 240)+"/", 4), n)] = "x\n"
	}
	var want, got []string
	for range 4 {
		want = append(want, d.Publish(d.As(st.Contributor), "docs", files).ID)
	}
	first := st.Must(proposal.List(d.As(st.Admin), proposal.Filter{}, api.Page{}))(t)
	require.Len(t, first.Proposals, 3)
	second := st.Must(proposal.List(d.As(st.Admin), proposal.Filter{}, api.Page{Cursor: first.Next}))(t)
	assert.Empty(t, second.Next)
	for _, p := range append(first.Proposals, second.Proposals...) {
		got = append(got, p.ID)
		assert.Len(t, p.Files, len(files))
	}
	assert.ElementsMatch(t, want, got)
}

func TestAListStopsWhenItsClientHasLeft(t *testing.T) {
	t.Parallel()
	admin := conflicting(t, 1, 1).As(st.Admin)
	ctx, leave := context.WithCancel(t.Context())
	require.NoError(t, admin.CountRequest(ctx))
	st.Must(proposal.List(admin, proposal.Filter{State: "conflict"}, api.Page{}))(t)
	leave()
	_, err := proposal.List(admin, proposal.Filter{State: "conflict"}, api.Page{})
	assert.ErrorIs(t, err, context.Canceled)
}

func BenchmarkListOfConflicts(b *testing.B) {
	admin := conflicting(b, 20, 38_000).As(st.Admin) // files of 1 MB
	list := func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			require.Len(b, st.Must(proposal.List(admin, proposal.Filter{State: "open"}, api.Page{}))(b).Proposals, 20)
		}
	}
	b.Run("first", list)
	b.Run("again", list)
}
