package findings

import (
	"bytes"
	"errors"
	"path"
	"slices"
	"strings"

	"anteroom/config/textfile"
	"anteroom/service/internal/text/frontmatter"
	"anteroom/service/internal/text/markdown"
)

func (c *checker) frontMatter() {
	if !markdown.Is(c.Path) {
		declared, err := frontmatter.Declared(c.Path, c.After)
		c.reportYAMLError(err)
		c.dependencies(declared)
		return
	}
	skill := path.Base(c.Path) == "SKILL.md"
	nested := false
	if outer := c.skillFolder(); skill && outer != "" && outer+"SKILL.md" != c.Path {
		nested = true
		c.add("skill_nested", Note, 0, "%s is not a skill of its own. It is installed as part of the skill %s, where Codex still loads it as one. Plugins leave it out.",
			excerpt(path.Base(path.Dir(c.Path))), excerpt(path.Base(outer)))
	}
	block, found := frontmatter.Find(c.After)
	switch {
	case !found && nested: // without front matter, no client loads it
	case !found && skill && block.Unclosed:
		c.add("skill_invalid", Error, 1, `The front matter has no closing "---" line.`)
	case !found && skill:
		c.add("skill_invalid", Error, 1, `A skill must start, on its first line, with "---" and front matter that gives its name and description.`)
	case found:
		c.encoding(block, skill)
		fields, err := block.Parse()
		if c.reportYAMLError(err) {
			return
		}
		c.hiddenFrontMatter(block, fields, skill)
		if f, ok := fields.Get("<<"); ok {
			c.add("hidden_text", Warning, f.Line, "A YAML merge key brings in keys that were not checked; write them out.").about = sumOf(string(block.YAML))
		}
		if frontmatter.MayDeclare(c.Path) {
			c.dependencies(fields.Declaration())
		}
		if skill && !nested {
			c.skill(fields)
		}
	}
}

func (c *checker) encoding(block frontmatter.Block, skill bool) {
	severity := Note
	if skill {
		severity = Warning
	}
	if textfile.HasMark(c.After) {
		c.add("front_matter_encoding", severity, 1, "The file starts with a byte order mark (BOM). Some clients skip such front matter; save it as UTF-8 without one.")
	}
	if bytes.Contains(c.After[:block.End], []byte("\r\n")) {
		c.add("front_matter_encoding", severity, 1, "The front matter has CRLF line ends. Some clients skip it; save the file with LF.")
	}
}

func (c *checker) reportYAMLError(err error) bool {
	yamlErr, ok := errors.AsType[*frontmatter.Error](err)
	if !ok {
		return false
	}
	hint := ""
	if strings.Contains(yamlErr.Reason, "mapping values are not allowed") {
		hint = ` Put quotes around a value that contains ": ".`
	}
	c.add("front_matter_invalid", Error, yamlErr.Line, "The front matter is not valid YAML at line %d: %s.%s", yamlErr.Line, shorten(yamlErr.Reason), hint).about = c.line(yamlErr.Line)
	return true
}

// hiddenFrontMatter notes front matter that changed, or is new and holds more than the
// keys that are checked here.
func (c *checker) hiddenFrontMatter(block frontmatter.Block, fields frontmatter.Fields, skill bool) {
	checked := []string{"context_room", "contextRoom"}
	if skill {
		checked = append(checked, "name", "description")
	}
	old, _ := frontmatter.Find(c.Before)
	switch {
	case len(old.YAML) <= frontmatter.MaxBytes && slices.EqualFunc(bytes.Fields(old.YAML), bytes.Fields(block.YAML), bytes.Equal):
	case c.Before != nil:
		c.add("front_matter", Note, 1, "The front matter changed. Rendering hides it, and an agent reads it.")
	case bytes.Contains(block.YAML, []byte("# ")),
		slices.ContainsFunc(fields, func(f frontmatter.Field) bool { return !slices.Contains(checked, f.Key) }):
		c.add("front_matter", Note, 1, "The file has front matter. Rendering hides it, and an agent reads it.")
	}
}

func (c *checker) dependencies(d frontmatter.Declaration) {
	const form = `An id is two or more parts of a-z, 0-9 and hyphens, joined by dots, such as "guide.setup".`
	if d.ID.Line > 0 && !frontmatter.ValidID(d.ID.ID) {
		c.add("invalid_document_id", Warning, d.ID.Line, "%s is not a document id. "+form, excerpt(d.ID.ID))
	}
	for i, m := range d.DependsOn {
		switch {
		case i == frontmatter.MaxDependencies:
			c.add("broken_dependency", Warning, m.Line, "Only the first %d dependencies count.", i)
			return
		case !frontmatter.ValidID(m.ID):
			c.add("broken_dependency", Warning, m.Line, "depends_on has %s, which is not a document id. "+form, excerpt(m.ID))
		case c.env.HasDocument != nil && !c.env.HasDocument(m.ID):
			c.add("broken_dependency", Warning, m.Line, "depends_on has %s, and no document has that id.", excerpt(m.ID))
		}
	}
}
