package editing

import (
	"cmp"

	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/domain/blob"
	"anteroom/service/internal/domain/internal/repository"
	"anteroom/service/internal/domain/layout"
	"anteroom/service/internal/domain/library"
	"anteroom/service/internal/domain/proposal"
	"anteroom/service/internal/text/merge"
)

// catchUp moves the change to the file as the proposal has it now, and returns that. What the
// person has to see first is an error, after which the change can be sent again.
func (c *Change) catchUp(h *repository.Handle, now proposal.Located) (blob.Ref, error) {
	then, err := c.file(h)
	if err != nil {
		return then, err
	}
	if !now.State.Open() {
		return then, c.leave(h, now, then)
	}
	read := c.Origin
	file, err := c.moveTo(h, now)
	switch {
	case err != nil:
		c.Origin = read
		return file, err
	case c.Original == "" && c.Kind == Drop && now.File.Exists(): // it was a deletion that they saw
		c.Original = c.Path
		return file, stale(changedUnseen)
	case c.Original == "":
		return blob.Ref{}, nil
	case file.SameContent(then) && file.Exists():
		return file, nil
	case !file.Exists() && c.Kind != Write && c.Kind != Upload:
		return file, stale("The proposal no longer has this file.")
	case !file.Exists():
		c.Original = ""
		return file, stale("The proposal no longer has this file: it was moved or taken out meanwhile. Send this again to add it.")
	case c.Kind != Write:
		return file, stale(changedUnseen)
	}
	if err := c.mergeWith(h, read, then, file); err != nil || len(c.Hunks) == 0 {
		return file, err
	}
	return file, stale("The lines that you edited have changed meanwhile. The text now has both versions, between markers: keep what you want, and send it again.")
}

const changedUnseen = "This file has changed since you opened the page. Look at it again, and send this once more if it still holds."

func stale(text string) error { return projection.Fail(projection.ProposalStale, "%s", text) }

// leave makes a change to a closed proposal ready to be a new one.
func (c *Change) leave(h *repository.Handle, closed proposal.Located, then blob.Ref) error {
	if c.Kind == Drop {
		return projection.Fail(projection.ProposalClosed, "The proposal is already %s.", closed.State)
	}
	read := c.Origin
	// Unless it was accepted, the text still builds on the base that it was written for.
	if c.Proposal, c.Head = "", ""; closed.State == api.Accepted {
		c.Base = library.Repository(h).Revision
	}
	if c.Title == c.FirstTitle && c.Description == c.FirstDescription {
		c.Title, c.Description = "", ""
	}
	file, err := c.file(h)
	next := "Send this again to make it a new proposal."
	switch {
	case err != nil:
		c.Origin = read
	case !file.Exists():
		c.Original = ""
	case closed.State != api.Accepted || file.SameContent(then):
	case c.Kind == Write:
		err = c.mergeWith(h, read, then, file)
	default:
		next = changedUnseen + " It then makes a new proposal."
	}
	return cmp.Or(err, error(projection.Fail(projection.ProposalClosed, "The proposal was %s meanwhile. %s", closed.State, next)))
}

// mergeWith brings what became of the file into the typed text. If the version that was
// edited is no longer known, every difference is left to the person. After a failure the
// origin is the one that was read, or sending the text again would undo the newer version.
func (c *Change) mergeWith(h *repository.Handle, read Origin, then, now blob.Ref) error {
	moved := c.Origin
	c.Origin = read
	if len(c.Content) > layout.MaxTextBytes {
		return projection.Fail(projection.TooLarge, "A text of more than %d bytes cannot be merged with the file's newer version.", layout.MaxTextBytes).At(c.Path)
	}
	newer, err := Text(h, now)
	if CannotEdit(err) {
		c.Original = ""
		return stale("This file has been replaced meanwhile, by one that cannot be edited. Give your text another path.")
	}
	older, errOlder := Text(h, then)
	if err := cmp.Or(err, errOlder); err != nil {
		return err
	}
	return h.Job.Step(merge.MarkedMemory(int64(len(older)+len(newer)+len(c.Content))), func() error {
		merged, err := merge.Marked([]byte(older), []byte(c.Content), []byte(newer), "yours", "newer")
		if err != nil {
			return projection.Fail(projection.UnsupportedFile, "The text has a NUL character, so it cannot be merged with the file's newer version.").At(c.Path)
		}
		c.Origin = moved
		c.Content, c.Hunks, c.Marked = string(merged.Text), merged.Conflicts, c.Marked || len(merged.Conflicts) > 0
		return h.Job.Keep(2 * int64(len(c.Content)))
	})
}
