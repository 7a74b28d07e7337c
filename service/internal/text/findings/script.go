package findings

import (
	"bytes"
	"cmp"

	"anteroom/config/textfile"
	"anteroom/service/api"
	"anteroom/service/internal/text/opaque"
)

// IsScript reports whether either side of a change is code, by its mode, its name, its first
// line or its format, wherever it lies. Text that was not read could be.
func (f File) IsScript() bool {
	code := func(name string, content []byte) bool {
		return content != nil && (opaque.NamesScript(name) || bytes.HasPrefix(textfile.TrimMark(content), []byte("#!")))
	}
	runs := func(d *api.Opaque) bool { return d != nil && d.Runs != "" }
	return f.Executable || f.WasExecutable || f.unreadText() || runs(f.OpaqueBefore) || runs(f.OpaqueAfter) ||
		code(f.Path, f.After) || code(cmp.Or(f.OldPath, f.Path), f.Before)
}
