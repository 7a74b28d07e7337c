package library

import (
	"slices"
	"strconv"
	"strings"

	"anteroom/service/api"
	"anteroom/service/internal/domain/history"
	"anteroom/service/internal/domain/internal/repository"
	"anteroom/service/internal/domain/paging"
	"anteroom/service/internal/domain/recall"
	"anteroom/service/internal/git/gitstore"
)

// Listing is a page of what lies directly in one folder.
type Listing struct {
	// Names has the folders first, each with its final slash.
	Names []string
	// Recalled has the recall's id for each of them that agents do not get, and under "" for the folder itself.
	Recalled map[string]string
	Next     string
}

// Folder lists an accepted folder, named with its final slash, or "" for the top.
// It reads no folder below that one.
func Folder(h *repository.Handle, folder string, page api.Page) (list Listing, err error) {
	limit, after, err := paging.Large.Read(page)
	if err != nil {
		return list, err
	}
	skip, err := strconv.ParseUint(after, 10, 31)
	if err != nil && after != "" {
		return list, paging.BadCursor()
	}
	// Of each kind, the page needs no more than these.
	most := int(skip) + limit + 1
	var files []string
	err = read(h, "", func(tx *gitstore.Tx, s *history.Snapshot) error {
		recalled, err := recall.In(tx, s.Tree)
		if err != nil {
			return err
		}
		list.Recalled = map[string]string{}
		shown := func(name string) bool {
			id := recalled.Of(folder + name)
			if id != "" && !recall.Withholds(h) {
				list.Recalled[name] = id
			}
			return id == "" || !recall.Withholds(h)
		}
		if !shown("") {
			return nil
		}
		readable := h.Readable(s.Layout)
		enter := func(other string) bool {
			if name, below := strings.CutPrefix(other, folder); below && name != "" && len(list.Names) < most && readable.Enters(other) && shown(name) {
				list.Names = append(list.Names, name)
			}
			return strings.HasPrefix(folder, other)
		}
		return tx.Walk(s.Tree, "", enter, func(path string, v gitstore.Version) error {
			if name, below := strings.CutPrefix(path, folder); below && len(files) < most && v.IsFile() && readable.Contains(path) && shown(name) {
				files = append(files, name)
			}
			return nil
		})
	})
	all := slices.Concat(list.Names, files)
	if list.Names = all[min(int(skip), len(all)):]; len(list.Names) > limit {
		list.Names, list.Next = list.Names[:limit], paging.Cursor(strconv.Itoa(int(skip)+limit))
	}
	return list, err
}

// DocumentsOf returns the folder in which a Shared repository keeps, or would keep, a project's documents.
func DocumentsOf(h *repository.Handle, project string) (folder string, err error) {
	err = read(h, "", func(_ *gitstore.Tx, s *history.Snapshot) error {
		folder = s.Layout.DocumentsOf(project)
		return nil
	})
	return folder, err
}
