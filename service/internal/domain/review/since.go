package review

import (
	"cmp"
	"slices"

	"anteroom/service/api"
	"anteroom/service/internal/domain/blob"
	"anteroom/service/internal/domain/internal/repository"
	"anteroom/service/internal/domain/proposal"
	"anteroom/service/internal/domain/tally"
)

// Earlier is what the caller has reviewed of a proposal's earlier heads. It is what
// "since my last review" compares with.
type Earlier struct {
	// Head is the last one on which they decided anything, or "".
	Head string
	// Files has, for each file that they decided, the version that they decided last.
	// Any other file is new to them, whatever else they saw.
	Files map[string]EarlierFile
}

// EarlierFile is the proposed side of a file in an earlier review.
type EarlierFile struct {
	Review string
	After  blob.Ref
}

// A sighting is one person's decision on one version of a file.
type sighting struct {
	file       *tally.File
	decision   api.Decision
	generation uint64
}

// earlier finds the caller's earlier decisions on some of the review's files.
func (st *state) earlier(wanted map[string]Sides) (Earlier, error) {
	if st.generation == 1 {
		return Earlier{}, nil
	}
	seen, head, err := st.sightings(st.handle.Caller.Subject)
	if err != nil {
		return Earlier{}, err
	}
	earlier := Earlier{head, map[string]EarlierFile{}}
	for _, f := range st.review.Files {
		// If the accepted side has moved, the same proposed text may now undo something.
		then, decided := seen[f.Path]
		if _, ok := wanted[f.Path]; !ok || !decided || then.file.Before() != f.Before() {
			continue
		}
		sides, err := st.sides(then.file)
		if err != nil {
			return Earlier{}, err
		}
		reviewID := (&proposal.Record{ID: st.proposal.ID, Generation: then.generation}).ReviewID(repository.Of(st.handle))
		earlier.Files[f.Path] = EarlierFile{reviewID, sides.After}
	}
	return earlier, nil
}

// sightings goes through the earlier heads' reviews, oldest first. A decision that was
// only carried over is the same sighting again, and not a review of that head.
func (st *state) sightings(subject string) (seen map[string]sighting, head string, err error) {
	seen = map[string]sighting{}
	for rv, err := range tally.All(st.tx, st.proposal.ID) {
		if err := cmp.Or(err, st.handle.Job.Err()); err != nil {
			return nil, "", err
		}
		if rv.Generation >= st.generation || rv.Head == st.review.Head {
			continue
		}
		for _, f := range rv.Files {
			at := f.Decisions.IndexOf(subject)
			if at < 0 || cameWithDeletion(rv, &f, f.Decisions[at]) {
				continue
			}
			decision := f.Decisions[at].Choice()
			if last, known := seen[f.Path]; !known || last.decision != decision || last.file.Changes[0] != f.Changes[0] {
				seen[f.Path], head = sighting{&f, decision, rv.Generation}, rv.Head
			}
		}
	}
	return seen, head, nil
}

// cameWithDeletion reports an objection to deleting a file that has become part of a
// rename since. Its maker has not seen the new file.
func cameWithDeletion(rv *tally.Review, f *tally.File, d tally.Decision) bool {
	return f.Status == api.Renamed && d.Choice() != api.Accept && slices.ContainsFunc(rv.Objected, func(o tally.Objected) bool {
		return o.Change == f.Changes[1] && o.Decisions.IndexOf(d.By) >= 0
	})
}
