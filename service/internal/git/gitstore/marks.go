package gitstore

import "encoding/binary"

// Marks is a byte for each stored object of one repository. It goes by the objects'
// numbers, so it takes a fortieth of a map's memory. The zero value is empty.
type Marks struct {
	pages  map[uint64]*[marksPerPage]byte
	staged map[ID]*byte
}

const marksPerPage = 1024

// Of returns an object's mark, which starts as 0, or nil if it is absent.
func (m *Marks) Of(tx *Tx, id ID) *byte {
	if key := tx.Value(objectIndex, string(id[:])); key != nil || !tx.staging.has(id) {
		return m.at(key)
	}
	if m.staged == nil {
		m.staged = map[ID]*byte{}
	}
	if m.staged[id] == nil {
		m.staged[id] = new(byte)
	}
	return m.staged[id]
}

// at takes the key of an entry or of a chunk.
func (m *Marks) at(key []byte) *byte {
	if len(key) < numberBytes {
		return nil
	}
	n := binary.BigEndian.Uint64(key)
	page := m.pages[n/marksPerPage]
	if page == nil {
		if m.pages == nil {
			m.pages = map[uint64]*[marksPerPage]byte{}
		}
		page = new([marksPerPage]byte)
		m.pages[n/marksPerPage] = page
	}
	return &page[n%marksPerPage]
}

// Has reports whether an object is present and marked.
func (m *Marks) Has(tx *Tx, id ID) bool { return isSet(m.Of(tx, id)) }

func isSet(mark *byte) bool { return mark != nil && *mark != 0 }
