// Package skills describes the accepted skills: to agents what each is for, and to people
// also whose it is, where it came from, what it may execute, and who has it.
package skills

import (
	"context"
	"slices"
	"strings"

	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/auth/access"
	"anteroom/service/internal/domain/history"
	"anteroom/service/internal/domain/install"
	"anteroom/service/internal/domain/internal/repository"
	"anteroom/service/internal/domain/inventory"
	"anteroom/service/internal/domain/layout"
	"anteroom/service/internal/domain/library"
	"anteroom/service/internal/domain/paging"
	"anteroom/service/internal/domain/recall"
	"anteroom/service/internal/git/gitstore"
)

// Skill is one skill at the newest revision.
type Skill struct {
	install.Skill
	// Description is empty if SKILL.md gives none that a client could read.
	Description string
	// Owners are the groups and subjects that the rules name for any of its files.
	Owners []string
	// Origin is nil unless the skill, or a folder around it, was copied from elsewhere.
	Origin *Origin
	Files  int
	// Executes has the first files that run or make a client run something, and MoreExecutes counts the rest.
	Executes     []Execution
	MoreExecutes int
	// Unexamined counts the files that were not read, and so may run too.
	Unexamined int
	// LeftOut is what its checkouts lack.
	LeftOut install.Omissions
	Last    *api.Revision
	// Recall is set if agents do not get this version, or some file of it.
	Recall *api.RecallNotice
	// Checkouts counts those that have it, if the caller may know.
	Checkouts                  int
	MaySeeCheckouts, MayRecall bool
}

// Origin is what a copied folder says of itself.
type Origin struct {
	layout.Origin
	// File is where it says so.
	File string
	// Problem is set, in place of the rest, if that file is not valid.
	Problem string
}

// Execution is a file that runs, and why it is taken to.
type Execution struct {
	Path    string
	Reasons []string
}

// Page is some skills, in order of name.
type Page struct {
	Skills []Skill
	// Total counts those of all pages.
	Total int
	Next  string
}

// pageSize is small, as a skill's files are read.
var pageSize = paging.Size{Usual: 50, Most: 50}

// List describes the skills that have some text in their folder's path, or all for "".
func List(ctx context.Context, h *repository.Handle, text string, page api.Page) (list Page, err error) {
	limit, after, err := pageSize.Read(page)
	if err != nil {
		return list, err
	}
	all, err := installed(h)
	if err != nil {
		return list, err
	}
	var chosen []install.Skill
	text, last := layout.Fold(text), ""
	for _, s := range all {
		if !strings.Contains(layout.Fold(s.Folder+"\n"+s.Name), text) {
			continue
		}
		list.Total++
		switch key := gitstore.Key(s.Name, s.Folder); {
		case key <= after:
		case len(chosen) == limit:
			list.Next = paging.Cursor(last)
		default:
			chosen, last = append(chosen, s), key
		}
	}
	list.Skills, err = describe(ctx, h, chosen)
	return list, err
}

// Get describes the skill in a folder.
func Get(ctx context.Context, h *repository.Handle, folder string) (Skill, error) {
	all, err := installed(h)
	if err != nil {
		return Skill{}, err
	}
	at := slices.IndexFunc(all, func(s install.Skill) bool { return s.Folder == folder })
	if at < 0 {
		return Skill{}, projection.Absent()
	}
	described, err := describe(ctx, h, all[at:at+1])
	if err != nil {
		return Skill{}, err
	}
	return described[0], nil
}

// installed is for people only, since the descriptions quote the rules and recalled versions.
func installed(h *repository.Handle) ([]install.Skill, error) {
	if err := h.Check(access.ReadReview, access.Target{}); err != nil {
		return nil, err
	}
	return install.Skills(h)
}

func describe(ctx context.Context, h *repository.Handle, chosen []install.Skill) ([]Skill, error) {
	if err := h.Job.Reserve(int64(len(chosen)) * skillBytes); err != nil {
		return nil, err
	}
	skills, folders := make([]Skill, len(chosen)), make([]string, len(chosen))
	for i, s := range chosen {
		skills[i].Skill, folders[i] = s, s.Folder
	}
	omissions, err := install.LeftOut(h, folders...)
	if err != nil {
		return nil, err
	}
	holders, err := inventory.Holders(h, folders)
	if err != nil {
		return nil, err
	}
	left := int64(maxExaminedBytes)
	for i := range skills {
		s := &skills[i]
		err := repository.View(h, func(tx *gitstore.Tx, accepted *history.Snapshot) error {
			return (&reader{tx, accepted, h.Readable(accepted.Layout), &left}).fill(s)
		})
		if err != nil {
			return nil, err
		}
		changes, err := library.History(ctx, h, s.Folder+"/", api.Page{Limit: 1})
		if err != nil {
			return nil, err
		} else if len(changes.History) > 0 {
			s.Last = &changes.History[0]
		}
		s.Checkouts, s.MaySeeCheckouts = holders[s.Folder]
		s.LeftOut, s.MayRecall = omissions[i], recall.May(h, s.Folder)
	}
	return skills, nil
}
