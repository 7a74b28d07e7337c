package skills

import (
	"anteroom/service/api"
	"anteroom/service/internal/domain/history"
	"anteroom/service/internal/domain/install"
	"anteroom/service/internal/domain/internal/repository"
	"anteroom/service/internal/domain/layout"
	"anteroom/service/internal/domain/library"
	"anteroom/service/internal/domain/paging"
	"anteroom/service/internal/domain/recall"
	"anteroom/service/internal/git/gitstore"
)

// Summary is what an agent needs to choose a skill. File is its SKILL.md.
type Summary struct{ Name, File, Description string }

// Summaries is some skills, in order of name.
type Summaries struct {
	api.Snapshot
	Skills []Summary
	// Total counts those of all pages.
	Total int
	Next  string
}

// Summarize lists the skills that the caller's checkouts get, or one project's. Recalled ones are not among them.
func Summarize(h *repository.Handle, project string, page api.Page) (list Summaries, err error) {
	limit, after, err := paging.Small.Read(page)
	if err != nil {
		return list, err
	}
	all, err := install.Skills(h)
	if err != nil {
		return list, err
	}
	err = repository.View(h, func(tx *gitstore.Tx, accepted *history.Snapshot) error {
		readable, err := library.ReadableIn(h, accepted, project)
		if err != nil {
			return err
		}
		recalled, err := recall.In(tx, accepted.Tree)
		if err != nil {
			return err
		}
		list.Snapshot = repository.Of(h).Stamp(accepted.Revision)
		r, last := &reader{tx: tx, accepted: accepted, readable: readable}, ""
		for _, s := range all {
			file := s.Folder + "/" + layout.SkillFile
			if !readable.Contains(file) || recalled.Of(file) != "" {
				continue
			}
			list.Total++
			switch key := gitstore.Key(s.Name, s.Folder); {
			case key <= after:
			case len(list.Skills) == limit:
				list.Next = paging.Cursor(last)
			default:
				described := Skill{Skill: s}
				if err := r.readDescription(&described); err != nil {
					return err
				}
				list.Skills, last = append(list.Skills, Summary{s.Name, file, described.Description}), key
			}
		}
		return nil
	})
	return list, err
}
