package config

import (
	"errors"
	"fmt"
	"strings"

	"anteroom/config/textfile"
	"anteroom/config/yamlfile"
)

// maxYAMLNodes bounds the tenants file with its aliases expanded.
const maxYAMLNodes = 2_000_000

// value is one place in the tenants file.
type value = yamlfile.Value

// document parses the file that the variable name points at.
func (l *loader) document(name string, data []byte) (value, bool) {
	if err := textfile.CheckUTF8(data); err != nil {
		l.fault(name, "names a file that %v", err)
		return value{}, false
	}
	record := func(at value, problem string) { l.fault(at.Where(), "%s", problem) }
	top, err := yamlfile.File{Name: name, MaxValues: maxYAMLNodes, OnFault: record}.Parse(data)
	switch {
	case errors.Is(err, yamlfile.ErrEmpty):
		l.fault(name, "names an empty file; list the tenants in it")
	case errors.Is(err, yamlfile.ErrSecondDocument):
		l.fault(fmt.Sprintf("%s line %d", name, top.Line), "starts a second document; put every tenant in one list")
	case errors.Is(err, yamlfile.ErrTooManyValues):
		l.fault(name, "expands to more than %d values, or an alias contains itself; simplify its aliases", maxYAMLNodes)
	case err != nil:
		l.fault(name, "is not YAML or JSON (%s); check the indentation and quotes there, and look for tabs, no-break spaces and comments that do not start with #", strings.TrimPrefix(err.Error(), "yaml: "))
	}
	return top, err == nil
}
