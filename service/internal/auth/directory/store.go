package directory

import (
	"maps"
	"slices"
	"time"

	"anteroom/config"
	"anteroom/config/names"
	"anteroom/service/internal/git/gitstore"
)

const records gitstore.Table[record] = "directory.members" // tenant, folded subject

// A record outlasts its member's removal, with the role "none".
type record struct {
	Tenant    string    `json:"tenant"`
	Subject   string    `json:"subject"`
	Role      string    `json:"role"`
	Service   bool      `json:"service,omitempty"`
	Listed    bool      `json:"listed,omitempty"`
	AddedBy   string    `json:"added_by,omitempty"`
	AddedAt   time.Time `json:"added_at,omitzero"`
	RemovedAt time.Time `json:"removed_at,omitzero"`
	AbsentAt  time.Time `json:"absent_at,omitzero"`
}

func recordOf(c Change) *record {
	m := c.After
	return &record{c.Tenant, m.Subject, m.Role.String(), m.Service, m.Listed, m.AddedBy, m.AddedAt, m.RemovedAt, m.AbsentAt}
}

func (r *record) member() Member {
	return Member{r.Subject, config.ParseRole(r.Role), r.Service, r.Listed, r.AddedBy, r.AddedAt, r.RemovedAt, r.AbsentAt}
}

func load(index *gitstore.Store) (map[string]*roster, error) {
	rosters := map[string]*roster{}
	return rosters, index.View(func(tx *gitstore.Tx) error {
		return records.Each(tx, func(r *record) {
			if rosters[r.Tenant] == nil {
				rosters[r.Tenant] = newRoster(map[string]Member{})
			}
			rosters[r.Tenant].byName[names.Fold(r.Subject)] = r.member()
		})
	})
}

func store(index *gitstore.Store, byKey map[string]*record) error {
	var writes []gitstore.Write
	// bbolt takes quadratic time over many keys that are out of order.
	for _, key := range slices.Sorted(maps.Keys(byKey)) {
		writes = append(writes, records.Put(key, byKey[key]))
	}
	return index.Update(func(tx *gitstore.Tx) error { return tx.Apply(writes...) })
}
