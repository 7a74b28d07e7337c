package findings

import (
	"bytes"
	"cmp"
	"path"
	"slices"

	"anteroom/config/textfile"
)

// IsScript reports whether either side of a change is code, by its mode, its name or its
// first line, wherever it lies. A side that was not read could be.
func (f File) IsScript() bool {
	code := func(name string, content []byte) bool {
		return content != nil && (slices.Contains(scriptExtensions, path.Ext(folded(name))) || bytes.HasPrefix(textfile.TrimMark(content), []byte("#!")))
	}
	return f.Executable || f.WasExecutable || f.Unread || code(f.Path, f.After) || code(cmp.Or(f.OldPath, f.Path), f.Before)
}
