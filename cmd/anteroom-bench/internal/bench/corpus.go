package bench

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"sync"
)

const (
	folders         = 20
	documentBytes   = 4000
	changedPerCycle = 3
	clients         = 8
	connections     = 16
)

// words are made up, and drawn as unevenly as a language's, so that documents
// compress about as well as prose does.
var words = sync.OnceValue(func() []string {
	const consonants, vowels = "bcdfghklmnprstvw", "aeiou"
	random, list := rand.New(rand.NewPCG(1, 1)), make([]string, 5000)
	for i := range list {
		for range 1 + random.IntN(4) {
			list[i] += string([]byte{consonants[random.IntN(len(consonants))], vowels[random.IntN(len(vowels))]})
		}
	}
	return list
})

// document is one version of one Markdown file. Versions differ in one line.
type document struct {
	number, version int
	// flat puts all documents in one folder.
	flat bool
}

func (d document) path() string {
	if d.flat {
		return fmt.Sprintf("docs/page-%05d.md", d.number)
	}
	return fmt.Sprintf("docs/folder-%02d/page-%05d.md", d.number%folders, d.number)
}

func (d document) previous() document {
	d.version--
	return d
}

func (d document) content() []byte {
	list := words()
	draw := rand.NewZipf(rand.New(rand.NewPCG(2, uint64(d.number))), 1.1, 2, uint64(len(list)-1))
	var text bytes.Buffer
	fmt.Fprintf(&text, "# Page %d\n\n", d.number)
	for line := 1; text.Len() < documentBytes; line++ {
		for range 12 {
			text.WriteString(list[draw.Uint64()])
			text.WriteByte(' ')
		}
		text.WriteString("end.\n")
		switch {
		case line == 20:
			fmt.Fprintf(&text, "This is version %06d.\n", d.version)
		case line%6 == 0:
			fmt.Fprintf(&text, "\n## Part %d\n\n", line/6)
		}
	}
	return text.Bytes()
}

func firstVersions(n int) []document {
	documents := make([]document, n)
	for i := range documents {
		documents[i].number = i
	}
	return documents
}

// changePicker picks what to change next in one repository. Each client has its own
// documents, so cycles at the same time never conflict.
type changePicker struct {
	documents []document
	turns     [clients]int
}

func newChangePicker(n int) *changePicker { return &changePicker{documents: firstVersions(n)} }

func (e *changePicker) inOneFolder() *changePicker {
	for i := range e.documents {
		e.documents[i].flat = true
	}
	return e
}

// each makes a request for every document, as it is now.
func (e *changePicker) each(read func(document) request) (all []request) {
	for _, d := range e.documents {
		all = append(all, read(d))
	}
	return all
}

func (e *changePicker) next(client int) (changed []document) {
	for range changedPerCycle {
		d := &e.documents[e.turns[client]%(len(e.documents)/clients)*clients+client]
		e.turns[client]++
		d.version++
		changed = append(changed, *d)
	}
	return changed
}
