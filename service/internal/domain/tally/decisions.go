package tally

import (
	"slices"
	"time"

	"anteroom/config/names"
	"anteroom/service/api"
	"anteroom/service/internal/domain/stored"
)

// Decision is what one person chose for one file.
type Decision struct {
	stored.Decision
	// At tells a decision from before a person's removal from one after their return.
	At time.Time `json:"at,omitzero"`
}

// Choice is what the person chose.
func (d Decision) Choice() api.Decision { return d.Decision.Decision }

// Objects reports whether a decision stands in the way of accepting the file.
func (d Decision) Objects() bool { return d.Choice() != api.Accept && d.DismissedBy == "" }

// Approves reports whether a decision counts towards accepting the file.
func (d Decision) Approves() bool { return d.Choice() == api.Accept && d.counts() }

func (d Decision) counts() bool { return !d.Own && d.Ignored == "" && d.DismissedBy == "" }

// Result is what the decisions on a file come to, and the last person who chose that.
// Nobody's accept outweighs somebody else's objection. An objection that settles nothing
// stands too, or a commit in the objector's name, or their removal, would get rid of it.
func (f *File) Result() (result api.Decision, by string) {
	last := map[api.Decision]string{}
	for _, d := range f.Decisions {
		if d.counts() || d.Objects() && d.Choice() == api.NeedsChanges {
			last[d.Choice()] = d.By
		}
	}
	switch {
	case last[api.NeedsChanges] != "":
		return api.NeedsChanges, last[api.NeedsChanges]
	case last[api.Accept] != "" && !f.Short && !slices.ContainsFunc(f.Decisions, Decision.Objects):
		return api.Accept, last[api.Accept]
	case last[api.Reject] != "" && last[api.Accept] == "":
		return api.Reject, last[api.Reject]
	}
	return api.Pending, "" // too few have decided, or people disagree
}

// Is reports whether the decisions on a file come to a result.
func (f *File) Is(result api.Decision) bool {
	got, _ := f.Result()
	return got == result
}

// Decisions has each person's decision on one file, oldest first.
type Decisions []Decision

// With replaces one person's decision, or for Pending removes it. A dismissal goes
// with the decision that it was about.
func (ds Decisions) With(by string, choice api.Decision, at time.Time) Decisions {
	others := slices.Clone(ds)
	if i := ds.IndexOf(by); i >= 0 {
		others = slices.Delete(others, i, i+1)
	}
	if choice == api.Pending {
		return others
	}
	return append(others, Decision{stored.Decision{By: by, Decision: choice}, at.UTC()})
}

// merge adds objections. Of one person's two, it keeps one that stands.
func (ds Decisions) merge(more Decisions) Decisions {
	for _, d := range more {
		if at := ds.IndexOf(d.By); at < 0 {
			ds = append(ds, d)
		} else if d.Objects() {
			ds[at] = d
		}
	}
	return ds
}

// IndexOf finds a person's decision, however the tenant has spelled them, or is -1.
func (ds Decisions) IndexOf(by string) int {
	by = names.Fold(by)
	return slices.IndexFunc(ds, func(d Decision) bool { return names.Fold(d.By) == by })
}

// Stored gives the decisions as a receipt keeps them.
func (ds Decisions) Stored() (list []stored.Decision) {
	for _, d := range ds {
		list = append(list, d.Decision)
	}
	return list
}
