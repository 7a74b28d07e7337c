package inventory

import (
	"cmp"
	"io/fs"
	"math"
	"path"
	"slices"
	"strings"

	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/auth/pathset"
	"anteroom/service/internal/domain/history"
	"anteroom/service/internal/domain/internal/repository"
	"anteroom/service/internal/domain/internal/seen"
	"anteroom/service/internal/domain/layout"
	"anteroom/service/internal/domain/paging"
	"anteroom/service/internal/git/gitstore"
)

const (
	usualDays = 30
	// itemCost is the memory of a listed path with all its days, at most.
	itemCost = layout.MaxPathBytes + RetentionDays*64
)

// cleanPath drops a folder's final slash.
func cleanPath(name string) (string, error) {
	clean := strings.TrimSuffix(name, "/")
	if name != "" && (!fs.ValidPath(clean) || clean == "." || len(clean) > layout.MaxPathBytes) {
		return "", projection.Fail(projection.InvalidRequest, "path is a file or a folder, from the top of the repository, such as skills/review.").In("path")
	}
	return clean, nil
}

// Usage lists what agents read in a period, or the accepted files that none did.
func Usage(h *repository.Handle, f api.UsageFilter, page api.Page) (list api.UsageList, err error) {
	if err := check(h); err != nil {
		return list, err
	}
	switch f.Days, f.Order = cmp.Or(f.Days, usualDays), cmp.Or(f.Order, api.ByPath); {
	case f.Days < 1 || f.Days > RetentionDays:
		return list, projection.Fail(projection.InvalidRequest, "days is 1 to %d: reads are kept no longer.", RetentionDays).In("days")
	case f.Order != api.ByPath && f.Order != api.ByReads:
		return list, projection.Fail(projection.InvalidRequest, "order is path or reads.").In("order")
	}
	if f.Path, err = cleanPath(f.Path); err != nil {
		return list, err
	}
	today := seen.DayOf(repository.Of(h).Now())
	u := usage{filter: f, first: today - seen.Day(f.Days) + 1, unsaved: map[string]days{}}
	if u.limit, u.after, err = paging.Small.Read(page); err != nil {
		return list, err
	}
	list = api.UsageList{From: u.first.String(), To: today.String(), Usage: []api.PathUsage{}}
	err = view(h, func(tx *gitstore.Tx, accepted *history.Snapshot, s *state, batches []*seen.Batch) error {
		if s.FirstCounted != 0 {
			list.FirstCounted = s.FirstCounted.String()
		}
		for day, n := range s.Uncounted {
			if day >= u.first {
				list.Uncounted += n
			}
		}
		if u.paths = h.Readable(accepted.Layout); f.Path != "" {
			u.paths = u.paths.Intersect(pathset.Set{f.Path, f.Path + "/"})
		}
		return tx.Step(2*int64(u.limit)*itemCost+2*seen.MaxReadBytes, func() error {
			for _, b := range batches {
				for _, c := range b.Reads {
					u.unsaved[c.Path] = u.unsaved[c.Path].with(c.Day, c.Count)
				}
			}
			if f.Unread {
				return u.findUnread(tx, accepted)
			}
			return u.findRead(tx)
		})
	})
	if err != nil {
		return list, err
	}
	if u.keepFirst(); len(u.found) > u.limit {
		u.found, list.Next = u.found[:u.limit], paging.Cursor(u.found[u.limit-1].key)
	}
	bytes := 0
	for _, found := range u.found {
		item := api.PathUsage{Path: found.path, Reads: found.total(), Days: []api.DayUsage{}}
		for _, pair := range found.days {
			item.Days = append(item.Days, api.DayUsage{Day: seen.Day(pair[0]).String(), Reads: pair[1]})
		}
		list.Usage, bytes = append(list.Usage, item), bytes+4*found.bytes(found.path)
	}
	return list, h.Job.Keep(int64(bytes))
}

// usage finds one page, and one item more if there is one.
type usage struct {
	filter  api.UsageFilter
	paths   pathset.Set
	first   seen.Day
	unsaved map[string]days
	limit   int
	after   string
	found   []item
}

type item struct {
	// key is its place in the list.
	key, path string
	days
}

// inPeriod adds what is not saved to a path's stored days.
func (u *usage) inPeriod(name string, d days) days {
	for _, pair := range u.unsaved[name] {
		d = d.with(seen.Day(pair[0]), pair[1])
	}
	return d.from(u.first)
}

func (u *usage) keepFirst() {
	slices.SortFunc(u.found, func(a, b item) int { return strings.Compare(a.key, b.key) })
	u.found = u.found[:min(len(u.found), u.limit+1)]
}

func (u *usage) offer(name string, stored days) {
	it := item{name, name, u.inPeriod(name, stored)}
	if u.filter.Order == api.ByReads {
		it.key = gitstore.SeqKey(uint64(math.MaxInt64-it.total())) + name
	}
	if len(it.days) > 0 && it.key > u.after && u.paths.Contains(name) {
		if u.found = append(u.found, it); len(u.found) > 2*u.limit {
			u.keepFirst()
		}
	}
}

func (u *usage) findRead(tx *gitstore.Tx) error {
	byPath, after := u.filter.Order == api.ByPath, ""
	if rest, ok := strings.CutPrefix(u.after, u.filter.Path); ok && byPath {
		after = rest
	}
	for rest, value := range tx.Scan(gitstore.Bucket(reads), u.filter.Path, after) {
		d, err := reads.Decode(value)
		if err != nil {
			return err
		}
		if u.offer(u.filter.Path+rest, *d); byPath && len(u.found) > u.limit {
			break
		}
	}
	for name := range u.unsaved {
		if tx.Value(gitstore.Bucket(reads), name) == nil {
			u.offer(name, nil)
		}
	}
	return nil
}

// findUnread leaves out the files that are there for the service or for Git.
func (u *usage) findUnread(tx *gitstore.Tx, accepted *history.Snapshot) error {
	return tx.Walk(accepted.Tree, u.after, u.paths.Enters, func(name string, v gitstore.Version) error {
		if !v.IsFile() || !u.paths.Contains(name) || pathset.IsOwn(name) || accepted.Layout.IsManifest(name) || path.Base(name) == layout.Placeholder {
			return nil
		}
		d, err := storedDays(tx, name)
		if err != nil || len(u.inPeriod(name, d)) > 0 {
			return err
		}
		if u.found = append(u.found, item{key: name, path: name}); len(u.found) > u.limit {
			return gitstore.ErrStop
		}
		return nil
	})
}
