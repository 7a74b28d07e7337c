package cli

import (
	"context"
	"fmt"
	"io"
	"maps"
	"strings"

	"anteroom/service/api"
	"anteroom/service/cli/internal/checkout"
	"anteroom/service/cli/internal/upstream"
	"anteroom/service/client"
	"anteroom/service/internal/domain/layout"
)

// A vendoredCopy is the work on one folder.
type vendoredCopy struct {
	*vendorer
	// target is the folder, and owner its project.
	target, owner string
	// revision is the accepted one that is ours, and listed its files in the folder, the origin apart.
	revision string
	listed   map[string]api.File
	// note is what --from's folder was written for.
	note *upstream.Note

	// was is the origin that the merge starts from, and has no commit if there is none. next is the one to record.
	was, next layout.Origin
	// hasOrigin is set if there is an origin file, and recorded if it can be read.
	hasOrigin bool
	recorded  layout.Origin

	source       *upstream.Repository
	base, theirs upstream.Folder
	ours         upstream.Files
	licences     []string
}

func (v *vendorer) vendorFolder(ctx context.Context, folder string) (err error) {
	c := &vendoredCopy{vendorer: v, target: folder}
	if c.owner, err = projectOfFolder(v.projects, folder, v.project); err != nil {
		return err
	}
	for _, recalled := range v.withheld {
		// The merge would take those files for deleted ones.
		if strings.HasPrefix(recalled, c.path("")) || strings.HasPrefix(c.path(""), recalled+"/") {
			return failed("%s is recalled, so an agent's token cannot read all of %s", recalled, c.name()).withHint("Use a token of your own.")
		}
	}
	for _, step := range []func(context.Context) error{c.listOurs, c.readOrigin, c.fetchUpstream} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	c.warnOfLeftOut()
	if c.hasNoNews() {
		return c.reportNoNews()
	}
	earlier, err := c.earlierProposals(ctx)
	if err != nil {
		return err
	}
	if err := c.readOurs(ctx); err != nil {
		return err
	}
	result := upstream.Merge(c.base.Files, c.ours, c.theirs)
	switch {
	case len(earlier.same) > 0 && c.write+c.from+c.copiedAt == "":
		return c.deferTo(ctx, earlier.same[0], result)
	case c.write != "":
		return c.writeOut(result)
	case c.from != "":
		if result.Files, err = c.readSettled(ctx, result); err != nil {
			return err
		}
	case result.Conflicts != nil:
		return failed("%s has %s with upstream's %s, so nothing is proposed:", c.name(), count(len(result.Conflicts), "conflict"), short(c.next.Commit)).
			withDetails(c.conflictLines(result)...).withHint("To settle them in a local folder: %s --write DIR", c.command())
	}
	return c.proposeFiles(ctx, result, earlier)
}

func (c *vendoredCopy) name() string { return shownFolder(c.target) }

func (c *vendoredCopy) path(name string) string { return upstream.Prefix(c.target) + name }

func (c *vendoredCopy) isAdoption() bool { return !c.update && c.copiedAt != "" }

func (c *vendoredCopy) hasNoNews() bool {
	moved := c.next
	moved.Commit = c.was.Commit
	return c.update && moved == c.recorded && maps.EqualFunc(c.base.Files, c.theirs.Files, upstream.File.Equal)
}

// listOurs lists the accepted folder: as it is now, or as it was when --from's folder was written.
func (c *vendoredCopy) listOurs(ctx context.Context) (err error) {
	list := c.accepted
	if c.from != "" {
		note, err := upstream.ReadNote(c.from)
		if err != nil {
			return misuse("--from: %w", err)
		}
		if c.note = &note; note.Tenant != c.session.Tenant || note.Repository != c.session.ID || note.To != c.target {
			return misuse("%s was written for %s in %s/%s", c.from, shownFolder(note.To), note.Tenant, note.Repository)
		}
		if note.Revision != list.Revision {
			if list, err = c.session.AllFiles(ctx, client.FileFilter{Revision: note.Revision}); err != nil {
				return err
			}
		}
	}
	c.revision, c.listed = list.Revision, c.filesOf(list)
	if c.listed[layout.OriginFile].Blob != c.filesOf(c.accepted)[layout.OriginFile].Blob {
		return failed("another update of %s was accepted after %s was written", c.name(), c.from).
			withHint("Write a new folder, and carry your work over: %s --write DIR", c.command())
	}
	_, c.hasOrigin = c.listed[layout.OriginFile]
	delete(c.listed, layout.OriginFile)
	return nil
}

