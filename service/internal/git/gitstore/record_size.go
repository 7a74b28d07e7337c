package gitstore

import "encoding/binary"

// Size is about the length of what Bytes would return, without inflating it.
func (Table[T]) Size(value []byte) int64 {
	if len(value) > 1 && value[0] == deflatedRecord {
		if size, width := binary.Uvarint(value[1:]); width > 0 && size <= MaxObjectBytes {
			return int64(size)
		}
	}
	return int64(len(value))
}
