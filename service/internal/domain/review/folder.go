package review

import (
	"context"
	"slices"
	"strings"

	"anteroom/service/api"
	"anteroom/service/internal/auth/access"
	"anteroom/service/internal/domain/audit"
	"anteroom/service/internal/domain/internal/repository"
	"anteroom/service/internal/domain/tally"
	"anteroom/service/internal/text/findings"
)

// Folder says what [DecideFolder] would decide, and what it would leave.
func Folder(h *repository.Handle, id, folder string) (rest api.FolderRest, err error) {
	err = read(h, id, access.Decide, func(st *state) error {
		if err := st.needCurrent(); err != nil {
			return err
		}
		rest, err = st.restOf(folder)
		return err
	})
	return rest, err
}

// DecideFolder gives one decision to each file in and below a folder that the caller has not
// decided, but for those that need a look of their own. Each is recorded as [Decide] would.
func DecideFolder(ctx context.Context, h *repository.Handle, id string, in api.DecideFolder) (out api.FolderDecided, err error) {
	out.Review, err = change(ctx, h, id, access.Decide, func(st *state, entry *audit.Entry) (err error) {
		if in.Decision != api.Accept && in.Decision != api.Reject && in.Decision != api.NeedsChanges {
			return invalid("decision", "A decision is accept, reject or needs_changes, not %.40q.", in.Decision)
		}
		if out.FolderRest, err = st.restOf(in.Folder); err != nil || len(out.Files) == 0 {
			return err
		}
		decisions := make([]api.FileDecision, len(out.Files))
		for i, path := range out.Files {
			decisions[i] = api.FileDecision{Path: path, Decision: in.Decision}
		}
		entry.Detail = "the rest of " + out.Folder + " at once"
		return st.decide(decisions, entry)
	})
	return out, err
}

func (st *state) restOf(folder string) (api.FolderRest, error) {
	rest := api.FolderRest{Folder: strings.TrimSuffix(folder, "/") + "/", Files: []string{}, Left: []api.LeftFile{}}
	view, found := st.view(), false
	for i := range st.review.Files {
		f := &st.review.Files[i]
		if rest.Folder != api.TopFolder && !strings.HasPrefix(f.Path, rest.Folder) {
			continue
		}
		if found = true; f.Decisions.IndexOf(st.handle.Caller.Subject) >= 0 {
			continue
		}
		wire, err := view.Wire(st.tx, f.ChangedFile)
		if err != nil {
			return rest, err
		}
		if reason := st.whyLeft(i, wire.Findings); reason != "" {
			rest.Left = append(rest.Left, api.LeftFile{Path: f.Path, Reason: reason})
		} else {
			rest.Files = append(rest.Files, f.Path)
		}
	}
	if !found {
		return rest, invalid("folder", "This review has no file in the folder %.200q. For all its files, give %q.", folder, api.TopFolder)
	}
	return rest, nil
}

// whyLeft counts a finding that was there before too: the file is accepted with it.
func (st *state) whyLeft(file int, found []api.Finding) api.LeftReason {
	f := &st.review.Files[file]
	has := func(severity string) bool {
		return slices.ContainsFunc(found, func(one api.Finding) bool { return one.Severity == severity })
	}
	switch {
	case !st.handle.May(access.Decide, st.tally.TargetOf(file)):
		return api.LeftNotYours
	case has(findings.Error):
		return api.LeftError
	case f.Executable || !f.Inert && f.Status != api.Dependent:
		return api.LeftExecutes
	case has(findings.Warning) || f.Revealed:
		return api.LeftWarning
	case slices.ContainsFunc(f.Decisions, tally.Decision.Objects):
		return api.LeftObjection
	}
	return ""
}
