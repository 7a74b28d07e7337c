package gitpack

import (
	"bytes"
	"context"
	"crypto/sha1"
	"encoding/binary"
	"errors"
	"io"

	"anteroom/service/internal/git/gitstore"
)

// survey reads a whole pack in constant memory, so that one that is damaged or
// past a limit is refused before anything is allocated or stored for it.
func survey(ctx context.Context, pack io.ReadSeeker, limits Limits) error {
	size, err := pack.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	if size > limits.PackBytes {
		return tooLarge(limits.PackBytes, "packed bytes")
	}
	if err := checkSum(pack, size); err != nil {
		return err
	}
	entries, count, err := openPack(pack)
	if err != nil {
		return err
	}
	if count > limits.Objects {
		return tooLarge(int64(limits.Objects), "objects")
	}
	bytesLeft := limits.InflatedBytes
	for range count {
		size, err := inflatedSize(entries, bytesLeft)
		switch {
		case err != nil:
			return malformed(err)
		case size > gitstore.MaxObjectBytes:
			return tooLarge(gitstore.MaxObjectBytes, "bytes for one file")
		case size > bytesLeft:
			return tooLarge(limits.InflatedBytes, "unpacked bytes")
		case ctx.Err() != nil:
			return ctx.Err()
		}
		bytesLeft -= size
	}
	return nil
}

func checkSum(pack io.ReadSeeker, size int64) error {
	if size < sha1.Size {
		return malformed(io.ErrUnexpectedEOF)
	}
	if _, err := pack.Seek(0, io.SeekStart); err != nil {
		return err
	}
	sum := sha1.New()
	if _, err := io.CopyN(sum, pack, size-sha1.Size); err != nil {
		return err
	}
	stated, err := io.ReadAll(pack)
	if err == nil && !bytes.Equal(stated, sum.Sum(nil)) {
		return malformed(errors.New("wrong checksum"))
	}
	return err
}

// inflatedSize passes over the next object and returns the memory it will need.
// One that declares too much is not inflated at all.
func inflatedSize(r *reader, bytesLeft int64) (int64, error) {
	h, err := r.next()
	if err != nil || h.size > min(bytesLeft, gitstore.MaxObjectBytes) {
		return h.size, err
	}
	if !h.kind.IsDelta() {
		return h.size, r.inflate(h, nil)
	}
	// A delta begins with the sizes of its base and of its result.
	start := make([]byte, min(h.size, 2*binary.MaxVarintLen64))
	if err := r.inflate(h, start); err != nil {
		return 0, err
	}
	sizes := bytes.NewReader(start)
	_, errBase := binary.ReadUvarint(sizes)
	result, errResult := binary.ReadUvarint(sizes)
	return max(h.size, int64(min(result, gitstore.MaxObjectBytes+1))), errors.Join(errBase, errResult)
}
