package search

import (
	"bytes"
	"path"
	"strings"

	"anteroom/service/internal/text/markdown"
)

// weight is what a term counts for in a file: how often it is there, in the low bits,
// and above them the most telling place in which it is.
type weight uint32

const countBits, mostCount = 24, 1<<24 - 1

// place is a part of a file that says what the file is about, however long the rest is.
type place uint32

const (
	inBody place = iota
	inFolder
	inHeading
	inDescription
	inTitle
	inName
	placeBits = 3
)

// A word counts this much in the text, and a part of an identifier half as much.
// In a name, a title or a description, each counts as several.
const wordCount, partCount, aboutCount = 2, 1, 3

// once is the count of one word in another form.
const once = wordCount * inflected

func (w weight) count() uint32 { return uint32(w & mostCount) }

// add gives the same sum in any order.
func (w *weight) add(other weight) {
	*w = max(*w, other)&^mostCount | min(*w&mostCount+other&mostCount, mostCount)
}

// times is the weight for a term of the query, to which this one has a likeness.
// Its high bits are then the worth of its place, in hundredths.
func (w weight) times(likeness uint32) weight {
	return weight(placeWorth[w>>countBits]*likeness<<countBits | min(w.count()*likeness, mostCount))
}

func (w weight) worth() float64 { return float64(w>>countBits) / 100 }

// packed is small for a usual weight, so that it takes one byte as a varint.
func (w weight) packed() uint64 { return uint64(w.count())<<placeBits | uint64(w>>countBits) }

func unpacked(n uint64) weight { return weight(n>>placeBits | n&(1<<placeBits-1)<<countBits) }

type genre uint8

const (
	otherFile genre = iota
	proseFile
	skillFile
)

func genreOf(name string) genre {
	switch {
	case name == "SKILL.md" || strings.HasSuffix(name, "/SKILL.md"):
		return skillFile
	case markdown.Is(name):
		return proseFile
	}
	return otherFile
}

// nameIn returns where in a path the file's name is. A folder's main file goes by the folder's.
func nameIn(name string) (from, to int) {
	from, to = strings.LastIndexByte(name, '/')+1, len(name)-len(path.Ext(name))
	if base := name[from:to]; base == "" {
		return from, len(name)
	} else if from > 0 && (base == "SKILL" || strings.EqualFold(base, "README") || base == "index") {
		return strings.LastIndexByte(name[:from-1], '/') + 1, from - 1
	}
	return from, to
}

// keyPlaces are the keys of front matter that say what a file is about.
var keyPlaces = map[string]place{
	"name": inName, "title": inTitle,
	"description": inDescription, "when_to_use": inDescription, "summary": inDescription, "tags": inDescription, "keywords": inDescription,
}

// eachTerm calls fn, until it returns false, with the terms of a file and what each
// counts for. It returns how many words there were.
func eachTerm(name string, text []byte, fn func(term []byte, k kind, w weight) bool) (length uint32) {
	return eachTermBy((*scanner).scan, name, text, fn)
}

// eachTermBy reads each line with scan, which may skip some of it.
func eachTermBy(scan func(*scanner, []byte), name string, text []byte, fn func(term []byte, k kind, w weight) bool) (length uint32) {
	var (
		where  place
		more   = true
		titled bool
	)
	s := scanner{emit: func(term []byte, _ int, k kind) {
		count := weight(wordCount)
		switch k {
		case plain:
			length++
		case part:
			count = partCount
		}
		if where >= inDescription {
			count *= aboutCount
		}
		more = more && fn(term, k, weight(where)<<countBits|count)
	}}
	from, to := nameIn(name)
	for i, piece := range []string{name[:from], name[from:to], name[to:]} {
		where = []place{inFolder, inName, inFolder}[i]
		s.scan([]byte(piece))
	}
	for l := range markdown.Lines(name, text) {
		switch {
		case l.InFrontMatter && (l.Text[0] == ' ' || l.Text[0] == '\t' || l.Text[0] == '-' || l.Text[0] < ' ') && l.Number > 1: // the value goes on
		case l.InFrontMatter:
			key, _, _ := bytes.Cut(l.Text, []byte(":"))
			where = inBody
			s.scan(key)
			where, l.Text = keyPlaces[string(key)], l.Text[len(key):]
		case l.Level > 0 && !titled:
			where, titled = inTitle, true
		case l.Level > 0:
			where = inHeading
		default:
			where = inBody
		}
		if scan(&s, l.Text); !more {
			break
		}
	}
	return length
}
