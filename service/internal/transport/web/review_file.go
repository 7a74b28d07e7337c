package web

import (
	"cmp"
	"html/template"
	"path"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/domain/proposal"
	"anteroom/service/internal/domain/review"
	"anteroom/service/internal/text/markdown"
	"anteroom/service/internal/text/prose"
)

// Once its files' HTML has passed pageHTML, or their text pageText, a page links to the rest.
const (
	pageHTML = 4 << 20
	pageText = 4 << 20
)

type link struct{ Name, URL string }

type fileView struct {
	api.ReviewFile
	Body                         *body
	Totals                       totals
	Listed                       findingList
	Review, Anchor, Folder, Name string
	Shown, Decidable, Moved      bool
	// Open is set while decisions can still be made, and Waits if this person's is needed.
	Open, Waits                bool
	Mode, Remark, Deferred     string
	OtherView                  *link
	Edits, Pictures, Oversized []link
	Diff                       template.HTML
	// Opaque is set if a side is not text, or is too large to be compared.
	Opaque *opaqueView
	// Unlisted leads to the findings, if the page has no room for them.
	Unlisted string
	// Mine is this person's decision, and Others those that are listed below the buttons.
	Mine       api.PersonDecision
	Others     []api.PersonDecision
	CanDismiss bool
	// In the view of changes since the last review, a file is compared with the version
	// that this person decided, or else shown with all its changes.
	SinceMine, NewToMe bool
	Thread             thread
}

func anchor(index int) string { return "f-" + strconv.Itoa(index+1) }

func fileViewOf(f api.ReviewFile) *fileView {
	view := &fileView{ReviewFile: f, Listed: listFindings(f.Findings)}
	view.Folder, view.Name = path.Split(f.Path)
	view.Totals.add(f.ChangedFile)
	switch {
	case f.After == "" || f.Executable == f.WasExecutable:
	case f.Before == "":
		view.Mode = "This new file is executable."
	case f.Executable:
		view.Mode = "This file becomes executable."
	default:
		view.Mode = "This file is no longer executable."
	}
	return view
}

func (view *fileView) sortDecisions(me string, canDismiss bool) {
	view.CanDismiss = canDismiss
	for _, d := range view.Decisions {
		if d.By == me {
			view.Mine = d
		}
		// A button shows this person's own, unless there is no button, or it was dismissed.
		if d.By != me || !view.Decidable || d.DismissedBy != "" {
			view.Others = append(view.Others, d)
		}
	}
}

// A comparison is what a review's page shows of its files.
type comparison struct {
	review.Contents
	library  place
	id, only string
	mode     mode
	since    bool
	// inReview is Paths as a set.
	inReview map[string]bool
}

func (c *comparison) subject(name string) subject {
	both := c.Sides[name]
	s := subject{
		here: c.library.At(name), before: both.Before, after: both.After, mode: c.mode,
		known:    [2]sideKind{kindDescribed(both.Before, both.OpaqueBefore), kindDescribed(both.After, both.OpaqueAfter)},
		revision: c.Revision, review: c.id, since: c.since, alone: c.only != "" || len(c.Paths) == 1,
	}
	if then, seen := c.earlier(name); seen {
		if s.before, s.known[0] = then.After, absentSide; s.before.SameContent(s.after) {
			s.known[0] = s.known[1]
		}
	}
	return s
}

// subjects yields the files to render that the page has room for, by their sizes.
func (c *comparison) subjects(yield func(subject) bool) {
	left := int64(pageText)
	for _, name := range c.Paths {
		if _, readable := c.Sides[name]; !readable {
			continue
		}
		s := c.subject(name)
		if s.isAllKnown() {
			continue
		}
		if left -= s.textBytes(); left < 0 && !s.alone || !yield(s) {
			return
		}
	}
}

func (c *comparison) earlier(name string) (review.EarlierFile, bool) {
	then, seen := c.Earlier.Files[name]
	return then, seen && c.since
}

func (c *comparison) expectedHTML(h handle) (total int64) {
	for s := range c.subjects {
		total += s.expectedHTML(h)
	}
	return min(total, pageHTML+prose.MaxHTML)
}

