package proposal

import (
	"anteroom/projection"
	"anteroom/service/internal/domain/history"
	"anteroom/service/internal/domain/layout"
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
	var total int64
	for _, c := range changes {
		if err := layout.CheckPath(c.Path); err != nil {
			return err
		}
		sides := []gitstore.Version{c.After, c.Before}
		if layout.AffectsRules(c.Path) {
			sides = sides[:1] // whatever has come to stand there, it can be repaired
		}
		for _, side := range sides {
			size, err := checkSide(tx, l, c.Path, side)
			if err != nil {
				return err
			}
			total += size
		}
		if total > MaxBytes {
			return projection.Fail(projection.TooLarge, "A proposal's files hold at most %d MiB, before and after together.", MaxBytes>>20).At(c.Path)
		}
	}
	return nil
}

func checkSide(tx *gitstore.Tx, l *layout.Layout, path string, side gitstore.Version) (size int64, err error) {
	if size, err = history.Size(tx, side); err != nil || !side.Exists() {
		return 0, err
	}
	if size > int64(l.MaxFileBytes()) {
		return 0, errFileTooLarge(l, path, size)
	}
	return size, history.Examine(tx, history.InPlace, []gitstore.Version{side}, func(content [][]byte) error {
		return l.CheckFile(path, side.Mode, content[0])
	})
}

func errFileTooLarge(l *layout.Layout, path string, size int64) error {
	return projection.Fail(projection.TooLarge, "%q has %d bytes, and the limit for a file is %d", path, size, l.MaxFileBytes()).At(path)
}

// layoutStep runs a check that reads the manifests anew if parses is set.
func layoutStep(tx *gitstore.Tx, parses bool, check func() error) error {
	if !parses {
		return check()
	}
	return tx.Step(history.LayoutMemory, check)
}

// checkScope refuses a head that its project may not have, as the accepted manifest stands.
func (rec *Record) checkScope(tx *gitstore.Tx, s *history.Snapshot) (createsProject bool, err error) {
	if rec.Outside {
		return false, nil
	}
	base, err := history.TreeOf(tx, gitstore.Stored(rec.Base))
	if err != nil {
		return false, err
	}
	err = layoutStep(tx, s.Layout.CanWiden(rec.Project) || s.Layout.IsShared && !s.Layout.Has(rec.Project), func() (err error) {
		createsProject, err = s.Layout.CheckScope(rec.Project, Paths(rec.Changes), Overlay(tx, s.Tree, nil), Overlay(tx, base, rec.Changes), rec.ByAgent)
		return err
	})
	return createsProject, err
}

// checkResult runs one of the layout's checks on what a landing's changes make of the accepted revision.
func (rec *Record) checkResult(tx *gitstore.Tx, s *history.Snapshot, landing []gitstore.Change, check func([]string, layout.Files) error) error {
	paths := Paths(landing)
	return layoutStep(tx, s.Layout.Governs(paths), func() error { return check(paths, rec.landed(tx, s, landing)) })
}

// Check refuses landing some or all of a proposal's changes on the accepted revision.
func (v View) Check(tx *gitstore.Tx, landing []gitstore.Change) error {
	if v.rec.Invalid != nil {
		return v.rec.Invalid.Err()
	}
	if _, err := v.rec.checkScope(tx, v.accepted); err != nil {
		return err
	}
	if err := v.checkRules(tx, landing); err != nil {
		return err
	}
	if v.rec.Outside {
		return v.checkOutside(tx, landing)
	}
	if err := v.checkNames(tx, landing); err != nil {
		return err
	}
	return v.rec.checkResult(tx, v.accepted, landing, v.accepted.Layout.CheckResult)
}
