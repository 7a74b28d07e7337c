package quota

import "sync"

// Member is a person, or all of a member's agents in one tenant.
type Member struct {
	Subject string
	// Tenant keeps a service account from taking the places of its namesake in another.
	Tenant string
	Agents bool
}

func (m Member) kind() string {
	if m.Agents {
		return "agents"
	}
	return "people"
}

// places shares out something of which there is a fixed amount. A member may have so many
// times what is still free, and a tenant's people, like its agents, twice that. One who is
// alone gets most of it, yet something is always left for whoever comes next.
type places struct {
	times float64

	mu      sync.Mutex
	free    int64
	members map[Member]int64
	groups  map[group]int64
}

type group struct {
	tenant *Tenant
	agents bool
}

func newPlaces(n int64, times float64) *places {
	return &places{times: times, free: n, members: map[Member]int64{}, groups: map[group]int64{}}
}

// take returns nil if the member may not have n more.
func (p *places) take(t *Tenant, m Member, n int64) (release func()) {
	g := group{t, m.Agents}
	p.mu.Lock()
	defer p.mu.Unlock()
	most := int64(p.times * float64(p.free))
	if 2*n > p.free || p.members[m] > most || p.groups[g] > 2*most {
		return nil
	}
	p.add(g, m, n)
	return func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.add(g, m, -n)
	}
}

func (p *places) add(g group, m Member, n int64) {
	p.free -= n
	if p.members[m] += n; p.members[m] == 0 {
		delete(p.members, m)
	}
	if p.groups[g] += n; p.groups[g] == 0 {
		delete(p.groups, g)
	}
}
