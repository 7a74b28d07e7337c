package settings

import (
	"errors"
	"fmt"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"anteroom/config/textfile"
)

func decodeTOML(text []byte) (settings table, _ error) {
	err := toml.Unmarshal(text, &settings)
	if at, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, column := at.Position()
		return nil, fmt.Errorf("it is not valid TOML at line %d, column %d", line, column)
	} else if err != nil {
		return nil, errors.New("it is not valid TOML: a key or a table is defined twice")
	}
	return settings, nil
}

// appendTOML adds a table, given as its lines, at the end.
func appendTOML(content []byte, lines string) ([]byte, error) {
	if len(textfile.TrimMark(content)) > 0 {
		lines = "\n" + lines
	}
	edited := []byte(endLine(content) + strings.ReplaceAll(lines+"\n", "\n", lineEnd(content)))
	if _, err := decodeTOML(textfile.TrimMark(edited)); err != nil {
		return nil, errors.New("its servers are an inline table, or no table, so none can be added at its end")
	}
	return edited, nil
}