func (v *pageRequest) showFiles(h handle, r *reviewView, c *comparison) error {
	c.inReview = make(map[string]bool, len(c.Paths))
	for _, name := range c.Paths {
		c.inReview[name] = true
	}
	views, room, entries := map[string]*fileView{}, pageFindings, proposal.MaxListedEntries
	for i, f := range r.Review.Files {
		view := fileViewOf(f)
		view.Body, view.Review, view.Anchor, view.Shown = v.body, r.URL, anchor(i), !r.Later && (r.Only == "" || r.Only == f.Path)
		view.Decidable, view.Moved = r.CanDecide && f.MayDecide, slices.Contains(r.Moved, f.Path)
		view.Open, view.Waits = !r.Stale && r.Proposal.State.Open(), view.Decidable && f.YourTurn
		view.sortDecisions(h.Caller.Subject, !r.Stale && r.Proposal.May.Has(api.MayDismiss))
		view.Thread.Body = v.body
		if bytes := findingsBytes(f.Findings); r.Only == "" && bytes > fewFindings {
			if room -= bytes; room < 0 {
				view.Unlisted = c.fileURL(f.Path, c.mode)
			}
		}
		r.Files, views[f.Path] = append(r.Files, view), view
		if _, readable := c.Sides[f.Path]; !readable {
			continue
		}
		view.Edits = editLinks(r.Library, r.Review, f)
		_, view.SinceMine = c.earlier(f.Path)
		view.NewToMe, view.Deferred = c.since && !view.SinceMine, c.fileURL(f.Path, c.mode)
		if err := view.describe(h, c, &entries); err != nil {
			return err
		}
		if s := c.subject(f.Path); s.isAllKnown() {
			view.show(c, s, &rendering{kinds: s.known})
		}
	}
	return v.compare(h, c, views)
}

// compare renders small files on two processors, and a large one alone.
func (v *pageRequest) compare(h handle, c *comparison, views map[string]*fileView) error {
	const workers, smallBytes = 2, 64 << 10
	var written atomic.Int64
	colours := make(chan *time.Duration, workers)
	for range workers {
		colours <- new(pageColour)
	}
	running, ctx := errgroup.WithContext(v.Context())
	for s := range c.subjects {
		colour, view := <-colours, views[s.here.Path]
		if view == nil || written.Load() > pageHTML || ctx.Err() != nil {
			break
		}
		done := make(chan struct{})
		running.Go(func() error {
			defer func() { colours <- colour; close(done) }()
			return projection.Attempt(func() error {
				shown, err := v.renderer.render(ctx, h, s, prose.Options{
					Colour: colour, Page: c.pageURL, Image: c.imageURL,
					Part: func(from int) string { return c.fileURL(view.Path, mode{true, from}) },
				})
				if err == nil {
					written.Add(int64(len(shown.html)))
					view.show(c, s, shown)
				}
				return err
			})
		})
		if s.textBytes() > smallBytes {
			<-done
		}
	}
	return cmp.Or(running.Wait(), v.Context().Err())
}

func (view *fileView) show(c *comparison, s subject, shown *rendering) {
	view.Deferred, view.Diff = "", shown.html
	for i, side := range c.sideLinks(view.Path) {
		switch shown.kinds[i] {
		case pictureSide:
			view.Pictures = append(view.Pictures, side)
		case oversizedSide:
			view.Oversized = append(view.Oversized, side)
		case binarySide:
			if !view.Opaque.describes(i) {
				view.Remark = side.Name + ", this file is not text, and cannot be shown."
			}
		}
	}
	switch same := s.before.SameContent(s.after); {
	case same && view.SinceMine && (s.after.Exists() || view.Status == api.Deleted):
		view.Remark = "Unchanged since your last review."
	case same && !s.after.Exists():
		view.Remark = "This is not shown: it is not a regular file, or no project covers it."
	case same && view.Status != api.Dependent:
		view.Remark = "The content is unchanged."
	case len(view.Diff)+len(view.Pictures)+len(view.Oversized) == 0 && view.Opaque == nil:
		view.Remark = cmp.Or(view.Remark, "This file is empty.")
	}
	if view.Diff != "" && markdown.Rendered(view.Path) {
		view.OtherView = &link{map[bool]string{true: "Rendered", false: "Source"}[c.mode.source], c.fileURL(view.Path, mode{source: !c.mode.source})}
	}
}

// sideLinks lead to the bytes of the two versions that are compared.
func (c *comparison) sideLinks(name string) [2]link {
	sides := [2]link{{"Before", sideURL(c.id, name, "before")}, {"After", sideURL(c.id, name, "after")}}
	if then, seen := c.earlier(name); seen {
		sides[0].URL = sideURL(then.Review, name, "after")
	}
	return sides
}

func (c *comparison) fileURL(name string, m mode) string {
	return with(reviewURL(c.id), "file", name, "view", m.String(), "since", map[bool]string{true: "mine"}[c.since])
}

func sideURL(id, name, side string) string {
	return with("/api/v1/reviews/"+id+"/files/"+escapePath(name), "side", side)
}

func (c *comparison) pageURL(name string) string {
	if c.inReview[name] {
		return c.fileURL(name, mode{})
	}
	return c.library.At(name).URL()
}

func (c *comparison) imageURL(name string, before bool) string {
	switch {
	case !c.inReview[name]:
		return c.library.picture(name, c.Revision)
	case c.library.picture(name, "") == "":
		return ""
	case before:
		return sideURL(c.id, name, "before")
	}
	return sideURL(c.id, name, "after")
}
