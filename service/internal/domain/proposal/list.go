package proposal

import (
	"cmp"
	"slices"

	"anteroom/service/api"
	"anteroom/service/internal/auth/access"
	"anteroom/service/internal/domain/history"
	"anteroom/service/internal/domain/internal/repository"
	"anteroom/service/internal/domain/paging"
	"anteroom/service/internal/git/gitstore"
	"anteroom/service/internal/text/opaque"
)

// A page ends with the proposal that takes it past pageBytes.
const pageBytes = 4 << 20

// Filter narrows a list. An empty field takes all.
type Filter struct {
	// State is a proposal's state, or "open" for the three that are.
	State   string
	Project string
	// YourTurn takes only those that wait for the caller. A page then also ends, perhaps
	// empty, once it has passed over SearchFiles files of others.
	YourTurn bool
}

// SearchFiles bounds the work of one page that is filtered by turn.
const SearchFiles = 50_000

// A lister fills one page.
type lister struct {
	Filter
	handle *repository.Handle
	page   api.ProposalList
	limit  int
	bytes  int64
	passed int
	// name is the index. at is the key that was looked at last, and listed the last on the page.
	name, at, listed string
	done             bool
}

// List returns a page of proposals, newest first. A page of large ones is shorter than
// its limit. Each has only the first hunks of its conflicts, and counts the others.
func List(h *repository.Handle, f Filter, page api.Page) (_ api.ProposalList, err error) {
	l := &lister{Filter: f, handle: h, page: api.ProposalList{Proposals: []api.Proposal{}}, name: cmp.Or(f.State, listAll)}
	if l.limit, l.at, err = paging.Small.Read(page); err != nil {
		return l.page, err
	}
	if err := h.Check(access.See, access.Target{}); err != nil {
		return l.page, err
	}
	switch state := api.State(f.State); {
	case state.Open():
		l.name = listOpen
	case !slices.Contains([]api.State{"", listOpen, api.Accepted, api.Rejected, api.Withdrawn}, state):
		return l.page, invalid("state", "A state is draft, published, conflict, accepted, rejected or withdrawn; open stands for the first three.")
	}
	// Each proposal has its own transaction, so that what its checks stage does not pile up.
	for !l.done && err == nil {
		if err = h.Job.Err(); err == nil {
			err = repository.View(h, l.next)
		}
	}
	return l.page, err
}

// next looks at the next proposal that the index does not rule out.
func (l *lister) next(tx *gitstore.Tx, s *history.Snapshot) error {
	state := api.State(l.State)
	for key, value := range tx.ScanBack(lists, gitstore.Key(l.name, ""), l.at) {
		e := readEntry(key, value)
		if l.handle.SeesProject(e.project) && (l.Project == "" || l.Project == e.project) && (!state.Open() || (state == api.Draft) == (e.state == api.Draft)) {
			l.at = key
			return l.consider(tx, s, e.id)
		}
	}
	l.done = true
	return nil
}

func (l *lister) consider(tx *gitstore.Tx, s *history.Snapshot, id string) error {
	rec, err := visible(tx, l.handle, id)
	if err != nil {
		return err
	}
	v := rec.ViewFor(l.handle, s)
	if wanted := api.State(l.State); wanted.Open() {
		if state, err := v.State(tx); err != nil || state != wanted {
			return err
		}
	}
	if l.YourTurn {
		if mine, err := v.waitsForCaller(tx); err != nil || !mine {
			if l.passed += len(rec.Changes); l.passed >= SearchFiles {
				l.page.Next, l.done = paging.Cursor(l.at), true
			}
			return err
		}
	}
	if len(l.page.Proposals) == l.limit || l.bytes >= pageBytes {
		l.page.Next, l.done = paging.Cursor(l.listed), true
		return nil
	}
	v.hunkBytes = listedHunkBytes
	p, _, err := v.Assess(tx, false)
	l.page.Proposals, l.listed, l.bytes = append(l.page.Proposals, p), l.at, l.bytes+answerBytes(p)
	return err
}

// answerBytes is about the length of a proposal's JSON.
func answerBytes(p api.Proposal) int64 {
	bytes := int64(1000 + len(p.Description))
	for _, f := range p.Files {
		bytes += int64(130+len(f.Path)+len(f.OldPath)) + opaque.Bytes(f.OpaqueBefore) + opaque.Bytes(f.OpaqueAfter)
		for _, finding := range f.Findings {
			bytes += int64(80 + len(finding.Message))
		}
	}
	for _, c := range p.Conflicts {
		bytes += int64(100 + len(c.Path))
		for _, h := range c.Hunks {
			bytes += hunkBytes(h)
		}
	}
	return bytes
}
