package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"anteroom/service/cli/internal/upstream"
	"anteroom/service/internal/domain/layout"
	"anteroom/service/internal/text/findings"
)

func (c *vendoredCopy) usualTitle() string {
	// A character takes up to two of the title's units.
	name := cutTo(c.name(), (layout.MaxTitle-60)/2)
	switch {
	case c.isAdoption():
		return fmt.Sprintf("Record that %s came from upstream %s", name, short(c.next.Commit))
	case !c.update:
		return fmt.Sprintf("Vendor %s from upstream %s", name, short(c.next.Commit))
	case c.was.Commit == "":
		return fmt.Sprintf("Update %s to upstream %s", name, short(c.next.Commit))
	}
	return fmt.Sprintf("Update %s from upstream %s to %s", name, short(c.was.Commit), short(c.next.Commit))
}

// describe tells reviewers where the files come from, and what the diff does not show.
func (c *vendoredCopy) describe(ctx context.Context, result upstream.Result) (string, error) {
	lines := []string{"Upstream: " + c.next.URL, "Folder: " + shownFolder(c.next.Folder)}
	if c.next.Ref != "" {
		lines = append(lines, "Follows: "+c.next.Ref)
	}
	var log upstream.Log
	if c.update && c.was.Commit != "" {
		lines = append(lines, "From commit: "+c.was.Commit, "To commit: "+c.next.Commit)
		var err error
		if log, err = c.source.Log(ctx, c.was.Commit, c.next.Commit, cmp.Or(c.ref, c.next.Ref), c.next.Folder); err != nil {
			return "", err
		} else if !log.Follows {
			const warning = "The earlier commit was not found in the later one's history, so this may undo changes of upstream's."
			lines = append(lines, warning)
			c.warnf("%s: %s", c.name(), warning)
		}
	} else {
		lines = append(lines, "Commit: "+c.next.Commit)
	}
	if old := c.recorded; old.URL != "" && (old.URL != c.next.URL || old.Folder != c.next.Folder || c.copiedAt != "") {
		lines = append(lines, fmt.Sprintf("Recorded until now: %s in %s at %s", shownFolder(old.Folder), old.URL, old.Commit))
	}
	if c.from != "" {
		lines = append(lines, "The proposer finished this in a local folder.")
	}
	var ours, leftOut []string
	for _, edit := range c.changes(c.theirs.Files, result.Files) {
		ours = append(ours, string(edit.Status)+" "+edit.Path)
	}
	for _, skipped := range c.theirs.LeftOut {
		leftOut = append(leftOut, skipped.Path+": "+skipped.Reason)
	}
	return c.fit(slices.Concat(lines,
		listed("Upstream's licence files outside the folder, which are not copied:", c.licences),
		listed("Left out:", leftOut),
		listed("Conflicts that were settled:", c.conflictLines(result)),
		listed("Our own changes, which stay:", ours),
		listed("Upstream's commits, in its own words:", log.Commits)))
}

// listed writes as many items as take a section's share of a description. Each is one harmless line.
func listed(heading string, items []string) []string {
	if len(items) == 0 {
		return nil
	}
	const share, longest = 1000, 200
	lines, size := []string{"", heading}, 0
	for i, item := range items {
		// The service takes no description with a credential.
		if findings.GainedCredentials(findings.File{After: []byte(item)}) != nil {
			item = "(not shown: it holds a credential)"
		}
		item = "- " + cutTo(escape(item), longest)
		if size += len(item) + 1; size > share {
			return append(lines, fmt.Sprintf("- and %d more", len(items)-i))
		}
		lines = append(lines, item)
	}
	return lines
}

// fit puts the person's description before some lines, and drops from the end what does not fit.
func (c *vendoredCopy) fit(lines []string) (string, error) {
	// essential are the lines up to the commits.
	const essential = 5
	for n := len(lines); ; n-- {
		text := c.description + "\n\n" + strings.Join(lines[:n], "\n") + when(n < len(lines), "\n(There is no room for the rest.)")
		description, err := layout.CheckDescription(text)
		if err == nil {
			return description, nil
		} else if n <= essential {
			return "", misuse("--description, with the origin added: %w", err)
		}
	}
}

func cutTo(text string, characters int) string {
	if runes := []rune(text); len(runes) > characters {
		return string(runes[:characters-1]) + "…"
	}
	return text
}
