package connections

import (
	"cmp"
	"slices"
)

// makeRoom takes connections out of a table that is too full, and returns them. It takes some
// more than it must, so that a flood does not have it look through them all each time.
func (t *Table) makeRoom() (evicted []*conn) {
	if t.places <= t.capacity {
		return nil
	}
	for goal := t.capacity - t.capacity/64; t.places > goal; {
		for _, c := range t.victims() {
			if t.places > goal {
				t.remove(c)
				evicted = append(evicted, c)
			}
		}
	}
	return evicted
}

// victims returns the connections of the owner who has the most places, oldest first. Those
// that are in use count only if they take more places than owned requests alone could.
func (t *Table) victims() []*conn {
	type group struct {
		owner any
		inUse bool
	}
	places, inUse := map[group]int{}, 0
	for c := range t.open {
		if places[group{c.owner, c.owned > 0}] += c.places; c.owned > 0 {
			inUse += c.places
		}
	}
	largest, most := group{}, 0
	for g, n := range places {
		if g.inUse == (inUse > t.capacity*15/16) && n > most {
			largest, most = g, n
		}
	}
	var all []*conn
	for c := range t.open {
		if (group{c.owner, c.owned > 0}) == largest {
			all = append(all, c)
		}
	}
	slices.SortFunc(all, func(a, b *conn) int { return cmp.Compare(a.used, b.used) })
	return all
}
