package findings

import (
	"path"
	"regexp"
	"strings"
	"unicode/utf8"

	"anteroom/service/internal/text/frontmatter"
)

// The limits of the Agent Skills format, in characters.
const (
	maxSkillName          = 64
	maxSkillDescription   = 1024
	maxSkillCompatibility = 500
)

var (
	skillName = regexp.MustCompile(`^[a-z0-9]+(-[a-z0-9]+)*$`)
	// Clients substitute these before they parse anything, so code blocks count.
	inlineCommand = regexp.MustCompile("(?m)(?:^|[^`\\w])(!`[^`\n]+`)|^[ \t]*(```!\\s[^`]*)")
)

func (c *checker) skill(fields frontmatter.Fields) {
	c.skillName(fields)
	description, _ := fields.Get("description")
	text, _ := description.Text()
	if length := utf8.RuneCountInString(strings.TrimSpace(text)); length == 0 {
		c.add("skill_description", Error, max(description.Line, 1), "A skill needs a description: text that says what it does and when to use it.")
	} else if length > maxSkillDescription {
		c.add("skill_description", Error, description.Line, "The description has %d characters; the limit is %d.", length, maxSkillDescription)
	}
	for _, f := range fields {
		switch f.Key {
		case "name", "description", "license", "metadata", "allowed-tools", "hooks", "context_room", "contextRoom":
		case "compatibility":
			if text, _ := f.Text(); utf8.RuneCountInString(text) > maxSkillCompatibility {
				c.add("skill_key", Warning, f.Line, "compatibility is longer than %d characters.", maxSkillCompatibility)
			}
		default:
			c.add("skill_key", Warning, f.Line, "The key %s is not part of the Agent Skills format; some clients ignore or refuse it.", excerpt(f.Key))
		}
	}
}

func (c *checker) skillName(fields frontmatter.Fields) {
	field, _ := fields.Get("name")
	name, _ := field.Text()
	switch folder := path.Base(path.Dir(c.Path)); {
	case name == "":
		c.add("skill_name", Error, max(field.Line, 1), "A skill needs a name, the same as its folder's.")
	case len(name) > maxSkillName || !skillName.MatchString(name):
		c.add("skill_name", Error, field.Line, "The name %s must be 1 to %d of a-z, 0-9 and hyphens, with no hyphen first, last or doubled.", excerpt(name), maxSkillName)
	case name != folder && folder != ".":
		c.add("skill_name", Error, field.Line, "The name %s differs from the skill's folder, %s.", excerpt(name), excerpt(folder))
	}
}

// executableKeys points out keys that make an agent act. Commands and subagents have
// them too, so any document is looked at.
func (c *checker) executableKeys(fields frontmatter.Fields) {
	if f, ok := fields.Get("allowed-tools"); ok {
		c.add("skill_allowed_tools", Warning, f.Line, "allowed-tools lets an agent use these tools without asking.")
	}
	if f, ok := fields.Get("hooks"); ok {
		c.add("skill_hooks", Warning, f.Line, "hooks are commands that an agent's client runs by itself.")
	}
	if f, ok := fields.Get("<<"); ok {
		c.add("hidden_text", Warning, f.Line, "A YAML merge key brings in keys that were not checked; write them out.")
	}
}

func (c *checker) inlineCommands() {
	if !strings.Contains(c.text, "!`") && !strings.Contains(c.text, "`!") {
		return
	}
	position := lines{text: c.text}
	for _, at := range inlineCommand.FindAllStringSubmatchIndex(c.text, -1) {
		start, end := max(at[2], at[4]), max(at[3], at[5])
		c.add("skill_command", Warning, position.at(start), "An agent's client runs this command when it loads the file: %s.", excerpt(c.text[start:end]))
	}
}
