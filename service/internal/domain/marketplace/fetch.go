package marketplace

import (
	"context"
	"io"
	"slices"
	"time"

	"anteroom/service/internal/domain/install"
	"anteroom/service/internal/git/gitpack"
	"anteroom/service/internal/git/gitstore"
)

// commit is what a fetch needs of one.
type commit struct {
	id, tree gitstore.ID
	time     time.Time
}

const (
	commitBytes = 64
	// negotiateBytes is what a commit takes in a negotiation, beside itself.
	negotiateBytes = 128
	// changeObjects is about how many objects a commit adds.
	changeObjects = 8
	// stepCommits are selected in one step, which holds the folders above one file.
	stepCommits, selectBytes = 64, 1 << 20
)

// commitsKey is a head. That names all of its history.
type commitsKey gitstore.ID

// Offer is the answer to a [Request].
type Offer struct {
	Terms
	derived *Derived
	commits []commit
	thin    bool
}

// Negotiate works out what a client lacks. It refuses whatever is not a commit of the history.
func (d *Derived) Negotiate(r Request) (*Offer, error) {
	o := &Offer{derived: d, thin: r.Thin}
	err := d.View(func(tx *gitstore.Tx) error {
		return tx.Step(int64(d.Length)*(commitBytes+negotiateBytes), func() (err error) {
			if o.commits, err = d.commits(tx); err == nil {
				o.Terms, err = r.negotiate(o.commits)
			}
			return err
		})
	})
	if err != nil {
		return nil, err
	}
	return o, d.h.Job.Keep(int64(d.Length) * commitBytes)
}

func (d *Derived) commits(tx *gitstore.Tx) ([]commit, error) {
	if known, ok := tx.Job().Cached(commitsKey(d.Head)); ok {
		return known.([]commit), nil
	}
	all := make([]commit, 0, d.Length)
	for c, err := range d.Commits(tx) {
		if err != nil {
			return nil, err
		}
		all = append(all, commit{c.ID, c.Tree, c.Committer.When.UTC()})
	}
	tx.Job().Cache(commitsKey(d.Head), all, int64(len(all))*commitBytes)
	return all, nil
}

// Pack is the objects that a client lacks, ready to be sent.
type Pack struct {
	derived *Derived
	objects *gitpack.Selection
	// bringsHead is set if the client is up to date afterwards.
	bringsHead bool
}

// Pack selects the objects, and reserves the memory for sending them.
func (o *Offer) Pack() (*Pack, error) {
	d := o.derived
	p := &Pack{derived: d, objects: gitpack.NewSelection()}
	if len(o.lacks) == 0 {
		return p, nil
	}
	p.bringsHead = o.lacks[0] == 0
	if err := d.h.Job.Reserve(int64(2*d.Files+changeObjects*len(o.lacks)) * gitpack.SelectedBytes); err != nil {
		return nil, err
	}
	if err := d.View(func(tx *gitstore.Tx) error { return o.selectInto(tx, p.objects) }); err != nil {
		return nil, err
	}
	// All else is garbage now, and what a slow client can hold should be little.
	d.h.Job.Finish()
	return p, d.h.Job.Reserve(p.objects.Seal())
}

// selectInto goes from the newest commit down, so that the files in use are not deltas.
func (o *Offer) selectInto(tx *gitstore.Tx, objects *gitpack.Selection) error {
	var like gitstore.ID
	for _, i := range slices.Backward(o.has) {
		like = o.commits[i].tree
		if err := tx.Step(selectBytes, func() error { return objects.Exclude(tx, like, o.thin) }); err != nil {
			return err
		}
	}
	for some := range slices.Chunk(o.lacks, stepCommits) {
		err := tx.Step(selectBytes, func() error {
			for _, i := range some {
				c := o.commits[i]
				if err := objects.Include(tx, c.id, c.tree, like); err != nil {
					return err
				}
				like = c.tree
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// Write sends the pack. It holds no transaction while it writes, and stops once Check would fail.
func (p *Pack) Write(ctx context.Context, w io.Writer) error {
	d := p.derived
	held, release, err := d.h.Hold(ctx)
	if err != nil {
		return err
	}
	defer release()
	if err = p.objects.Send(held, w, d.View); err == nil && p.bringsHead {
		_ = install.NoteClone(d.h, d.project, d.state.Revision) // the inventory fails no request
	}
	return err
}

// Check fails once the caller may no longer read the project, or anything in its history is withdrawn.
func (p *Pack) Check() error { return p.derived.View(func(*gitstore.Tx) error { return nil }) }
