package prose

import (
	"crypto/sha256"
	"encoding/binary"
)

type kind byte

const (
	document kind = iota
	quote
	alert
	footnote
	list
	item
	table
	row
	// These three hold lines.
	source
	code
	hidden
	// The rest are leaves.
	paragraph
	heading
	cell
	line
	rule
)

func (k kind) holdsLines() bool { return k == source || k == code || k == hidden }
func (k kind) isLeaf() bool     { return k >= paragraph }

// block is one element of a document. Source is a block of lines, so one
// alignment and one writer serve both views.
type block struct {
	kind kind
	// number is an item's in an ordered list, and size the block's bytes of text.
	line, number, size int32
	// variant must be equal for one block to count as an edit of another: it is
	// a heading's level, a list's tag, a table's width, or a label.
	variant string
	// hint changes only the look: a language, or a cell's alignment.
	hint     string
	text     inline
	children []*block
	// key is equal for blocks that read alike. A cell has none, as it is compared with its row.
	key string
}

// sealed works out key and size, once the content is there.
func (b *block) sealed() *block {
	b.size = int32(len(b.text.text))
	for _, child := range b.children {
		b.size += child.size
	}
	switch {
	case b.kind == line && b.variant == "":
		b.key = b.text.text
	case b.kind != cell && b.kind != document && b.kind != source:
		sum := sha256.Sum256(b.appendContent(make([]byte, 0, 512)))
		b.key = "\n" + string(sum[1:]) // no line can spell it
	}
	return b
}

func (b *block) appendContent(to []byte) []byte {
	field := func(s string) { to = append(binary.AppendUvarint(to, uint64(len(s))), s...) }
	to = append(to, byte(b.kind))
	field(b.variant)
	field(b.text.text)
	to = binary.AppendUvarint(to, uint64(len(b.text.runs)))
	for _, r := range b.text.runs {
		to = binary.AppendUvarint(to, uint64(r.end)<<16|uint64(r.style))
	}
	for _, child := range b.children {
		if child.kind == cell {
			to = child.appendContent(to)
		} else {
			field(child.key)
		}
	}
	return to
}

// lineAt returns the line of source that holds an offset of a leaf's text.
func (b *block) lineAt(offset int) int32 {
	if before := len(b.text.breaks) - len(b.text.breaksFrom(offset+1)); before > 0 {
		return b.text.breaks[before-1].line
	}
	return b.line
}

// shown returns a leaf's text. A line gets its runs only here, since most lines of a
// long file are never written.
func (b *block) shown() inline {
	if b.kind == line && b.text.runs == nil {
		return plain(b.text.text)
	}
	return b.text
}
