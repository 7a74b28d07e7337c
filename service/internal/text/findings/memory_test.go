package findings

import (
	"fmt"
	"strings"
	"testing"

	"anteroom/service/internal/testkit/memorytest"
)

func BenchmarkMemory(b *testing.B) {
	const file, document = 4 << 20, 1 << 20
	for _, c := range []struct {
		name, path, head, unit, tail string
		size                         int
	}{
		{"blank lines", "a.md", "\u200b", "\n", "", file},
		{"invisible lines", "a.txt", "", "\x01\n", "", file},
		{"one invisible run", "a.txt", "", "\x01\x02", "", file},
		{"references", "a.md", "", "&#8203; ", "", file},
		{"passwords", "a.txt", "", "://a:b1c9x7@", "", file},
		{"key headers", "a.txt", "", "BEGIN PRIVATE KEY----", "", file},
		{"signed tokens", "a.txt", "", "eyJabcde.eyJabcde ", "", file},
		{"commands", "SKILL.md", "", " !`a`", "", file},
		{"imports", "AGENTS.md", "", "@a ", "", file},
		{"front matter", "SKILL.md", "---\n", "a: ", "\n---\n", file},
		{"settings", "mcp.json", `{"a":[`, "1,", "1]}", file},
		{"some settings", "mcp.json", `{"` + strings.Repeat("é", 200) + `":{"` + strings.Repeat("é", 200) + `":[`, "1,", "1]}}", 39_000},
		{"TOML", ".codex/a.toml", "", "a\n", "", file},
		{"ignore list", ".cursorignore", "", "!\n", "", file},
		{"attributes", "a.html", "<a", " a", ">", file},
		{"tags", "a.html", "", "<a href=a>\n", "", file},
		{"table", "a.md", "|a|b|c|d|e|\n|-|-|-|-|-|\n", "|aaaa|bbbb|cccc|dddd|eeee|\n", "", 890_000},
		{"sparse table", "a.md", "|a|b|c|d|e|\n|-|-|-|-|-|\n", "|a|b|c|d|e|\n", "", 390_000},
		{"addresses", "a.md", "<a>", "a@b.cd ", "", document},
		{"escapes", "a.md", "<a>", "a\\\n", "", 140_000},
		{"tokens", "a.txt", "", "AKIAQ7W3E9R1T5Y8U2I4 ", "", file},
		{"small table", "a.md", "|a|b|c|d|e|\n|-|-|-|-|-|\n", "|a|\n", "", 8000},
		{"links", "a.md", "", "[a](b) [c](d) [e](f) \n\n", "", 550_000},
		{"small links", "a.md", "", "[](b)\n\n", "", 20_000},
		{"emphasis", "a.md", "<a>", strings.Repeat("*a* ", 20) + "\n\n", "", 390_000},
		{"lists", "a.md", "<a>\n\n", "- - - a\n", "", 390_000},
		{"comments", "a.md", "", "<!--a b-->", "", document},
		{"words", "a.md", "<a title='", "a ", "'>", document},
		{"one tag", "a.md", "<div", " a", ">", document},
	} {
		b.Run(c.name, func(b *testing.B) {
			text := c.head + strings.Repeat(c.unit, (c.size-len(c.head)-len(c.tail)-2)/len(c.unit)) + c.tail
			f := File{Path: c.path, Before: []byte(text), After: fmt.Append(nil, text, " ")}
			size := int64(len(f.Before) + len(f.After))
			memorytest.Report(b, size, Memory(size), func() {
				GainedCredentials(f)
				Check(f, Env{Exists: func(string) bool { return false }})
			})
		})
	}
}
