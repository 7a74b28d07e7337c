// Package frontmatter reads the YAML at the top of a document.
//
// Findings, review pages, the search index and the dependency graph all read it
// here, so they agree on where it ends and what it says. A byte order mark, CRLF
// and spaces after a fence change nothing. Aliases are never expanded, so cost
// follows the size of the text.
package frontmatter

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"sort"
	"strconv"

	"go.yaml.in/yaml/v3"

	"anteroom/config/textfile"
)

// Limits on front matter.
const (
	MaxBytes = 32 << 10
	MaxDepth = 32
)

// Memory bounds what reading the front matter of a document of that size needs, the document included.
func Memory(size int64) int64 { return 16<<10 + size + 200*min(size, MaxBytes) }

// Block is where a document's front matter lies.
type Block struct {
	// YAML is the text between the fences. It starts on line 2.
	YAML []byte
	// End is the offset of the document's body.
	End int
	// Unclosed is set when there is an opening fence and no other. Such a
	// document has no front matter.
	Unclosed bool
}

// Find locates the front matter. Without any, the body starts after the byte
// order mark.
func Find(content []byte) (block Block, found bool) {
	text := textfile.TrimMark(content)
	block.End = len(content) - len(text)
	start, at := 0, block.End
	for line := range bytes.Lines(text) {
		fence := string(bytes.TrimRight(line, " \t\r\n")) == "---"
		switch {
		case start == 0 && !fence:
			return block, false
		case start == 0:
			start = at + len(line)
		case fence:
			return Block{YAML: content[start:at], End: at + len(line)}, true
		}
		at += len(line)
	}
	block.Unclosed = start > 0
	return block, false
}

// Error is a mistake in front matter, at a line of the document.
type Error struct {
	Line   int
	Reason string
}

func (e *Error) Error() string { return fmt.Sprintf("line %d: %s", e.Line, e.Reason) }

// Field is one key of a map.
type Field struct {
	Key string
	// Line is the key's line in the document.
	Line int

	value  *yaml.Node
	offset int
}

// Fields is a map, in the order it was written.
type Fields []Field

// Get returns the first of keys that is present.
func (fs Fields) Get(keys ...string) (Field, bool) {
	for _, key := range keys {
		for _, f := range fs {
			if f.Key == key {
				return f, true
			}
		}
	}
	return Field{}, false
}

// Text returns the value if it is neither a list, a map nor null.
func (f Field) Text() (string, bool) {
	if f.value == nil || f.value.Kind != yaml.ScalarNode || f.value.Tag == "!!null" {
		return "", false
	}
	return f.value.Value, true
}

// Fields returns the value's keys, if it is a map.
func (f Field) Fields() Fields {
	if f.value == nil || f.value.Kind != yaml.MappingNode {
		return nil
	}
	fields := make(Fields, 0, len(f.value.Content)/2)
	for i := 0; i+1 < len(f.value.Content); i += 2 {
		key := f.value.Content[i]
		fields = append(fields, Field{resolve(key).Value, key.Line + f.offset, resolve(f.value.Content[i+1]), f.offset})
	}
	return fields
}

// Items returns the value's items, which have no keys, if it is a list.
func (f Field) Items() Fields {
	if f.value == nil || f.value.Kind != yaml.SequenceNode {
		return nil
	}
	items := make(Fields, len(f.value.Content))
	for i, item := range f.value.Content {
		items[i] = Field{"", item.Line + f.offset, resolve(item), f.offset}
	}
	return items
}

func resolve(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

// Parse reads the block. Its error is an *Error.
func (b Block) Parse() (Fields, error) { return parse(b.YAML, 1) }

// ParseFile reads a small file that is all YAML, within the same limits.
func ParseFile(content []byte) (Fields, error) { return parse(content, 0) }

// parse reads YAML that has offset lines before it in its document.
func parse(text []byte, offset int) (Fields, error) {
	if len(text) > MaxBytes {
		return nil, &Error{offset, fmt.Sprintf("front matter is limited to %d bytes", MaxBytes)}
	}
	root, err := decode(text)
	switch {
	case err != nil:
		line, reason := locate(text, err)
		return nil, &Error{line + offset, reason}
	case root == nil:
		return nil, nil
	case root.Kind != yaml.MappingNode:
		return nil, &Error{root.Line + offset, `front matter must be a map of "key: value" lines`}
	}
	if err := check(root, 1); err != nil {
		err.Line += offset
		return nil, err
	}
	return Field{value: root, offset: offset}.Fields(), nil
}

func decode(text []byte) (*yaml.Node, error) {
	var first, second yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	err := decoder.Decode(&first)
	if errors.Is(err, io.EOF) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	if err := decoder.Decode(&second); !errors.Is(err, io.EOF) {
		return nil, errors.New("text follows the end of the YAML document")
	}
	return first.Content[0], nil
}

var errorText = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)`)

// locate finds the line of a YAML error. The library names the line where the
// enclosing value began, or the one before, or none; so look from there for the
// shortest beginning of the text that fails in the same way.
func locate(text []byte, err error) (line int, reason string) {
	parts := errorText.FindStringSubmatch(err.Error())
	named, _ := strconv.Atoi(parts[1]) // 0 if it names none
	var ends []int
	end := 0
	for line := range bytes.Lines(text) {
		end += len(line)
		ends = append(ends, end)
	}
	from := min(max(named-1, 0), len(ends)-1)
	return from + 1 + sort.Search(len(ends)-from-1, func(i int) bool {
		_, err := decode(text[:ends[from+i]])
		return err != nil && errorText.FindStringSubmatch(err.Error())[2] == parts[2]
	}), parts[2]
}

// check refuses deep nesting, and repeated keys, which clients resolve differently.
func check(n *yaml.Node, depth int) *Error {
	if depth > MaxDepth {
		return &Error{n.Line, fmt.Sprintf("front matter is limited to %d levels of nesting", MaxDepth)}
	}
	seen := map[string]bool{}
	for i, child := range n.Content {
		if key := resolve(child); n.Kind == yaml.MappingNode && i%2 == 0 && key.Kind == yaml.ScalarNode {
			if seen[key.Value] {
				return &Error{child.Line, fmt.Sprintf("the key %.40q is given twice", key.Value)}
			}
			seen[key.Value] = true
		}
		if err := check(child, depth+1); err != nil {
			return err
		}
	}
	return nil
}
