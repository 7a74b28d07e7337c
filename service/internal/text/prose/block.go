package prose

import (
	"crypto/sha256"
	"encoding/binary"
)

type kind byte

const (
	document kind = iota
	table
	row
	// A column is never written. It holds a table's cells while they are compared.
	column
	// These three hold lines.
	source
	code
	hidden
	// The rest are leaves.
	paragraph
	heading
	// A label opens an alert or a footnote, and a gap keeps two quotes apart.
	label
	gap
	cell
	line
	rule
)

func (k kind) holdsLines() bool { return k == source || k == code || k == hidden }
func (k kind) isLeaf() bool     { return k >= paragraph }
func (k kind) isProse() bool    { return k == paragraph || k == heading }

// block is one element of a document. Source is a block of lines, so one
// alignment and one writer serve both views.
type block struct {
	kind kind
	// continues counts the frames around the block that an earlier block opened.
	continues uint8
	// runsOn marks a later piece of a paragraph that was cut to be compared.
	runsOn bool
	// alone marks a cell whose column the other version lacks.
	alone bool
	// fenced marks code whose source starts on the line above.
	fenced bool
	// size is the block's bytes of text.
	line, size int32
	// variant is a heading's level, a cell's alignment, what follows a fence, the
	// language of source, or what a label or a hidden block is.
	variant  string
	text     inline
	children []*block
	in       *frame
	// key is equal for blocks that read alike, in whatever frames. A cell has none,
	// as it is compared with its row.
	key string
	// written is set for the whole blocks of a document that is compared.
	written *spelling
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
	case b.kind != cell && b.kind != source:
		b.key = digest(b.appendContent(make([]byte, 0, 512)))
	}
	return b
}

func digest(content []byte) string {
	sum := sha256.Sum256(content)
	return "\n" + string(sum[1:]) // no line can spell it
}

func appendField(to []byte, s string) []byte {
	return append(binary.AppendUvarint(to, uint64(len(s))), s...)
}

func (b *block) appendContent(to []byte) []byte {
	to = b.text.appendContent(appendField(append(to, byte(b.kind)), b.variant))
	for _, child := range b.children {
		if child.kind == cell {
			to = child.appendContent(to)
		} else {
			to = appendField(to, child.key)
		}
	}
	return to
}

func (in inline) appendContent(to []byte) []byte {
	to = binary.AppendUvarint(appendField(to, in.text), uint64(len(in.runs)))
	for _, r := range in.runs {
		to = binary.AppendUvarint(to, uint64(r.end)<<16|uint64(r.style))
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
