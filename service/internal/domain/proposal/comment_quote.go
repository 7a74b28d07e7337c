package proposal

import (
	"bytes"
	"cmp"
	"strings"

	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/git/gitstore"
	"anteroom/service/internal/text/findings"
	"anteroom/service/internal/text/lineends"
	"anteroom/service/internal/text/passage"
)

// An anchor is what a comment is about: a version of a file, and perhaps a passage of it.
type anchor struct {
	source
	// Before is set for the accepted side.
	Before bool `json:"before,omitempty"`
	// OldPath is where the file is on the accepted side.
	OldPath string `json:"old_path,omitempty"`
	// Merged is the accepted version that a review had merged into this one.
	Merged gitstore.Version `json:"merged,omitzero"`

	// First and Last are the passage's lines, and Start and End its passage.Span.
	First int `json:"first,omitempty"`
	Last  int `json:"last,omitempty"`
	Start int `json:"start,omitempty"`
	End   int `json:"end,omitempty"`
	// Quote is always taken from the file. It is only the start of a long passage, and nothing of a Secret one.
	Quote  string `json:"quote,omitempty"`
	Secret bool   `json:"secret,omitempty"`
	// Unique is set if the version has the quote only once, so that it can be found without that version.
	Unique bool `json:"unique,omitempty"`
}

func (a *anchor) span() passage.Span { return passage.Span{Start: a.Start, End: a.End} }

func (a *anchor) quotesAll() bool { return !a.Secret && len(a.Quote) == a.End-a.Start }

func (a *anchor) take(text *passage.Text, s passage.Span) {
	a.First, a.Last = text.Lines(s)
	a.Start, a.End = s.Start, s.End
	// A reviewer must be able to point at a credential, without making a copy of it.
	if a.Secret = touchesCredential(text, s); !a.Secret {
		a.Quote = strings.Clone(strings.ToValidUTF8(text.Quote(s)[:min(s.End-s.Start, MaxQuoteBytes)], ""))
	}
}

// touchesCredential reports whether a quote's lines hold a credential, or are some of a key's lines.
func touchesCredential(text *passage.Text, s passage.Span) bool {
	from, to := max(s.Start-MaxQuoteBytes, 0), min(s.Start+2*MaxQuoteBytes, text.Whole(1, text.Len()).End)
	lines := text.Whole(text.Lines(s))
	start, end := max(lines.Start, from), min(lines.End, to)
	part := func(start, end int) []byte { return []byte(text.Quote(passage.Span{Start: start, End: end})) }
	return len(findings.GainedCredentials(findings.File{After: part(start, end)})) > 0 ||
		len(findings.GainedCredentials(findings.File{Before: append(part(from, start), part(end, to)...), After: part(from, to)})) > 0
}

// checkPlace checks what it can without the file.
func checkPlace(in api.CreateComment) error {
	switch {
	case in.Line < 0 || in.Line > 0 && in.Path == "":
		return invalid("line", "A line is counted from 1, and needs a path.")
	case in.EndLine != 0 && (in.Line == 0 || in.EndLine < in.Line):
		return invalid("end_line", "The last line needs a first one, and cannot come before it.")
	case in.Quote != "" && in.Path == "":
		return invalid("quote", "A quote needs a path.")
	case in.Side != "" && in.Side != api.Before && in.Side != api.After:
		return invalid("side", "A side is before or after.")
	case in.Side != "" && in.Path == "":
		return invalid("side", "A side needs a path.")
	case in.Suggestion != nil && in.Line == 0 && in.Quote == "":
		return invalid("suggestion", "A suggestion needs the lines that it replaces.")
	}
	return nil
}

