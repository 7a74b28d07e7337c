package gitstore

import "iter"

// RefsWith yields the refs whose names start with prefix, in order. No ref may move meanwhile.
func (tx *Tx) RefsWith(prefix string) iter.Seq2[string, ID] {
	return func(yield func(string, ID) bool) {
		for rest, value := range tx.Scan(refs, prefix, "") {
			var id ID
			if copy(id[:], value); !yield(prefix+rest, id) {
				return
			}
		}
	}
}
