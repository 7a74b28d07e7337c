package library

import (
	"strings"

	"anteroom/service/api"
	"anteroom/service/internal/domain/history"
	"anteroom/service/internal/domain/internal/repository"
	"anteroom/service/internal/domain/paging"
	"anteroom/service/internal/domain/recall"
	"anteroom/service/internal/git/gitstore"
)

// Contents is a page of what lies below a folder.
type Contents struct {
	api.Snapshot
	// Total counts all files below it, on the first page.
	Total   int
	Paths   []string
	Folders []Subfolder
	// Deeper is set if Next leads into the folders, as all that lies beside them has been listed.
	Deeper bool
	Next   string
}

// Subfolder is the deepest folder that holds all files below one entry, and their number.
type Subfolder struct {
	Path  string
	Files int
}

// The two rounds of an overview, as its cursor names them.
const directly, deeper = "d", "b"

// Overview lists a folder, named with its final slash, or "" for the top. If its files fit
// a page, it gives them all. Otherwise it gives those that lie directly in it, and counts
// for its folders; the pages after those have the files in the folders. All are of one revision.
func Overview(h *repository.Handle, project, folder string, page api.Page) (Contents, error) {
	limit, cursor, err := paging.Large.Read(page)
	if err != nil {
		return Contents{}, err
	}
	o := overview{folder: folder, limit: limit, round: directly, first: cursor == ""}
	var revision, after string
	if !o.first {
		fields := strings.SplitN(cursor, "\x00", 5)
		if len(fields) != 5 || fields[1] != directly && fields[1] != deeper ||
			project != "" && project != fields[2] || folder != "" && folder != fields[3] {
			return Contents{}, paging.BadCursor()
		}
		revision, o.round, project, o.folder, after = fields[0], fields[1], fields[2], fields[3], fields[4]
	}
	err = read(h, revision, func(tx *gitstore.Tx, s *history.Snapshot) error {
		scope, err := ReadableIn(h, s, project)
		if err != nil {
			return err
		}
		recalled, err := recall.In(tx, s.Tree)
		if err != nil {
			return err
		}
		o.Snapshot = repository.Of(h).Stamp(s.Revision)
		enter := func(other string) bool {
			return (strings.HasPrefix(other, o.folder) || strings.HasPrefix(o.folder, other)) && scope.Enters(other)
		}
		return tx.Step(0, func() error {
			return tx.Walk(s.Tree, after, enter, func(path string, v gitstore.Version) error {
				if !v.IsFile() || !strings.HasPrefix(path, o.folder) || !scope.Contains(path) || recall.Withholds(h) && recalled.Of(path) != "" {
					return nil
				}
				return o.add(path)
			})
		})
	})
	next := func(round, after string) string {
		return paging.Cursor(strings.Join([]string{o.Revision, round, project, o.folder, after}, "\x00"))
	}
	switch {
	case o.first && o.Total <= limit:
		o.Paths, o.Folders = o.all, nil
	case o.full:
		o.Next = next(o.round, o.last)
	case o.round == directly && (o.Folders != nil || !o.first):
		o.Next, o.Deeper = next(deeper, ""), true
	}
	return o.Contents, err
}

type overview struct {
	Contents
	folder, round string
	limit         int
	first, full   bool
	// all has the first files, wherever they lie.
	all []string
	// last is the last file that the page covers, and entry the folder that it is counted for.
	last, entry string
}

func (o *overview) add(path string) error {
	if o.first {
		if o.Total++; o.Total <= o.limit {
			o.all = append(o.all, path)
		}
	}
	name, _, inFolder := strings.Cut(path[len(o.folder):], "/")
	switch {
	case o.full || o.round == deeper && !inFolder:
		return nil
	case o.entry != "" && strings.HasPrefix(path, o.entry):
		f := &o.Folders[len(o.Folders)-1]
		for f.Files++; !strings.HasPrefix(path, f.Path); {
			f.Path = folderOf(f.Path[:len(f.Path)-1])
		}
	case len(o.Paths)+len(o.Folders) == o.limit:
		if o.full = true; o.first {
			return nil // the count goes on
		}
		return gitstore.ErrStop
	case inFolder && o.round == directly:
		o.Folders, o.entry = append(o.Folders, Subfolder{folderOf(path), 1}), o.folder+name+"/"
	default:
		o.Paths = append(o.Paths, path)
	}
	o.last = path
	return nil
}

func folderOf(path string) string { return path[:strings.LastIndexByte(path, '/')+1] }
