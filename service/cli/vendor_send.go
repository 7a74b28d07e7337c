package cli

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/cli/internal/checkout"
	"anteroom/service/cli/internal/upstream"
	"anteroom/service/client"
	"anteroom/service/internal/domain/layout"
)

// earlierCopies are the open proposals that change a folder's origin.
type earlierCopies struct {
	// same bring what upstream has now, and can be accepted.
	same, others []api.Proposal
}

func (c *vendoredCopy) earlierProposals(ctx context.Context) (found earlierCopies, _ error) {
	origin := c.path(layout.OriginFile)
	for _, p := range c.open {
		if p.State == api.Draft && p.Author.Subject != c.session.me.Subject ||
			!slices.ContainsFunc(p.Files, func(f api.ChangedFile) bool { return f.Path == origin && f.Status != api.Deleted }) {
			continue
		}
		content, err := c.session.ProposedFile(ctx, p.ID, origin)
		if client.CodeOf(err) == projection.NotFound { // an agent cannot read what others propose
			found.others = append(found.others, p)
			continue
		} else if err != nil {
			return found, err
		}
		proposed, err := layout.ParseOrigin(content)
		same := err == nil && p.State != api.Conflicted && p.Problem == nil
		if same {
			if same, err = c.isLikeNext(ctx, proposed); err != nil {
				return found, c.explainGit(err)
			}
		}
		if same {
			found.same = append(found.same, p)
		} else {
			found.others = append(found.others, p)
		}
	}
	return found, nil
}

// isLikeNext compares the folders, since most of upstream's commits are about others.
func (c *vendoredCopy) isLikeNext(ctx context.Context, other layout.Origin) (bool, error) {
	commit := other.Commit
	if other.Commit = c.next.Commit; other != c.next || commit == c.next.Commit {
		return other == c.next, nil
	}
	_, err := c.source.Commit(ctx, commit)
	var folder upstream.Folder
	if err == nil {
		folder, err = c.source.Read(ctx, commit, other.Folder, c.target)
	}
	if errors.Is(err, upstream.ErrNoCommit) || errors.Is(err, upstream.ErrNoFolder) {
		return false, nil
	}
	return maps.EqualFunc(folder.Files, c.theirs.Files, upstream.File.Equal), err
}

// changes lists what turns the folder from into to, in the order of its paths.
func (c *vendoredCopy) changes(from, to upstream.Files) (edits []checkout.Edit) {
	for name, file := range to {
		edit := c.edit(name, api.Added)
		edit.Content, edit.Executable = file.Content, &file.Executable
		if old, ok := from[name]; ok && old.Equal(file) {
			continue
		} else if ok {
			edit.Status = api.Modified
		}
		edits = append(edits, edit)
	}
	for name := range from {
		if _, ok := to[name]; !ok {
			edits = append(edits, c.edit(name, api.Deleted))
		}
	}
	slices.SortFunc(edits, func(a, b checkout.Edit) int { return cmp.Compare(a.Path, b.Path) })
	return edits
}

func (c *vendoredCopy) edit(name string, status api.Status) checkout.Edit {
	return checkout.Edit{Path: c.path(name), Target: name, Project: c.owner, Status: status}
}

// holds reports whether a proposal makes exactly some edits.
func (c *vendoredCopy) holds(ctx context.Context, p api.Proposal, edits []checkout.Edit) (bool, error) {
	changed := map[string]api.ChangedFile{}
	for _, file := range p.Files {
		if changed[file.Path] = file; file.OldPath != "" {
			changed[file.OldPath] = api.ChangedFile{Status: api.Deleted}
		}
	}
	delete(changed, c.path(layout.OriginFile))
	if len(changed) != len(edits) {
		return false, nil
	}
	for _, edit := range edits {
		file, ok := changed[edit.Path]
		if !ok || (file.Status == api.Deleted) != (edit.Status == api.Deleted) {
			return false, nil
		} else if edit.Status == api.Deleted {
			continue
		}
		content, err := c.session.ProposedFile(ctx, p.ID, edit.Path)
		if err != nil || !bytes.Equal(content, edit.Content) || file.Executable != *edit.Executable {
			return false, err
		}
	}
	return true, nil
}

