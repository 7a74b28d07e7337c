package install

import (
	"cmp"
	"crypto/sha256"
	"errors"

	"anteroom/service/internal/domain/history"
	"anteroom/service/internal/domain/layout"
	"anteroom/service/internal/git/gitstore"
)

// errRivals stops a plan that turns out to have two skills of one name. The one that was accepted
// first wins, so such a plan depends on the history too, and is made again with that among its inputs.
var errRivals = errors.New("the plan depends on the history")

// rivalsKey is remembered for inputs that met errRivals.
type rivalsKey key

// withHistory calls fn, and gives the inputs a key for their revision alone if the plan needs that.
func (in *inputs) withHistory(tx *gitstore.Tx, fn func(*gitstore.Tx, *inputs) error) error {
	if _, ok := tx.Job().Cached(rivalsKey(in.key)); !ok {
		if err := fn(tx, in); !errors.Is(err, errRivals) {
			return err
		}
		tx.Job().Cache(rivalsKey(in.key), true, 0)
	}
	in.hasRivals = true
	in.key.digest = sha256.Sum256(append(in.key.digest[:], in.snapshot.Revision...))
	return fn(tx, in)
}

// seniority tells which of two skills was accepted first.
type seniority struct {
	tx *gitstore.Tx
	// at is the position of the plan's revision, or 0 if the plan may not depend on it.
	at    uint64
	known map[string]uint64
	err   error
	// leads has the skill that leads for each folded place which several projects want.
	// It is settled once one of them has overtaken an earlier project's.
	leads              map[string]string
	overtaken, settled bool
}

func (s *seniority) since(skill string) uint64 {
	if s.at == 0 {
		s.err = errRivals
	}
	if _, ok := s.known[skill]; !ok && s.err == nil {
		s.known[skill], s.err = history.Since(s.tx, skill+"/"+layout.SkillFile, s.at)
	}
	return s.known[skill]
}

// contest notes that a later project wants the place of an earlier one's skill.
func (s *seniority) contest(place, holder, skill string) {
	lead := cmp.Or(s.leads[place], holder)
	if !s.settled && lead != skill && s.since(skill) < s.since(lead) {
		s.leads[place], s.overtaken = skill, true
	}
}

// senior returns the skill that a place must be left to, although a later project has it, or "".
func (s *seniority) senior(place, skill string) string {
	if lead := s.leads[place]; s.settled && lead != skill {
		return lead
	}
	return ""
}

// build makes the plan, and once more if a later project turns out to have the older of two skills.
func (in *inputs) build(tx *gitstore.Tx) (*plan, error) {
	s := &seniority{tx: tx, known: map[string]uint64{}, leads: map[string]string{}}
	if in.hasRivals {
		s.at = in.position
	}
	p, err := in.buildWith(tx, s)
	if s.settled = s.overtaken; s.settled && err == nil && s.err == nil {
		p, err = in.buildWith(tx, s)
	}
	return p, cmp.Or(err, s.err)
}
