package search

import (
	"bytes"
	"encoding/binary"
	"slices"
	"unicode/utf8"

	"anteroom/config/textfile"
	"anteroom/projection"
	"anteroom/service/internal/auth/pathset"
	"anteroom/service/internal/domain/layout"
	"anteroom/service/internal/git/gitstore"
)

const (
	// A word counts this many times in a heading and in a file's path.
	headingWeight, pathWeight = 4, 6

	// What a term and a document cost in memory beside their text.
	termOverhead, documentOverhead = 110, 130
)

// index is an inverted index of one tree. Documents are only ever appended: a
// changed file gets a new number, and its old one is marked as gone.
type index struct {
	tree    gitstore.ID
	covered pathset.Set

	documents []document
	byPath    map[string]int
	terms     []postings
	byText    map[string]int32
	// byInitials groups terms by their first bytes, to find a word's other forms.
	byInitials map[[3]byte][]int32

	bytes, maxBytes int
}

type document struct {
	// path is empty once the document is gone.
	path   string
	blob   gitstore.ID
	length float32
}

type postings struct {
	text string
	// list is varints: a document's distance from the one before, then the term's weight in it.
	list []byte
	last uint32
	// weight gathers the term's weight in the document that is being added.
	weight uint32
}

// advance makes the index that of tree, reading only the files that differ.
// After a failure the index is empty.
func (x *index) advance(tx *gitstore.Tx, tree gitstore.ID, covered pathset.Set) (err error) {
	finished := false
	defer func() {
		if !finished { // a damaged file may panic
			*x = index{maxBytes: x.maxBytes}
		}
	}()
	gone := len(x.documents) - len(x.byPath)
	if x.byPath == nil || !slices.Equal(x.covered, covered) || gone > len(x.byPath)+64 {
		*x = index{
			covered: covered, maxBytes: x.maxBytes,
			byPath: map[string]int{}, byText: map[string]int32{}, byInitials: map[[3]byte][]int32{},
		}
		err = tx.Walk(tree, "", covered.Enters, func(path string, v gitstore.Version) error { return x.set(tx, path, v) })
	} else {
		err = tx.Diff(x.tree, tree, func(c gitstore.Change) error { return x.set(tx, c.Path, c.After) })
	}
	x.tree, finished = tree, err == nil
	return err
}

func (x *index) set(tx *gitstore.Tx, path string, v gitstore.Version) error {
	if number, ok := x.byPath[path]; ok {
		x.documents[number].path = ""
		delete(x.byPath, path)
	}
	if !v.IsFile() || !x.covered.Contains(path) {
		return nil
	}
	content, err := tx.Blob(v.ID)
	if err != nil {
		return err
	}
	if x.add(path, v.ID, content); x.bytes > x.maxBytes {
		return projection.Fail(projection.TooLarge, "This repository's search index would take more than the limit of %d bytes.", x.maxBytes)
	}
	return nil
}

// searchable is the text of a file. Any other is found by its path alone.
func searchable(content []byte) []byte {
	if len(content) > layout.MaxFileBytes || bytes.IndexByte(content, 0) >= 0 || !utf8.Valid(content) {
		return nil
	}
	return textfile.TrimMark(content)
}

func (x *index) add(path string, blob gitstore.ID, content []byte) {
	var (
		termIDs        []int32
		weight, length uint32
	)
	s := scanner{emit: func(text []byte, _ int) {
		id := x.termID(text)
		if x.terms[id].weight == 0 {
			termIDs = append(termIDs, id)
		}
		x.terms[id].weight += weight
		length++
	}}
	weight = pathWeight
	s.scan([]byte(path))
	for line := range linesOf(path, searchable(content)) {
		if weight = 1; line.isHeading {
			weight = headingWeight
		}
		s.scan(line.text)
	}

	number := uint32(len(x.documents))
	for _, id := range termIDs {
		p := &x.terms[id]
		x.bytes -= cap(p.list)
		p.list = binary.AppendUvarint(binary.AppendUvarint(p.list, uint64(number-p.last)), uint64(p.weight))
		x.bytes += cap(p.list)
		p.last, p.weight = number, 0
	}
	x.byPath[path] = len(x.documents)
	x.documents = append(x.documents, document{path, blob, float32(length)})
	x.bytes += documentOverhead + len(path)
}

func (x *index) termID(text []byte) int32 {
	id, ok := x.byText[string(text)]
	if !ok {
		id = int32(len(x.terms))
		x.terms = append(x.terms, postings{text: string(text)})
		key := x.terms[id].text
		x.byText[key] = id
		x.byInitials[initials(key)] = append(x.byInitials[initials(key)], id)
		x.bytes += termOverhead + len(text)
	}
	return id
}

func initials(text string) (key [3]byte) {
	copy(key[:], text)
	return key
}

// each calls fn for every document that holds the term, gone ones included.
func (p *postings) each(fn func(number int, weight float64)) {
	for list, number := p.list, 0; len(list) > 0; {
		distance, n := binary.Uvarint(list)
		weight, m := binary.Uvarint(list[n:])
		list, number = list[n+m:], number+int(distance)
		fn(number, float64(weight))
	}
}
