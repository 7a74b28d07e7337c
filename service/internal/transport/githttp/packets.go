package githttp

import (
	"fmt"
	"io"
	"strconv"
)

// packets is lines in Git's framing, each after its length.
type packets []byte

const lengthBytes = 4

func (p *packets) add(text string) { *p = fmt.Appendf(*p, "%04x%s", lengthBytes+len(text), text) }

func (p *packets) line(format string, args ...any) { p.add(fmt.Sprintf(format, args...) + "\n") }

func (p *packets) flush() { *p = append(*p, "0000"...) }

// cutPacket gives an empty line for a flush. go-git's scanner takes a body that ends after a length for a whole one.
func cutPacket(body []byte) (line, rest []byte, ok bool) {
	if len(body) < lengthBytes {
		return nil, nil, false
	}
	length, err := strconv.ParseUint(string(body[:lengthBytes]), 16, 16)
	switch {
	case err == nil && length == 0:
		return nil, body[lengthBytes:], true
	case err != nil || length <= lengthBytes || int(length) > len(body):
		return nil, nil, false
	}
	return body[lengthBytes:length], body[length:], true
}

// The channels of a side band.
const packBand, messageBand, failureBand = 1, 2, 3

// maxBandBytes is the most that a packet of a side band carries.
const maxBandBytes = 65515

// A bandWriter writes only whole packets, so that a failure can be told after any of them.
type bandWriter struct {
	w      io.Writer
	packet []byte
}

func (b *bandWriter) Write(p []byte) (n int, err error) {
	for n < len(p) {
		piece := p[n:min(n+maxBandBytes, len(p))]
		b.packet = append(fmt.Appendf(b.packet[:0], "%04x%c", lengthBytes+1+len(piece), packBand), piece...)
		if _, err := b.w.Write(b.packet); err != nil {
			return n, err
		}
		n += len(piece)
	}
	return n, nil
}
