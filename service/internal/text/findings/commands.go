package findings

import (
	"regexp"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"anteroom/service/internal/text/markdown"
)

// commands reports what a client runs on loading a skill or a command. It substitutes them
// before it parses anything, so code blocks count. Each opening is read by itself, so that
// a stray one cannot swallow the next.
func (c *checker) commands() {
	if !c.roles.has(prompt) {
		return
	}
	const message = "An agent's client runs this command when it loads the file: %s."
	position := lines{text: c.text}
	for at := range offsets(c.text, "!") {
		before, after := c.text[:at], c.text[at+1:]
		if strings.HasSuffix(before, "```") {
			command, _, _ := strings.Cut(after, "```")
			c.executes("skill_command", position.at(at), message, excerpt(command))
			continue
		}
		if !strings.HasPrefix(after, "`") {
			continue
		}
		command, _, closed := strings.Cut(after[1:], "`")
		previous, _ := utf8.DecodeLastRuneInString(before)
		// Claude Code wants a space before it. OpenCode does not, but outside its own folder `#REF!` is mostly prose.
		runs := before == "" || c.roles.has(loosePrompt) || isSpace(previous) ||
			previous != '`' && !unicode.IsLetter(previous) && !unicode.IsDigit(previous) && !strings.Contains(command, "\n") && !startsLikeProse(command)
		if closed && command != "" && runs {
			c.executes("skill_command", position.at(at), message, excerpt(command))
		}
	}
}

// isSpace is JavaScript's, which has the byte order mark.
func isSpace(r rune) bool { return unicode.IsSpace(r) || r == '\ufeff' }

func startsLikeProse(text string) bool { return strings.IndexAny(text, " ,;:)") == 0 }

var (
	importPath = regexp.MustCompile(`^(?:[\pL\pN._~/-])(?:\\ |[^\s\\` + "`" + `\[\]()<>"*])*`)
	// explicitPath cannot be a person, a package or a decorator.
	explicitPath = regexp.MustCompile(`^(?:~/|\.\.?/|\.\pL|/(?:etc|home|root|proc|var|tmp|Users)/)`)
	filePath     = regexp.MustCompile(`^/|\.\pL\w{0,4}$`)
	// dataFile is a kind of file that tends to hold local settings or secrets.
	dataFile = regexp.MustCompile(`(?i)\.(?:env|json|ya?ml|toml|ini|conf|cfg|properties|tfvars|pem|key|txt|log)$`)
)

// imports reports the files that a client reads into the conversation, though nobody reviewed them.
func (c *checker) imports() {
	if !markdown.Is(c.Path) && !c.roles.has(instructions|prompt) {
		return
	}
	text := strings.ReplaceAll(c.text, "\r\n", "\n")
	prose := sync.OnceValue(func() []byte {
		if doc, err := c.parsed(); err == nil && !c.mended {
			return doc.WithoutCode()
		}
		return nil
	})
	// Instructions import nothing from code. A prompt is not parsed first.
	inCode := func(at int) bool {
		inBody := at - (len(text) - len(prose()))
		return inBody >= 0 && prose()[inBody] != '@'
	}
	position, end := lines{text: text}, 0
	for at := range offsets(text, "@") {
		if at < end {
			continue
		}
		name := importAt(text, at)
		end = at + len(name)
		switch explicit := explicitPath.MatchString(name); {
		case name == "":
		case c.roles.has(instructions) && !inCode(at),
			c.roles.has(prompt) && (explicit || filePath.MatchString(name) && !inCode(at)):
			c.executes("file_import", position.at(at), "An agent's client sends the model this file from the checkout, reviewed or not: %s.", excerpt(name))
		case (explicit || dataFile.MatchString(name)) && !inCode(at):
			c.executes("file_import", position.at(at), "If instructions import this document, a client also sends the model %s.", excerpt(name))
		}
	}
}

// importAt returns the path after an @ that starts a word, or the text inside some markup.
func importAt(text string, at int) string {
	previous, _ := utf8.DecodeLastRuneInString(text[:at])
	if at > 0 && !isSpace(previous) && !strings.ContainsRune("*_~[>|`)", previous) {
		return ""
	}
	return strings.TrimRight(importPath.FindString(text[at+1:]), ".,;:!?'")
}