// place gives a new comment its anchor.
func (e *edition) place(c *comment, in api.CreateComment, selected string) error {
	f, err := e.file(in.Path)
	if err != nil {
		return err
	} else if f == nil {
		return invalid("path", "The proposal has no file %.200q.", in.Path)
	}
	a := anchor{source: f.after, OldPath: f.before.Path}
	if in.Side == api.Before || in.Side == "" && (in.Path != f.after.Path || !f.after.Version.Exists()) {
		a.source, a.Before = f.before, true
	} else if own, err := e.leafAt(e.head, a.Path); err != nil {
		return err
	} else if own.ID != a.Version.ID {
		a.Merged = f.before.Version
	}
	// A bare line is taken unseen. Whether it exists is part of reading.
	bare := in.EndLine == 0 && in.Quote == "" && in.Side == "" && !c.Suggests
	may, err := e.reads(a.source)
	switch c.Anchor = a; {
	case err != nil:
		return err
	case !may && !bare:
		return projection.Fail(projection.Forbidden, "This takes the text of %q, which you may not read here. Give only a path and a line.", in.Path).At(in.Path)
	case !a.Version.Exists() && in.Side != "":
		return invalid("side", "%q does not exist %s this change.", in.Path, in.Side)
	case c.Suggests && (a.Before || e.accepted.Layout.IsCatalog(a.Path)):
		return invalid("suggestion", "A suggestion replaces lines of a proposed file, so not deleted text, nor the catalog.")
	case in.Line == 0 && in.Quote == "":
		return nil
	case bare && (!may || in.Review == "" && selected == ""):
		return e.placeLine(c, f, may)
	}
	return e.examine(func(contents [][]byte) error {
		if contents[0] == nil && bare {
			return nil
		} else if contents[0] == nil {
			return invalid("line", "%q is not UTF-8 text, or is too large to quote. Comment on the whole file.", in.Path)
		}
		text := passage.Read(contents[0])
		s, err := spanOf(text, in, selected)
		if err != nil {
			return err
		}
		c.quote(text, s)
		return c.checkSuggestion(contents[0])
	}, a.source)
}

func (c *comment) quote(text *passage.Text, s passage.Span) {
	a := &c.Anchor
	a.take(text, s)
	c.Line, a.Unique = a.First, a.quotesAll() && len(text.Find(a.Quote, 1, text.Len())) == 1
}

// placeLine anchors a line of which nobody has said what it is counted in. Past the head's end it is
// the accepted file's, and past that it has no quote, as it may be of a file that merges them.
func (e *edition) placeLine(c *comment, f *sides, readsOwn bool) error {
	base, _ := e.rec.change(f.before.Path)
	quotable := []anchor{c.Anchor, {source: f.before, OldPath: f.before.Path, Before: true}}
	lines := 0
	for i, a := range append(quotable, anchor{source: e.acceptedSource(f.before.Path, base.Before)}) {
		if lines++; !a.Version.Exists() {
			continue
		}
		if may, err := e.reads(a.source); i > 0 && (!may || !readsOwn) {
			return err // to go on would tell how long a file is
		}
		settled := false
		err := e.examine(func(contents [][]byte) error {
			text := passage.Read(contents[0])
			if lines, settled = lines+text.Len(), contents[0] == nil; c.Line <= text.Len() && i < len(quotable) {
				c.Anchor, settled = a, true
				c.quote(text, text.Whole(c.Line, c.Line))
			}
			return nil
		}, a.source)
		if settled || err != nil {
			return err
		}
	}
	if readsOwn && c.Line > lines && e.rec.Generation > 0 {
		return invalid("line", "%q has no line %d.", c.Path, c.Line)
	}
	return nil
}

