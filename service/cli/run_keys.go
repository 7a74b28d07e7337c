package cli

import (
	"regexp"

	"anteroom/service/api"
)

const pasteStart, pasteEnd = "\x1b[200~", "\x1b[201~"

var (
	// modalInput is what a terminal sends in a form that depends on its program's modes.
	modalInput = regexp.MustCompile(`\x1b[\[O][A-DHF]|\x1b\[20[01]~`)
	cursorKeys = map[byte]string{'A': "ArrowUp", 'B': "ArrowDown", 'C': "ArrowRight", 'D': "ArrowLeft", 'H': "Home", 'F': "End"}
)

// keyboard names the cursor keys and pastes of the user's terminal, so that the service can
// send them as the program in the sandbox wants them.
type keyboard struct{ pasting bool }

func (k *keyboard) read(text string) (inputs []api.TerminalInput) {
	add := func(text string) {
		if text != "" && k.pasting {
			inputs = append(inputs, api.TerminalInput{Paste: text})
		} else if text != "" {
			inputs = append(inputs, api.TerminalInput{Text: text})
		}
	}
	from := 0
	for _, at := range modalInput.FindAllStringIndex(text, -1) {
		sequence := text[at[0]:at[1]]
		if k.pasting && sequence != pasteEnd {
			continue
		}
		add(text[from:at[0]])
		from, k.pasting = at[1], sequence == pasteStart
		if key, ok := cursorKeys[sequence[2]]; ok {
			inputs = append(inputs, api.TerminalInput{Key: key})
		}
	}
	add(text[from:])
	return inputs
}
