package yamlfile

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"
	"go.yaml.in/yaml/v3"
)

// Value is one place in a file. Reading an absent value gives the zero value and no fault.
type Value struct {
	file *File
	Node *yaml.Node // nil when absent
	Line int
	Path string // such as tenants[0].members[2].role
}

func (v Value) child(node *yaml.Node, line int, step string) Value {
	if node != nil && node.Alias != nil {
		node = node.Alias
	}
	return Value{v.file, node, line, strings.TrimPrefix(v.Path+step, ".")}
}

// Present reports whether the file has the value.
func (v Value) Present() bool { return v.Node != nil }

// Blank reports whether the value is absent, or is a key with nothing after it.
func (v Value) Blank() bool { return v.Node == nil || v.Node.Tag == "!!null" }

// Where names the file, the line and the key.
func (v Value) Where() string {
	if v.Path == "" {
		return fmt.Sprintf("%s line %d", v.file.Name, v.Line)
	}
	return fmt.Sprintf("%s line %d (%s)", v.file.Name, v.Line, v.Path)
}

// Fault records what is wrong with the value, in words that follow its name.
func (v Value) Fault(format string, args ...any) { v.file.OnFault(v, fmt.Sprintf(format, args...)) }

// Required records a fault for an absent value, with advice on what to write.
func (v Value) Required(advice string) Value {
	if !v.Present() {
		v.Fault("is required; %s", advice)
	}
	return v
}

// Is reports whether v has that kind, and records a fault if it has another. An empty
// value is a fault too: a remote that a template left blank must not mean "embedded".
func (v Value) Is(kind yaml.Kind, what string) bool {
	switch {
	case !v.Present():
		return false
	case v.Node.Tag == "!!null" || v.Node.Kind == yaml.ScalarNode && strings.TrimSpace(v.Node.Value) == "":
		v.Fault("is empty; give it %s, or remove it", what)
	case v.Node.Kind != kind:
		v.Fault("must be %s", what)
	default:
		return true
	}
	return false
}

// Text returns a scalar as it was written, so that an id such as 007 survives.
func (v Value) Text() (string, bool) {
	if !v.Is(yaml.ScalarNode, "one value") {
		return "", false
	}
	return strings.TrimSpace(v.Node.Value), true
}

// Boolean is false when the value is absent.
func (v Value) Boolean() (b bool) {
	if v.Is(yaml.ScalarNode, "true or false") && v.Node.Decode(&b) != nil {
		v.Fault("must be true or false")
	}
	return b
}

// Count returns a whole number above zero, or fallback when it is absent.
func (v Value) Count(fallback int64) int64 {
	text, ok := v.Text()
	if !ok {
		return fallback
	}
	n, err := strconv.ParseInt(strings.ReplaceAll(text, "_", ""), 10, 64)
	if err != nil || n <= 0 {
		v.Fault("must be a whole number above 0, without a unit")
	}
	return n
}

// IsList reports whether the value is a list, and records no fault.
func (v Value) IsList() bool { return v.Present() && v.Node.Kind == yaml.SequenceNode }

// List returns the items of a list.
func (v Value) List() (items []Value) {
	if !v.Is(yaml.SequenceNode, "a list") {
		return nil
	}
	for i, node := range v.Node.Content {
		items = append(items, v.child(node, node.Line, fmt.Sprintf("[%d]", i)))
	}
	return items
}

// NonEmptyList is List for a key that makes no sense without items.
func (v Value) NonEmptyList(advice string) []Value {
	if v.Required(advice).IsList() && len(v.Node.Content) == 0 {
		v.Fault("is empty; %s", advice)
	}
	return v.List()
}

// Mapping hands out its keys, and remembers which were asked for.
type Mapping struct {
	Value
	Keys   []string // in the file's order
	values map[string]Value
	asked  []string
}

// Mapping reads keys with values, and those that it merges in. A repeated key is a fault.
func (v Value) Mapping() (*Mapping, bool) {
	if !v.Is(yaml.MappingNode, "keys with values") {
		return nil, false
	}
	m := &Mapping{Value: v, values: map[string]Value{}}
	var merges []Value
	for pair := range slices.Chunk(v.Node.Content, 2) {
		key := pair[0].Value
		child := v.child(pair[1], pair[0].Line, "."+printable(key))
		first, repeated := m.values[key]
		switch {
		case pair[0].Tag == "!!merge" && child.Node.Kind == yaml.SequenceNode:
			merges = append(merges, child.List()...)
		case pair[0].Tag == "!!merge":
			merges = append(merges, child)
		case repeated:
			child.Fault("is already set on line %d; remove one", first.Line)
		default:
			m.add(key, child)
		}
	}
	for _, source := range merges {
		source.Path = v.Path
		m.inherit(source)
	}
	return m, true
}

func (m *Mapping) add(key string, v Value) { m.Keys, m.values[key] = append(m.Keys, key), v }

func (m *Mapping) inherit(source Value) {
	merged, ok := source.Mapping()
	if !ok {
		return
	}
	for _, key := range merged.Keys {
		if _, overridden := m.values[key]; !overridden {
			m.add(key, merged.values[key])
		}
	}
}

// Get takes a key. An absent one has the line of its mapping.
func (m *Mapping) Get(key string) Value {
	m.asked = append(m.asked, key)
	if v, ok := m.values[key]; ok {
		return v
	}
	return m.child(nil, m.Line, "."+key)
}

// RefuseUnknownKeys records a fault for every key that Get was not asked for.
func (m *Mapping) RefuseUnknownKeys() {
	for _, key := range m.Keys {
		if !slices.Contains(m.asked, key) {
			m.values[key].Fault("is unknown; did you mean %s? Otherwise remove it", Closest(key, m.asked))
		}
	}
}

// printable escapes a key, so that its fault sends no control character to a terminal.
func printable(key string) string {
	text := strconv.Quote(key[:min(len(key), 100)])
	return text[1 : len(text)-1]
}

// Closest returns the known name that is most like a mistyped one.
func Closest(name string, known []string) (best string) {
	name = strings.ToLower(name[:min(len(name), 100)])
	least := -1
	for _, candidate := range known {
		distance := levenshtein.ComputeDistance(name, strings.ToLower(candidate))
		if least < 0 || distance < least {
			best, least = candidate, distance
		}
	}
	return best
}
