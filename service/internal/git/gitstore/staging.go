package gitstore

import (
	"slices"

	"github.com/go-git/go-git/v5/plumbing"
)

// Object is a Git object held in memory.
type Object struct {
	ID   ID
	Type plumbing.ObjectType
	Data []byte
	// Like may name an object that this one differs little from.
	Like ID
}

type staging struct {
	objects []Object
	index   map[ID]int
}

func (s *staging) find(id ID) *Object {
	if s != nil {
		if i, ok := s.index[id]; ok {
			return &s.objects[i]
		}
	}
	return nil
}

func (s *staging) has(id ID) bool { return s.find(id) != nil }

// noteSuccessor lets a staged object be stored as a delta on the one that it replaces,
// or if that is only staged too, on what that replaced.
func (tx *Tx) noteSuccessor(before, after ID) {
	o := tx.staging.find(after)
	if o == nil || !o.Like.IsZero() {
		return
	}
	if o.Like = before; tx.staging.has(before) && !tx.stores(before) {
		o.Like = tx.staging.find(before).Like
	}
}

func (s *staging) add(o Object) {
	if !s.has(o.ID) {
		s.index[o.ID] = len(s.objects)
		s.objects = append(s.objects, o)
	}
}

// Stage is View, except that fn may put objects. They stay in memory, visible
// to fn alone, so trying a merge costs no disk write.
func (s *Store) Stage(fn func(*Tx) error) error {
	return s.View(func(tx *Tx) error {
		tx.staging = &staging{index: map[ID]int{}}
		return fn(tx)
	})
}

// Staged returns the staged objects that tips need: exactly what a push must
// send, found without walking anything that was there before.
func (tx *Tx) Staged(tips ...ID) ([]Object, error) {
	var objects []Object
	seen := map[ID]bool{}
	for queue := slices.Clone(tips); len(queue) > 0; queue = queue[1:] {
		id := queue[0]
		if !tx.staging.has(id) || seen[id] {
			continue
		}
		seen[id] = true
		o := tx.staging.objects[tx.staging.index[id]]
		objects = append(objects, o)
		if o.Type == plumbing.CommitObject {
			c, err := tx.Commit(id)
			if err != nil {
				return nil, err
			}
			queue = append(append(queue, c.Tree), c.Parents...)
		}
		for _, e := range tx.trees[id] {
			if tx.staging.has(e.ID) {
				queue = append(queue, e.ID)
			}
		}
	}
	return objects, nil
}

// Resend stages a stored object, so that a push carries it although it is not new here.
func (tx *Tx) Resend(id ID) error {
	kind, data, err := tx.Get(id)
	if err != nil {
		return err
	}
	return tx.put(Object{ID: id, Type: kind, Data: data})
}

// Keep stores objects that Staged returned.
func (tx *Tx) Keep(objects []Object) error {
	for _, o := range objects {
		if err := tx.put(o); err != nil {
			return err
		}
	}
	return nil
}
