package library

import (
	"context"
	"iter"
	"strconv"
	"strings"

	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/auth/access"
	"anteroom/service/internal/auth/pathset"
	"anteroom/service/internal/domain/history"
	"anteroom/service/internal/domain/internal/repository"
	"anteroom/service/internal/domain/paging"
	"anteroom/service/internal/domain/proposal"
	"anteroom/service/internal/domain/recall"
	"anteroom/service/internal/git/gitstore"
)

// maxSkipped bounds a page's work when most of a list is hidden from the caller.
// Such a page may be short, or empty, and still have a next.
const maxSkipped = 2000

// History lists accepted changes, newest first: those to one file, those below a folder
// that is named with its final slash, or all that touch anything the caller sees.
func History(ctx context.Context, h *repository.Handle, path string, page api.Page) (api.History, error) {
	list := api.History{History: []api.Revision{}}
	limit, cursor, err := paging.Small.Read(page)
	if err == nil && path != "" {
		err = history.IndexFiles(ctx, repository.Of(h).Store.For(h.Job))
	}
	if err != nil {
		return list, err
	}
	err = read(h, "", func(tx *gitstore.Tx, s *history.Snapshot) error {
		list.Snapshot = repository.Of(h).Stamp(s.Revision)
		before, err := positionBefore(tx, cursor)
		if err != nil {
			return err
		}
		readable, positions, skipped := h.Readable(s.Layout), everyPosition(s, before), 0
		if strings.HasSuffix(path, "/") {
			if positions, err = history.OfFolder(tx, path, readable, before); err != nil {
				return err
			}
		} else if path != "" {
			if err := h.Check(access.Read, access.Target{Path: path, Layout: s.Layout}); err != nil {
				return err
			}
			positions = history.OfFile(tx, path, before)
		}
		for position, status := range positions {
			if err := ctx.Err(); err != nil {
				return err
			}
			seen := true
			if path == "" && !h.SeesAllProjects() {
				if seen, err = history.Touches(tx, position, readable); err != nil {
					return err
				}
			}
			var recalled string
			if seen && recall.Any(tx) {
				if recalled, seen, err = recalledAt(tx, h, position, path, readable); err != nil {
					return err
				}
			}
			if seen && len(list.History) == limit || skipped == maxSkipped {
				list.Next = paging.Cursor(history.CommitAt(tx, position).String())
				break
			}
			if !seen {
				skipped++
				continue
			}
			revision, err := proposal.DescribeRevision(tx, h, position)
			if err != nil {
				return err
			}
			revision.Status, revision.Recalled = status, recalled
			list.History = append(list.History, revision)
		}
		if path != "" && before == "" && len(list.History) == 0 {
			return projection.Absent()
		}
		return nil
	})
	return list, err
}

// recalledAt returns the recall of the version that a revision gave a path. An agent is
// not shown a revision that brought it nothing but what was recalled.
func recalledAt(tx *gitstore.Tx, h *repository.Handle, position uint64, path string, readable pathset.Set) (id string, shown bool, err error) {
	tree, err := history.TreeOf(tx, history.CommitAt(tx, position))
	if err != nil {
		return "", false, err
	}
	if !recall.Withholds(h) {
		id, err = recall.IDOf(tx, tree, strings.TrimSuffix(path, "/"))
		return id, true, err
	}
	err = history.DiffAt(tx, position, func(c gitstore.Change) error {
		if !readable.Contains(c.Path) || !(pathset.Set{path}).Contains(c.Path) {
			return nil
		}
		id, err := recall.IDOf(tx, tree, c.Path)
		if shown = id == ""; shown && err == nil {
			return gitstore.ErrStop
		}
		return err
	})
	return "", shown, err
}

// positionBefore reads a cursor. It is a commit, as a position would count the
// changes that the caller may not see.
func positionBefore(tx *gitstore.Tx, cursor string) (key string, err error) {
	if cursor == "" {
		return "", nil
	}
	id, ok := gitstore.ParseID(cursor)
	position, onChain := history.Position(tx, id)
	if !ok || !onChain {
		return "", paging.BadCursor()
	}
	return gitstore.SeqKey(position + 1), nil
}

func everyPosition(s *history.Snapshot, before string) iter.Seq2[uint64, api.Status] {
	start := s.Position
	if n, err := strconv.ParseUint(before, 16, 64); err == nil {
		start = min(start, max(n, 1)-1)
	}
	return func(yield func(uint64, api.Status) bool) {
		for position := start; position > 0 && yield(position, ""); {
			position--
		}
	}
}
