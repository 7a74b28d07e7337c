package checkout

import (
	"context"
	"io/fs"
	"slices"

	"golang.org/x/sync/errgroup"

	"anteroom/service/api"
)

const parallelDownloads = 8

// olderVersions is how many versions of an edited file are read beyond those that the
// unedited files allow. It bounds the cost of a file that changes in every revision.
const olderVersions = 20

// A clue is what one local file says about where it came from.
type clue struct {
	api.InstallFile
	found version
	// selected is set if the file may be proposed, and edited if it is also no accepted version.
	selected, edited bool
	// unrelated is set if it is like no accepted version, though they are long enough for that to show.
	unrelated bool
	// fits are the revisions that it could have been copied from.
	fits revisions
}

// clues has one for each place. It looks no further back than the revision start.
func (f *Folder) clues(ctx context.Context, h *History, t Tracing, start int) ([]*clue, error) {
	all, reached := between(start, len(h.changes)), start
	var clues []*clue
	for _, place := range t.Places {
		if !fs.ValidPath(place.Target) {
			continue
		}
		c := &clue{InstallFile: place, selected: t.covers(place.Target), fits: all}
		clues = append(clues, c)
		// What cannot be read says nothing. Whoever wants the file will get the same error.
		c.found, _ = f.versionAt(place.Target)
		exists := h.where(c.Path, func(v version) bool { return v.blob != "" }).and(all)
		same := h.where(c.Path, func(v version) bool { return c.found.has(v.blob) }).and(all)
		switch {
		case exists.empty():
		case c.found.blob == "":
			if t.Delete && slices.Contains(t.Selection.Places, c.Target) {
				c.fits = exists // the author knows of it
			}
		case same.empty():
			c.edited = c.selected
		default:
			c.fits = same.narrow(h.where(c.Path, c.found.is))
			if first := c.fits.oldest(); !h.isOwn(first) {
				reached = max(reached, first)
			}
		}
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelDownloads)
	m := matcher{h, t.Fetch, make(chan struct{}, parallelDownloads)}
	for _, c := range clues {
		if c.edited {
			group.Go(func() error {
				content, _, err := f.read(c.Target, MaxFileBytes)
				if err == nil {
					c.fits, err = m.match(ctx, c, words(content), all, reached)
				}
				return err
			})
		}
	}
	return clues, group.Wait()
}

// A matcher compares edited files with their accepted versions.
type matcher struct {
	*History
	fetch Fetch
	// slots bound the downloads of all files together.
	slots chan struct{}
}

func (m matcher) read(ctx context.Context, path string, s span) ([]string, error) {
	m.slots <- struct{}{}
	defer func() { <-m.slots }()
	content, err := m.fetch(ctx, path, m.commit(s.start))
	return words(content), err
}

// match returns the revisions whose version of a file local could be an edit of. The
// folder is known to have reached a revision.
func (m matcher) match(ctx context.Context, c *clue, local []string, all revisions, reached int) (revisions, error) {
	versions := slices.DeleteFunc(m.versionsIn(c.Path, all), func(s span) bool { return s.blob == "" })
	if first := slices.IndexFunc(versions, func(s span) bool { return s.end > reached }); first > olderVersions {
		versions = versions[first-olderVersions:]
	}
	distances, sizes := make([]int, len(versions)), make([]int, len(versions))
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(parallelDownloads)
	for i, s := range versions {
		group.Go(func() error {
			text, err := m.read(groupCtx, c.Path, s)
			distances[i], sizes[i] = distance(text, local), len(text)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return all, err
	}
	best := slices.Index(distances, slices.Min(distances))
	if 2*distances[best] > sizes[best]+len(local) {
		// It was written anew, from any version or from none.
		c.unrelated = sizes[len(sizes)-1] >= manyWords
		return all, nil
	}
	// Versions lie in a line, so the first that plainly is not it rules out those beyond.
	possible := map[string]bool{}
	for i, d := range distances {
		possible[versions[i].blob] = d == distances[best]
	}
	var nearest []string
	for _, step := range []int{-1, 1} {
		for i := best + step; i >= 0 && i < len(versions); i += step {
			text, err := m.read(ctx, c.Path, versions[i])
			if err == nil && nearest == nil {
				nearest, err = m.read(ctx, c.Path, versions[best])
			}
			if err != nil {
				return all, err
			}
			if plainlyFrom(local, nearest, text) {
				break
			}
			possible[versions[i].blob] = true
		}
	}
	fits := m.where(c.Path, func(v version) bool { return possible[v.blob] }).and(all)
	return fits.narrow(m.where(c.Path, c.found.hasMode)), nil
}
