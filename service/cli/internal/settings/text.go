package settings

import (
	"bytes"
	"errors"
	"fmt"
	"path"
	"regexp"

	"anteroom/config/textfile"
)

// table is a JSON object or a TOML table.
type table = map[string]any

// lookup follows keys down nested tables. It returns nil if they lead nowhere.
func lookup(value any, keys ...string) any {
	for _, key := range keys {
		inner, _ := value.(table)
		value = inner[key]
	}
	return value
}

func isTOML(name string) bool { return path.Ext(name) == ".toml" }

var conflictMarker = regexp.MustCompile(`(?m)^<{7} `)

// decode reads a settings file. An empty one has no settings.
func decode(name string, content []byte) (table, error) {
	text := textfile.TrimMark(content)
	if bytes.IndexByte(text, 0) >= 0 {
		return nil, errors.New("it has NUL bytes, as UTF-16 does; save it as UTF-8")
	} else if err := textfile.CheckUTF8(text); err != nil {
		return nil, fmt.Errorf("it %w", err)
	}
	read := decodeJSON
	if isTOML(name) {
		read = decodeTOML
	}
	settings, err := read(text)
	if err != nil && conflictMarker.Match(text) {
		return nil, errors.New("it has a merge conflict")
	}
	return settings, err
}

// lineEnd is that of the first line.
func lineEnd(content []byte) string {
	if line, _, _ := bytes.Cut(content, []byte("\n")); bytes.HasSuffix(line, []byte("\r")) {
		return "\r\n"
	}
	return "\n"
}

// endLine ends the last line, unless there is none or it has an end.
func endLine(content []byte) string {
	if text := textfile.TrimMark(content); len(text) == 0 || bytes.HasSuffix(text, []byte("\n")) {
		return string(content)
	}
	return string(content) + lineEnd(content)
}
