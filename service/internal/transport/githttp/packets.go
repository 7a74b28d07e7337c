package githttp

import (
	"fmt"
	"io"
)

// packets is lines in Git's framing, each after its length.
type packets []byte

const lengthBytes = 4

func (p *packets) line(format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	*p = fmt.Appendf(*p, "%04x%s\n", lengthBytes+len(text)+1, text)
}

func (p *packets) flush() { *p = append(*p, "0000"...) }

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
