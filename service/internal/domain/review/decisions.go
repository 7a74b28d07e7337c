package review

import (
	"slices"

	"anteroom/service/api"
	"anteroom/service/internal/domain/internal/repository"
	"anteroom/service/internal/domain/proposal"
	"anteroom/service/internal/domain/stored"
)

// decisions has each person's decision on one file, oldest first.
type decisions []stored.Decision

// objects reports whether a decision stands in the way of accepting the file.
func objects(d stored.Decision) bool { return d.Decision != api.Accept && d.DismissedBy == "" }

// approves reports whether a decision counts towards accepting the file.
func approves(d stored.Decision) bool { return d.Decision == api.Accept && !d.Own }

func (ds decisions) approvals() (n int) {
	for _, d := range ds {
		if approves(d) {
			n++
		}
	}
	return n
}

// result is what the decisions that stand come to, and the last person who chose
// that. Nobody's accept outweighs somebody else's objection. An author's objection
// stands too, or a commit in the objector's name would remove it; but it settles nothing.
func (ds decisions) result(accepts int) (result api.Decision, by string) {
	last, objected := map[api.Decision]string{}, slices.ContainsFunc(ds, objects)
	for _, d := range ds {
		if d.DismissedBy == "" && (!d.Own || d.Decision == api.NeedsChanges) {
			last[d.Decision] = d.By
		}
	}
	switch {
	case last[api.NeedsChanges] != "":
		return api.NeedsChanges, last[api.NeedsChanges]
	case !objected && ds.approvals() >= accepts:
		return api.Accept, last[api.Accept]
	case last[api.Reject] != "" && last[api.Accept] == "":
		return api.Reject, last[api.Reject]
	}
	return api.Pending, "" // too few have decided, or people disagree
}

// A weight is how a review's decisions count.
type weight struct {
	// ExtraAccepts is how many accepts a file needs beyond the first.
	ExtraAccepts int `json:"extra_accepts,omitempty"`
	// Authors are those who have decided something, and whose decisions are only an author's.
	Authors []string `json:"authors,omitempty"`
}

// weigh says of an open proposal's review how many accepts each file needs, and whose
// decisions are only an author's. It reports whether that differs from what was stored.
// A closed proposal's review stays as it was weighed last.
func (rv *record) weigh(h *repository.Handle, rec *proposal.Record) (changed bool) {
	if rv == nil || !rec.State.Open() {
		return false
	}
	quorum := h.Quorum(rec.Target())
	now := weight{ExtraAccepts: quorum.Accepts - 1}
	for _, f := range rv.Files {
		for _, d := range f.Decisions {
			if quorum.Excludes(d.By) && !slices.Contains(now.Authors, d.By) {
				now.Authors = append(now.Authors, d.By)
			}
		}
	}
	changed = now.ExtraAccepts != rv.Weight.ExtraAccepts || !slices.Equal(now.Authors, rv.Weight.Authors)
	rv.Weight = now
	rv.applyWeight()
	return changed
}

func (rv *record) applyWeight() {
	for i := range rv.Files {
		f := &rv.Files[i]
		f.ExtraAccepts = rv.Weight.ExtraAccepts
		for j, d := range f.Decisions {
			f.Decisions[j].Own = slices.Contains(rv.Weight.Authors, d.By)
		}
	}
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
