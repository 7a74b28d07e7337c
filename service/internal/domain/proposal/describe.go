package proposal

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"path"
	"slices"
	"strings"

	"anteroom/service/api"
	"anteroom/service/internal/domain/history"
	"anteroom/service/internal/domain/layout"
	"anteroom/service/internal/domain/stored"
	"anteroom/service/internal/git/gitstore"
	"anteroom/service/internal/text/findings"
	"anteroom/service/internal/text/merge"
	"anteroom/service/internal/text/opaque"
)

// Past this many pairs of a deleted and an added file, only an unchanged file counts as renamed.
const maxRenamePairs = 100

// Describe presents a proposal's changes to a tree as a reviewer sees them: with
// renames, sizes and findings.
func (rec *Record) Describe(tx *gitstore.Tx, l *layout.Layout, root gitstore.ID, changes []gitstore.Change) ([]stored.ChangedFile, error) {
	sources, err := FindRenames(tx, changes)
	if err != nil {
		return nil, err
	}
	moved := map[string]bool{}
	for _, source := range sources {
		moved[source.Path] = true
	}
	own := l.Writable(rec.Project)
	check := &checker{
		tx: tx, root: root, changes: changes, after: versions(changes),
		everyone: slices.Concat(l.All(), own), project: slices.Concat(l.Readable([]string{rec.Project}), own),
	}
	if err := check.readTargets(l); err != nil {
		return nil, err
	}
	for _, c := range changes {
		if folder, _ := path.Split(c.Path); l.CanWiden(rec.Project) && folder != "" && !check.everyone.Contains(c.Path) {
			check.everyone = append(check.everyone, folder) // the proposal declares it
		}
	}
	namesakes, err := check.namesakeFindings()
	if err != nil {
		return nil, err
	}
	files := make([]stored.ChangedFile, 0, len(changes))
	var people, agents allowance
	for _, c := range changes {
		if moved[c.Path] {
			continue
		}
		f := bare(c)
		if source, ok := sources[c.Path]; ok {
			f.Status, f.OldPath, c.Before = api.Renamed, source.Path, source.Before
		}
		f.WasExecutable = c.Before.Mode == gitstore.Executable // of a rename's source
		if err := check.examine(l, &f, c); err != nil {
			return nil, err
		}
		// Each audience has its own count, as what an agent is shown must not depend on other projects.
		credentials, err := unreadCredentials(tx, c)
		if err != nil {
			return nil, err
		}
		forAgents := append(slices.Clip(f.ForProject().Findings), credentials...)
		f.Findings = append(f.Findings, credentials...)
		if namesake, ok := namesakes[c.Path]; ok {
			f.Findings = append(f.Findings, namesake) // it names another project, so it is for people
		}
		f.Findings, forAgents = people.admit(f.Findings), agents.admit(forAgents)
		if f.ProjectFindings = nil; !slices.Equal(f.Findings, forAgents) {
			f.ProjectFindings = forAgents
		}
		if err := tx.Job().Keep(storedCopies * (stored.FindingsBytes(f.Findings) + stored.FindingsBytes(f.ProjectFindings))); err != nil {
			return nil, err
		}
		files = append(files, f)
	}
	return files, check.err
}

// examine counts a file's lines and gets its findings.
func (c *checker) examine(l *layout.Layout, f *stored.ChangedFile, change gitstore.Change) error {
	sides := []gitstore.Version{change.Before, change.After}
	paths := []string{cmp.Or(f.OldPath, f.Path), f.Path}
	// A description would say more than these files show.
	describes := !slices.ContainsFunc(paths, func(path string) bool { return l.Hides(path) || l.Rewrites(path) })
	var unread [2]bool
	var about [2]*api.Opaque
	for i, side := range sides {
		var err error
		if unread[i], err = history.Oversized(c.tx, side); unread[i] && describes {
			about[i], err = history.Opaque(c.tx, paths[i], side)
		}
		if err != nil {
			return err
		} else if unread[i] {
			sides[i] = gitstore.Version{}
		}
	}
	memory := func(size int64) int64 { return max(findings.Memory(size), merge.Memory(size), opaque.Memory(size)) }
	return history.Examine(c.tx, memory, sides, func(contents [][]byte) error {
		for i := range contents {
			if unread[i] {
				contents[i] = []byte{}
			} else if describes {
				about[i] = history.OpaqueOf(c.tx, paths[i], sides[i], contents[i])
			}
		}
		f.OpaqueBefore, f.OpaqueAfter = stored.OpaqueOf(about[0]), stored.OpaqueOf(about[1])
		file := findings.File{
			Path: f.Path, OldPath: f.OldPath, Before: l.Shown(f.Path, contents[0]), After: l.Shown(f.Path, contents[1]),
			Executable: f.Executable, WasExecutable: f.WasExecutable, Manifest: l.IsManifest(f.Path), Unread: unread[0] || unread[1],
			OpaqueBefore: about[0], OpaqueAfter: about[1],
		}
		if !file.Unread {
			f.LinesAdded, f.LinesRemoved = merge.Stat(file.Before, file.After)
		}
		f.Findings, f.ProjectFindings = c.file(file)
		f.Inert = !file.IsScript() && !slices.ContainsFunc(f.Findings, func(found stored.Finding) bool { return found.Executes })
		f.InstalledAs = installedAs(l, *f)
		return c.err
	})
}

// Outdated reports whether a file is installed elsewhere than when it was described. Its
// findings depend on that: a harmless name can become a client's settings.
func Outdated(l *layout.Layout, f stored.ChangedFile) bool {
	return f.Status != api.Dependent && f.InstalledAs != installedAs(l, f)
}

func installedAs(l *layout.Layout, f stored.ChangedFile) string {
	targets := slices.Concat(l.TargetsOf(f.Path), l.TargetsOf(cmp.Or(f.OldPath, f.Path)))
	if len(targets) == 0 {
		return ""
	}
	return fmt.Sprintf("%.16x", sha256.Sum256([]byte(strings.Join(targets, "\x00"))))
}

// FindRenames maps an added path to the deletion that it most resembles.
func FindRenames(tx *gitstore.Tx, changes []gitstore.Change) (map[string]gitstore.Change, error) {
	renames := history.ExactRenames(changes)
	if renames.Pairs() > maxRenamePairs {
		return renames.Sources, nil
	}
	return renames.Sources, renames.AddSimilar(tx)
}

func byPath(a, b gitstore.Change) int { return strings.Compare(a.Path, b.Path) }
