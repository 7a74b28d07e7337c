package markdown

import (
	"bytes"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
)

// itemParser puts an item's position on its marker. goldmark's is too far after a tab,
// as it counts the spaces that the tab stands for.
type itemParser struct{ parser.BlockParser }

func (p itemParser) Open(parent ast.Node, reader text.Reader, pc parser.Context) (ast.Node, parser.State) {
	line, at := reader.PeekLine()
	n, state := p.BlockParser.Open(parent, reader, pc)
	if n != nil {
		pc.SetBlockOffset(len(line) - len(bytes.TrimLeft(line, " \t")) - at.Padding)
	}
	return n, state
}

// Number returns the number that an item of an ordered list was written with.
func (d *Document) Number(item ast.Node) (number int) {
	for _, digit := range d.Body[item.Pos():] {
		if digit < '0' || digit > '9' {
			break
		}
		number = 10*number + int(digit-'0')
	}
	return number
}
