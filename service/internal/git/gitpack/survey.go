package gitpack

import (
	"bytes"
	"context"
	"crypto/sha1"
	"errors"
	"io"

	"anteroom/service/internal/git/gitdelta"
	"anteroom/service/internal/host/budget"
)

// surveyMemory is more than a survey needs, so that its steps take turns with others.
const surveyMemory = 1 << 20

// survey refuses a pack that is damaged or plainly past a limit, before anything is stored.
func survey(ctx context.Context, job *budget.Job, pack Pack, limits Limits) (size int64, count int, err error) {
	if size, err = pack.Seek(0, io.SeekEnd); err != nil {
		return 0, 0, err
	}
	if size > limits.PackBytes {
		return 0, 0, tooLarge(limits.PackBytes, "packed bytes")
	}
	entries, count, err := openPack(pack)
	if err != nil {
		return 0, 0, err
	}
	if count > limits.Objects {
		return 0, 0, tooLarge(int64(limits.Objects), "objects")
	}
	if err := checkSum(ctx, job, pack, size); err != nil {
		return 0, 0, err
	}
	// What a refused pack leaves behind is about its own size. If that is a fair
	// part of the tenant's storage, it is worth inflating the pack twice.
	if size > limits.InflatedBytes/16 {
		err = measure(ctx, job, entries, count, limits)
	}
	return size, count, err
}

func checkSum(ctx context.Context, job *budget.Job, pack Pack, size int64) (err error) {
	sum, end := sha1.New(), size-sha1.Size
	for at := int64(0); err == nil && at < end; at += batchInflated {
		err = job.Step(min(size, surveyMemory), func() error {
			_, err := io.Copy(sum, io.NewSectionReader(pack, at, min(batchInflated, end-at)))
			return errors.Join(err, ctx.Err())
		})
	}
	if err != nil {
		return err
	}
	stated, err := io.ReadAll(io.NewSectionReader(pack, max(end, 0), sha1.Size))
	if err == nil && !bytes.Equal(stated, sum.Sum(nil)) {
		return malformed(errors.New("wrong checksum"))
	}
	return err
}

// measure adds up the sizes of all objects, in constant memory.
func measure(ctx context.Context, job *budget.Job, entries *reader, count int, limits Limits) (err error) {
	left := allowance{limits: limits}
	for err == nil && count > 0 {
		err = job.Step(surveyMemory, func() error {
			for objects, until := 0, left.inflated+batchInflated; count > 0 && objects < batchObjects && left.inflated < until; count, objects = count-1, objects+1 {
				if err := measureNext(entries, &left); err != nil {
					return err
				}
			}
			return ctx.Err()
		})
	}
	return err
}

// measureNext passes over an entry. One that declares too much is not inflated at all.
func measureNext(r *reader, left *allowance) error {
	h, err := r.next()
	if err != nil {
		return malformed(err)
	}
	if err := left.spend(h.kind, h.size); err != nil {
		return err
	}
	if !h.kind.IsDelta() {
		return r.inflate(h, nil)
	}
	start := make([]byte, min(h.size, gitdelta.HeaderBytes))
	if err := r.inflate(h, start); err != nil {
		return err
	}
	_, result, _, err := gitdelta.Sizes(start)
	if err != nil {
		return malformed(err)
	}
	return left.spend(h.kind, max(0, result-h.size))
}
