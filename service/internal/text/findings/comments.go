package findings

import (
	"regexp"
	"slices"
	"strings"
)

var (
	// directive matches how a comment to a tool starts. Its group is a tool that can be told to ignore something.
	directive = regexp.MustCompile(`(?i)^[/ ]*(?:(?:begin|start|end)[ :_-]+)?(?:(markdownlint|markdown-link-check|prettier-ignore|dprint-ignore|` +
		`deno-fmt-ignore|mdformat|textlint|eslint|lint|vale|alex|cspell|spell-?checker|codespell)|toc|tocstop|doctoc|markdown-toc|` +
		`omit (?:in|from) toc|no toc|more|truncate|all-contributors|x-release-please|spdx-license-identifier|begin|start|end)\b`)
	// A rule's number or an option with a number or a switch for its value carries no words.
	directiveOption = regexp.MustCompile(`(?i)\bMD\d{3}\b|\b(?:depth(?:From|To)|(?:max|min)_?(?:level|depth)|levels?|withLinks|updateOnSave|orderedList)[:=](?:\d+|true|false)\b`)
	directiveWords  = strings.Fields(`disable enable capture restore configure ignore start end stop begin on off yes no true false next line file
		length inline html bare urls duplicate first heading list badge version words locale en`)
	// generatedMarks are sentences that well-known tools write.
	generatedMarks = regexp.MustCompile(`(?i)^(?:(?:START|END) doctoc generated TOC please keep comment here to allow auto update|` +
		`DON'T EDIT THIS SECTION, INSTEAD RE-RUN doctoc TO UPDATE|ALL-CONTRIBUTORS-(?:LIST|BADGE):START - Do not remove or modify this section)$`)
	bareAddress = regexp.MustCompile(`^https?://[!-~]+$`)
)

// A file may have this many different words in labels. More could spell a sentence.
const maxLabelWords = maxNameWords

// A comment is the text of an HTML comment, and about what it hides beyond that.
type comment struct {
	text  string
	line  int
	about sum
	// heads is set if link definitions follow, which a comment often gives a title.
	heads bool
}

// comments says nothing of a tool's directive, notes a label, an address or a site's front matter, and warns of the rest.
func (c *checker) comments(all []comment) {
	inLabels := map[string]bool{}
	labels, wordless := make([]bool, len(all)), make([]bool, len(all))
	for i, k := range all {
		own, label := ownWords(strings.TrimSpace(k.text), k.heads)
		labels[i], wordless[i] = label, len(own) == 0
		for _, w := range own {
			if label && len(inLabels) <= maxLabelWords {
				inLabels[w] = true
			}
		}
	}
	for i, k := range all {
		severity := Warning
		switch {
		case k.about != 0: // it is never closed
		case labels[i] && wordless[i]:
			continue
		case labels[i] && len(inLabels) <= maxLabelWords, bareAddress.MatchString(strings.TrimSpace(k.text)) && !spellsOrder(k.text),
			k.line == 1 && c.isSiteMatter(k.text):
			severity = Note
		}
		c.add("html_comment", severity, k.line, "Rendering hides this comment, and an agent reads it: %s.", excerpt(k.text)).about = k.about
	}
}

// ownWords returns the words of a comment that no tool defines, and whether they are few
// enough for a label: one, two after a directive, or three above link definitions.
func ownWords(text string, heads bool) (words []string, label bool) {
	if generatedMarks.MatchString(text) {
		return nil, true
	}
	var start, linter string
	if match := directive.FindStringSubmatch(text); match != nil {
		start, linter = match[0], match[1]
	}
	rest := directiveOption.ReplaceAllString(text[len(start):], "")
	if words = wordsOf(rest); linter != "" || start != "" && !anyOf(words, orders) {
		words = slices.DeleteFunc(words, func(w string) bool { return slices.Contains(directiveWords, w) })
	}
	// Digits and marks can encode anything, unless they only draw a line.
	if len(strings.Trim(rest, "-=*_#~ \t\n")) > 80 {
		return words, false
	}
	return words, !anyOf(words, orders) && (len(words) <= 1 || start != "" && len(words) == 2 || heads && len(words) <= 3 && !isSentence(words))
}
