package search

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"sync"

	"anteroom/service/api"
	"anteroom/service/internal/auth/access"
	"anteroom/service/internal/auth/pathset"
	"anteroom/service/internal/domain/history"
	"anteroom/service/internal/domain/internal/repository"
	"anteroom/service/internal/domain/library"
	"anteroom/service/internal/domain/paging"
	"anteroom/service/internal/domain/recall"
	"anteroom/service/internal/git/gitstore"
	"anteroom/service/internal/host/budget"
)

var pageSize = paging.Size{Usual: 10, Most: 100}

// Find searches the accepted files that the caller can read: all, or one project's.
func (ix *Indexes) Find(h *repository.Handle, text, project string, page api.Page) (found api.SearchResults, err error) {
	if err := h.Check(access.Read, access.Target{}); err != nil {
		return found, err
	}
	q, err := parseQuery(text)
	if err != nil {
		return found, err
	}
	limit, after, err := pageSize.Read(page)
	if err != nil {
		return found, err
	}
	skip, err := strconv.ParseUint(after, 10, 24)
	if err != nil && after != "" {
		return found, paging.BadCursor()
	}
	var (
		snapshot api.Snapshot
		recalled recall.Set
	)
	view := func(fn func(*gitstore.Tx, corpus) error) error {
		return repository.View(h, func(tx *gitstore.Tx, s *history.Snapshot) error {
			visible, err := library.ReadableIn(h, s, project)
			if err != nil {
				return err
			}
			snapshot = repository.Of(h).Stamp(s.Revision)
			if recalled, err = recall.In(tx, s.Tree); err != nil {
				return err
			}
			c := corpus{tree: s.Tree, covered: s.Layout.All(), visible: visible}
			if recall.Withholds(h) {
				c.withheld = recalled
			}
			return fn(tx, c)
		})
	}
	found, err = ix.find(h.Job, ix.indexOf(h.Names()), view, q, int(skip), limit)
	found.Snapshot = snapshot
	for i, result := range found.Results {
		found.Results[i].Recalled = recalled.Of(result.Path)
	}
	if end := int(skip) + limit; end < found.Total {
		found.Next = paging.Cursor(strconv.Itoa(end))
	}
	return found, err
}

// corpus is what one search looks through.
type corpus struct {
	tree gitstore.ID
	// covered is what any caller could see, and visible what this one can.
	covered, visible pathset.Set
	// withheld is left out of visible.
	withheld recall.Set
}

// viewer runs fn on the newest revision, in a transaction of its own.
type viewer func(fn func(*gitstore.Tx, corpus) error) error

// errBehind says that an index has to be updated before it is searched.
var errBehind = errors.New("the index is behind")

func (ix *Indexes) find(job *budget.Job, x *index, view viewer, q *query, skip, limit int) (found api.SearchResults, err error) {
	search := func(prepare func(*evidence) error) error {
		return view(func(tx *gitstore.Tx, c corpus) error {
			e := &evidence{sizes: ix.sizes, corpus: c, tx: tx, query: q, holders: make([]int, len(q.terms))}
			if err := prepare(e); err != nil {
				return err
			}
			found, err = e.answer(skip, limit)
			return err
		})
	}
	err = search(func(e *evidence) error {
		if _, ready := x.size(e.tree); !ready {
			return errBehind
		}
		return e.consult(x)
	})
	if !errors.Is(err, errBehind) {
		return found, err
	}

	if err := x.awaitTurn(job); err != nil {
		return found, err
	}
	endTurn := sync.OnceFunc(func() { <-x.turn })
	defer endTurn()
	err = search(func(e *evidence) error {
		defer endTurn() // nobody waits while files are scanned
		if err := (&update{Indexes: ix, corpus: e.corpus, x: x, tx: e.tx}).run(); err != nil {
			return err
		}
		return e.consult(x)
	})
	return found, err
}

func (e *evidence) answer(skip, limit int) (api.SearchResults, error) {
	if err := e.tx.Job().Keep(queryBytes); err != nil {
		return api.SearchResults{}, err
	}
	if err := e.scan(); err != nil {
		return api.SearchResults{}, err
	}
	// The first hits may change places once they are read, so a page among them needs them all.
	s, from, end := e.scorer(), skip, skip+limit
	if skip < closelyRead {
		from, end = 0, max(end, closelyRead)
	}
	r, err := e.rank(s, from, end-from)
	if err != nil {
		return api.SearchResults{}, err
	}
	results := make([]api.SearchResult, len(r.hits))
	for i, h := range r.hits {
		err := e.tx.Step(h.readBytes(), func() error {
			text, err := h.text(e.tx)
			results[i] = s.result(h, text, from+i)
			return err
		})
		if err != nil {
			return api.SearchResults{}, err
		}
	}
	slices.SortStableFunc(results, func(a, b api.SearchResult) int { return cmp.Compare(b.Score, a.Score) })
	results = results[min(skip-from, len(results)):]
	return api.SearchResults{Results: results[:min(limit, len(results))], Total: r.total, Partial: r.partial}, nil
}