func (c *vendoredCopy) filesOf(list api.FileList) map[string]api.File {
	files := map[string]api.File{}
	for _, file := range list.Files {
		if name, inside := strings.CutPrefix(file.Path, c.path("")); inside {
			files[name] = file
		}
	}
	return files
}

// readOrigin reads the recorded origin, and refuses a request that does not fit the folder as it is.
func (c *vendoredCopy) readOrigin(ctx context.Context) error {
	exists := c.hasOrigin || len(c.listed) > 0
	switch {
	case !exists && (c.update || c.copiedAt != ""):
		return failed("nothing is accepted in %s", c.name()).withDetails(c.otherCopies()...).
			withHint("A copy can be updated once it is accepted. For a first copy, leave out --update and --copied-at.")
	case !exists:
		return nil
	case c.hasOrigin && !c.update:
		return failed("%s is vendored already, and a new copy would undo your team's changes", c.name()).
			withHint("To merge upstream's changes with them: %s --update", c.command())
	case !c.hasOrigin && c.copiedAt == "":
		return failed("%s has accepted files and no %s, so upstream's changes cannot be told from your team's", c.name(), layout.OriginFile).
			withDetails(c.otherCopies()...).withHint("If it was copied by hand, name the commit that it came from: %s", c.restart("COMMIT"))
	case !c.hasOrigin:
		return nil
	}
	content, err := c.session.fetch(ctx, c.path(layout.OriginFile), c.revision)
	if err != nil {
		return err
	}
	if c.recorded, err = layout.ParseOrigin(content); err != nil && c.copiedAt == "" {
		return failed("%s: %w", c.path(layout.OriginFile), err).withHint("To replace it: %s", c.restart("COMMIT"))
	}
	return nil
}

// otherCopies lists what an update of a folder with no origin may have meant.
func (c *vendoredCopy) otherCopies() (lines []string) {
	if !c.update {
		return nil
	}
	for _, folder := range c.copies() {
		lines = append(lines, shownFolder(folder)+" is vendored")
	}
	return firstFew(lines)
}

// readOurs downloads those of our files that are not one of upstream's.
func (c *vendoredCopy) readOurs(ctx context.Context) error {
	known := map[string][]byte{}
	for _, files := range []upstream.Files{c.base.Files, c.theirs.Files} {
		for _, file := range files {
			known[checkout.BlobID(file.Content)] = file.Content
		}
	}
	var wanted api.Download
	for _, file := range c.listed {
		if _, ok := known[file.Blob]; !ok {
			wanted.Paths = append(wanted.Paths, file.Path)
		}
	}
	room := int64(upstream.MaxFolderBytes)
	err := c.session.Download(ctx, c.revision, wanted, func(_ int, r io.Reader) error {
		content, err := io.ReadAll(io.LimitReader(r, room+1))
		if room -= int64(len(content)); room < 0 {
			return fmt.Errorf("%s is larger than the limit of %d MiB", c.name(), upstream.MaxFolderBytes>>20)
		}
		known[checkout.BlobID(content)] = content
		return err
	})
	if err != nil {
		return err
	}
	c.ours = upstream.Files{}
	for name, file := range c.listed {
		content, ok := known[file.Blob]
		if !ok {
			return fmt.Errorf("the service sent other content for %s than it listed", file.Path)
		}
		c.ours[name] = upstream.File{Content: content, Executable: file.Executable}
	}
	return nil
}
