package excerpt

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"anteroom/service/internal/text/markdown"
)

// Section is a heading with all that lies below it, deeper headings included.
type Section struct {
	// Heading is part of the file's content.
	Heading     []byte
	Level, Line int
	// Start and End are offsets, and Under is the heading of the section around it.
	Start, End int
	Under      []byte
}

// maxHeading is the most of a heading that is shown or compared, in bytes.
const maxHeading = 600

// Title is the heading on one line.
func (s Section) Title() string { return flat(s.Heading) }

// Parent is the title of the section around it.
func (s Section) Parent() string { return flat(s.Under) }

func flat(heading []byte) string {
	return strings.Join(strings.Fields(string(Head(heading, maxHeading))), " ")
}

// Memory is the most that finding and listing the sections of a file of that size needs.
func Memory(size int64) int64 { return 1<<16 + 4*size + min(64*size, 5*96*maxSections) }

// maxSections bounds the headings that count. Later ones belong to the last section.
const maxSections = 50_000

// Sections lists those of a Markdown file, in order.
func Sections(name string, content []byte) (all []Section) {
	var open []int
	for l := range markdown.Lines(name, content) {
		if l.Level == 0 {
			continue
		} else if len(all) == maxSections {
			break
		}
		for len(open) > 0 && all[open[len(open)-1]].Level >= l.Level {
			all[open[len(open)-1]].End, open = l.Offset, open[:len(open)-1]
		}
		s := Section{Heading: l.Heading, Level: l.Level, Line: l.Number, Start: l.Offset, End: len(content)}
		if len(open) > 0 {
			s.Under = all[open[len(open)-1]].Heading
		}
		all, open = append(all, s), append(open, len(all))
	}
	return all
}

// Named returns the sections that a heading stands for: as it is written, or failing that
// without regard to case and markup, as in a link's fragment, or as search shortens it.
func Named(all []Section, heading string) []Section {
	heading = flat([]byte(heading))
	start, shortened := strings.CutSuffix(heading, "…")
	words := lettersOf(heading)
	for _, matches := range []func(Section) bool{
		func(s Section) bool { return s.Title() == heading || marks(s)+s.Title() == heading },
		func(s Section) bool { return shortened && strings.HasPrefix(s.Title(), start) },
		func(s Section) bool { return words != "" && lettersOf(s.Title()) == words },
	} {
		if found := slices.DeleteFunc(slices.Clone(all), func(s Section) bool { return !matches(s) }); len(found) > 0 {
			return found
		}
	}
	return nil
}

func marks(s Section) string { return "######"[:s.Level] + " " }

func lettersOf(text string) string {
	return strings.Map(func(r rune) rune {
		if !unicode.In(r, unicode.Letter, unicode.Number, unicode.Mark) {
			return -1
		}
		return unicode.ToLower(r)
	}, text)
}

// Around returns the innermost of some sections that holds an offset.
func Around(some []Section, offset int) (Section, bool) {
	for _, s := range slices.Backward(some) {
		if s.Start <= offset && offset < s.End {
			return s, true
		}
	}
	return Section{}, false
}

// OffsetOf returns where a line starts, counted from 1.
func OffsetOf(content []byte, line int) (offset int, exists bool) {
	for text := range bytes.Lines(content) {
		if line--; line == 0 {
			return offset, true
		}
		offset += len(text)
	}
	return 0, false
}

// Entry is the section in an outline: its line, and its heading.
func (s Section) Entry() string { return fmt.Sprintf("%d %s%s", s.Line, marks(s), s.Title()) }

// Outline has the entries whose sizes fit in room. Deeper headings give way first.
func Outline(all []Section, room int, size func(entry string) int) (entries []string) {
	byLevel := slices.Clone(all)
	slices.SortStableFunc(byLevel, func(a, b Section) int { return cmp.Compare(a.Level, b.Level) })
	n := 0
	for ; n < len(byLevel); n++ {
		if room -= size(byLevel[n].Entry()); room < 0 {
			break
		}
	}
	slices.SortFunc(byLevel[:n], func(a, b Section) int { return cmp.Compare(a.Line, b.Line) })
	for _, s := range byLevel[:n] {
		entries = append(entries, s.Entry())
	}
	return entries
}
