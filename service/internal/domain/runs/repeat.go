package runs

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"

	"anteroom/projection"
	"anteroom/service/internal/domain/stored"
	"anteroom/service/internal/git/gitstore"
)

// byKey holds the id of the run that a caller's idempotency key or restart made.
const byKey gitstore.Bucket = "runs.by_key"

const maxKeyBytes = 200

// A repeat says how to know a request that is sent twice. With the zero value, each is new.
type repeat struct {
	// key is the caller's idempotency key.
	key string
	// restarts is the run that is asked for again.
	restarts string
	// alike takes any run of the caller's that has not ended and is just the same.
	alike bool
}

func (a repeat) name(by stored.Actor, r *record) string {
	return gitstore.Key(r.Proposal, fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q %t %q %q", by.Subject, by.Agent, a.key, a.restarts))))
}

// find returns the run that the request for r has made already, or nil.
func (a repeat) find(tx *gitstore.Tx, by stored.Actor, r *record) (*record, error) {
	if len(a.key) > maxKeyBytes {
		return nil, projection.Fail(projection.InvalidRequest, "An idempotency key is at most %d bytes.", maxKeyBytes).In("Idempotency-Key")
	}
	if a.alike {
		others, err := unendedOf(tx, r.Proposal)
		if at := slices.IndexFunc(others, func(other *record) bool { return other.Owner == by && r.repeats(other) }); at >= 0 {
			return others[at], nil
		}
		return nil, err
	}
	id := tx.Value(byKey, a.name(by, r))
	if id == nil {
		return nil, nil
	}
	first, err := load(tx, string(id))
	switch {
	case err != nil || a.restarts != "" && first.State.Ended():
		return nil, err
	case a.key != "" && !r.repeats(first):
		return nil, projection.Fail(projection.KeyReused, "This Idempotency-Key was used with a different request.")
	}
	return first, nil
}

func (a repeat) remember(tx *gitstore.Tx, by stored.Actor, r *record) error {
	if a.key == "" && a.restarts == "" {
		return nil
	}
	return tx.Apply(gitstore.Write{Bucket: byKey, Key: a.name(by, r), Value: []byte(r.ID)})
}

// repeats reports whether r asks for what another run does. An approval may have settled the other's image.
func (r *record) repeats(other *record) bool {
	return r.Head == other.Head && r.Kind == other.Kind && r.Session == other.Session && r.Backend == other.Backend &&
		(r.Image == "" || r.Image == other.Image) && slices.Equal(r.Command, other.Command) && sameJSON(r.Written, other.Written)
}

// sameJSON looks past white space and escapes, which storing changes.
func sameJSON(a, b json.RawMessage) bool {
	canonical := func(text json.RawMessage) []byte {
		if len(text) == 0 {
			return nil
		}
		compact, _ := json.Marshal(text) // both have passed the policy's check
		return compact
	}
	return bytes.Equal(canonical(a), canonical(b))
}
