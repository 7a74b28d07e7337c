package proposal

import (
	"slices"

	"anteroom/projection"
	"anteroom/service/internal/auth/pathset"
	"anteroom/service/internal/domain/history"
	"anteroom/service/internal/domain/layout"
	"anteroom/service/internal/git/gitstore"
)

// checkInstalls refuses a landing for what checkouts would make of it.
func (v View) checkInstalls(tx *gitstore.Tx, landing []gitstore.Change) error {
	after, err := v.layoutAfter(tx, landing)
	if after == nil {
		return err
	}
	return new(projection.Faults).Run(
		func() error { return v.checkTargets(after) },
		func() error { return v.checkTextNames(tx, after, landing) },
		func() error { return v.checkSkills(tx, after, landing) },
	)
}

// layoutAfter is nil for manifests or rules that are not valid, which other checks report.
func (v View) layoutAfter(tx *gitstore.Tx, landing []gitstore.Change) (after *layout.Layout, err error) {
	l, files := v.accepted.Layout, v.rec.landed(tx, v.accepted, landing)
	switch {
	case l.IsShared && l.Governs(Paths(landing)):
		err = tx.Step(history.LayoutMemory, func() (err error) {
			after, err = layout.Shared(files)
			return err
		})
		if projection.CodeOf(err) == projection.InvalidManifest {
			return nil, nil
		}
		return after, err
	case l.IsShared || affectingRules(landing) == nil:
		return l, nil
	}
	if _, _, err := files(layout.RulesFile); err != nil { // stores it, if it is merged
		return nil, err
	}
	file, err := rulesAfter(tx, l, v.accepted.Tree, landing)
	if err != nil || file.Fault != nil {
		return nil, err
	}
	return l.With(file.Rules.Projects), nil
}

func (v View) checkTargets(after *layout.Layout) error {
	if after == v.accepted.Layout {
		return nil
	}
	return after.CheckNewTargets(v.accepted.Layout)
}

// checkTextNames refuses a file that is not text and would reach agents under a name for
// text: a changed one, or an accepted one that new rules install so.
func (v View) checkTextNames(tx *gitstore.Tx, after *layout.Layout, landing []gitstore.Change) error {
	var faults projection.Faults
	check := func(path string, version gitstore.Version, names []string) error {
		at := slices.IndexFunc(names, layout.NamesText)
		if at < 0 || !version.IsFile() || !tx.Has(version.ID) { // what is not stored yet is a merge of texts
			return nil
		}
		return faults.Add(needText(tx, path, names[at], version))
	}
	for _, c := range landing {
		names := after.TargetsOf(c.Path)
		if v.rec.Outside { // any other has passed CheckFiles
			names = append([]string{c.Path}, names...)
		}
		if err := check(c.Path, c.After, names); err != nil {
			return err
		}
	}
	before, changed := v.accepted.Layout, versions(landing)
	if after.IsShared || !after.Regroups(before, nil) { // a manifest maps only Markdown
		return faults.Err()
	}
	sources := pathset.Set(after.MappedSources())
	return faults.End(tx.Walk(v.accepted.Tree, "", sources.Enters, func(path string, version gitstore.Version) error {
		if _, done := changed[path]; done || !sources.Contains(path) || layout.NamesText(path) || slices.ContainsFunc(before.TargetsOf(path), layout.NamesText) {
			return tx.Job().Err()
		}
		return check(path, version, after.TargetsOf(path))
	}))
}

// knownText remembers that a blob is text. Every step of a review asks again.
type knownText gitstore.ID

func needText(tx *gitstore.Tx, path, target string, v gitstore.Version) error {
	if _, known := tx.Job().Cached(knownText(v.ID)); known {
		return nil
	}
	if size, err := history.Size(tx, v); err != nil {
		return err
	} else if size > MaxBytes {
		return projection.Fail(projection.TooLarge, "%q is installed as %q, which agents read as text, and is too large to be checked.", path, target).At(path)
	}
	err := history.Examine(tx, history.InPlace, []gitstore.Version{v}, func(content [][]byte) error { return layout.CheckText(path, target, content[0]) })
	if err == nil {
		tx.Job().Cache(knownText(v.ID), true, 0)
	}
	return err
}
