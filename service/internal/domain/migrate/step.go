package migrate

import (
	"encoding/json"
	"fmt"
	"maps"

	"anteroom/dataroot"
	"anteroom/service/internal/git/gitstore"
)

// intentBucket holds a push that was open at the stop, with the records to
// store once it has landed.
const intentBucket = "delivery.intent"

// A step lists the edits to the records of each bucket, in the order they apply.
type step map[string][]edit

// An edit changes one record, or one object inside it.
type edit func(object) error

// migration applies the step to stored records and to those in an open push.
func (s step) migration(from int) dataroot.Migration {
	all := maps.Clone(s)
	all[intentBucket] = append(all[intentBucket], each("writes", s.editWrite))
	m := dataroot.Migration{From: from, Buckets: map[string]dataroot.Rewrite{}}
	for bucket := range all {
		m.Buckets[bucket] = func(value []byte) ([]byte, error) {
			if _, damage := gitstore.Table[object](bucket).Bytes(value); damage != nil {
				return value, nil // it fails when it is read, as before, and keeps no other record from migrating
			}
			return all.rewrite(bucket, value)
		}
	}
	return m
}

// rewrite edits one checksummed record.
func (s step) rewrite(bucket string, value []byte) ([]byte, error) {
	table := gitstore.Table[object](bucket)
	record, err := table.Decode(value)
	if err != nil {
		return nil, err
	}
	for _, edit := range s[bucket] {
		if err := edit(*record); err != nil {
			return nil, err
		}
	}
	// Not compressed, so that what a step makes does not depend on a library's version.
	data, err := json.Marshal(record)
	return gitstore.Checksummed(data), err
}

func (s step) editWrite(write object) error {
	bucket, err := field[string](write, "bucket")
	if err != nil || s[bucket] == nil {
		return err
	}
	value, err := field[[]byte](write, "value")
	if err != nil || value == nil { // nil deletes
		return err
	}
	if value, err = s.rewrite(bucket, value); err != nil {
		return err
	}
	return write.set("value", value)
}

// An object is a JSON object whose members stay as they are unless they are set.
type object map[string]json.RawMessage

// field decodes a member. An absent one is the zero value.
func field[T any](o object, name string) (value T, err error) {
	if raw, ok := o[name]; ok {
		if err := json.Unmarshal(raw, &value); err != nil {
			return value, fmt.Errorf("%w: the field %q: %w", dataroot.ErrDamaged, name, err)
		}
	}
	return value, nil
}

func (o object) set(name string, value any) (err error) {
	o[name], err = json.Marshal(value)
	return err
}

// each applies an edit to every element of a list.
func each(list string, change edit) edit {
	return func(o object) error {
		elements, err := field[[]object](o, list)
		if err != nil || len(elements) == 0 {
			return err
		}
		for _, element := range elements {
			if err := change(element); err != nil {
				return err
			}
		}
		return o.set(list, elements)
	}
}

func rename(from, to string) edit {
	return func(o object) error {
		if value, ok := o[from]; ok {
			o[to] = value
			delete(o, from)
		}
		return nil
	}
}

func remove(names ...string) edit {
	return func(o object) error {
		for _, name := range names {
			delete(o, name)
		}
		return nil
	}
}
