package review

import (
	"slices"

	"anteroom/service/api"
	"anteroom/service/internal/domain/stored"
)

// decisions has each person's decision on one file, oldest first.
type decisions []stored.Decision

// objects reports whether a decision stands in the way of accepting the file.
func objects(d stored.Decision) bool { return d.Decision != api.Accept && d.DismissedBy == "" }

// result is what the decisions that stand come to, and the last person who chose
// that. Nobody's accept outweighs somebody else's objection.
func (ds decisions) result() (result api.Decision, by string) {
	last := map[api.Decision]string{}
	for _, d := range ds {
		if d.DismissedBy == "" {
			last[d.Decision] = d.By
		}
	}
	switch {
	case last[api.NeedsChanges] != "":
		return api.NeedsChanges, last[api.NeedsChanges]
	case last[api.Accept] != "" && last[api.Reject] == "":
		return api.Accept, last[api.Accept]
	case last[api.Reject] != "" && last[api.Accept] == "":
		return api.Reject, last[api.Reject]
	}
	return api.Pending, "" // nobody has decided, or people disagree
}

// with replaces one person's decision, or for Pending removes it. A dismissal goes
// with the decision that it was about.
func (ds decisions) with(by string, decision api.Decision) decisions {
	others := slices.DeleteFunc(slices.Clone(ds), func(d stored.Decision) bool { return d.By == by })
	if decision == api.Pending {
		return others
	}
	return append(others, stored.Decision{By: by, Decision: decision})
}

// merge adds objections. Of one person's two, it keeps one that stands.
func (ds decisions) merge(more decisions) decisions {
	for _, d := range more {
		if at := ds.indexOf(d.By); at < 0 {
			ds = append(ds, d)
		} else if objects(d) {
			ds[at] = d
		}
	}
	return ds
}

func (ds decisions) indexOf(by string) int {
	return slices.IndexFunc(ds, func(d stored.Decision) bool { return d.By == by })
}
