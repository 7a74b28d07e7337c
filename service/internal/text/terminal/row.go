package terminal

import (
	"cmp"
	"slices"
	"strings"

	"anteroom/service/api"
)

// A cell holds a character with its accents, or a tab. One that is wider than a column
// is followed by cells that are covered. The zero cell is blank.
type cell struct {
	text    string
	style   *api.SpanStyle // nil is plain
	covered bool
}

// A row has cells only as far as it was written, so that erasing it costs nothing.
// They can be more than the columns, when the screen has become narrower.
type row struct {
	cells []cell
	// rest is the style of the blanks after the cells.
	rest *api.SpanStyle
	// wrapped is set if the line goes on in the next row, and saved if the transcript has the row.
	wrapped, saved bool
	// drawn and written remember spans and text, so that viewers share the work.
	drawn   []api.Span
	written string
}

func (r *row) touch() { r.saved, r.drawn, r.written = false, nil, "" }

func (r *row) clear(style *api.SpanStyle) { *r = row{cells: r.cells[:0], rest: style} }

// split makes column x the start of a cell. Half of a wide one is a blank.
func (r *row) split(x int) {
	r.touch()
	for len(r.cells) < x {
		r.cells = append(r.cells, cell{style: r.rest})
	}
	if x == len(r.cells) || !r.cells[x].covered {
		return
	}
	for x > 0 && r.cells[x].covered {
		x--
	}
	r.cells[x].text = ""
	for x++; x < len(r.cells) && r.cells[x].covered; x++ {
		r.cells[x].covered = false
	}
}

// fill sets the columns from x up to end.
func (r *row) fill(x, end int, c cell) {
	r.split(x)
	r.split(end)
	for ; x < end; x++ {
		r.cells[x] = c
	}
}

func (r *row) put(x, width int, c cell) {
	r.fill(x, x+width, cell{style: c.style, covered: true})
	r.cells[x] = c
}

func (r *row) eraseFrom(x int, style *api.SpanStyle) {
	r.split(x)
	r.cells, r.rest, r.wrapped = r.cells[:x], style, false
}

func (r *row) insert(x, n, cols int, style *api.SpanStyle) {
	r.split(x)
	r.cells = slices.Grow(r.cells, n)[:len(r.cells)+n]
	copy(r.cells[x+n:], r.cells[x:])
	for i := range n {
		r.cells[x+i] = cell{style: style}
	}
	if len(r.cells) > cols {
		r.eraseFrom(cols, r.rest)
	}
}

func (r *row) remove(x, n int) {
	r.split(x)
	r.split(x + n)
	r.cells = slices.Delete(r.cells, x, x+n)
}

// text has no blanks at the end of a line.
func (r *row) text() string {
	if r.written != "" {
		return r.written
	}
	cells := r.cells
	for !r.wrapped && len(cells) > 0 && cells[len(cells)-1].text == "" {
		cells = cells[:len(cells)-1]
	}
	var text strings.Builder
	text.Grow(len(cells))
	for _, c := range cells {
		if !c.covered {
			text.WriteString(cmp.Or(c.text, " "))
		}
	}
	r.written = text.String()
	return r.written
}

func (r *row) spans(cols int) []api.Span {
	if r.drawn != nil {
		return r.drawn
	}
	r.drawn = []api.Span{}
	var text strings.Builder
	var style api.SpanStyle
	flush := func(text string) {
		if text != "" {
			r.drawn = append(r.drawn, api.Span{Text: text, SpanStyle: style})
		}
	}
	inTab := false
	for x := range cols {
		c := cell{style: r.rest}
		if x < len(r.cells) {
			c = r.cells[x]
		}
		if inTab = c.text == "\t" || inTab && c.covered; inTab {
			c = cell{style: c.style}
		}
		if its := *cmp.Or(c.style, &plain); its != style {
			flush(text.String())
			text.Reset()
			style = its
		}
		if !c.covered {
			text.WriteString(cmp.Or(c.text, " "))
		}
	}
	if style == plain {
		flush(strings.TrimRight(text.String(), " "))
	} else {
		flush(text.String())
	}
	return r.drawn
}
