package inventory

import (
	"cmp"
	"slices"
	"strings"

	"anteroom/service/internal/domain/internal/repository"
	"anteroom/service/internal/domain/internal/seen"
	"anteroom/service/internal/domain/layout"
	"anteroom/service/internal/git/gitstore"
)

const (
	// MaxReadBytes bounds one repository's counts: enough for 100,000 files that are
	// read now and then, or 10,000 that are read every day.
	MaxReadBytes = 16 << 20
	// What a path's record takes beside the path, and for each day.
	pathCost, dayCost = 48, 16
)

// reads has a record for each path.
const reads gitstore.Table[days] = "inventory.reads"

// days are pairs of a day and its reads, the oldest first.
type days [][2]int64

func (d days) with(day seen.Day, count int64) days {
	at, ok := slices.BinarySearchFunc(d, int64(day), func(pair [2]int64, day int64) int { return cmp.Compare(pair[0], day) })
	if !ok {
		d = slices.Insert(d, at, [2]int64{int64(day), 0})
	}
	d[at][1] += count
	return d
}

func (d days) from(first seen.Day) days {
	for len(d) > 0 && d[0][0] < int64(first) {
		d = d[1:]
	}
	return d
}

func (d days) total() (total int64) {
	for _, pair := range d {
		total += pair[1]
	}
	return total
}

func (d days) bytes(path string) int {
	if len(d) == 0 {
		return 0
	}
	return pathCost + len(path) + len(d)*dayCost
}

// CountRead notes that an accepted file was given to the caller. Only an agent's reads count.
func CountRead(h *repository.Handle, path string) {
	if r := repository.Of(h); h.Caller.IsAgent() {
		r.Seen.Read(path, r.Now())
	}
}

func storedDays(tx *gitstore.Tx, path string) (days, error) {
	d, err := reads.Get(tx, path)
	if d == nil {
		return nil, err
	}
	return *d, nil
}

func (s *state) storeReads(tx *gitstore.Tx, counts []seen.Counted) error {
	counts = slices.Clone(counts) // lists read the batch meanwhile
	slices.SortFunc(counts, func(a, b seen.Counted) int { return strings.Compare(a.Path, b.Path) })
	for _, c := range counts {
		d, err := storedDays(tx, c.Path)
		if err != nil {
			return err
		}
		s.has(c.Day)
		bytes := s.ReadBytes - d.bytes(c.Path)
		d = d.with(c.Day, c.Count)
		if bytes += d.bytes(c.Path); bytes > MaxReadBytes || len(c.Path) > layout.MaxPathBytes {
			s.Uncounted[c.Day] += c.Count
			continue
		}
		s.ReadBytes = bytes
		if err := tx.Apply(reads.Put(c.Path, &d)); err != nil {
			return err
		}
	}
	return nil
}

func (s *state) expireReads(tx *gitstore.Tx, first seen.Day) error {
	var writes []gitstore.Write
	s.ReadBytes = 0
	for path, value := range tx.Scan(gitstore.Bucket(reads), "", "") {
		all, err := reads.Decode(value)
		if err != nil {
			return err
		}
		kept := all.from(first)
		if len(kept) == 0 {
			writes = append(writes, reads.Delete(path))
			continue
		}
		s.has(seen.Day(kept[0][0]))
		if s.ReadBytes += kept.bytes(path); len(kept) < len(*all) {
			writes = append(writes, reads.Put(path, &kept))
		}
	}
	return tx.Apply(writes...)
}
