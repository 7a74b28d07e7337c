package proposal

import (
	"anteroom/projection"
	"anteroom/service/internal/domain/internal/repository"
	"anteroom/service/internal/domain/quota"
	"anteroom/service/internal/git/gitstore"
)

// AddUsage adds what one repository holds.
func AddUsage(tx *gitstore.Tx, u quota.Usage) quota.Usage {
	u.OpenProposals += tx.Counter(counters, openCount)
	u.Bytes += tx.Size() + tx.Counter(counters, draftBytes)
	return u
}

// CheckLimits refuses more of a tenant that is at a limit, given the usage of its
// other repositories. Deciding and withdrawing never ask, so a full tenant can always make space.
func CheckLimits(tx *gitstore.Tx, r *repository.Repository, elsewhere quota.Usage, more quota.Usage) error {
	switch u, limits := AddUsage(tx, elsewhere), r.Tenant().Limits; {
	case more.OpenProposals > 0 && u.OpenProposals+more.OpenProposals > int64(limits.OpenProposals):
		return projection.Fail(projection.TooLarge, "This tenant may have %d open proposals (limits.open_proposals). Decide or withdraw some.", limits.OpenProposals)
	case u.Bytes+more.Bytes > limits.StorageBytes:
		return projection.Fail(projection.TooLarge, "This would take the tenant past %d bytes of storage, its limit (limits.storage_bytes).", limits.StorageBytes)
	}
	return nil
}

func sizeOf(edits []edit) (bytes int64) {
	for _, e := range edits {
		bytes += int64(len(e.content))
	}
	return bytes
}
