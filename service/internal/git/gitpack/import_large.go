package gitpack

import (
	"io"

	"anteroom/dataroot"
	"anteroom/service/internal/git/gitdelta"
	"anteroom/service/internal/git/gitstore"
)

// spooled is the base of the last large delta, in a file, since a delta copies from anywhere in it.
type spooled struct {
	gitstore.Source
	file *dataroot.Spool
}

// putLarge streams the entry that ended a batch into the store.
func (im *importer) putLarge() error {
	p := *im.large
	im.large = nil
	if err := im.entries.seek(p.start); err != nil {
		return err
	}
	content, err := im.entries.open(p.header)
	if err != nil {
		return err
	}
	kind, size := p.kind, p.size
	if kind.IsDelta() {
		if err := im.spoolBase(p.base); err != nil {
			return err
		}
		kind = im.spool.Type
		if content, size, err = gitdelta.NewReader(io.NewSectionReader(im.spool.file, 0, im.spool.Size), content); err != nil {
			return malformed(err)
		}
	}
	if err := im.left.spend(kind, max(size, p.size)); err != nil {
		return err
	}
	id, err := im.store.PutFrom(kind, size, content)
	im.stored(p, id)
	return err
}

func (im *importer) spoolBase(id ID) error {
	if im.spool.ID == id {
		return nil
	}
	im.closeSpool()
	err := im.store.View(func(tx *gitstore.Tx) (err error) {
		im.spool.Source, err = tx.Open(id)
		return err
	})
	if err == nil {
		err = im.left.spendAgain(im.spool.Size)
	}
	if err == nil {
		im.spool.file, err = im.store.Spool()
	}
	if err != nil {
		return err
	}
	return im.spool.Copy(im.ctx, im.spool.file)
}

func (im *importer) closeSpool() {
	if im.spool.file != nil {
		_ = im.spool.file.Close() // nothing in it is kept
	}
	im.spool = spooled{}
}
