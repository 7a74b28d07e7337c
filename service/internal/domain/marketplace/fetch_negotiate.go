package marketplace

import (
	"time"

	"anteroom/projection"
	"anteroom/service/internal/git/gitstore"
)

// Request is what a Git client wants, and what it says that it has.
type Request struct {
	Wants, Haves []gitstore.ID
	// Shallows are the client's commits whose parents it lacks.
	Shallows []gitstore.ID
	// Depth, if not zero, is how many commits to have: from the wanted ones, or if Relative below the shallow ones.
	Depth    int
	Relative bool
	// Since, if set, is the time of the oldest commit to have.
	Since time.Time
	// Thin allows deltas on what the client has.
	Thin bool
}

// Deepens reports whether the client asks to move where its history is cut.
func (r Request) Deepens() bool { return r.Depth > 0 || !r.Since.IsZero() }

// Terms are what a request comes to in one history.
type Terms struct {
	// Common are commits that the client has, but for those that follow from another.
	Common []gitstore.ID
	// Shallow are the commits at which the client's history is cut from now on, and Unshallow those at which it no longer is.
	Shallow, Unshallow []gitstore.ID
	// Unrelated is set if the client has named commits, and none is in the history.
	Unrelated bool
	// lacks and has are places in the history, newest first. has holds only those next to what it lacks.
	lacks, has []int
}

// A role is what a request says of one commit.
type role uint8

const (
	wanted role = 1 << iota
	had
	cut
)

// roles looks the request's ids up in the history and nowhere else, so no answer
// can tell an object that exists elsewhere from one that does not.
func (r Request) roles(history []commit) (roles []role, related bool, err error) {
	places := make(map[gitstore.ID]int, len(history))
	for i, c := range history {
		places[c.id] = i
	}
	roles = make([]role, len(history))
	for _, id := range r.Wants {
		i, ok := places[id]
		if !ok {
			return nil, false, notInHistory()
		}
		roles[i] |= wanted
	}
	for role, ids := range map[role][]gitstore.ID{had: r.Haves, cut: r.Shallows} {
		for _, id := range ids {
			if i, ok := places[id]; ok {
				roles[i], related = roles[i]|role, true
			}
		}
	}
	return roles, related, nil
}

func notInHistory() error {
	return projection.Fail(projection.StaleID, "Only the commits of main can be fetched. Its history starts anew after a recall or a narrower scope: fetch main again.")
}

// negotiate goes down a linear history once.
func (r Request) negotiate(history []commit) (t Terms, err error) {
	roles, related, err := r.roles(history)
	if err != nil {
		return t, err
	}
	t.Unrelated = !related && len(r.Haves)+len(r.Shallows) > 0
	// left counts the commits that are still to be reached, and owned is set while the client has them.
	left, owned, begun, lastOwned := 0, false, false, -1
	for i, c := range history {
		is := func(role role) bool { return roles[i]&role != 0 }
		if is(had) && !owned {
			t.Common, owned = append(t.Common, c.id), true
		}
		if is(wanted) {
			if c.time.Before(r.Since) {
				return t, projection.Fail(projection.NoChange, "No commit is that recent. Give --shallow-since an earlier date, or use --depth 1.")
			}
			left, begun = r.reach(len(history)), true
		}
		switch {
		case is(cut) && !r.Deepens():
			left = min(left, 1)
		case is(cut) && r.Relative && r.Depth > 0 && begun:
			left = min(r.Depth, len(history)) + 1
		}
		if i+1 < len(history) && history[i+1].time.Before(r.Since) {
			left = min(left, 1)
		}
		switch {
		case left == 1 && r.Deepens() && !is(cut):
			t.Shallow = append(t.Shallow, c.id)
		case left > 1 && is(cut):
			t.Unshallow, owned = append(t.Unshallow, c.id), true
		}
		switch {
		case owned:
			if len(t.lacks) > 0 && t.lacks[len(t.lacks)-1] > lastOwned {
				t.has = append(t.has, i)
			}
			lastOwned = i
		case left > 0:
			if lastOwned >= 0 && (len(t.has) == 0 || t.has[len(t.has)-1] != lastOwned) {
				t.has = append(t.has, lastOwned)
			}
			t.lacks = append(t.lacks, i)
		}
		left, owned = max(left-1, 0), owned && !is(cut)
	}
	return t, nil
}

// reach is how many commits a wanted one brings with it, unless the history is cut sooner.
func (r Request) reach(all int) int {
	if r.Depth > 0 && !r.Relative {
		return r.Depth
	}
	return all + 1
}
