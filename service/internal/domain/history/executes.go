package history

import (
	"slices"
	"strings"

	"anteroom/service/internal/domain/layout"
	"anteroom/service/internal/git/gitstore"
	"anteroom/service/internal/text/findings"
	"anteroom/service/internal/text/opaque"
)

// executesKey names all that decides whether a file runs.
type executesKey struct {
	path, targets string
	version       gitstore.Version
	manifest      bool
}

// Executes gives the first few reasons for which a review would take a file as executable,
// or nil. The result is remembered and shared: never change it.
func Executes(tx *gitstore.Tx, l *layout.Layout, path string, v gitstore.Version) (reasons []string, err error) {
	const entryBytes, mostReasons = 256, 3
	targets := l.TargetsOf(path)
	key := executesKey{path, strings.Join(targets, "\x00"), v, l.IsManifest(path)}
	if known, ok := tx.Job().Cached(key); ok {
		return known.([]string), nil
	}
	memory := func(size int64) int64 { return max(findings.Memory(size), opaque.Memory(size)) }
	err = Examine(tx, memory, []gitstore.Version{v}, func(contents [][]byte) error {
		f := findings.File{Path: path, After: contents[0], Executable: v.Mode == gitstore.Executable, Manifest: key.manifest, OpaqueAfter: OpaqueOf(tx, path, v, contents[0])}
		if f.Unread = len(f.After) > layout.MaxTextBytes; f.Unread { // as in a review: findings.Memory does not hold for it
			f.After = []byte{}
		}
		bytes := entryBytes + len(path) + len(key.targets)
		for _, found := range findings.Check(f, findings.Env{Targets: func(string) []string { return targets }}) {
			if found.Executes && len(reasons) < mostReasons && !slices.Contains(reasons, found.Message) {
				reasons, bytes = append(reasons, found.Message), bytes+len(found.Message)
			}
		}
		switch {
		case reasons != nil || !f.IsScript():
		case f.Unread:
			reasons = []string{"It is too large to be checked, so it counts as a script."}
		default:
			reasons = []string{"It is a script or a program."}
		}
		tx.Job().Cache(key, reasons, int64(bytes))
		return nil
	})
	return reasons, err
}
