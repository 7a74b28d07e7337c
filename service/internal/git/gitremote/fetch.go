package gitremote

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing/format/pktline"
)

// fetchTimeouts bounds a whole fetch, in time-outs: a first import may be
// long, but a remote that trickles must not hold its repository for ever.
const fetchTimeouts = 30

// Fetch writes a pack with everything that wants need and haves lack. The pack
// may be thin. With no wants it writes nothing.
//
// If a want has left the remote since it was listed, the error is LeaseLost.
// An error from pack is returned as it is.
func (r *Remote) Fetch(ctx context.Context, wants, haves []ID, pack io.Writer) error {
	if len(wants) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, fetchTimeouts*r.timeout)
	defer cancel()
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	idleTimer := time.AfterFunc(r.timeout, func() { abort(context.DeadlineExceeded) })
	defer idleTimer.Stop()

	out := &packWriter{to: pack, progress: func() { idleTimer.Reset(r.timeout) }}
	err := r.withUploadPack(ctx, func(string, ID) error { return nil }, func(c exchange, ad *advertisement) error {
		ask := askVersion0
		if ad.version2 {
			ask = askVersion2
		}
		err := ask(c, ad, wants, haves)
		if err == nil {
			err = demultiplex(c, out, &messageBuffer{})
		}
		var line *pktline.ErrorLine
		switch {
		case errors.As(err, &line) && strings.Contains(line.Text, "not our ref"):
			return errMoved()
		case err == nil && out.written == 0:
			return errMalformed()
		}
		return err
	})
	if out.err != nil {
		return out.err
	}
	return r.sanitize(ctx, err)
}

func errMoved() *Error { return fail(LeaseLost, "the remote changed while it was being read") }

// askVersion2 reads up to the pack. Like askVersion0, it names every have at once: they
// are the tips of what was fetched before, so rounds of negotiation would find little more.
func askVersion2(c exchange, _ *advertisement, wants, haves []ID) error {
	arguments := []string{"thin-pack", "ofs-delta", "no-progress"}
	for _, id := range wants {
		arguments = append(arguments, "want "+id.String())
	}
	for _, id := range haves {
		arguments = append(arguments, "have "+id.String())
	}
	if err := c.send(command("fetch", append(arguments, "done")), nil); err != nil {
		return err
	}
	lines := pktline.NewScanner(c)
	if !lines.Scan() {
		return truncatedError(lines)
	}
	switch section := strings.TrimSpace(string(lines.Bytes())); section {
	case "packfile":
		return nil
	case "shallow-info":
		return errShallow()
	default:
		return errMalformed().withDetail(section)
	}
}

func askVersion0(c exchange, ad *advertisement, wants, haves []ID) error {
	if ad.refs == 0 {
		return errMoved()
	}
	if !ad.supports("side-band-64k") {
		return fail(Unsupported, "the remote's Git lacks the side-band-64k capability")
	}
	var request bytes.Buffer
	lines := pktline.NewEncoder(&request) // short lines into memory cannot fail
	_ = lines.Encodef("want %s %s\n", wants[0],
		ad.commonCapabilities("multi_ack_detailed", "side-band-64k", "thin-pack", "ofs-delta", "no-progress"))
	for _, id := range wants[1:] {
		_ = lines.Encodef("want %s\n", id)
	}
	_ = lines.Flush()
	for _, id := range haves {
		_ = lines.Encodef("have %s\n", id)
	}
	_ = lines.EncodeString("done\n")
	return c.send(request.Bytes(), nil)
}

// packWriter bounds a pack, and keeps a local write error apart from the remote's errors.
type packWriter struct {
	to       io.Writer
	progress func()
	written  int64
	err      error
}

func (w *packWriter) Write(p []byte) (n int, err error) {
	w.progress() // a remote that is still counting objects sends empty packets
	if w.written += int64(len(p)); w.written > MaxFetchBytes {
		return 0, fail(TooLarge, fmt.Sprintf("the remote sent more than %d MiB in one fetch", MaxFetchBytes>>20))
	}
	n, w.err = w.to.Write(p)
	return n, w.err
}
