package settings

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"anteroom/config/textfile"
)

// maxBrackets bounds how deep the parser, which has no limit of its own, can recurse.
const maxBrackets = 100_000

// parseJSON takes comments and trailing commas. The value is null if text has none.
func parseJSON(text []byte) (hujson.Value, error) {
	if bytes.Count(text, []byte("{"))+bytes.Count(text, []byte("[")) > maxBrackets {
		return hujson.Value{}, fmt.Errorf("it has more than %d brackets", maxBrackets)
	}
	// The parser wants a comment's line to end, and overwrites what it standardizes.
	root, err := hujson.Parse(slices.Concat(text, []byte("\n")))
	switch {
	case err == nil && root.Value.Kind() != '{':
		return root, errors.New("it is not a JSON object")
	case err == nil:
		return root, nil
	case hujson.Extra(slices.Concat(text, []byte("\n"))).IsValid():
		return hujson.Value{}, nil
	}
	// The rest of the parser's message quotes the file.
	place, _, _ := strings.Cut(strings.TrimPrefix(err.Error(), "hujson: "), ":")
	return root, fmt.Errorf("it is not valid JSON at %s", place)
}

func decodeJSON(text []byte) (settings table, _ error) {
	root, err := parseJSON(text)
	if err != nil || root.Value == nil {
		return nil, err
	}
	root.Standardize()
	decoder := json.NewDecoder(bytes.NewReader(root.Pack()))
	decoder.UseNumber()
	if decoder.Decode(&settings) != nil {
		return nil, errors.New("it is nested too deeply")
	}
	return settings, nil
}

// addJSON adds value below keys, in objects that are made as needed. If value is an
// array, its elements join those that are there. It only inserts bytes.
func addJSON(content []byte, keys []string, value string) ([]byte, error) {
	text := textfile.TrimMark(content)
	root, err := parseJSON(text)
	if err != nil {
		return nil, err
	} else if root.Value == nil {
		return addJSON([]byte(endLine(content)+"{}"+lineEnd(content)), keys, value)
	}
	into, item := root, strings.TrimSuffix(strings.TrimPrefix(value, "["), "]")
	for i, key := range keys {
		object, ok := into.Value.(*hujson.Object)
		if !ok {
			return nil, fmt.Errorf("%q in it is not an object", keys[i-1])
		}
		named := slices.DeleteFunc(slices.Clone(object.Members), func(m hujson.ObjectMember) bool { return m.Name.Value.(hujson.Literal).String() != key })
		if len(named) == 0 {
			item = member(keys[i:], value)
			break
		} else if len(named) > 1 {
			return nil, fmt.Errorf("it has %q twice", key)
		} else if into = named[0].Value; i == len(keys)-1 && (into.Value.Kind() != '[' || value[0] != '[') {
			return nil, fmt.Errorf("%q in it has a value of the wrong kind", key)
		}
	}
	return slices.Concat(content[:len(content)-len(text)], insert(text, root, into, item)), nil
}

// member writes `"a":{"b":value}` for the keys a and b.
func member(keys []string, value string) string {
	if len(keys) > 1 {
		value = "{" + member(keys[1:], value) + "}"
	}
	return fmt.Sprintf("%q:%s", keys[0], value)
}

// insert makes item the last in an object or array, laid out like its neighbours.
func insert(text []byte, root, into hujson.Value, item string) []byte {
	closing := into.EndOffset - 1
	start, last := lastItem(into)
	end, unit := lineEnd(text), "  "
	if at, _ := lastItem(root); at > 0 {
		unit = cmp.Or(indentAt(text, at), unit)
	}
	outer := indentAt(text, into.StartOffset)
	indent := outer + unit
	if last != nil && bytes.ContainsRune(text[into.StartOffset:start], '\n') {
		indent = indentAt(text, start)
	}

	// It goes after all comments, which so stay beside what they are about.
	at := len(bytes.TrimRight(text[:closing], " \t\r\n"))
	comma := at
	var before, after string
	if last != nil && last.AfterExtra != nil {
		after = ","
	} else if last != nil {
		comma, before = last.EndOffset, ","
	}
	switch lineBreak := bytes.Index(text[at:closing], []byte("\n")); {
	case lineBreak >= 0:
		at = len(bytes.TrimSuffix(text[:at+lineBreak], []byte("\r")))
		item = end + indent + layOut(item, indent, unit, end)
	case last == nil:
		item = end + indent + layOut(item, indent, unit, end) + end + outer
	}
	return slices.Concat(text[:comma], []byte(before), text[comma:at], []byte(item+after), text[at:])
}

// lastItem returns where the last member or element starts, and its value, which is nil if there is none.
func lastItem(container hujson.Value) (int, *hujson.Value) {
	if object, ok := container.Value.(*hujson.Object); ok && len(object.Members) > 0 {
		last := &object.Members[len(object.Members)-1]
		return last.Name.StartOffset, &last.Value
	} else if array, ok := container.Value.(*hujson.Array); ok && len(array.Elements) > 0 {
		last := &array.Elements[len(array.Elements)-1]
		return last.StartOffset, last
	}
	return 0, nil
}

// indentAt is the indentation of the line that holds an offset.
func indentAt(text []byte, offset int) string {
	line := text[bytes.LastIndexByte(text[:offset], '\n')+1 : offset]
	return string(line[:len(line)-len(bytes.TrimLeft(line, " \t"))])
}

// layOut spreads one of our own members or elements over lines.
func layOut(item, indent, unit, end string) string {
	var out bytes.Buffer
	if name, value, _ := strings.Cut(item, ":"); item[0] == '"' {
		out.WriteString(name + ": ")
		item = value
	}
	_ = json.Indent(&out, []byte(item), indent, unit) // it is valid
	return strings.ReplaceAll(out.String(), "\n", end)
}

// isStrictJSON reports whether content has neither comments nor trailing commas.
func isStrictJSON(content []byte) bool { return json.Valid(textfile.TrimMark(content)) }
