package e2e

import (
	"bytes"
	"compress/flate"
	"encoding/binary"
	"io"
)

// holds finds text in a file as it is, or in a zlib stream that starts anywhere in
// it: so also in free pages, which no reader of the store would look at.
func holds(file, text []byte) bool {
	const hasDictionary = 0x20
	anyDictionary := make([]byte, 32<<10) // what comes from the real one is no secret
	for rest := file; len(rest) > 6; rest = rest[1:] {
		if rest[0] != 0x78 || binary.BigEndian.Uint16(rest)%31 != 0 {
			continue
		}
		stream := rest[2:]
		if rest[1]&hasDictionary != 0 {
			stream = rest[6:]
		}
		// What was read before an error counts too.
		if inflated, _ := io.ReadAll(flate.NewReaderDict(bytes.NewReader(stream), anyDictionary)); bytes.Contains(inflated, text) {
			return true
		}
	}
	return bytes.Contains(file, text)
}
