package proposal

import (
	"context"
	"crypto/sha256"
	"fmt"

	"anteroom/service/api"
	"anteroom/service/internal/auth/access"
	"anteroom/service/internal/domain/history"
	"anteroom/service/internal/domain/internal/repository"
	"anteroom/service/internal/git/gitstore"
)

// A model repeats a call when it has lost the answer, and keeps no key that would say so.
// So its repeats are known by what they do. Programs have Idempotency-Key and task.

// Offer is Create for a model. If the author has the very same proposal open, it gives
// that one, and reports the repeat. retyped is as in a Revision.
func Offer(ctx context.Context, h *repository.Handle, in api.CreateProposal, retyped []string) (p api.Proposal, repeated bool, err error) {
	defer h.RecordRefusal(&err)
	c, err := readCreation(h, in, "")
	if err != nil {
		return p, false, err
	}
	c.once = true
	markRetyped(c.edits, retyped)
	p, err = c.run(ctx)
	return p, c.repeated, err
}

// likeness is equal for proposals that ask the same of reviewers, in the same name.
func (rec *Record) likeness() string {
	digest := sha256.New()
	fmt.Fprintf(digest, "%q %t %q %q %q %q", rec.Author.Subject, rec.ByAgent, rec.Project, rec.State, rec.Title, rec.Description)
	for _, c := range rec.Changes {
		fmt.Fprintf(digest, " %q %o %s %o %s", c.Path, c.Before.Mode, c.Before.ID, c.After.Mode, c.After.ID)
	}
	return fmt.Sprintf("%x", digest.Sum(nil)[:16])
}

// twin returns an open proposal of the same likeness, or nil.
func (rec *Record) twin(tx *gitstore.Tx, h *repository.Handle) (*Record, error) {
	for _, id := range tx.Scan(alike, gitstore.Key(rec.likeness(), ""), "") {
		return Load(tx, h, string(id))
	}
	return nil, nil
}

// Revision is a model's update.
type Revision struct {
	api.UpdateProposal
	// Retyped are the paths whose content is refused if it looks like a part of what it replaces.
	Retyped []string
	// Call is a digest of the call as it came, for MadeBy.
	Call string
}

// lastCall is the call that made a head.
type lastCall struct {
	Digest string `json:"digest"`
	Head   string `json:"head"`
}

// Revise is Update for a model.
func Revise(ctx context.Context, h *repository.Handle, id string, in Revision) (_ api.Proposal, err error) {
	defer h.RecordRefusal(&err)
	u, err := readUpdate(h, id, in.UpdateProposal)
	if err != nil {
		return api.Proposal{}, err
	}
	u.call = in.Call
	markRetyped(u.edits, in.Retyped)
	return u.run(ctx)
}

// MadeBy reports whether an open proposal's head is what this call of the caller's made.
// The call's repeat fails, as it names the head before, and yet has all that it asks for.
func MadeBy(h *repository.Handle, id, call string) (made bool, err error) {
	err = repository.View(h, func(tx *gitstore.Tx, _ *history.Snapshot) error {
		rec, err := Load(tx, h, id)
		made = err == nil && rec.State.Open() && rec.LastCall == lastCall{call, rec.Head} &&
			rec.HeadBy == h.Caller.Subject && h.May(access.Update, rec.Target())
		return err
	})
	return made, err
}

// CommentOnce is Comment for a model. If the caller has said just that, and nobody else has
// spoken since, it gives that comment, and reports the repeat.
func CommentOnce(h *repository.Handle, id string, in api.CreateComment) (_ api.Comment, repeated bool, err error) {
	return addComment(h, id, in, "", recentComments)
}

// recentComments is how far back a repeated comment is looked for.
const recentComments = 20

// earlier returns the comment that c repeats among the last few of a proposal, or nil.
func (c comment) earlier(tx *gitstore.Tx, id string, few int) (*comment, error) {
	for _, value := range tx.ScanBack(gitstore.Bucket(comments), gitstore.Key(id, ""), "") {
		if few--; few < 0 {
			break
		}
		other, err := comments.Decode(value)
		if err != nil || other.Author != c.Author {
			return nil, err
		}
		if c.ID, c.CreatedAt = other.ID, other.CreatedAt; c == *other {
			return other, nil
		}
	}
	return nil, nil
}
