package gitpack

import (
	"anteroom/service/internal/git/gitstore"
	"anteroom/service/internal/host/lru"
)

const objectCacheBytes = 8 << 20

// objectCache holds the objects last seen, since the next one is usually a small
// change to one of them.
type objectCache struct {
	objects *lru.Cache[ID, gitstore.Object]
}

func newObjectCache() objectCache { return objectCache{lru.New[ID, gitstore.Object](objectCacheBytes)} }

func (c objectCache) add(o gitstore.Object) {
	const overhead = 160 // the key and the cache's own record
	c.objects.Add(o.ID, o, cap(o.Data)+overhead)
}

func (c objectCache) get(tx *gitstore.Tx, id ID) (o gitstore.Object, err error) {
	if o, ok := c.objects.Get(id); ok {
		return o, nil
	}
	o.ID = id
	if o.Type, o.Data, err = tx.Get(id); err == nil {
		c.add(o)
	}
	return o, err
}
