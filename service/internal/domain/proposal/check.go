package proposal

import (
	"slices"
	"strings"

	"anteroom/projection"
	"anteroom/service/internal/domain/layout"
	"anteroom/service/internal/domain/repository"
	"anteroom/service/internal/git/gitstore"
)

// The limits of one proposal. Its bytes are those of both sides of every file.
const (
	MaxFiles = 2000
	MaxBytes = 64 << 20
)

func tooManyFiles() *projection.Error {
	return projection.Fail(projection.TooLarge, "A proposal changes at most %d files.", MaxFiles).In("files")
}

// CheckFiles refuses what is wrong with changes whatever else the repository holds.
func CheckFiles(tx *gitstore.Tx, l *layout.Layout, changes []gitstore.Change) error {
	if len(changes) > MaxFiles {
		return tooManyFiles()
	}
	size := 0
	for _, c := range changes {
		if err := layout.CheckPath(c.Path); err != nil {
			return err
		}
		for _, side := range []gitstore.Version{c.After, c.Before} {
			content, err := Content(tx, side)
			if err == nil && side.Exists() {
				err = l.CheckFile(c.Path, side.Mode, content)
			}
			if err != nil {
				return err
			}
			size += len(content)
		}
		if size > MaxBytes {
			return projection.Fail(projection.TooLarge, "A proposal's files hold at most %d MiB, before and after together.", MaxBytes>>20).At(c.Path)
		}
	}
	return nil
}

// checkScope refuses a head that its project may not have, as the accepted manifest stands.
func (rec *Record) checkScope(tx *gitstore.Tx, s *repository.Snapshot) (createsProject bool, err error) {
	base, err := tx.Commit(gitstore.Stored(rec.Base))
	if err != nil {
		return false, err
	}
	return s.Layout.CheckScope(rec.Project, paths(rec.Changes), tx.Files(s.Tree), Overlay(tx, base.Tree, rec.Changes), rec.ByAgent)
}

// Check refuses landing some or all of a proposal's changes on the accepted revision.
func (rec *Record) Check(tx *gitstore.Tx, s *repository.Snapshot, landing []gitstore.Change) error {
	if rec.Flaw != nil {
		return repository.Refusal(rec.Flaw)
	}
	if _, err := rec.checkScope(tx, s); err != nil {
		return err
	}
	if err := checkNames(tx, s.Tree, landing); err != nil {
		return err
	}
	return s.Layout.CheckResult(paths(landing), Overlay(tx, s.Tree, landing))
}

// checkNames refuses a new name that some checkout would take for one of its
// neighbours. It reads only the folders that gain a name.
func checkNames(tx *gitstore.Tx, root gitstore.ID, changes []gitstore.Change) error {
	isNew := func(c gitstore.Change) bool { return !c.Before.Exists() }
	if !slices.ContainsFunc(changes, isNew) {
		return nil
	}
	result, err := Apply(tx, root, changes)
	if err != nil {
		return err
	}
	folded := map[string]map[string][]string{}
	for _, c := range changes {
		if !isNew(c) {
			continue
		}
		folder := ""
		for name := range strings.SplitSeq(c.Path, "/") {
			old, err := tx.Lookup(root, folder+name)
			if err == nil && !old.Exists() && folded[folder] == nil {
				folded[folder], err = foldNames(tx, result, folder)
			}
			if err != nil {
				return err
			}
			for _, twin := range folded[folder][layout.Fold(name)] {
				if twin != name && !old.Exists() {
					return projection.Fail(projection.UnsafePath, "%q and %q differ only by case or Unicode form, so some checkouts would hold only one.",
						folder+name, folder+twin).At(c.Path)
				}
			}
			folder += name + "/"
		}
	}
	return nil
}

func foldNames(tx *gitstore.Tx, root gitstore.ID, folder string) (map[string][]string, error) {
	at, err := tx.Lookup(root, strings.TrimSuffix(folder, "/"))
	if err != nil {
		return nil, err
	}
	tree, err := tx.Tree(at.ID)
	names := make(map[string][]string, len(tree))
	for _, e := range tree {
		key := layout.Fold(e.Name)
		names[key] = append(names[key], e.Name)
	}
	return names, err
}
