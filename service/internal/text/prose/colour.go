package prose

import (
	"path"
	"strings"
	"time"

	"github.com/alecthomas/chroma/v2"
	"github.com/alecthomas/chroma/v2/lexers"
)

const maxColourBytes = 128 << 10

// languages maps extensions and fence names to lexers that yield as they go, so
// that they can be stopped.
var languages = func() map[string]string {
	all := map[string]string{}
	for _, names := range []string{
		"bash sh zsh shell", "python py python3", "javascript js mjs cjs jsx node", "typescript ts tsx", "go", "rust rs",
		"ruby rb", "perl pl", "java", "kotlin kt", "swift", "c h", "c++ cpp cc hpp", "c# cs csharp", "php", "lua",
		"powershell ps1", "sql", "json jsonl", "yaml yml", "toml", "ini", "xml svg", "html htm", "css",
		"markdown md mdx mdc", "docker dockerfile", "terraform tf hcl", "graphql", "protobuf proto",
	} {
		fields := strings.Fields(names)
		for _, name := range fields {
			all[name] = fields[0]
		}
	}
	return all
}()

func languageOf(name, text string) string {
	name = strings.ToLower(path.Base(name))
	if language := languages[name[strings.LastIndexByte(name, '.')+1:]]; language != "" || !strings.HasPrefix(text, "#!") {
		return language
	}
	first, _, _ := strings.Cut(text, "\n")
	return languages[strings.TrimSpace(first[strings.LastIndexAny(first, "/ ")+1:])]
}

// language names the lexer for a block's lines, if there is one.
func (b *block) language() string {
	switch {
	case b.kind == source:
		return b.variant
	case b.kind == code:
		name, _, _ := strings.Cut(b.variant, " ")
		return languages[strings.ToLower(name)]
	case b.kind == hidden && b.variant == frontMatter:
		return "yaml"
	}
	return ""
}

// colour gives the lines of a block their syntax classes, while there is time.
func (w *writer) colour(b *block) {
	if b.language() == "" || int(b.size)+len(b.children) > maxColourBytes || w.folded > 0 || w.Colour == nil || *w.Colour <= 0 {
		return
	}
	start := time.Now()
	defer func() { *w.Colour -= time.Since(start) }()
	var text strings.Builder
	for _, l := range b.children {
		if l.variant == cutLine {
			return
		}
		text.WriteString(l.text.text + "\n")
	}
	rest := text.String()
	next, err := lexers.Get(b.language()).Tokenise(&chroma.TokeniseOptions{State: "root"}, rest)
	if err != nil {
		return
	}
	lines, column := b.children, 0
	var runs []run
	for token := next(); token != chroma.EOF && time.Since(start) < *w.Colour; token = next() {
		var faithful bool
		if rest, faithful = strings.CutPrefix(rest, token.Value); !faithful {
			return
		}
		for part := range strings.Lines(token.Value) {
			part, ended := strings.CutSuffix(part, "\n")
			if c := colourOf(token.Type); part != "" {
				if last := len(runs) - 1; last >= 0 && runs[last].colour == c {
					runs = runs[:last]
				}
				column += len(part)
				runs = append(runs, run{end: int32(column), colour: c})
			}
			// A line with invisible characters keeps the runs that mark them.
			if ended {
				if own := lines[0].shown().runs; len(own) == 1 && own[0].style == 0 {
					lines[0].text.runs = runs
				}
				lines, column, runs = lines[1:], 0, nil
			}
		}
	}
}

// colour is a kind of syntax.
type colour byte

const (
	noColour colour = iota
	keywordColour
	literalColour
	commentColour
	nameColour
	strongColour
)

func (c colour) class() string {
	return [...]string{"", "sx-keyword", "sx-literal", "sx-comment", "sx-name", "sx-strong"}[c]
}

func colourOf(t chroma.TokenType) colour {
	switch {
	case t.InCategory(chroma.Keyword), t == chroma.NameTag, t == chroma.OperatorWord:
		return keywordColour
	case t.InSubCategory(chroma.LiteralString), t.InSubCategory(chroma.LiteralNumber):
		return literalColour
	case t.InCategory(chroma.Comment):
		return commentColour
	case t == chroma.NameFunction, t == chroma.NameBuiltin, t == chroma.NameAttribute, t == chroma.NameVariable, t == chroma.NameClass:
		return nameColour
	case t == chroma.GenericHeading, t == chroma.GenericSubheading, t == chroma.GenericStrong:
		return strongColour
	}
	return noColour
}
