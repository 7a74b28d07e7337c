package layout

import (
	"regexp"
	"strings"
)

const (
	formatPrefix = "Context-Room-"
	ownPrefix    = "Anteroom-"
	skipCI       = "[skip ci]"
)

// composeMessage writes a subject, a paragraph of Anteroom's own lines, and the
// format's trailers, given as keys and values. The last paragraph holds nothing else,
// so it is exactly what the format describes. Empty values are left out.
func composeMessage(subject string, ownLines []string, trailers ...string) string {
	var b strings.Builder
	b.WriteString(subject + "\n\n")
	if len(ownLines) > 0 {
		b.WriteString(strings.Join(ownLines, "\n") + "\n\n")
	}
	for i := 0; i < len(trailers); i += 2 {
		if value := oneLine(trailers[i+1]); value != "" {
			b.WriteString(formatPrefix + trailers[i] + ": " + value + "\n")
		}
	}
	return b.String()
}

// reservedPrefix matches a first line that a reader could take for a trailer, a
// comment, or the end of the message.
var reservedPrefix = regexp.MustCompile(`(?i)^(#|---|` + formatPrefix + `|` + ownPrefix + `)`)

func subjectFor(title, otherwise string) string {
	switch title = normalizeTitle(title); {
	case title == "":
		return otherwise
	case reservedPrefix.MatchString(title):
		return `"` + title + `"`
	}
	return title
}

func subjectOf(message string) string {
	subject, _, _ := strings.Cut(trim(message), "\n")
	return normalizeTitle(subject)
}

// fields are the "Key: value" lines of a message. Keys match in any case, and
// the last of several wins.
type fields map[string]string

func (f fields) get(key string) string { return f[strings.ToLower(formatPrefix+key)] }
func (f fields) own(key string) string { return f[strings.ToLower(ownPrefix+key)] }

// commit returns a value only if it is a full commit id.
func (f fields) commit(key string) string {
	if id := f.get(key); isHex(id, 40) {
		return id
	}
	return ""
}

func cutField(line string) (key, value string, ok bool) {
	key, value, ok = strings.Cut(line, ":")
	key = strings.ToLower(strings.TrimRight(key, " \t"))
	return key, strings.Trim(value, " \t\r\n"), ok && key != "" && strings.Trim(key, "abcdefghijklmnopqrstuvwxyz0123456789-") == ""
}

// everyField scans all lines, as the format does for markers.
func everyField(message string) fields {
	found := fields{}
	for line := range strings.Lines(message) {
		if key, value, ok := cutField(line); ok {
			found[key] = value
		}
	}
	return found
}

// trailersOf follows Git: trailers are the last paragraph but never the first,
// if it holds nothing else, or a sign-off and at least a quarter of trailers.
func trailersOf(message string) fields {
	var last []string
	paragraphs, ended := 0, true
	for line := range strings.Lines(message) {
		switch {
		case strings.Trim(line, " \t\r\n") == "":
			ended = true
		case line[0] == '#' && paragraphs > 0:
		case ended:
			last, paragraphs, ended = append(last[:0], line), paragraphs+1, false
		default:
			last = append(last, line)
		}
	}
	if paragraphs < 2 {
		return nil
	}
	values := map[string][]string{}
	current, trailers, others, signed := "", 0, 0, false
	for _, line := range last {
		signed = signed || strings.HasPrefix(line, "Signed-off-by: ") || strings.HasPrefix(line, "(cherry picked from commit ")
		switch key, value, ok := cutField(line); {
		case ok:
			values[key], current, trailers = []string{value}, key, trailers+1
		case current != "" && (line[0] == ' ' || line[0] == '\t'):
			values[current] = append(values[current], strings.TrimSpace(line))
		default:
			current, others = "", others+1
		}
	}
	if others > 0 && (!signed || 3*trailers < others) {
		return nil
	}
	found := fields{}
	for key, lines := range values {
		found[key] = strings.Join(lines, " ")
	}
	return found
}
