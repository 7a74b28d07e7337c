package library

import (
	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/domain/changeset"
	"anteroom/service/internal/domain/history"
	"anteroom/service/internal/domain/internal/repository"
	"anteroom/service/internal/domain/paging"
	"anteroom/service/internal/domain/proposal"
	"anteroom/service/internal/git/gitstore"
)

// Change is one accepted revision, with a page of the files that it changed.
type Change struct {
	api.Revision
	// Parent is the revision before it.
	Parent string
	Files  []changeset.File
	// Total counts the files of all pages.
	Total int
	Next  string
}

var changePage = paging.Size{Usual: 25, Most: 100}

// ChangeAt gives what an accepted commit did to a file, to a folder that is named with its final
// slash, or for "" to all that the caller sees.
func ChangeAt(h *repository.Handle, commit, path string, page api.Page) (c Change, err error) {
	limit, beyond, err := changePage.Read(page)
	if err != nil {
		return c, err
	}
	err = read(h, "", func(tx *gitstore.Tx, s *history.Snapshot) error {
		at, err := s.At(tx, commit, "commit")
		if err != nil {
			return err
		}
		absent := projection.Fail(projection.NotFound, "That is not an accepted revision of this repository.").In("commit")
		if at.Position == 0 {
			return absent
		}
		set, err := changeset.At(tx, h, s, at.Position)
		if err != nil {
			return err
		}
		renames, err := set.Renames(path)
		if err != nil {
			return err
		}
		var more bool
		switch c.Files, c.Total, more, err = set.Files(renames, beyond, limit); {
		case err != nil:
			return err
		case c.Total == 0 && !h.SeesAllProjects():
			return absent
		case c.Total == 0 && path != "":
			return projection.Fail(projection.NotFound, "That commit changed nothing at this path.").In("path")
		case more:
			c.Next = paging.Cursor(c.Files[limit-1].Path)
		}
		c.Revision, err = proposal.DescribeRevision(tx, h, at.Position)
		c.Parent, c.RenamesIncomplete = history.CommitAt(tx, at.Position-1).String(), renames.Incomplete
		return err
	})
	return c, err
}
