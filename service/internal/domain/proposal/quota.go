package proposal

import (
	"anteroom/projection"
	"anteroom/service/internal/domain/repository"
	"anteroom/service/internal/git/gitstore"
)

// usage is what a tenant's repositories hold together.
type usage struct{ open, bytes int64 }

func (u *usage) add(tx *gitstore.Tx) {
	u.open += tx.Counter(counters, openCount)
	u.bytes += tx.Size() + tx.Counter(counters, draftBytes)
}

// usageElsewhere sums the tenant's other repositories. One that cannot be read counts as empty.
func usageElsewhere(r *repository.Repository) (u usage) {
	for _, other := range r.Tenant.Repositories {
		if other != r {
			_ = other.Store.View(func(tx *gitstore.Tx) error { u.add(tx); return nil })
		}
	}
	return u
}

// admit refuses more of a tenant that is at a limit. Deciding and withdrawing
// never ask, so a full tenant can always make room.
func (u usage) admit(tx *gitstore.Tx, r *repository.Repository, proposals int64, edits []edit) error {
	u.add(tx)
	for _, e := range edits {
		u.bytes += int64(len(e.content))
	}
	switch limits := r.Tenant.Limits; {
	case proposals > 0 && u.open+proposals > int64(limits.OpenProposals):
		return projection.Fail(projection.TooLarge, "This tenant has %d open proposals, its limit (limits.open_proposals). Decide or withdraw some.", u.open)
	case u.bytes > limits.StorageBytes:
		return projection.Fail(projection.TooLarge, "This would take the tenant past %d bytes of storage, its limit (limits.storage_bytes).", limits.StorageBytes)
	}
	return nil
}
