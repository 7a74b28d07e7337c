package gitstore

const refs Bucket = "refs"

// Ref returns what a full ref name points at, or the zero ID.
func (tx *Tx) Ref(name string) (id ID) {
	copy(id[:], tx.Value(refs, name))
	return id
}

// Refs returns every ref.
func (tx *Tx) Refs() map[string]ID {
	all := map[string]ID{}
	for name, value := range tx.Scan(refs, "", "") {
		var id ID
		copy(id[:], value)
		all[name] = id
	}
	return all
}

// SetRef moves a ref. The zero ID deletes it.
func (tx *Tx) SetRef(name string, id ID) error {
	if id.IsZero() {
		return tx.Apply(Write{Bucket: refs, Key: name})
	}
	return tx.Apply(Write{Bucket: refs, Key: name, Value: id[:]})
}
