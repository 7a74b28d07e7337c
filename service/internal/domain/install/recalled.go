package install

import (
	"maps"
	"slices"

	"anteroom/service/api"
	"anteroom/service/internal/domain/recall"
	"anteroom/service/internal/git/gitstore"
)

type recalledEntry struct {
	entry
	recall string
}

// setAside takes the recalled files out of a plan. They keep their places until now, so that
// a recall hands none to another file, and a checkout learns where it has them.
func (p *plan) setAside(tx *gitstore.Tx, recalled recall.Set) error {
	ids := map[string]bool{}
	p.files = slices.DeleteFunc(p.files, func(e entry) bool {
		id := recalled.Of(e.path)
		if id != "" {
			p.recalled, ids[id] = append(p.recalled, recalledEntry{e, id}), true
		}
		return id != ""
	})
	p.bytes += int64(cap(p.recalled) * 2 * entryCost)
	for _, id := range slices.Sorted(maps.Keys(ids)) {
		r, err := recall.Load(tx, id)
		if err != nil {
			return err
		}
		p.recalls = append(p.recalls, r.Notice())
	}
	p.bytes += noticeBytes(p.recalls)
	return nil
}

func noticeBytes(notices []api.RecallNotice) (bytes int64) {
	for _, n := range notices {
		bytes += int64(skipCost + len(n.ID) + len(n.Path) + len(n.Reason))
	}
	return bytes
}