func spanOf(text *passage.Text, in api.CreateComment, selected string) (passage.Span, error) {
	first, last := max(in.Line, 1), max(in.Line, in.EndLine, 1)
	switch {
	case last > text.Len():
		return passage.Span{}, invalid("line", "%q has no line %d.", in.Path, last)
	case in.Quote == "" && in.Suggestion != nil:
		return text.Whole(first, last), nil
	case in.Quote == "":
		return text.Selected(selected, first, last), nil
	}
	found := text.Find(in.Quote, first, cmp.Or(in.EndLine, text.Len()))
	if len(found) > 0 {
		first, last = text.Lines(found[0])
	}
	switch {
	case len(found) == 0 || in.Line > 0 && in.EndLine == 0 && first != in.Line:
		return passage.Span{}, invalid("quote", "%q does not have that quote there. Give whole words, as the file spells them.", in.Path)
	case in.Line == 0 && len(found) > 1:
		return passage.Span{}, invalid("quote", "%q has that quote more than once. Give its line too.", in.Path)
	case in.Suggestion == nil:
		return found[0], nil
	case text.Quote(text.Whole(first, last)) != strings.TrimSuffix(lineends.Normalize(in.Quote), "\n") ||
		in.EndLine > 0 && (first != in.Line || last != in.EndLine):
		return passage.Span{}, invalid("quote", "A suggestion replaces whole lines. Quote all of them exactly, or give only their numbers.")
	}
	return text.Whole(first, last), nil
}

func (c *comment) checkSuggestion(content []byte) error {
	switch a := c.Anchor; {
	case !c.Suggests:
	case a.End-a.Start > MaxQuoteBytes:
		return projection.Fail(projection.TooLarge, "A suggestion replaces at most %d bytes. Choose fewer lines, or edit the file.", MaxQuoteBytes).In("suggestion")
	case bytes.Equal(content, passage.Replace(content, a.First, a.Last, c.Suggestion)):
		return invalid("suggestion", "The suggestion is the same as the lines that it would replace.")
	}
	return nil
}

// placeAtHead gives the comments without an anchor that of their line at their head, where that is still stored.
func (e *edition) placeAtHead(all []*comment) error {
	unquoted := map[source][]*comment{}
	for _, c := range all {
		if c.Path == "" || c.Anchor.Path != "" {
			continue
		}
		a, err := e.anchorAtHead(c)
		if err != nil {
			return err
		}
		if !a.Version.IsFile() {
			continue
		}
		if quoted, done := e.tx.Job().Cached(anchoredLine{a, c.Line}); done {
			c.Anchor = quoted.(anchor)
		} else if c.Anchor = a; c.Line > 0 {
			unquoted[a.source] = append(unquoted[a.source], c)
		}
	}
	for s, some := range unquoted {
		if e.followedEnough() {
			break
		}
		if err := e.examine(func(contents [][]byte) error { e.quoteLines(some, contents[0]); return nil }, s); err != nil {
			return err
		}
	}
	return nil
}

type anchoredLine struct {
	anchor
	line int
}

// quoteLines counts as following, and is cached as that is.
func (e *edition) quoteLines(some []*comment, content []byte) {
	text := passage.Read(content)
	e.handle.Followed += int64(len(content))
	for _, c := range some {
		key := anchoredLine{c.Anchor, c.Line}
		if c.Line <= text.Len() {
			c.Anchor.take(text, text.Whole(c.Line, c.Line))
			e.handle.Followed += int64(min(len(content), 3*MaxQuoteBytes)) // searched for credentials
		}
		if e.tx.Job().Cache(key, c.Anchor, int64(512+len(c.Path)+len(c.Anchor.Quote))); e.followedEnough() {
			return
		}
	}
}

func (e *edition) anchorAtHead(c *comment) (anchor, error) {
	v, errHead := e.leafAt(c.Head, c.Path)
	base, errBase := e.leafAt(e.rec.Base, c.Path)
	accepted, errAccepted := e.tx.Leaf(e.accepted.Tree, c.Path)
	a := anchor{source: source{Path: c.Path, Version: v}}
	switch own, changed := e.rec.change(c.Path); {
	case changed && !own.After.Exists() && !v.Exists():
		a = anchor{source: e.acceptedSource(c.Path, own.Before), Before: true}
	case !changed && base.Exists():
		// The head has it from its base, which may be from before the file was served.
		a.Accepted, a.Unserved = true, v != accepted
	}
	return a, cmp.Or(errHead, errBase, errAccepted)
}
