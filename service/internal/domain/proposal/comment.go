package proposal

import (
	"bytes"
	"cmp"
	"slices"
	"strconv"
	"strings"

	"anteroom/config"
	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/domain/paging"
	"anteroom/service/internal/domain/repository"
	"anteroom/service/internal/git/gitstore"
)

// The limits of a proposal's conversation.
const (
	MaxComments     = 1000
	MaxCommentBytes = 16 << 10
)

// A comment's id is its proposal's and its number there.
const comments gitstore.Table[api.Comment] = "proposal.comments"

// Comment adds to a proposal's conversation. The text is stored as it came.
func Comment(a *repository.Access, id string, in api.CreateComment) (c api.Comment, err error) {
	r := a.Repo
	elsewhere := usageElsewhere(r)
	err = r.Store.Update(func(tx *gitstore.Tx) error {
		rec, err := Load(tx, a, id)
		if err != nil {
			return err
		}
		if err := cmp.Or(a.Need(config.Contributor, api.OperationPropose), rec.NeedHead(cmp.Or(in.Head, rec.Head)), elsewhere.admit(tx, r, 0, nil)); err != nil {
			return err
		}
		var n uint64
		for key := range tx.ScanBack(gitstore.Bucket(comments), gitstore.Key(id, ""), "") {
			n, _ = strconv.ParseUint(key, 16, 64) // our own key
			break
		}
		if err := checkComment(tx, a, rec, in, n); err != nil {
			return err
		}
		c = api.Comment{
			ID: id + "-" + strconv.FormatUint(n+1, 10), Author: a.Caller.Actor(), Body: in.Body, Path: in.Path, Line: in.Line,
			Head: rec.Head, ReplyTo: in.ReplyTo, CreatedAt: r.Set.Now().UTC(),
		}
		if err := tx.Apply(comments.Put(gitstore.Key(id, gitstore.SeqKey(n+1)), &c)); err != nil {
			return err
		}
		return r.Record(tx, rec.Event(api.EventCommented, c.Author))
	})
	return c, err
}

func checkComment(tx *gitstore.Tx, a *repository.Access, rec *Record, in api.CreateComment, existing uint64) error {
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
	case in.Path == "":
		return nil
	}
	return checkPlace(tx, a, rec, in)
}

// checkPlace admits a changed file, and an accepted one such as a dependent.
func checkPlace(tx *gitstore.Tx, a *repository.Access, rec *Record, in api.CreateComment) error {
	s, err := a.Repo.Snapshot(tx)
	if err != nil {
		return err
	}
	var sides []gitstore.Version
	if at, found := slices.BinarySearchFunc(rec.Changes, gitstore.Change{Path: in.Path}, byPath); found {
		sides = append(sides, rec.Changes[at].Before, rec.Changes[at].After)
	}
	if accepted, err := tx.Leaf(s.Tree, in.Path); err != nil {
		return err
	} else if accepted.IsFile() && a.Readable(s).Contains(in.Path) {
		sides = append(sides, accepted)
	}
	if len(sides) == 0 {
		return invalid("path", "The proposal has no file %.200q.", in.Path)
	}
	if in.Line == 0 || rec.Generation == 0 {
		return nil // a draft's files are not at hand
	}
	// A merged file has at most the lines of its sides together.
	lines := 0
	for _, v := range sides {
		content, err := Content(tx, v)
		if err != nil {
			return err
		}
		lines += bytes.Count(content, []byte("\n")) + 1
	}
	if in.Line > lines {
		return invalid("line", "%q has no line %d.", in.Path, in.Line)
	}
	return nil
}

// Comments returns a page of a proposal's conversation, oldest first.
func Comments(a *repository.Access, id string, page api.Page) (api.CommentList, error) {
	list := api.CommentList{Comments: []api.Comment{}}
	limit, after, err := paging.Small.ReadSeq(page)
	if err != nil {
		return list, err
	}
	err = a.View(func(tx *gitstore.Tx, _ *repository.Snapshot) error {
		if _, err := Load(tx, a, id); err != nil {
			return err
		}
		for key, value := range tx.Scan(gitstore.Bucket(comments), gitstore.Key(id, ""), after) {
			if len(list.Comments) == limit {
				list.Next = paging.Cursor(after)
				break
			}
			c, err := comments.Decode(value)
			if err != nil {
				return err
			}
			list.Comments, after = append(list.Comments, *c), key
		}
		return nil
	})
	return list, err
}
