package runs

import (
	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/git/gitstore"
)

// Purge describes removing all text from a closed proposal's runs, as any of it may show its files.
func Purge(tx *gitstore.Tx, proposalID string) (writes []gitstore.Write, err error) {
	for id := range tx.Scan(byProposal, gitstore.Key(proposalID, ""), "") {
		r, err := load(tx, id)
		if err != nil {
			return nil, err
		}
		if !r.State.Ended() {
			if r.begun() {
				return nil, projection.Fail(projection.RunConflict, "The run %s still has the proposal's files, and is being ended. Try again in a moment.", id)
			}
			r.State = api.RunVoid
			writes = append(writes, gitstore.Write{Bucket: unended, Key: gitstore.Key(proposalID, id)})
		}
		r.Command, r.Written, r.KeptFiles, r.Overtaken, r.Reason = []string{}, nil, 0, true, "Its proposal was purged."
		writes = append(writes, records.Put(id, r), outputs.Delete(id), kept.Delete(id))
	}
	return writes, nil
}
