package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"anteroom/config/textfile"

	"go.yaml.in/yaml/v3"
)

// maxYAMLNodes bounds the tenants file with its aliases expanded.
const maxYAMLNodes = 2_000_000

// value is one place in the tenants file. It is read node by node rather than
// into structs, so that every fault has its line and none hides the next.
// Reading an absent value gives the zero value and no fault.
type value struct {
	l    *loader
	node *yaml.Node // nil when absent
	line int
	path string // such as tenants[0].members[2].role
}

// document parses the file that the variable name points at.
func (l *loader) document(name string, data []byte) (value, bool) {
	if err := textfile.CheckUTF8(data); err != nil {
		l.fault(name, "names a file that %v", err)
		return value{}, false
	}
	var root, second yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	err := decoder.Decode(&root)
	if errors.Is(err, io.EOF) {
		l.fault(name, "names an empty file; list the tenants in it")
		return value{}, false
	}
	if err == nil {
		err = decoder.Decode(&second)
	}
	budget := maxYAMLNodes
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		l.fault(name, "is not YAML or JSON (%s); check the indentation and quotes there, and look for tabs, no-break spaces and comments that do not start with #", strings.TrimPrefix(err.Error(), "yaml: "))
	case err == nil && second.Content[0].Value+second.Content[0].Tag != "!!null":
		l.fault(fmt.Sprintf("%s line %d", name, second.Line), "starts a second document; put every tenant in one list")
	case !withinLimits(&root, &budget, 0):
		l.fault(name, "expands to more than %d values, or an alias contains itself; simplify its aliases", maxYAMLNodes)
	default:
		return value{l: l}.child(root.Content[0], root.Content[0].Line, ""), true
	}
	return value{}, false
}

func withinLimits(node *yaml.Node, budget *int, depth int) bool {
	const maxDepth = 64
	if *budget--; *budget < 0 || depth > maxDepth {
		return false
	}
	if node.Alias != nil {
		return withinLimits(node.Alias, budget, depth+1)
	}
	return !slices.ContainsFunc(node.Content, func(n *yaml.Node) bool { return !withinLimits(n, budget, depth+1) })
}

func (v value) child(node *yaml.Node, line int, step string) value {
	if node != nil && node.Alias != nil {
		node = node.Alias
	}
	return value{v.l, node, line, strings.TrimPrefix(v.path+step, ".")}
}

func (v value) present() bool { return v.node != nil }

func (v value) where() string {
	if v.path == "" {
		return fmt.Sprintf("%s line %d", tenantsVariable, v.line)
	}
	return fmt.Sprintf("%s line %d (%s)", tenantsVariable, v.line, v.path)
}

func (v value) fault(format string, args ...any) { v.l.fault(v.where(), format, args...) }

// required records a fault for an absent value, with advice on what to write.
func (v value) required(advice string) value {
	if !v.present() {
		v.fault("is required; %s", advice)
	}
	return v
}

// is reports whether v has that kind, and records a fault if it has another. An empty
// value is a fault too: a remote that a template left blank must not mean "embedded".
func (v value) is(kind yaml.Kind, what string) bool {
	switch {
	case !v.present():
		return false
	case v.node.Tag == "!!null" || v.node.Kind == yaml.ScalarNode && strings.TrimSpace(v.node.Value) == "":
		v.fault("is empty; give it %s, or remove it", what)
	case v.node.Kind != kind:
		v.fault("must be %s", what)
	default:
		return true
	}
	return false
}

// text returns a scalar as it was written, so that an id such as 007 survives.
func (v value) text() (string, bool) {
	if !v.is(yaml.ScalarNode, "one value") {
		return "", false
	}
	return strings.TrimSpace(v.node.Value), true
}

func (v value) boolean() (b bool) {
	if v.is(yaml.ScalarNode, "true or false") && v.node.Decode(&b) != nil {
		v.fault("must be true or false")
	}
	return b
}

// count returns a whole number above zero, or fallback when it is absent.
func (v value) count(fallback int64) int64 {
	text, ok := v.text()
	if !ok {
		return fallback
	}
	n, err := strconv.ParseInt(strings.ReplaceAll(text, "_", ""), 10, 64)
	if err != nil || n <= 0 {
		v.fault("must be a whole number above 0, without a unit")
	}
	return n
}

func (v value) list() (items []value) {
	if !v.is(yaml.SequenceNode, "a list") {
		return nil
	}
	for i, node := range v.node.Content {
		items = append(items, v.child(node, node.Line, fmt.Sprintf("[%d]", i)))
	}
	return items
}

// nonEmptyList is list for a key that makes no sense without items.
func (v value) nonEmptyList(advice string) []value {
	if v.required(advice).present() && v.node.Kind == yaml.SequenceNode && len(v.node.Content) == 0 {
		v.fault("is empty; %s", advice)
	}
	return v.list()
}

// mapping hands out its keys, and remembers which were asked for.
type mapping struct {
	value
	keys   []string // in the file's order
	values map[string]value
	asked  []string
}

func (v value) mapping() (*mapping, bool) {
	if !v.is(yaml.MappingNode, "keys with values") {
		return nil, false
	}
	m := &mapping{value: v, values: map[string]value{}}
	var merges []value
	for pair := range slices.Chunk(v.node.Content, 2) {
		key := pair[0].Value
		child := v.child(pair[1], pair[0].Line, "."+printable(key))
		first, repeated := m.values[key]
		switch {
		case pair[0].Tag == "!!merge" && child.node.Kind == yaml.SequenceNode:
			merges = append(merges, child.list()...)
		case pair[0].Tag == "!!merge":
			merges = append(merges, child)
		case repeated:
			child.fault("is already set on line %d; remove one", first.line)
		default:
			m.add(key, child)
		}
	}
	for _, source := range merges {
		source.path = v.path
		m.inherit(source)
	}
	return m, true
}

func (m *mapping) add(key string, v value) { m.keys, m.values[key] = append(m.keys, key), v }

func (m *mapping) inherit(source value) {
	merged, ok := source.mapping()
	if !ok {
		return
	}
	for _, key := range merged.keys {
		if _, overridden := m.values[key]; !overridden {
			m.add(key, merged.values[key])
		}
	}
}

// get takes a key. An absent one has the line of its mapping.
func (m *mapping) get(key string) value {
	m.asked = append(m.asked, key)
	if v, ok := m.values[key]; ok {
		return v
	}
	return m.child(nil, m.line, "."+key)
}

// refuseUnknownKeys records a fault for every key that get was not asked for.
func (m *mapping) refuseUnknownKeys() {
	for _, key := range m.keys {
		if !slices.Contains(m.asked, key) {
			m.values[key].fault("is unknown; did you mean %s? Otherwise remove it", closestName(key, m.asked))
		}
	}
}

// printable escapes a key, so that its fault sends no control character to a terminal.
func printable(key string) string {
	text := strconv.Quote(key[:min(len(key), 100)])
	return text[1 : len(text)-1]
}
