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

// placedCost is the memory of a Placed, and of what a visitor makes of it, in plans of its size.
const placedCost = 2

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
		return tx.Step(fixedCost+placedCost*p.bytes+int64(len(p.files)+len(p.recalled))*fileCost, func() error {
			files := make([]Placed, 0, len(p.files)+len(p.recalled))
			for e := range p.entries() {
				files = append(files, Placed{layout.Install{Path: e.path, Target: e.target, Kind: e.kind, Skill: e.skill}, e.Version, len(files) >= len(p.files)})
			}
			return visit(files, slices.Clone(p.skipped))
		})
	})
}
