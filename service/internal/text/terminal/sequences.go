package terminal

// What xterm's control characters and sequences do. All others do nothing.

import (
	"github.com/charmbracelet/x/ansi"

	"anteroom/service/api"
)

func (e *emulator) control(b byte) {
	switch b {
	case ansi.BS:
		e.moveTo(e.column()-1, e.y)
	case ansi.HT:
		e.tab()
	case ansi.LF, ansi.VT, ansi.FF:
		e.lineFeed()
	case ansi.CR:
		e.x = 0
	}
}

func (e *emulator) escape(cmd ansi.Cmd) {
	if cmd.Intermediate() == '(' {
		e.pen.lines = cmd.Final() == '0'
	}
	switch cmd {
	case '7':
		e.savedCursor = e.cursor
	case '8':
		e.restoreCursor()
	case 'D':
		e.lineFeed()
	case 'E':
		e.x = 0
		e.lineFeed()
	case 'M':
		e.reverseLineFeed()
	case 'c':
		e.useAlternate(false)
		e.cursor, e.savedCursor, e.modes, e.top, e.bottom = cursor{}, cursor{}, modes{}, 0, e.size.Rows
		e.clearScreen()
	}
}

func (e *emulator) restoreCursor() {
	e.cursor = e.savedCursor
	e.x, e.y = min(e.x, e.size.Cols), min(e.y, e.size.Rows-1)
}

// count is a parameter from 1 to the longest side of a screen.
func count(params ansi.Params, i, otherwise int) int {
	n, _, _ := params.Param(i, 0)
	if n <= 0 {
		return otherwise
	}
	return min(n, api.MaxTerminalCols)
}

func (e *emulator) sequence(cmd ansi.Cmd, params ansi.Params) {
	n, kind := count(params, 0, 1), count(params, 0, 0)
	switch final := cmd.Final(); {
	case cmd.Intermediate() != 0:
	case cmd.Prefix() == '?' && (final == 'h' || final == 'l'):
		for _, mode := range params {
			e.setMode(ansi.DECMode(mode.Param(0)), final == 'h')
		}
	case cmd.Prefix() == '>' && final == 'c' && kind == 0:
		e.answer(ansi.SecondaryDeviceAttributes(1, 10, 0))
	case cmd.Prefix() != 0:
	case final == 'c' && kind == 0:
		e.answer(ansi.PrimaryDeviceAttributes(62, 22)) // a VT220 with colours
	case final == 'n' && kind == 5:
		e.answer("\x1b[0n")
	case final == 'n' && kind == 6:
		e.answer(ansi.CursorPositionReport(e.y+1, e.column()+1))
	case (final == 'h' || final == 'l') && kind == int(ansi.ModeInsertReplace):
		e.modes.insert = final == 'h'
	case final == 'm':
		e.pen.set(params)
	case final == 'J':
		e.eraseInScreen(kind)
	case final == 'K':
		e.eraseInRow(kind)
	case final == 'H' || final == 'f':
		e.moveTo(count(params, 1, 1)-1, n-1)
		e.placed = true
	case final == 'r':
		if bottom := min(count(params, 1, e.size.Rows), e.size.Rows); n < bottom {
			e.top, e.bottom, e.x, e.y = n-1, bottom, 0, 0
		}
	default:
		e.move(final, n)
		e.edit(final, n)
	}
}

func (e *emulator) move(final byte, n int) {
	switch final {
	case 'A':
		e.moveDown(-n)
	case 'B', 'e':
		e.moveDown(n)
	case 'C', 'a':
		e.moveTo(e.x+n, e.y)
	case 'D':
		e.moveTo(e.column()-n, e.y)
	case 'E':
		e.x = 0
		e.moveDown(n)
	case 'F':
		e.x = 0
		e.moveDown(-n)
	case 'G', '`':
		e.moveTo(n-1, e.y)
	case 'I':
		e.moveTo((e.x/tabWidth+n)*tabWidth, e.y)
	case 'Z':
		e.moveTo(((e.column()+tabWidth-1)/tabWidth-n)*tabWidth, e.y)
	case 'd':
		e.moveTo(e.x, n-1)
	case 's':
		e.savedCursor = e.cursor
	case 'u':
		e.restoreCursor()
	}
}

func (e *emulator) edit(final byte, n int) {
	x := e.column()
	cells := min(n, e.size.Cols-x)
	switch final {
	case '@':
		e.row().insert(x, cells, e.size.Cols, e.pen.erased)
	case 'P':
		e.row().remove(x, cells)
	case 'X':
		e.row().fill(x, x+cells, cell{style: e.pen.erased})
	case 'L':
		e.insertRows(e.y, n)
		e.x = 0
	case 'M':
		e.deleteRows(e.y, n)
		e.x = 0
	case 'S':
		e.scrollUp(n)
	case 'T':
		e.insertRows(e.top, n)
	case 'b':
		if e.last != 0 && e.x < e.size.Cols {
			for range cells {
				e.print(e.last)
			}
		}
	}
}

// The kinds of erasing.
const fromCursor, toCursor, whole = 0, 1, 2

func (e *emulator) eraseInRow(kind int) {
	switch kind {
	case fromCursor:
		e.row().eraseFrom(e.x, e.pen.erased)
	case toCursor:
		e.row().fill(0, e.column()+1, cell{style: e.pen.erased})
	case whole:
		e.row().clear(e.pen.erased)
	}
}

func (e *emulator) eraseInScreen(kind int) {
	// This is busybox's clear. A progress display gets there by going up, and only draws over itself.
	if kind == fromCursor && e.placed && e.x == 0 && e.y == 0 {
		kind = whole
	}
	switch kind {
	case fromCursor:
		e.eraseInRow(kind)
		e.clear(e.rows[e.y+1:])
	case toCursor:
		e.eraseInRow(kind)
		e.clear(e.rows[:e.y])
	case whole:
		e.clearScreen()
	}
}

func (e *emulator) setMode(mode ansi.DECMode, on bool) {
	switch mode {
	case ansi.ModeCursorKeys:
		e.modes.applicationKeys = on
	case ansi.ModeAutoWrap:
		e.modes.noWrap = !on
	case ansi.ModeTextCursorEnable:
		e.modes.hiddenCursor = !on
	case ansi.ModeBracketedPaste:
		e.modes.bracketedPaste = on
	case 47, ansi.ModeAltScreen, ansi.ModeAltScreenSaveCursor:
		e.useAlternate(on)
	}
}

// answer drops what one message of input could not hold.
func (e *emulator) answer(text string) {
	if len(e.answers)+len(text) <= api.MaxTerminalInput {
		e.answers = append(e.answers, text...)
	}
}
