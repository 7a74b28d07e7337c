package frontmatter

import (
	"bytes"
	"path"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"anteroom/config/textfile"
)

// MaxDependencies is how many of a document's dependencies count.
const MaxDependencies = 80

var (
	documentID  = regexp.MustCompile(`^[a-z0-9]+(-[a-z0-9]+)*(\.[a-z0-9]+(-[a-z0-9]+)*)+$`)
	htmlOpening = regexp.MustCompile(`^\s*(?i:<!doctype[^>]*>)\s*<!--[ \t]*context-room-metadata[ \t]*\r?\n`)
)

// ValidID reports whether id can name a document.
func ValidID(id string) bool { return documentID.MatchString(id) }

// MayDeclare reports whether a file of that name can have an id or dependencies.
func MayDeclare(name string) bool { return isHTML(name) || hasExtension(name, ".md", ".mdx") }

func isHTML(name string) bool { return hasExtension(name, ".html", ".htm") }

func hasExtension(name string, extensions ...string) bool {
	return slices.Contains(extensions, strings.ToLower(path.Ext(name)))
}

// Mention is a document id as it was written, valid or not.
type Mention struct {
	ID   string
	Line int
}

// Declaration is a document's id and the ids that it depends on.
type Declaration struct {
	// ID has line 0 if there is none.
	ID        Mention
	DependsOn []Mention
}

// Dependencies returns a document's id and the ids that it depends on. What is
// malformed is left out; findings tell the author.
func Dependencies(name string, content []byte) (id string, dependsOn []string) {
	d, _ := Declared(name, content) // invalid front matter declares nothing
	if ValidID(d.ID.ID) {
		id = d.ID.ID
	}
	for _, m := range d.DependsOn {
		if len(dependsOn) < MaxDependencies && ValidID(m.ID) && !slices.Contains(dependsOn, m.ID) {
			dependsOn = append(dependsOn, m.ID)
		}
	}
	return id, dependsOn
}

// Declared reads a document's declaration as written. Its error is an *Error.
func Declared(name string, content []byte) (Declaration, error) {
	text, offset := metadata(name, content)
	if !bytes.Contains(text, []byte("context")) {
		return Declaration{}, nil
	}
	fields, err := parse(text, offset)
	return fields.Declaration(), err
}

func metadata(name string, content []byte) (text []byte, offset int) {
	switch {
	case isHTML(name):
		content = textfile.TrimMark(content)
		opening := htmlOpening.Find(content)
		if text, _, closed := bytes.Cut(content[len(opening):], []byte("-->")); opening != nil && closed {
			return text, bytes.Count(opening, []byte("\n"))
		}
	case MayDeclare(name):
		block, _ := Find(content)
		return block.YAML, 1
	}
	return nil, 0
}

// Declaration reads the context_room map.
func (fs Fields) Declaration() Declaration {
	var d Declaration
	contextRoom, _ := fs.Get("context_room", "contextRoom")
	fields := contextRoom.Fields()
	if id, ok := fields.Get("id"); ok {
		text, _ := id.Text()
		d.ID = Mention{strings.TrimSpace(text), id.Line}
	}
	list, ok := fields.Get("depends_on", "dependsOn")
	if text, isText := list.Text(); isText {
		for id := range strings.SplitSeq(text, ",") {
			if id = strings.TrimSpace(id); id != "" {
				d.DependsOn = append(d.DependsOn, Mention{id, list.Line})
			}
		}
	} else if ok {
		for _, item := range list.value.Content {
			m := Mention{Line: item.Line + list.offset}
			if list.value.Kind == yaml.SequenceNode {
				m.ID = strings.TrimSpace(resolve(item).Value)
			}
			d.DependsOn = append(d.DependsOn, m)
		}
	}
	return d
}
