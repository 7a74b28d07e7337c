package install

import (
	"slices"

	"anteroom/service/api"
	"anteroom/service/internal/domain/history"
	"anteroom/service/internal/domain/layout"
	"anteroom/service/internal/domain/recall"
	"anteroom/service/internal/git/gitstore"
)

// Placed is a file of a plan, at one of its places.
type Placed struct {
	layout.Install
	gitstore.Version
	// Recalled files keep their places, and nobody gets them.
	Recalled bool
}

// VisitPlan shows visit, in a step, the plan of one project at a revision that had the layout then.
// The plan is that of an agent with this project alone, whoever asks: the caller has checked access.
func VisitPlan(tx *gitstore.Tx, newest, at *history.Snapshot, then *layout.Layout, project string, visit func([]Placed, []api.Skipped) error) (err error) {
	in := &inputs{snapshot: api.Snapshot{Revision: at.Revision.String()}, tree: at.Tree, position: at.Position, layout: then, projects: []string{project}}
	if in.recalled, err = recall.In(tx, at.Tree); err != nil {
		return err
	}
	if err := in.narrowTo(tx, newest.Layout.Readable(in.projects), newest.Layout); err != nil {
		return err
	}
	return in.withHistory(tx, func(tx *gitstore.Tx, in *inputs) error {
		p, err := in.plan(tx)
		if err != nil {
			return err
		}
		// A visitor may make about as much of the files as the plan's builder did.
		return tx.Step(fixedCost+2*p.bytes+int64(len(p.files)+len(p.recalled))*fileCost, func() error {
			files := make([]Placed, 0, len(p.files)+len(p.recalled))
			for e := range p.entries() {
				files = append(files, Placed{layout.Install{Path: e.path, Target: e.target, Kind: e.kind, Skill: e.skill}, e.Version, len(files) >= len(p.files)})
			}
			return visit(files, slices.Clone(p.skipped))
		})
	})
}

// IsUsable reports whether a version has content to install.
func IsUsable(tx *gitstore.Tx, path string, v gitstore.Version) (bool, error) {
	u, err := inspect(tx, path, v, nil)
	return u.Kind == "", err
}
