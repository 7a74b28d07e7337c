package proposal

import (
	"cmp"

	"anteroom/projection"
	"anteroom/service/internal/domain/history"
	"anteroom/service/internal/domain/layout"
	"anteroom/service/internal/git/gitstore"
)

// The limits of one proposal. Its bytes are those that weigh counts.
const (
	MaxFiles = 2000
	MaxBytes = 64 << 20
)

func tooManyFiles() *projection.Error {
	return projection.Fail(projection.TooLarge, "A proposal changes at most %d files.", MaxFiles).In("files")
}

// CheckFiles refuses what is wrong with changes whatever else the repository holds. It
// judges only their new sides, so that whatever has come to be served can be taken away.
func CheckFiles(tx *gitstore.Tx, l *layout.Layout, changes []gitstore.Change) error {
	if len(changes) > MaxFiles {
		return tooManyFiles()
	}
	var faults projection.Faults
	var total int64
	for _, c := range changes {
		size, err := history.Size(tx, c.After)
		if err != nil {
			return err
		}
		if err := faults.Add(cmp.Or(layout.CheckChangedPath(c.Path, !c.After.Exists()), l.CheckSize(c.Path, size))); err != nil {
			return err
		} else if faults.Has(c.Path) {
			continue
		}
		weight, err := weigh(tx, c)
		if total += weight; err == nil && total > MaxBytes {
			return faults.End(projection.Fail(projection.TooLarge, "A proposal's files hold at most %d MiB, before and after together.", MaxBytes>>20).At(c.Path))
		}
		if err == nil && c.After.Exists() {
			err = history.Examine(tx, history.InPlace, []gitstore.Version{c.After}, func(content [][]byte) error {
				return l.CheckFile(c.Path, c.After.Mode, content[0])
			})
		}
		if err := faults.Add(err); err != nil {
			return err
		}
	}
	return faults.Err()
}

// weigh returns the bytes of both sides. An old one counts for no more than is read of
// it as text, so that its size never keeps it from being deleted.
func weigh(tx *gitstore.Tx, c gitstore.Change) (int64, error) {
	before, err := history.Size(tx, c.Before)
	if err != nil {
		return 0, err
	}
	after, err := history.Size(tx, c.After)
	return min(before, layout.MaxTextBytes) + after, err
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
	if v.rec.Invalid != nil && v.hidesSome() {
		return errOutsideProject() // it may count files that the caller does not know of
	} else if v.rec.Invalid != nil {
		return v.rec.Invalid.Err()
	}
	if _, err := v.rec.checkScope(tx, v.accepted); err != nil {
		return err
	}
	if err := v.checkRules(tx, landing); err != nil {
		return err
	}
	checkPaths, checkResult := func() error { return nil }, v.accepted.Layout.CheckResult
	if v.rec.Outside {
		checkPaths, checkResult = func() error { return checkPushedPaths(landing) }, v.accepted.Layout.CheckValid
	}
	return new(projection.Faults).Run(
		checkPaths,
		func() error { return v.checkNames(tx, landing) },
		func() error { return v.rec.checkResult(tx, v.accepted, landing, checkResult) },
		func() error { return v.checkInstalls(tx, landing) },
	)
}