func (c *vendoredCopy) proposeFiles(ctx context.Context, result upstream.Result, earlier earlierCopies) error {
	edits := c.changes(c.ours, result.Files)
	for _, p := range earlier.same {
		if same, err := c.holds(ctx, p, edits); err != nil {
			return err
		} else if same {
			return c.reuse(ctx, p)
		}
	}
	origin := c.edit(layout.OriginFile, api.Added)
	if origin.Content = c.next.Bytes(); c.hasOrigin {
		origin.Status = api.Modified
	}
	if edits = append(edits, origin); len(edits) == 1 && c.next == c.recorded {
		return c.reportNoNews()
	}
	description, err := c.describe(ctx, result)
	if err != nil {
		return err
	}
	in := submission{CreateProposal: api.CreateProposal{
		Project: c.owner, Title: cmp.Or(c.title, c.usualTitle()), Description: description, Publish: !c.draft, AllowCredentials: c.allowCredentials,
		// Without a base, the service lets a first copy replace no file, not even one accepted just now.
		Base: when(c.was.Commit != "" || c.update, c.revision), Files: fileEdits(edits),
	}}
	for _, licence := range c.licences {
		c.warnf("upstream's %s lies outside the folder and is not copied; check that it allows the copy", licence)
	}
	for _, p := range slices.Concat(earlier.same, earlier.others) {
		c.warnf("the open proposal %s also changes the origin of %s; only one of the two can be accepted", p.ID, c.name())
	}
	if c.dryRun {
		if _, err := c.session.rehearse(ctx, in); err != nil {
			return c.explainRefusal(err)
		}
		return c.reportDryRun(in, edits)
	}
	c.progress("Sending " + count(len(edits), "file"))
	p, err := c.session.submit(ctx, in)
	c.progress("")
	if err != nil {
		return c.explainRefusal(err)
	}
	return c.reportProposal("proposed", p)
}

// explainRefusal offers a way around files that the service does not take.
func (c *vendoredCopy) explainRefusal(err error) error {
	if problem, ok := errors.AsType[*api.Problem](err); ok && problem.Path != "" && hintFor(err) == "" && c.from == "" {
		return failed("%w", err).withHint("To change or leave out files first: %s --write DIR", c.command())
	}
	return err
}

// deferTo lets an open proposal of the same origin stand, as it may hold somebody's work on
// conflicts. Anybody can write an origin beside any files, so it says if they are not the merge.
func (c *vendoredCopy) deferTo(ctx context.Context, p api.Proposal, result upstream.Result) error {
	same, err := c.holds(ctx, p, c.changes(c.ours, result.Files))
	if err != nil {
		return err
	}
	if !same || result.Conflicts != nil {
		c.warnf("the open proposal %s names this origin, but its files differ from what upstream gives, as after an edit or a settled conflict; to compare them: %s --write DIR", p.ID, c.command())
	}
	return c.reuse(ctx, p)
}

// reuse shows a proposal that is there already. It asks for review of the person's own draft, as a new one would.
func (c *vendoredCopy) reuse(ctx context.Context, p api.Proposal) (err error) {
	if p.State != api.Draft || c.draft || c.dryRun {
		return c.reportProposal("already_proposed", p)
	}
	in := submission{CreateProposal: api.CreateProposal{Title: c.title, Publish: true}, earlier: p}
	if !strings.HasPrefix(p.Description, strings.TrimSpace(c.description)) {
		if in.Description, err = c.fit(strings.Split(p.Description, "\n")); err != nil {
			return err
		}
	}
	if p, err = c.session.submit(ctx, in); err != nil {
		return err
	}
	return c.reportProposal("proposed", p)
}
