package marketplace

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"anteroom/service/internal/git/gitstore"
)

// A client has some commits of a line, which are numbered from the oldest.
type client struct{ has, shallow map[int]bool }

func numbered(n int) gitstore.ID { return gitstore.ID{1, byte(n)} }

// below lists what git log would show of a commit. It needs no commit that the client lacks.
func (c client) below(t *rapid.T, n int) (all []int) {
	for ; n >= 0; n-- {
		require.True(t, c.has[n], "commit %d is missing", n)
		if all = append(all, n); c.shallow[n] {
			break
		}
	}
	return all
}

func TestAClientGetsWhatItAsksForAndNothingThatItHas(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		var line []commit
		var refs []int
		c := client{map[int]bool{}, map[int]bool{}}
		for range 8 {
			for range rapid.IntRange(1, 4).Draw(t, "changes") {
				line = slices.Insert(line, 0, commit{id: numbered(len(line)), time: time.Unix(int64(len(line)), 0)})
			}
			want := len(line) - 1 - rapid.IntRange(0, min(3, len(line)-1)).Draw(t, "behind")
			r := Request{Wants: []gitstore.ID{numbered(want)}, Haves: []gitstore.ID{{2}}, Shallows: []gitstore.ID{{3}}}
			named := map[int]bool{}
			for _, ref := range refs {
				for _, n := range c.below(t, ref) {
					r.Haves, named[n] = append(r.Haves, numbered(n)), true
				}
			}
			// oldest is where the wanted commit's history ends afterwards, unless the request moves that.
			oldest := 0
			for n := range c.shallow {
				if r.Shallows = append(r.Shallows, numbered(n)); n <= want {
					oldest = max(oldest, n)
				}
			}
			switch by := rapid.IntRange(1, 6).Draw(t, "by"); rapid.IntRange(0, 4).Draw(t, "kind") {
			case 0:
				r.Depth, oldest = by, want-by+1
			case 1:
				r.Since, oldest = time.Unix(int64(want-by+1), 0), want-by+1
			case 2:
				r.Depth, oldest = 1<<31-1, 0
			case 3:
				r.Depth, r.Relative = by, true
				for n := oldest; n >= 0 && n >= oldest; n-- {
					if c.shallow[n] {
						oldest = n - by
					}
				}
			}

			terms, err := r.negotiate(line)
			require.NoError(t, err)
			require.Equal(t, len(named)+len(c.shallow) == 0, terms.Unrelated)
			for _, at := range terms.has {
				require.True(t, c.has[len(line)-1-at])
			}
			for _, at := range terms.lacks {
				require.False(t, named[len(line)-1-at])
				c.has[len(line)-1-at] = true
			}
			for _, id := range terms.Shallow {
				c.shallow[int(id[1])] = true
			}
			for _, id := range terms.Unshallow {
				delete(c.shallow, int(id[1]))
			}
			refs = append(refs, want)
			require.Len(t, c.below(t, want), want-max(oldest, 0)+1)
		}
	})
}
