package review

import (
	"context"
	"strings"

	"anteroom/service/internal/domain/delivery"
	"anteroom/service/internal/domain/history"
	"anteroom/service/internal/domain/internal/repository"
	"anteroom/service/internal/domain/proposal"
	"anteroom/service/internal/git/gitstore"
)

const (
	splitMark gitstore.Bucket = "review.split" // has splitDone once no record is large
	splitDone string          = "done"

	largeRecord = 32 << 10
)

// SplitLarge stores in parts the large proposals and reviews that data format 1 kept whole.
// They are read either way, but each is written again with every neighbour.
func SplitLarge(ctx context.Context, r *repository.Repository) error {
	var proposals, reviews []string
	done := false
	err := r.Store.View(func(tx *gitstore.Tx) error {
		if done = tx.Value(splitMark, splitDone) != nil || tx.Count(proposal.Records) == 0; !done {
			proposals, reviews = largeIn(tx, proposal.Records), largeIn(tx, gitstore.Bucket(records))
		}
		return nil
	})
	for i := 0; i < len(proposals) && err == nil; i++ {
		err = delivery.Run(ctx, r, splitProposal(proposals[i]))
	}
	for i := 0; i < len(reviews) && err == nil; i++ {
		err = delivery.Run(ctx, r, splitReview(reviews[i]))
	}
	if err != nil || done {
		return err
	}
	return r.Store.Update(func(tx *gitstore.Tx) error {
		return tx.Apply(gitstore.Write{Bucket: splitMark, Key: splitDone, Value: []byte{1}})
	})
}

func largeIn(tx *gitstore.Tx, bucket gitstore.Bucket) (keys []string) {
	for key, value := range tx.Scan(bucket, "", "") {
		if len(value) > largeRecord {
			keys = append(keys, key)
		}
	}
	return keys
}

func splitProposal(id string) delivery.Planner {
	return func(tx *gitstore.Tx, _ *history.Snapshot) (*delivery.Plan, error) {
		rec, err := proposal.Lookup(tx, id)
		if err != nil {
			return nil, err
		}
		return &delivery.Plan{Kind: "split", Subject: id, Writes: proposal.Save(rec, rec)}, nil
	}
}

func splitReview(key string) delivery.Planner {
	return func(tx *gitstore.Tx, _ *history.Snapshot) (_ *delivery.Plan, err error) {
		value := tx.Value(gitstore.Bucket(records), key)
		if value == nil {
			return nil, nil // it was purged meanwhile
		}
		id, _, _ := strings.Cut(key, "\x00")
		st, plan := &state{tx: tx}, &delivery.Plan{Kind: "split", Subject: id}
		if st.review, err = decode(tx, value); err != nil {
			return nil, err
		}
		if st.proposal, err = proposal.Lookup(tx, id); err != nil {
			return nil, err
		}
		plan.Writes, err = st.saveAll()
		return plan, err
	}
}
