package cli

import (
	"cmp"
	"slices"
	"strings"

	"anteroom/service/api"
)

// roomInABody is what one request has for files: the service's 32 MiB, less the other fields.
const roomInABody = 32<<20 - 64<<10

// weight is at least the length of a file's JSON.
func weight(file api.FileEdit) int {
	const names = len(`{"path":"","content_base64":"","executable":false},`)
	n := names + escapedLen(file.Path)
	if file.Content != nil {
		n += escapedLen(*file.Content)
	}
	if file.ContentBase64 != nil {
		n += len(*file.ContentBase64)
	}
	return n
}

func escapedLen(text string) int {
	n := len(text)
	for _, r := range text {
		switch {
		case r == '"' || r == '\\' || r == '\n' || r == '\r' || r == '\t':
			n++
		case r < ' ' || r == '\u2028' || r == '\u2029':
			n += len(`\u0000`) - 1
		}
	}
	return n
}

// inSendingOrder puts first what other files depend on: the end of a conflict, without which the
// base cannot move; a deletion, which frees a name; and JSON, which may declare a collection.
func inSendingOrder(files []api.FileEdit, conflicts []api.Conflict) []api.FileEdit {
	type ranked struct {
		api.FileEdit
		rank, weight int
	}
	all := make([]ranked, len(files))
	for i, file := range files {
		all[i] = ranked{file, 3, weight(file)}
		switch {
		case file.Delete:
			all[i].rank = 0
		case slices.ContainsFunc(conflicts, func(c api.Conflict) bool { return c.Path == file.Path }):
			all[i].rank = 1
		case strings.HasSuffix(file.Path, ".json"):
			all[i].rank = 2
		}
	}
	slices.SortStableFunc(all, func(a, b ranked) int { return cmp.Or(a.rank-b.rank, a.weight-b.weight) })
	ordered := make([]api.FileEdit, len(all))
	for i, file := range all {
		ordered[i] = file.FileEdit
	}
	return ordered
}

// cut divides files, in their order, into parts that fit room. There is always one part.
func cut(files []api.FileEdit, room int) (parts [][]api.FileEdit) {
	start, used := 0, 0
	for i, file := range files {
		n := weight(file)
		if used += n; used > room && i > start {
			parts, start, used = append(parts, files[start:i]), i, n
		}
	}
	return append(parts, files[start:])
}
