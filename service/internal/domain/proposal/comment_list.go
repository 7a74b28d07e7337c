package proposal

import (
	"errors"

	"anteroom/service/api"
	"anteroom/service/internal/auth/access"
	"anteroom/service/internal/domain/history"
	"anteroom/service/internal/domain/internal/repository"
	"anteroom/service/internal/domain/paging"
	"anteroom/service/internal/git/gitstore"
)

// Comments returns a page of a proposal's conversation, oldest first, with each comment's place in the head's files.
func Comments(h *repository.Handle, id string, page api.Page) (api.CommentList, error) {
	return CommentsIn(h, id, "", page)
}

// CommentsIn is Comments with the places in a review's files, unless reviewID is "".
func CommentsIn(h *repository.Handle, id, reviewID string, page api.Page) (list api.CommentList, err error) {
	limit, after, err := paging.Small.ReadSeq(page)
	if err != nil {
		return list, err
	}
	err = repository.View(h, func(tx *gitstore.Tx, s *history.Snapshot) error {
		rec, err := Load(tx, h, id)
		if err != nil {
			return err
		}
		var all []*comment
		for key, value := range tx.Scan(gitstore.Bucket(comments), gitstore.Key(id, ""), after) {
			if len(all) == limit {
				list.Next = paging.Cursor(after)
				break
			}
			var c *comment
			err := tx.Step(2*comments.Size(value), func() (err error) {
				c, err = comments.Decode(value)
				return err
			})
			if err != nil {
				return err
			}
			if err := tx.Job().Keep(int64(600 + len(c.Body) + len(c.Suggestion) + 2*len(c.Path))); err != nil {
				return err
			}
			all, after = append(all, c), key
		}
		list.Comments, err = rec.ViewFor(h, s).presentComments(tx, reviewID, all...)
		return err
	})
	return list, err
}

// answerComment presents a comment that has just been written.
func answerComment(h *repository.Handle, id, commentID string) (shown api.Comment, err error) {
	h.Job.Committed()
	err = repository.View(h, func(tx *gitstore.Tx, s *history.Snapshot) error {
		rec, err := Load(tx, h, id)
		if err != nil {
			return err
		}
		c, err := rec.comment(tx, commentID, "comment")
		if err != nil {
			return err
		}
		all, err := rec.ViewFor(h, s).presentComments(tx, "", c)
		if err == nil {
			shown = all[0]
		}
		return err
	})
	return shown, err
}

func (v View) presentComments(tx *gitstore.Tx, reviewID string, all ...*comment) ([]api.Comment, error) {
	shown := make([]api.Comment, len(all))
	if len(all) == 0 && reviewID == "" {
		return shown, nil
	}
	for _, c := range all {
		if !v.Lists(c.Path) {
			c.Path, c.Line, c.Anchor = "", 0, anchor{}
		}
	}
	e, err := v.edition(tx, reviewID)
	if err != nil {
		return nil, err
	}
	f, err := e.follower(all)
	for i := 0; i < len(all) && err == nil; i++ {
		shown[i], err = f.present(all[i])
	}
	return shown, err
}

func (f *follower) present(c *comment) (api.Comment, error) {
	shown := api.Comment{
		ID: c.ID, Author: api.Actor(c.Author), Body: c.Body, Path: c.Path, Line: c.Line, Head: c.Head, ReplyTo: c.ReplyTo,
		CreatedAt: c.CreatedAt, EditedAt: c.EditedAt,
	}
	done, err := f.rec.settlementOf(f.tx, c)
	if err != nil {
		return shown, err
	}
	shown.Resolved, shown.Applied = done.Resolved.wire(), done.Applied.wire()
	if c.Anchor.Path != "" {
		if err := f.addQuote(&shown, c); err != nil && !errors.Is(err, errFollowedEnough) {
			return shown, err
		}
	}
	h := f.handle
	if h.May(access.EditComment, f.rec.commentTarget(c)) {
		shown.May = append(shown.May, api.MayEdit)
	}
	if c.ReplyTo == "" && h.May(access.Resolve, f.rec.threadTarget(h, c)) {
		shown.May = append(shown.May, api.MayResolve)
	}
	if at := shown.Current; c.Suggests && shown.Applied == nil && at != nil && at.Side == api.After && !at.LinesChanged &&
		f.rec.NeedOpenAt(f.head) == nil && !f.rec.Outside && h.May(access.Update, f.rec.Target()) {
		shown.May = append(shown.May, api.MayApply)
	}
	return shown, nil
}

// addQuote adds all that tells of the file's text. A suggestion does, as it starts from a copy.
func (f *follower) addQuote(shown *api.Comment, c *comment) error {
	a := &c.Anchor
	file, may, err := f.readableFile(c)
	if !may {
		shown.Withheld = c.Line > 0
		return err
	}
	if a.First > 0 {
		shown.Side, shown.Quote, shown.QuoteCut, shown.Withheld = api.After, a.Quote, !a.Secret && !a.quotesAll(), a.Secret
	}
	if a.Before {
		shown.Side = api.Before
	}
	if a.Last > a.First {
		shown.EndLine = a.Last
	}
	if c.Suggests {
		shown.Suggestion = &c.Suggestion
	}
	if err := f.tx.Job().Keep(int64(len(a.Quote))); err != nil {
		return err
	}
	shown.Current, err = f.current(c, file)
	return err
}

// readableFile is fileOf for a caller who may read what the comment quotes. A recall of what
// was merged into that, or of what the file became, may well be about the same words.
func (f *follower) readableFile(c *comment) (file *sides, may bool, err error) {
	a := &c.Anchor
	sources := []source{a.source}
	if a.Merged.Exists() {
		sources = append(sources, f.acceptedSource(a.OldPath, a.Merged))
	}
	if may, err = f.reads(sources...); !may {
		return nil, false, err
	}
	if file, err = f.fileOf(c); err != nil || file == nil || a.Before {
		return file, err == nil, err
	}
	recalled, err := f.withheld(f.tx, file.after.Path)
	return file, recalled == nil && err == nil, err
}
