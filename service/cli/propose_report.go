package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"anteroom/service/api"
	"anteroom/service/cli/internal/checkout"
)

// namesInALine is how many of the files that stay behind for one reason are named, except in a dry run.
const namesInALine = 20

// warnLeftOut has a line for each reason.
func (p *proposer) warnLeftOut(left []api.Skipped) {
	var reasons []string
	names := map[string][]string{}
	for _, skipped := range left {
		if names[skipped.Reason] == nil {
			reasons = append(reasons, skipped.Reason)
		}
		names[skipped.Reason] = append(names[skipped.Reason], skipped.Path)
	}
	for _, reason := range reasons {
		list, more := names[reason], ""
		if len(list) > namesInALine && !p.dryRun {
			list, more = list[:namesInALine], fmt.Sprintf(" and %d more, which --dry-run lists", len(list)-namesInALine)
		}
		p.warnf("left out %s%s: %s", strings.Join(list, ", "), more, reason)
	}
}

// warnRenamed says why something is sent that nobody named.
func (p *proposer) warnRenamed(edits checkout.Edits) {
	for _, renamed := range edits.Renamed {
		if p.Delete && len(p.Places) == 0 && slices.ContainsFunc(edits.Files, func(e checkout.Edit) bool { return strings.HasPrefix(e.Target, renamed.To) }) {
			p.warnf("%s is taken to be the new name of %s", renamed.To, renamed.From)
		}
	}
}

func (p *proposer) warnDropped(files []api.ChangedFile) {
	kept := map[string]bool{}
	for _, file := range files {
		kept[file.Path], kept[file.OldPath] = true, true
	}
	for _, old := range p.earlier.Files {
		if !kept[old.Path] {
			p.warnf("the proposal no longer changes %s", old.Path)
		}
	}
}

func (p *proposer) nothingToSend(edits checkout.Edits) error {
	switch {
	case p.elsewhere != nil:
		return failed("no file from %s was edited", p.session.name())
	case p.lock != nil && p.Project != "" && len(edits.Ignored) > 0 && !p.again:
		return failed("there is nothing to send for %s", p.Project)
	case p.behind:
		return failed("nothing here was edited: the files are as they were accepted earlier")
	case p.again:
		return failed("the service has lost none of these files").withHint("A missing file counts with --delete.")
	case p.lock != nil:
		return failed("no synced file was edited").withHint("Name a new file to propose it. A missing one counts with --delete.")
	}
	return failed("nothing here differs from what is accepted in %s", p.Project).
		withHint("The folder stands for the top of the repository, unless --prefix says where it belongs.")
}

func (p *proposer) printDryRun(edits checkout.Edits, result api.DryRun) error {
	p.warnDropped(result.Files)
	return p.report(map[string]any{
		"project": p.Project, "base": cmp.Or(p.Base, result.Base),
		"files": append([]checkout.Edit{}, edits.Files...), "left_out": append([]api.Skipped{}, edits.Ignored...),
	}, func() {
		for _, edit := range edits.Files {
			p.printf("  %-8s  %s\n", edit.Status, edit.Path)
		}
		p.printBase(edits.Files)
		p.printf("Would send %s.\n", count(len(edits.Files), "file"))
	})
}

func (p *proposer) printSent(edits checkout.Edits, sent api.Proposal) error {
	p.warnDropped(sent.Files)
	return p.report(sent, func() {
		p.printf("%s\n%s in %s: %s\n", sent.Title, sent.ID, sent.Project, stateOf(sent))
		p.printChanges(sent)
		p.printBase(edits.Files)
		if sent.State == api.Draft {
			p.printf("To ask for review: anteroom propose --update %s\n", sent.ID)
		} else {
			p.printf("Review: %s\n", sent.ReviewURL)
		}
	})
}

// printBase says which base was worked out, if any file needs one.
func (p *proposer) printBase(files []checkout.Edit) {
	if !p.changed("base") && slices.ContainsFunc(files, func(edit checkout.Edit) bool { return edit.Status != api.Added }) {
		p.printf("Base: %s, going by %s\n", short(p.Base), p.evidence)
	}
}
