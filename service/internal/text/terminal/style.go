package terminal

import (
	"fmt"
	"image/color"

	uv "github.com/charmbracelet/ultraviolet"
	"github.com/charmbracelet/x/ansi"

	"anteroom/service/api"
)

func styleOf(s uv.Style) api.SpanStyle {
	background := hex(s.Bg)
	if background == basicColours[ansi.Black] { // grey only so that it can be read
		background = "#000000"
	}
	return api.SpanStyle{
		Foreground: hex(s.Fg), Background: background, Underline: s.Underline != 0,
		Bold: s.Attrs&uv.AttrBold != 0, Italic: s.Attrs&uv.AttrItalic != 0, Reverse: s.Attrs&uv.AttrReverse != 0,
	}
}

// basicColours replace the library's sixteen, of which half cannot be read on a dark background.
var basicColours = [16]string{
	"#484f58", "#f47067", "#57ab5a", "#c69026", "#539bf5", "#b083f0", "#39c5cf", "#d0d7de",
	"#8b949e", "#ff938a", "#6bc46d", "#daaa3f", "#6cb6ff", "#dcbdfb", "#56d4dd", "#ffffff",
}

func hex(c color.Color) string {
	switch c := c.(type) {
	case nil:
		return ""
	case ansi.BasicColor:
		return basicColours[c&15]
	}
	r, g, b, _ := c.RGBA()
	return fmt.Sprintf("#%02x%02x%02x", uint8(r>>8), uint8(g>>8), uint8(b>>8))
}

var plain api.SpanStyle

// A pen has the styles of what is written and of what is erased, which all their cells share.
type pen struct {
	state        uv.Style
	text, erased *api.SpanStyle
	// lines is set while letters stand for the pieces of boxes.
	lines bool
}

func (p *pen) set(params ansi.Params) {
	uv.ReadStyle(params, &p.state)
	p.text, p.erased = nil, nil
	if style := styleOf(p.state); style != plain {
		p.text = &style
	}
	if p.state.Bg != nil {
		p.erased = &api.SpanStyle{Background: p.text.Background}
	}
}
