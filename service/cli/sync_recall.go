package cli

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"
	"unicode"

	"anteroom/service/api"
	"anteroom/service/cli/internal/checkout"
)

// takenOut gathers what a sync takes out, so that it is told even if the sync then fails or runs out of time.
type takenOut struct {
	mu    sync.Mutex
	files []checkout.TakenOut
}

func (t *takenOut) add(file checkout.TakenOut) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.files = append(t.files, file)
}

func (t *takenOut) all() []checkout.TakenOut {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Clone(t.files)
}

func recallsIn(files []checkout.TakenOut) (recalls []api.RecallNotice) {
	for _, file := range files {
		if !slices.Contains(recalls, file.Recall) {
			recalls = append(recalls, file.Recall)
		}
	}
	return recalls
}

// addRecalled puts a check's recalled files in place of what else would happen to them.
func (result *syncResult) addRecalled(files []checkout.TakenOut, check bool) {
	recalled := map[string]bool{}
	for _, file := range files {
		recalled[file.Target] = check
	}
	result.Recalled = files
	result.Changes = slices.DeleteFunc(result.Changes, func(step checkout.Step) bool { return recalled[step.Target] })
}

// recallError fails while a recalled file is in the folder.
func (result *syncResult) recallError(r *syncRequest) *exitError {
	switch {
	case r.check && len(result.Recalled) > 0:
		return failed("the folder holds a recalled version").withHint(`"anteroom sync" takes it out.`)
	case slices.ContainsFunc(result.Recalled, func(file checkout.TakenOut) bool { return file.Error != "" }):
		return failed("a recalled file could not be taken out").withHint("Move it out of the folder yourself.")
	}
	return nil
}

// printRecalled writes to standard error where JSON has no place for it, as after a failure.
func (a *app) printRecalled(files []checkout.TakenOut, check bool) {
	say := a.printf
	if a.json {
		say = func(format string, args ...any) { a.warnf(strings.TrimSuffix(format, "\n"), args...) }
	}
	for _, recall := range recallsIn(files) {
		say("%s was recalled: %s\n", recall.Path, recall.Reason)
		for _, file := range files {
			switch {
			case file.Recall != recall:
			case file.Error != "":
				say("recalled  %s: it could not be taken out: %s\n", file.Target, file.Error)
			case file.MovedTo != "":
				say("moved     %s: yours is now %s\n", file.Target, file.MovedTo)
			case check:
				say("recalled  %s\n", file.Target)
			default:
				say("took out  %s\n", file.Target)
			}
		}
	}
}

// recallNotice tells the person what a hook took out. The reason is the one text of another
// person in any notice, so it is short, in quotes, and has no room for markup or an import.
func recallNotice(files []checkout.TakenOut) string {
	const most = 3
	var sentences []string
	recalls := recallsIn(files)
	for _, recall := range recalls[:min(len(recalls), most)] {
		name := "a file"
		if plainName(recall.Path) {
			name = `"` + recall.Path + `"`
		}
		sentences = append(sentences, fmt.Sprintf(`Anteroom took out %s, which was recalled with the reason "%s".`, name, plainWords(recall.Reason)))
	}
	if more := len(recalls) - most; more > 0 {
		sentences = append(sentences, fmt.Sprintf(`"anteroom recall" lists %s.`, count(more, "more recall")))
	}
	if at := slices.IndexFunc(files, func(file checkout.TakenOut) bool { return file.MovedTo != "" }); at >= 0 {
		start, _, _ := strings.Cut(files[at].MovedTo, "/recalled/")
		sentences = append(sentences, fmt.Sprintf("What you edited or added there is kept in %s.", path.Join(start, "recalled")))
	}
	if slices.ContainsFunc(files, func(file checkout.TakenOut) bool { return file.Error != "" }) {
		sentences = append(sentences, `Some of it could not be moved, and is STILL HERE. For details, run "anteroom sync".`)
	}
	return strings.Join(sentences, " ")
}

func plainWords(text string) string {
	const most = 120
	words := []rune(strings.Join(strings.FieldsFunc(text, func(r rune) bool {
		return !unicode.In(r, unicode.Letter, unicode.Number, unicode.Mc) && !strings.ContainsRune(".,;'-?", r) && (!unicode.Is(unicode.Mn, r) || unicode.Is(unicode.Variation_Selector, r))
	}), " "))
	if len(words) > most {
		return string(words[:most]) + "…"
	}
	return string(words)
}
