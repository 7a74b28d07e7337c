package findings

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"anteroom/service/api"
	"anteroom/service/internal/text/invisible"
)

// A finding has no message until it is reported, as most of a flood never are.
type finding struct {
	class
	line   int
	format string
	args   []any
	// about stands for what the finding concerns beyond its format and arguments.
	about sum
}

// A class is what MaxPerCode bounds.
type class struct {
	code, severity     string
	executes, existing bool
}

// The kinds of argument that come from the file.
type (
	// An excerpt is printed short, quoted and escaped.
	excerpt string
	// An item is an excerpt that shares its message with the items next to it. It comes last.
	item string
	// A detail is an excerpt that can change while the finding stays the same.
	detail string
)

const maxExcerpt = 120

// maxFound is how many findings of one side are told apart. Past it, those of a class that
// has its share already are only counted, and count as new.
const maxFound = 20_000

func (c *checker) add(code, severity string, line int, format string, args ...any) *finding {
	return c.note(class{code: code, severity: severity}, line, format, args)
}

func (c *checker) note(k class, line int, format string, args []any) *finding {
	c.last = &finding{class: k, line: line, format: format, args: args}
	if c.counts[k]++; len(c.found) < maxFound || c.counts[k] <= MaxPerCode {
		c.found = append(c.found, c.last)
	} else {
		c.skipped[k]++
	}
	return c.last
}

// executes adds a warning about something that an agent's client runs, loads or permits.
func (c *checker) executes(code string, line int, format string, args ...any) *finding {
	return c.note(class{code: code, severity: Warning, executes: true}, line, format, args)
}

func (c *checker) report() []api.Finding {
	slices.SortStableFunc(c.found, func(a, b *finding) int { return cmp.Compare(a.line, b.line) })
	reported, counts := []api.Finding{}, map[class]int{}
	var flooded []class
	for rest := c.found; len(rest) > 0; {
		f, items := rest[0], leadingItems(rest)
		rest = rest[max(len(items), 1):]
		switch counts[f.class]++; {
		case counts[f.class] <= MaxPerCode:
			reported = append(reported, f.wire(f.line, f.message(items)))
		case counts[f.class] == MaxPerCode+1:
			flooded = append(flooded, f.class)
		}
	}
	for _, f := range c.found {
		if k := (class{f.code, f.severity, f.executes, false}); c.skipped[k] > 0 && !slices.Contains(flooded, k) {
			flooded = append(flooded, k)
		}
	}
	for _, k := range flooded {
		reported = append(reported, k.wire(0, fmt.Sprintf(moreFindings, max(counts[k]-MaxPerCode, 0)+c.skipped[k])))
	}
	return reported
}

const moreFindings = "There are %d more findings like this in the file."

// Condense returns one finding for each kind that Check has found, which counts them and quotes nothing.
func Condense(found []api.Finding) []api.Finding {
	condensed, counts := []api.Finding{}, map[class]int{}
	for _, f := range found {
		k, n := class{f.Code, f.Severity, f.Executes, f.Existing}, 1
		if counts[k] == 0 {
			condensed = append(condensed, k.wire(f.Line, ""))
		}
		_, _ = fmt.Sscanf(f.Message, moreFindings, &n) // any other message is one finding
		counts[k] += n
	}
	for i, f := range condensed {
		condensed[i].Message = fmt.Sprintf("The file has %d like this. The proposal has too many findings to list them; propose fewer files at once to see each.",
			counts[class{f.Code, f.Severity, f.Executes, f.Existing}])
	}
	return condensed
}

func (k class) wire(line int, message string) api.Finding {
	return api.Finding{Code: k.code, Severity: k.severity, Line: line, Message: message, Executes: k.executes, Existing: k.existing}
}

// leadingItems returns the items of the first findings, as many as differ in nothing else
// and fit in one message.
func leadingItems(found []*finding) (items []item) {
	first, size := found[0], 0
	last := len(first.args) - 1
	for _, f := range found {
		if last < 0 || f.class != first.class || f.format != first.format || !slices.Equal(f.args[:last], first.args[:last]) {
			break
		}
		it, ok := f.args[last].(item)
		if size += len(it) + len(`"", `); !ok || size > 2*maxExcerpt && items != nil {
			break
		}
		items = append(items, it)
	}
	return items
}

func (f *finding) message(items []item) string {
	args := slices.Clone(f.args)
	for i, arg := range args {
		switch arg := arg.(type) {
		case excerpt:
			args[i] = quote(string(arg))
		case detail:
			args[i] = quote(string(arg))
		case item:
			quoted := make([]string, len(items))
			for j, it := range items {
				quoted[j] = quote(string(it))
			}
			args[i] = strings.Join(quoted, ", ")
		}
	}
	return fmt.Sprintf(f.format, args...)
}

func quote(text string) string {
	text = strings.TrimSpace(text)
	short := shorten(strings.Join(strings.Fields(redact(text[:min(len(text), 8*maxExcerpt)])), " "))
	if len(text) > 8*maxExcerpt && !strings.HasSuffix(short, "…") {
		short += "…" // spaces must not push the rest out of sight
	}
	// Go takes a few blanks, such as the Hangul filler, for printable.
	var quoted strings.Builder
	for _, r := range strconv.Quote(short) {
		if invisible.Is(r) {
			quoted.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			quoted.WriteRune(r)
		}
	}
	return quoted.String()
}

func shorten(text string) string {
	if short := fmt.Sprintf("%.*s", maxExcerpt, text); short != text {
		return short + "…"
	}
	return text
}
