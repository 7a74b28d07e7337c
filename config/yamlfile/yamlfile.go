// Package yamlfile reads a YAML file that people write. It goes node by node rather
// than into structs, so that every fault has its line and none hides the next.
package yamlfile

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"strconv"

	"go.yaml.in/yaml/v3"
)

// File says how one file is read.
type File struct {
	// Name starts a value's Where.
	Name string
	// MaxValues bounds the file with its aliases expanded.
	MaxValues int
	// OnFault is given each value that is wrong.
	OnFault func(at Value, problem string)
}

// Why a file has no values.
var (
	ErrEmpty          = errors.New("is empty")
	ErrSecondDocument = errors.New("starts a second document")
	ErrTooManyValues  = errors.New("expands to too many values, or an alias contains itself")
)

// Parse returns the top value of UTF-8 text. With an error, which is the parser's
// unless it is one of this package's, the value has only the line at fault.
func (f File) Parse(text []byte) (Value, error) {
	top := Value{file: &f, Line: 1}
	var root *yaml.Node
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			break
		}
		switch {
		case err != nil:
			top.Line = lineOf(err)
			return top, err
		case root == nil:
			root = document.Content[0]
		case document.Content[0].Value+document.Content[0].Tag != "!!null":
			top.Line = document.Line
			return top, ErrSecondDocument
		}
	}
	if root == nil {
		return top, ErrEmpty
	}
	budget := f.MaxValues
	if over := firstPastLimits(root, &budget, 0); over != nil {
		top.Line = over.Line
		return top, ErrTooManyValues
	}
	return top.child(root, root.Line, ""), nil
}

var linePrefix = regexp.MustCompile(`^yaml: line (\d+):`)

// lineOf reads the line from the parser's message, which is the only place that has it.
func lineOf(err error) int {
	if m := linePrefix.FindStringSubmatch(err.Error()); m != nil {
		line, _ := strconv.Atoi(m[1]) // digits
		return line
	}
	return 1
}

func firstPastLimits(node *yaml.Node, budget *int, depth int) (over *yaml.Node) {
	const maxDepth = 64
	*budget--
	if *budget < 0 || depth > maxDepth || node.Alias != nil && firstPastLimits(node.Alias, budget, depth+1) != nil {
		return node
	}
	for _, child := range node.Content {
		if over = firstPastLimits(child, budget, depth+1); over != nil {
			break
		}
	}
	return over
}
