package rules

import (
	"bytes"
	"errors"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"anteroom/config/textfile"
	"anteroom/config/yamlfile"
)

// document returns the top value of a file, which is absent if it has none or cannot be read.
func (p *parser) document(content []byte) (top yamlfile.Value) {
	text, _ := textfile.Decode(content) // its only fault is a NUL byte, which checkCharacters finds
	text = bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
	lines := strings.Split(string(text), "\n")
	if p.checkCharacters(lines); len(p.faults) > 0 {
		return top
	}
	top, err := yamlfile.File{MaxValues: maxValues, OnFault: p.fault}.Parse(text)
	switch {
	case err == nil, errors.Is(err, yamlfile.ErrEmpty):
	case errors.Is(err, yamlfile.ErrSecondDocument):
		p.faults.add(top.Line, "a second document starts here; remove the --- and keep one of each key")
	case errors.Is(err, yamlfile.ErrTooManyValues):
		p.faults.add(top.Line, "the file expands to more than %d values, or an alias contains itself; simplify it", maxValues)
	default:
		p.explain(lines, top.Line, err)
	}
	return top
}

// checkCharacters refuses what would make the parser read other lines than a reviewer does.
func (p *parser) checkCharacters(lines []string) {
	hidden := func(r rune) bool {
		return r != '\t' && unicode.In(r, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp) && !unicode.Is(unicode.Join_Control, r)
	}
	for i, line := range lines {
		indent := line[:len(line)-len(strings.TrimLeftFunc(line, unicode.IsSpace))]
		switch at := strings.IndexFunc(line, hidden); {
		case !utf8.ValidString(line) || strings.Contains(line, "\x00"):
			p.faults.add(i+1, "the line is not UTF-8 text; save the file as UTF-8")
			return
		case at >= 0 && line[at] == '\r':
			p.faults.add(i+1, "a line ends in a carriage return alone; save the file with LF or CRLF line ends")
		case at >= 0:
			r, _ := utf8.DecodeRuneInString(line[at:])
			p.faults.add(i+1, "the line holds the invisible character %U; remove it", r)
		case strings.Trim(indent, " \t") != "":
			p.faults.add(i+1, "the line is indented with a no-break or other special space; use plain spaces")
		}
	}
}

// The usual causes of text that is not YAML. The parser's own words name none of
// them, and its line is often that of the list or key around the cause.
var causes = []struct {
	line    *regexp.Regexp
	problem string
}{
	{regexp.MustCompile(`^(<{7}|={7}|>{7})`), "the line is left over from a merge conflict; choose one side"},
	{regexp.MustCompile(`^ *\t`), "the line is indented with a tab; YAML takes only spaces"},
	{regexp.MustCompile(`^[^#]*[\[ ,]\*([^\w-]|$)`), "the line has a pattern, and " + exactPaths},
	{regexp.MustCompile(`^[^#]*[\[ ,]@`), "a name starts with @; write a subject such as ada@example.test, or group:NAME"},
	{regexp.MustCompile(`^[^#]*:\x{a0}`), "a no-break space follows the colon; use a plain one"},
	{regexp.MustCompile("^```"), "the line is a Markdown fence; remove it"},
	{regexp.MustCompile(`^\s*//`), "a comment starts with #, not with //"},
}

var parserPrefix = regexp.MustCompile(`^yaml: (line \d+: )?`)

var unknownAnchor = regexp.MustCompile(`^yaml: unknown anchor '(.*)' referenced`)

func (p *parser) explain(lines []string, at int, err error) {
	if m := unknownAnchor.FindStringSubmatch(err.Error()); m != nil {
		at = 1 + max(0, slices.IndexFunc(lines, func(line string) bool { return strings.Contains(line, "*"+m[1]) }))
		p.faults.add(at, "*%.100s is an alias that nothing defines; if it is meant as a pattern, %s", m[1], exactPaths)
		return
	}
	for _, cause := range causes {
		for i, line := range lines {
			if cause.line.MatchString(line) {
				p.faults.add(i+1, "%s", cause.problem)
			}
		}
	}
	if len(p.faults) == 0 {
		p.faults.add(min(at, len(lines)), "this is not YAML (%.200s); check the indentation, brackets and quotes from here on", parserPrefix.ReplaceAllString(err.Error(), ""))
	}
}
