package search

import (
	"strconv"

	"anteroom/service/api"
	"anteroom/service/internal/auth/access"
	"anteroom/service/internal/domain/history"
	"anteroom/service/internal/domain/internal/repository"
	"anteroom/service/internal/domain/library"
	"anteroom/service/internal/domain/paging"
	"anteroom/service/internal/git/gitstore"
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
	err = repository.View(h, func(tx *gitstore.Tx, s *history.Snapshot) (err error) {
		c := corpus{name: repository.Of(h).Tag, tree: s.Tree, covered: s.Layout.All()}
		if c.visible, err = library.ReadableIn(h, s, project); err != nil {
			return err
		}
		found, err = ix.find(tx, c, q, int(skip), limit)
		found.Snapshot = repository.Of(h).Stamp(s.Revision)
		return err
	})
	if end := int(skip) + limit; end < found.Total {
		found.Next = paging.Cursor(strconv.Itoa(end))
	}
	return found, err
}
