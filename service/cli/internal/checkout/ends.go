package checkout

import (
	"bytes"
	"context"
	"slices"
	"unicode/utf8"

	"golang.org/x/sync/errgroup"

	"anteroom/service/api"
	"anteroom/service/internal/text/lineends"
)

var lf, crlf = []byte("\n"), []byte("\r\n")

// hasLines reports whether content is a text of which Git may convert the line ends.
// Git does so in any encoding that extends ASCII.
func hasLines(content []byte) bool {
	isControl := func(c byte) bool { return c < ' ' && (c < '\t' || c > '\r') }
	return bytes.Contains(content, lf) && bytes.IndexByte(content, 0) < 0 &&
		(utf8.Valid(content) || !slices.ContainsFunc(content, isControl) && !bytes.HasPrefix(content, []byte("%PDF-")))
}

// twinsOf returns the ids that a text would have with LF alone and with CRLF alone, but for its own.
func twinsOf(content []byte) (twins string) {
	if !hasLines(content) {
		return ""
	}
	plain := content
	if bytes.Contains(content, crlf) {
		plain = bytes.ReplaceAll(content, crlf, lf)
		twins = BlobID(plain)
	}
	if len(plain)+bytes.Count(plain, lf) != len(content) {
		twins += BlobID(bytes.ReplaceAll(plain, lf, crlf))
	}
	return twins
}

// withEndsOf gives an edited text the accepted one's line ends, so that only its own lines differ.
func withEndsOf(accepted, edited []byte) []byte {
	switch {
	case !hasLines(accepted) || !hasLines(edited):
		return edited
	case !bytes.Contains(accepted, crlf):
		return bytes.ReplaceAll(edited, crlf, lf)
	}
	return []byte(lineends.Keep(string(accepted), string(edited)))
}

// KeepLineEnds gives each edit the line ends of the version that it began with, and drops
// those of which nothing else is left. fetch returns nil for a version that cannot be had.
func (e *Edits) KeepLineEnds(ctx context.Context, selection Selection, fetch Fetch) error {
	if selection.LineEnds {
		return nil
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelDownloads)
	for i := range e.Files {
		if edit := &e.Files[i]; edit.Status == api.Modified && hasLines(edit.Content) && BlobID(edit.Content) != edit.from.blob {
			group.Go(func() error {
				accepted, err := fetch(ctx, edit.Path, edit.revision)
				edit.Content = withEndsOf(accepted, edit.Content)
				return err
			})
		}
	}
	err := group.Wait()
	e.Files = slices.DeleteFunc(e.Files, func(edit Edit) bool {
		return edit.Status == api.Modified && BlobID(edit.Content) == edit.from.blob &&
			(edit.Executable == nil || *edit.Executable == edit.from.executable) && !slices.Contains(selection.Resend, edit.Path)
	})
	return err
}
