package policy

import (
	"path"
	"regexp"
	"strings"
)

// plainStart matches the words at the start of a script that a shell takes as they are.
var plainStart = regexp.MustCompile(`^\s*((?:[\pL\pN_./+@:,-]+(?:[ \t]+|$))*(?:[\pL\pN_./+@:,-]+[;|&<>\n])?)`)

// FirstWords returns a command's program and first arguments. It looks inside "sh -c",
// as far as that takes no shell.
func FirstWords(command []string) []string {
	if len(command) < 3 || command[1] != "-c" || path.Base(command[0]) != "sh" && path.Base(command[0]) != "bash" {
		return command
	}
	return strings.Fields(strings.TrimRight(plainStart.FindStringSubmatch(command[2])[1], ";|&<>"))
}
