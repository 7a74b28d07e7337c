package gitpack

import (
	"math"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"anteroom/service/internal/git/gitstore"
)

const recentBytes = 8 << 20

// recent holds the objects last seen, since the next one is usually a small
// change to one of them.
type recent struct {
	objects *simplelru.LRU[ID, gitstore.Object]
	room    int
}

func newRecent() *recent {
	r := &recent{room: recentBytes}
	r.objects, _ = simplelru.NewLRU(math.MaxInt32, func(_ ID, o gitstore.Object) { r.room += weight(o) }) // fails only for a size below 1
	return r
}

func weight(o gitstore.Object) int { return cap(o.Data) + 160 }

// add always keeps the newest, or each delta of one large file would read it again.
func (r *recent) add(o gitstore.Object) {
	if r.objects.Contains(o.ID) {
		return
	}
	r.objects.Add(o.ID, o)
	for r.room -= weight(o); r.room < 0 && r.objects.Len() > 1; {
		r.objects.RemoveOldest()
	}
}

func (r *recent) get(tx *gitstore.Tx, id ID) (o gitstore.Object, err error) {
	if o, ok := r.objects.Get(id); ok {
		return o, nil
	}
	o.ID = id
	if o.Type, o.Data, err = tx.Get(id); err == nil {
		r.add(o)
	}
	return o, err
}
