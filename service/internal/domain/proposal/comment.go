package proposal

import (
	"bytes"
	"cmp"
	"strconv"
	"strings"
	"time"

	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/auth/access"
	"anteroom/service/internal/domain/history"
	"anteroom/service/internal/domain/internal/repository"
	"anteroom/service/internal/domain/paging"
	"anteroom/service/internal/domain/quota"
	"anteroom/service/internal/domain/stored"
	"anteroom/service/internal/git/gitstore"
)

// The limits of a proposal's conversation.
const (
	MaxComments     = 1000
	MaxCommentBytes = 16 << 10
)

// A comment's id is its proposal's and its number there.
const comments gitstore.Table[comment] = "proposal.comments"

type comment struct {
	ID        string       `json:"id"`
	Author    stored.Actor `json:"author"`
	Body      string       `json:"body"`
	Path      string       `json:"path,omitempty"`
	Line      int          `json:"line,omitempty"`
	Head      string       `json:"head"`
	ReplyTo   string       `json:"reply_to,omitempty"`
	CreatedAt time.Time    `json:"created_at"`
}

func (c *comment) wire() api.Comment {
	return api.Comment{ID: c.ID, Author: api.Actor(c.Author), Body: c.Body, Path: c.Path, Line: c.Line, Head: c.Head, ReplyTo: c.ReplyTo, CreatedAt: c.CreatedAt}
}

// Comment adds to a proposal's conversation. The text is stored as it came.
func Comment(h *repository.Handle, id string, in api.CreateComment) (api.Comment, error) {
	c, _, err := addComment(h, id, in, 0)
	return c, err
}

// addComment adds nothing that repeats one of the last few comments.
func addComment(h *repository.Handle, id string, in api.CreateComment, few int) (_ api.Comment, repeated bool, err error) {
	defer h.RecordRefusal(&err)
	var c comment
	r := repository.Of(h)
	elsewhere := r.UsageElsewhere(r)
	err = r.Store.For(h.Job).Update(func(tx *gitstore.Tx) error {
		rec, err := LoadFor(tx, h, id, access.Comment)
		if err != nil {
			return err
		}
		if err := rec.NeedHead(cmp.Or(in.Head, rec.Head)); err != nil {
			return err
		}
		c = comment{Author: h.Actor(), Body: in.Body, Path: in.Path, Line: in.Line, Head: rec.Head, ReplyTo: in.ReplyTo}
		if earlier, err := c.earlier(tx, id, few); err != nil {
			return err
		} else if earlier != nil {
			c, repeated = *earlier, true
			return nil
		}
		if err := CheckLimits(tx, r, elsewhere, quota.Usage{}); err != nil {
			return err
		}
		var n uint64
		for key := range tx.ScanBack(gitstore.Bucket(comments), gitstore.Key(id, ""), "") {
			n, _ = strconv.ParseUint(key, 16, 64) // our own key
			break
		}
		if err := checkComment(tx, h, rec, in, n); err != nil {
			return err
		}
		c.ID, c.CreatedAt = id+"-"+strconv.FormatUint(n+1, 10), r.Now().UTC()
		if err := tx.Apply(comments.Put(gitstore.Key(id, gitstore.SeqKey(n+1)), &c)); err != nil {
			return err
		}
		return r.Record(tx, rec.Event(api.EventCommented, c.Author))
	})
	return c.wire(), repeated, err
}

func checkComment(tx *gitstore.Tx, h *repository.Handle, rec *Record, in api.CreateComment, existing uint64) error {
	number, ours := strings.CutPrefix(in.ReplyTo, rec.ID+"-")
	replyTo, _ := strconv.ParseUint(number, 10, 64) // 0 is no comment's
	switch {
	case strings.TrimSpace(in.Body) == "" || strings.ContainsRune(in.Body, 0):
		return invalid("body", "A comment is some text, without NUL.")
	case len(in.Body) > MaxCommentBytes:
		return projection.Fail(projection.TooLarge, "A comment is at most %d bytes.", MaxCommentBytes).In("body")
	case existing >= MaxComments:
		return projection.Fail(projection.TooLarge, "A proposal takes at most %d comments.", MaxComments)
	case in.ReplyTo != "" && (!ours || replyTo == 0 || replyTo > existing):
		return projection.Fail(projection.NotFound, "This proposal has no such comment.").In("reply_to")
	case in.Line < 0 || in.Line > 0 && in.Path == "":
		return invalid("line", "A line is counted from 1, and needs a path.")
	}
	if err := CheckText("body", in.Body); err != nil || in.Path == "" {
		return err
	}
	return checkPlace(tx, h, rec, in)
}

// checkPlace admits a changed file, and an accepted one such as a dependent.
func checkPlace(tx *gitstore.Tx, h *repository.Handle, rec *Record, in api.CreateComment) error {
	s, err := repository.Of(h).Snapshot(tx)
	if err != nil {
		return err
	}
	var sides []gitstore.Version
	view := rec.ViewFor(h, s)
	if c, found := rec.change(in.Path); found && view.Lists(in.Path) {
		sides = append(sides, c.Before, c.After)
	}
	if accepted, err := tx.Leaf(s.Tree, in.Path); err != nil {
		return err
	} else if accepted.IsFile() && h.May(access.Read, access.Target{Path: in.Path, Layout: s.Layout}) {
		sides = append(sides, accepted)
	}
	if len(sides) == 0 {
		return invalid("path", "The proposal has no file %.200q.", in.Path)
	}
	if in.Line == 0 || rec.Generation == 0 || !view.readsAccepted {
		return nil // a draft's files are not at hand, and a count of lines is part of reading
	}
	if oversized, err := history.Oversized(tx, sides...); err != nil || oversized {
		return err
	}
	return history.Examine(tx, history.InPlace, sides, func(contents [][]byte) error {
		// A merged file has at most the lines of its sides together.
		lines := 0
		for _, content := range contents {
			lines += bytes.Count(content, []byte("\n")) + 1
		}
		if in.Line > lines {
			return invalid("line", "%q has no line %d.", in.Path, in.Line)
		}
		return nil
	})
}

// Comments returns a page of a proposal's conversation, oldest first.
func Comments(h *repository.Handle, id string, page api.Page) (api.CommentList, error) {
	list := api.CommentList{Comments: []api.Comment{}}
	limit, after, err := paging.Small.ReadSeq(page)
	if err != nil {
		return list, err
	}
	err = repository.View(h, func(tx *gitstore.Tx, s *history.Snapshot) error {
		rec, err := Load(tx, h, id)
		if err != nil {
			return err
		}
		view := rec.ViewFor(h, s)
		for key, value := range tx.Scan(gitstore.Bucket(comments), gitstore.Key(id, ""), after) {
			if len(list.Comments) == limit {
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
			if err := tx.Job().Keep(int64(300 + len(c.Body) + len(c.Path))); err != nil {
				return err
			}
			if !view.Lists(c.Path) {
				c.Path, c.Line = "", 0
			}
			list.Comments, after = append(list.Comments, c.wire()), key
		}
		return nil
	})
	return list, err
}
