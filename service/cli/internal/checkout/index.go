package checkout

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"io/fs"
	"strings"

	"github.com/go-json-experiment/json"
)

// index spares a sync from reading files, and one with nothing to do from reading even
// the lock and the state. It only saves time: no file is replaced or removed on its word.
type index struct {
	// settled, if set, makes files all that it depends on, the lock first.
	settled *settled
	files   []sighting
}

// settled is a sync that left nothing to do. With the same files and the same
// plan, the same program would come to the same.
type settled struct {
	Program string
	Frozen  bool
	// Lock has no files or digests.
	Lock *Lock
	// Plans has the digest of each source's plan, by name, but for those that were left as they were.
	Plans   map[string]string
	Outcome Outcome
	// Links stand in for files, and must still lead where they did.
	Links links
}

const (
	indexFormat = 3
	// numbersBytes is a sighting's stamp and executable bit.
	numbersBytes = 5*8 + 1
)

// seal ties an index to this folder on this machine, by a stamp that no copy of it has.
// So one that is damaged, or came through Git, is passed over.
func (f *Folder) seal(content []byte) []byte {
	key := f.stampAt(flockName)
	if key == (stamp{}) {
		return nil
	}
	mac := hmac.New(sha256.New, fmt.Appendln(nil, indexFormat, key, f.keepsModes()))
	mac.Write(content)
	return mac.Sum(nil)
}

// readIndex returns an empty index if there is no sound one.
func (f *Folder) readIndex() *index {
	content, err := f.content(indexName, maxRecordBytes)
	end := len(content) - sha256.Size
	if err != nil || end < 0 || !bytes.Equal(f.seal(content[:end]), content[end:]) {
		return &index{}
	}
	head, rest, _ := strings.Cut(string(content[:end]), "\n")
	x := &index{files: make([]sighting, 0, len(rest)/(numbersBytes+50))}
	if json.Unmarshal([]byte(head), &x.settled) != nil {
		return &index{}
	}
	for rest != "" {
		var s sighting
		s.name, rest, _ = strings.Cut(rest, "\x00")
		s.version.ends, rest, _ = strings.Cut(rest, "\x00")
		s.version.twins, rest, _ = strings.Cut(rest, "\x00")
		if s.version.blob, rest, _ = strings.Cut(rest, "\x00"); len(rest) < numbersBytes {
			return &index{}
		}
		numbers := content[end-len(rest):]
		at := func(i int) uint64 { return binary.LittleEndian.Uint64(numbers[8*i:]) }
		s.stamp = stamp{int64(at(0)), int64(at(1)), int64(at(2)), at(3), fs.FileMode(at(4))}
		s.version.executable = numbers[numbersBytes-1] == 1
		x.files, rest = append(x.files, s), rest[numbersBytes:]
	}
	return x
}

func (f *Folder) writeIndex(x *index) {
	head, _ := json.Marshal(x.settled, json.FormatNilSliceAsNull(true)) // strings, numbers and booleans
	content := append(append(make([]byte, 0, len(head)+len(x.files)*160), head...), '\n')
	for _, s := range x.files {
		content = append(append(content, s.name...), 0)
		content = append(append(content, s.version.ends...), 0)
		content = append(append(content, s.version.twins...), 0)
		content = append(append(content, s.version.blob...), 0)
		for _, n := range [...]uint64{uint64(s.stamp.size), uint64(s.stamp.modified), uint64(s.stamp.changed), s.stamp.inode, uint64(s.stamp.mode)} {
			content = binary.LittleEndian.AppendUint64(content, n)
		}
		if content = append(content, 0); s.version.executable {
			content[len(content)-1] = 1
		}
	}
	if seal := f.seal(content); seal != nil {
		f.cache(indexName, append(content, seal...))
	}
}

// Head returns the folder's lock, or nil, perhaps without its digests.
func (f *Folder) Head() (*Lock, error) {
	x := f.readIndex()
	f.loaded.Store(x)
	if x.settled != nil {
		c := cursor{top: f.root}
		defer c.close()
		if now := x.files[0]; now.refresh(&c, func() int64 { return 0 }) == nil && now.version == x.files[0].version {
			return x.settled.Lock, nil
		}
	}
	return f.Lock()
}
