package opaque

import (
	"regexp"

	"anteroom/config/textfile"
)

// MaxLFSPointerBytes is the most that a Git LFS pointer has.
const MaxLFSPointerBytes = 1024

var lfsPointer = regexp.MustCompile(`\Aversion https://(?:git-lfs|hawser)\.github\.com/spec/v1\r?\n(?:ext-.*\n)*oid sha256:[0-9a-f]{64}\r?\nsize \d+\s*\z`)

// IsLFSPointer reports whether content is what Git LFS stores in place of a file.
func IsLFSPointer(content []byte) bool {
	return len(content) <= MaxLFSPointerBytes && lfsPointer.Match(textfile.TrimMark(content))
}
