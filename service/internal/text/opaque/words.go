package opaque

import (
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"

	"anteroom/service/api"
)

// Size spells a number of bytes for people.
func Size(bytes int64) string { return humanize.IBytes(uint64(max(bytes, 0))) }

// Summary says on one line what a file is.
func Summary(d api.Opaque) string {
	return fmt.Sprintf("%s, %s bytes, SHA-256 %s", d.Kind, humanize.Comma(d.Size), d.SHA256)
}

// Marks spells an entry's marks.
func Marks(e api.ArchiveEntry) string {
	words := make([]string, len(e.Marks))
	for i, mark := range e.Marks {
		words[i] = string(mark)
	}
	return strings.Join(words, ", ")
}
