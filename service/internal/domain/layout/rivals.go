package layout

// Since says when a skill, named by its folder, entered the accepted history. Only the order matters.
type Since func(skill string) uint64

// bid is a skill's try for a place. A lower rank was asked for more plainly, by a mapping or by name.
type bid struct {
	skill string
	rank  int
}

// rivals settles which of the skills that want one place gets it.
type rivals struct {
	rank int
	// bids has, by folded target, the bid that leads.
	bids  map[string]bid
	since Since
	// overtaken has the targets whose first bid lost.
	overtaken map[string]bool
	settled   bool
}

// InstallsSince is Installs where, of two skills of one name and rank, the one that was accepted
// first wins. So a newcomer never replaces what checkouts have. It calls since only for such pairs.
func (l *Layout) InstallsSince(since Since, project string, files []string, unusable ...Unusable) ([]Install, []Skipped) {
	r := &rivals{bids: map[string]bid{}, since: since, overtaken: map[string]bool{}}
	installs, skipped := l.installs(r, project, files, unusable)
	if len(r.overtaken) == 0 {
		return installs, skipped
	}
	r.settled = true
	return l.installs(r, project, files, unusable)
}

// lower ranks the skills that follow below those so far.
func (r *rivals) lower() {
	if r != nil {
		r.rank++
	}
}

// senior returns the skill that a place must be left to, although it is added later, or "".
func (r *rivals) senior(skill, target string) string {
	if r == nil {
		return ""
	}
	target = Fold(target)
	switch lead, taken := r.bids[target]; {
	case r.settled && r.overtaken[target] && lead.skill != skill:
		return lead.skill
	case r.settled:
	case !taken:
		r.bids[target] = bid{skill, r.rank}
	case lead.rank == r.rank && lead.skill != skill && r.since(skill) < r.since(lead.skill):
		r.bids[target], r.overtaken[target] = bid{skill, r.rank}, true
	}
	return ""
}
