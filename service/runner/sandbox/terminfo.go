package sandbox

import (
	"encoding/binary"
	"maps"
	"slices"

	"github.com/xo/terminfo"
)

// terminalName is one that programs without curses know, too.
const terminalName = "xterm-256color"

// The description claims only what the service's terminal does, and an image needs none of its own.
var (
	terminalFlags   = []int{terminfo.AutoRightMargin, terminfo.EatNewlineGlitch, terminfo.BackColorErase, terminfo.MoveStandoutMode, terminfo.NoPadChar}
	terminalNumbers = map[int]int16{terminfo.Columns: 80, terminfo.Lines: 24, terminfo.InitTabs: 8, terminfo.MaxColors: 256, terminfo.MaxPairs: 32767}
	terminalStrings = map[int]string{
		terminfo.Bell: "\a", terminfo.CarriageReturn: "\r", terminfo.Tab: "\t", terminfo.Reset1string: "\x1bc",

		terminfo.CursorAddress: "\x1b[%i%p1%d;%p2%dH", terminfo.CursorHome: "\x1b[H",
		terminfo.ColumnAddress: "\x1b[%i%p1%dG", terminfo.RowAddress: "\x1b[%i%p1%dd",
		terminfo.CursorUp: "\x1b[A", terminfo.CursorDown: "\n", terminfo.CursorRight: "\x1b[C", terminfo.CursorLeft: "\b",
		terminfo.ParmUpCursor: "\x1b[%p1%dA", terminfo.ParmDownCursor: "\x1b[%p1%dB",
		terminfo.ParmRightCursor: "\x1b[%p1%dC", terminfo.ParmLeftCursor: "\x1b[%p1%dD",
		terminfo.SaveCursor: "\x1b7", terminfo.RestoreCursor: "\x1b8",
		terminfo.CursorInvisible: "\x1b[?25l", terminfo.CursorNormal: "\x1b[?25h", terminfo.CursorVisible: "\x1b[?25h",

		terminfo.ClearScreen: "\x1b[H\x1b[2J", terminfo.ClrEos: "\x1b[J", terminfo.ClrEol: "\x1b[K", terminfo.ClrBol: "\x1b[1K",
		terminfo.EraseChars: "\x1b[%p1%dX", terminfo.ParmIch: "\x1b[%p1%d@", terminfo.DeleteCharacter: "\x1b[P", terminfo.ParmDch: "\x1b[%p1%dP",
		terminfo.InsertLine: "\x1b[L", terminfo.ParmInsertLine: "\x1b[%p1%dL", terminfo.DeleteLine: "\x1b[M", terminfo.ParmDeleteLine: "\x1b[%p1%dM",
		terminfo.ChangeScrollRegion: "\x1b[%i%p1%d;%p2%dr", terminfo.ScrollForward: "\n", terminfo.ScrollReverse: "\x1bM",
		terminfo.EnterCaMode: "\x1b[?1049h", terminfo.ExitCaMode: "\x1b[?1049l", terminfo.EnterAmMode: "\x1b[?7h", terminfo.ExitAmMode: "\x1b[?7l",

		terminfo.ExitAttributeMode: "\x1b(B\x1b[m", terminfo.EnterBoldMode: "\x1b[1m", terminfo.EnterReverseMode: "\x1b[7m",
		terminfo.EnterStandoutMode: "\x1b[7m", terminfo.ExitStandoutMode: "\x1b[27m",
		terminfo.EnterUnderlineMode: "\x1b[4m", terminfo.ExitUnderlineMode: "\x1b[24m",
		terminfo.EnterItalicsMode: "\x1b[3m", terminfo.ExitItalicsMode: "\x1b[23m", terminfo.OrigPair: "\x1b[39;49m",
		terminfo.SetAForeground:      "\x1b[%?%p1%{8}%<%t3%p1%d%e%p1%{16}%<%t9%p1%{8}%-%d%e38;5;%p1%d%;m",
		terminfo.SetABackground:      "\x1b[%?%p1%{8}%<%t4%p1%d%e%p1%{16}%<%t10%p1%{8}%-%d%e48;5;%p1%d%;m",
		terminfo.EnterAltCharsetMode: "\x1b(0", terminfo.ExitAltCharsetMode: "\x1b(B",
		terminfo.AcsChars: "``aaffggjjkkllmmnnooppqqrrssttuuvvwwxxyyzz{{||}}~~",

		terminfo.KeypadXmit: "\x1b[?1h", terminfo.KeypadLocal: "\x1b[?1l",
		terminfo.KeyUp: "\x1bOA", terminfo.KeyDown: "\x1bOB", terminfo.KeyRight: "\x1bOC", terminfo.KeyLeft: "\x1bOD",
		terminfo.KeyHome: "\x1bOH", terminfo.KeyEnd: "\x1bOF", terminfo.KeyBackspace: "\x7f", terminfo.KeyBtab: "\x1b[Z",
		terminfo.KeyIc: "\x1b[2~", terminfo.KeyDc: "\x1b[3~", terminfo.KeyPpage: "\x1b[5~", terminfo.KeyNpage: "\x1b[6~",
		terminfo.KeySr: "\x1b[1;2A", terminfo.KeySf: "\x1b[1;2B", terminfo.KeySright: "\x1b[1;2C", terminfo.KeySleft: "\x1b[1;2D",
		terminfo.KeyF1: "\x1bOP", terminfo.KeyF2: "\x1bOQ", terminfo.KeyF3: "\x1bOR", terminfo.KeyF4: "\x1bOS",
		terminfo.KeyF5: "\x1b[15~", terminfo.KeyF6: "\x1b[17~", terminfo.KeyF7: "\x1b[18~", terminfo.KeyF8: "\x1b[19~",
		terminfo.KeyF9: "\x1b[20~", terminfo.KeyF10: "\x1b[21~", terminfo.KeyF11: "\x1b[23~", terminfo.KeyF12: "\x1b[24~",
	}
)

// terminalDescription is in the legacy format of term(5), which every curses reads.
func terminalDescription() []byte {
	const magic, absent = 0o432, -1
	names := []byte(terminalName + "|Anteroom's terminal\x00")
	flags := make([]byte, slices.Max(terminalFlags)+1)
	for _, flag := range terminalFlags {
		flags[flag] = 1
	}
	if (len(names)+len(flags))%2 != 0 { // numbers start at an even byte
		flags = append(flags, 0)
	}
	numbers := slices.Repeat([]int16{absent}, slices.Max(slices.Collect(maps.Keys(terminalNumbers)))+1)
	for i, number := range terminalNumbers {
		numbers[i] = number
	}
	var table []byte
	offsets := slices.Repeat([]int16{absent}, slices.Max(slices.Collect(maps.Keys(terminalStrings)))+1)
	for i := range offsets {
		if text, ok := terminalStrings[i]; ok {
			offsets[i], table = int16(len(table)), append(table, text+"\x00"...)
		}
	}
	header := []int16{magic, int16(len(names)), int16(len(flags)), int16(len(numbers)), int16(len(offsets)), int16(len(table))}
	var file []byte
	for _, part := range []any{header, names, flags, numbers, offsets, table} {
		file, _ = binary.Append(file, binary.LittleEndian, part) // each has a fixed size
	}
	return file
}
