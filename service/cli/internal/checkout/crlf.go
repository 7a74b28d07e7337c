package checkout

// Git can take the CRs out of a file, and a digest does not say where they were. So the lock has a
// note for each digest that needs one. It counts an entry's files, and their lines, from 1: "2-4 7:1,5-6"
// says that all lines of three files end in CRLF, and three lines of the seventh. A note is
// only ever used to arrive at the digest, so a wrong one vouches for nothing.

import (
	"bytes"
	"context"
	"fmt"
	"iter"
	"maps"
	"regexp"
	"strconv"
	"strings"

	"anteroom/service/api"
)

const (
	allLines = "all"
	// maxEndsBytes keeps the lock short. A file that would need more has no note.
	maxEndsBytes = 1000
)

var validNote = regexp.MustCompile(`^(\d+(-\d+|:\d+(-\d+)?(,\d+(-\d+)?)*)?( |$))+$`)

// endsOf says which lines of a text end in CRLF.
func endsOf(content []byte) string {
	switch n := bytes.Count(content, crlf); {
	case n == 0 || !hasLines(content):
		return ""
	case n == bytes.Count(content, lf):
		return allLines
	}
	var found ranges
	number := 0
	for line := range bytes.Lines(content) {
		if number++; bytes.HasSuffix(line, crlf) {
			if found.add(number); len(found) > maxEndsBytes {
				return ""
			}
		}
	}
	if text := strings.Join(found.words(), ","); len(text) <= maxEndsBytes {
		return text
	}
	return ""
}

// withEnds returns a text in which exactly some lines end in CRLF.
func withEnds(content []byte, ends string) []byte {
	if !hasLines(content) {
		return content
	}
	content = bytes.ReplaceAll(content, crlf, lf)
	if ends == allLines {
		return bytes.ReplaceAll(content, lf, crlf)
	}
	chosen := make([]bool, bytes.Count(content, lf)+1)
	for word := range strings.SplitSeq(ends, ",") {
		for i := range indexesIn(word, len(chosen)-1) {
			chosen[i] = true
		}
	}
	out := make([]byte, 0, len(content)+len(chosen))
	for line := range bytes.Lines(content) {
		if out = append(out, line...); chosen[0] {
			out = append(out[:len(out)-1], crlf...)
		}
		chosen = chosen[1:]
	}
	return out
}

// ranges are rising numbers.
type ranges []struct{ first, last int }

func (r *ranges) add(n int) {
	if end := len(*r) - 1; end >= 0 && (*r)[end].last == n-1 {
		(*r)[end].last = n
	} else {
		*r = append(*r, ranges{{n, n}}...)
	}
}

func (r ranges) words() (words []string) {
	for _, some := range r {
		word := strconv.Itoa(some.first)
		if some.last > some.first {
			word += "-" + strconv.Itoa(some.last)
		}
		words = append(words, word)
	}
	return words
}

// indexesIn yields those of n indexes that a word such as "3" or "3-5" names.
func indexesIn(word string, n int) iter.Seq[int] {
	from, to, _ := strings.Cut(word, "-")
	first, _ := strconv.Atoi(from)
	last, _ := strconv.Atoi(to)
	return func(yield func(int) bool) {
		for i := max(first, 1); i <= min(max(first, last), n); i++ {
			if !yield(i - 1) {
				return
			}
		}
	}
}

// noteOf joins the ends of an entry's files, and endsIn parts them again.
func noteOf(ends []string) string {
	var (
		whole ranges
		mixed []string
	)
	for i, e := range ends {
		if e == allLines {
			whole.add(i + 1)
		} else if e != "" {
			mixed = append(mixed, fmt.Sprintf("%d:%s", i+1, e))
		}
	}
	return strings.Join(append(whole.words(), mixed...), " ")
}

func endsIn(note string, files int) []string {
	ends := make([]string, files)
	for word := range strings.FieldsSeq(note) {
		word, lines, mixed := strings.Cut(word, ":")
		for i := range indexesIn(word, files) {
			if ends[i] = allLines; mixed {
				ends[i] = lines
			}
		}
	}
	return ends
}

// notesOf returns what the lock notes of a source, on either side of a conflict. The lock may be nil.
func (l *Lock) notesOf(source string) map[string]string {
	notes := map[string]string{}
	for _, version := range l.versions(source) {
		maps.Copy(notes, version.crlf)
	}
	return notes
}

// noteEnds gives each source of a new lock its notes, once the new files are staged.
func (r *run) noteEnds(lock, old *Lock) {
	for i, source := range lock.Sources {
		lock.Sources[i] = source.withFiles(source.Files)
		lock.Sources[i].crlf = r.notesFor(source, old.notesOf(source.Name()))
	}
}

func (r *run) notesFor(source *Source, old map[string]string) map[string]string {
	notes := map[string]string{}
	for _, d := range source.digests {
		if note := old[d.content]; note != "" {
			notes[d.content] = note
		}
	}
	for entry, files := range byEntry(source.Files) {
		ends := make([]string, len(files))
		for i, file := range files {
			ends[i] = r.acceptedEnds(file)
		}
		// One file's own id tells whether all its lines end alike.
		if id, note := source.digests[entry].content, noteOf(ends); notes[id] == "" && note != "" && (isSkillEntry(entry) || ends[0] != allLines) {
			notes[id] = note
		}
	}
	return notes
}

// acceptedEnds finds an accepted file's ends in its staged copy, or else in the local one.
func (r *run) acceptedEnds(file api.InstallFile) string {
	local := r.known[file.Target].version
	if copied := r.known[staged(file.Target)].version; copied.blob == file.Blob {
		return copied.ends
	} else if local.blob == file.Blob {
		return local.ends
	} else if !local.has(file.Blob) {
		return ""
	}
	content, _ := r.content(file.Target, MaxFileBytes) // without it there is no note
	for _, ends := range []string{r.noted[file.Target], allLines} {
		if BlobID(withEnds(content, ends)) == file.Blob {
			return ends
		}
	}
	return ""
}

// learnEnds lets the files of a source that had mixed line ends be recognized without them.
func (v *survey) learnEnds(ctx context.Context, source *Source) error {
	parsed := v.parsed.Load() // a source from the service has no notes
	if parsed == nil {
		return nil
	}
	notes := parsed.lock.notesOf(source.Name())
	if len(notes) == 0 {
		return nil
	}
	for entry, files := range byEntry(source.Files) {
		for i, ends := range endsIn(notes[source.digests[entry].content], len(files)) {
			if ends == "" || ends == allLines {
				continue
			}
			file := files[i]
			if err := v.look(ctx, []string{file.Target}); err != nil {
				return err
			}
			v.noted[file.Target] = ends
			if seen := v.known[file.Target]; !seen.version.has(file.Blob) {
				found, _ := v.versionAt(file.Target) // whoever wants the file will get the same error
				if found.blob == seen.version.blob {
					seen.version.twins = found.twins
					v.known[file.Target] = seen
				}
			}
		}
	}
	return nil
}
