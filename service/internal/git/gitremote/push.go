package gitremote

import (
	"bytes"
	"context"
	"crypto/sha1"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/pktline"
)

// Update moves one ref, provided that it is still at Old. A zero Old creates,
// a zero New deletes, and Old == New only guards. "Absent and stays absent" is
// checked just before the push, as Git cannot make it part of one.
type Update struct {
	Ref      string
	Old, New ID
}

// Push applies every update or none. It returns nil only if the remote has
// confirmed each one.
//
// The caller vouches for two things that Git does not: that pack (nil if there
// is nothing new) completes every New, and that New descends from Old.
func (r *Remote) Push(ctx context.Context, updates []Update, pack *io.SectionReader) error {
	ctx, cancel := context.WithTimeout(ctx, r.timeout)
	defer cancel()
	if err := checkPush(updates, pack); err != nil {
		return err
	}
	commands := slices.DeleteFunc(slices.Clone(updates), func(u Update) bool { return u.Old.IsZero() && u.New.IsZero() })
	var outcome *report
	sent := false
	err := r.withReceivePack(ctx, updates, func(c exchange, ad *advertisement, now *targets) (err error) {
		if err := checkUpdates(ad, now, updates); err != nil || len(commands) == 0 {
			return err
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		sent = true
		if err := c.send(pushRequest(ad, commands, pack)); err != nil {
			return err
		}
		outcome, err = readReport(c, ad.supports("side-band-64k"))
		return err
	})
	if !sent {
		return r.sanitize(ctx, err)
	}
	var e *Error
	if err != nil {
		if e = classify(ctx, err); e.Kind == Unreachable {
			e.Kind = Unknown
		}
	} else if e = r.reportError(ctx, commands, outcome); e == nil {
		return nil
	}
	e.Sent = true
	r.learned.long.Store(nil) // the advertisement may explain it
	return r.sanitize(ctx, e)
}

// Check says whether the remote would take a push at all, and sends none.
func (r *Remote) Check(ctx context.Context) error { return r.Push(ctx, nil, nil) }

func checkPush(updates []Update, pack *io.SectionReader) error {
	if pack != nil && pack.Size() > MaxPushBytes {
		return fail(TooLarge, fmt.Sprintf("one push carries at most %d MiB", MaxPushBytes>>20))
	}
	seen := map[string]bool{}
	for _, u := range updates {
		valid := strings.HasPrefix(u.Ref, "refs/") && len(u.Ref) <= maxRefBytes && plumbing.ReferenceName(u.Ref).Validate() == nil
		if !valid || seen[u.Ref] {
			return fail(Refused, "a ref's name is not valid in Git, or is given twice").withDetail(u.Ref)
		}
		seen[u.Ref] = true
	}
	return nil
}

const maxRefBytes = 4096

func pushRequest(ad *advertisement, commands []Update, pack *io.SectionReader) ([]byte, *io.SectionReader) {
	var request bytes.Buffer
	lines := pktline.NewEncoder(&request) // short lines into memory cannot fail
	capabilities := "\x00" + ad.commonCapabilities("report-status", "atomic", "side-band-64k", "quiet")
	onlyDeletes := true
	for _, u := range commands {
		_ = lines.Encodef("%s %s %s%s", u.Old, u.New, u.Ref, capabilities)
		capabilities, onlyDeletes = "", onlyDeletes && u.New.IsZero()
	}
	_ = lines.Flush()
	switch {
	case onlyDeletes:
		pack = nil
	case pack == nil:
		const noObjects = "PACK\x00\x00\x00\x02\x00\x00\x00\x00"
		sum := sha1.Sum([]byte(noObjects))
		request.WriteString(noObjects + string(sum[:]))
	}
	return request.Bytes(), pack
}
