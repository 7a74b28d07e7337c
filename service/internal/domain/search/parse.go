package search

import (
	"cmp"
	"math/bits"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"anteroom/projection"
)

type token struct {
	text string
	at   int
	kind kind
}

func tokensOf(text string) (tokens []token) {
	(&scanner{emit: func(term []byte, at int, k kind) { tokens = append(tokens, token{string(term), at, k}) }}).scan([]byte(text))
	return tokens
}

func parseQuery(text string) (*query, error) {
	if len(text) > MaxQueryBytes {
		return nil, projection.Fail(projection.TooLarge, "A query has at most %d bytes.", MaxQueryBytes).In("q")
	}
	q := parse(text, true)
	if len(q.terms) > MaxQueryTerms { // the limit is on what was typed
		q = parse(text, false)
	}
	switch {
	case len(q.terms) == 0:
		return nil, projection.Fail(projection.InvalidRequest, "Give a word or a number to search for.").In("q")
	case len(q.terms) > MaxQueryTerms || q.quotes.length > MaxQueryTerms:
		return nil, projection.Fail(projection.TooLarge, "A query has at most %d words or pairs of characters.", MaxQueryTerms).In("q")
	}
	return q, nil
}

// parser makes a query. Past MaxQueryTerms its sets are wrong, and the query is refused.
type parser struct {
	query
	splitsIdentifiers, inQuotes bool
	// last is the term before, and lastNeeded the last that was not light.
	last, lastNeeded uint64
	// lastWord is the word before, if it was a single term that matters.
	lastWord string
	// joins has the terms that a spelling counts for, besides its own.
	joins map[string]uint64
}

func parse(text string, splitsIdentifiers bool) *query {
	p := &parser{splitsIdentifiers: splitsIdentifiers, joins: map[string]uint64{}}
	p.stems, p.quotes.places = stems{}, map[string]uint64{}
	pieces := strings.Split(strings.NewReplacer("“", `"`, "”", `"`, "„", `"`).Replace(text), `"`)
	for i, piece := range pieces {
		if p.inQuotes = i%2 == 1 && i < len(pieces)-1; p.inQuotes {
			p.quotes.add(tokensOf(piece))
		}
		for typed := range strings.FieldsSeq(piece) {
			p.addTyped(typed)
		}
	}
	if p.needed == 0 { // then the light words are what is asked for
		p.needed = p.light
	}
	p.light &^= p.needed
	for bit, t := range p.terms {
		if t.follows&p.needed != 0 {
			p.followers |= 1 << bit & p.needed
		}
	}
	p.compile()
	return &p.query
}

// addTyped adds what stands between two spaces: one word, unless the script changes in it.
func (p *parser) addTyped(typed string) {
	tokens := slices.DeleteFunc(tokensOf(typed), func(t token) bool { return isClitic(typed, t) })
	for len(tokens) > 0 {
		first, n := scriptOf(tokens[0].text), 1
		for n < len(tokens) && (tokens[n].kind == pair || scriptOf(tokens[n].text) == first) {
			n++
		}
		if first == nil {
			p.addSpaced(tokens[:n])
		} else {
			p.addUnspaced(tokens[:n], first)
		}
		tokens = tokens[n:]
	}
}

// scriptOf tells Japanese's three scripts from each other and from the other unspaced
// ones, which all go by Hangul. It is nil for a script with spaces.
func scriptOf(term string) *unicode.RangeTable {
	switch r, _ := utf8.DecodeLastRuneInString(term); {
	case !unspaced(r):
		return nil
	case unicode.Is(unicode.Han, r):
		return unicode.Han
	case unicode.Is(unicode.Hiragana, r):
		return unicode.Hiragana
	case unicode.Is(unicode.Katakana, r) || r == 'ー':
		return unicode.Katakana
	}
	return unicode.Hangul
}

// addUnspaced adds the pairs of a run in one script, and the characters that are in no pair.
// A pair of Han characters is a word. In the other scripts, characters are sounds, and most of
// the run's pairs have to be there: not all, since its words may come in another order.
func (p *parser) addUnspaced(tokens []token, script *unicode.RangeTable) {
	if last := len(tokens) - 1; tokens[last].kind == pair { // it reaches into the next script
		tokens = tokens[:last]
	}
	var texts []string
	for i, t := range tokens {
		if t.kind == pair || (i == 0 || tokens[i-1].kind != pair) && (i == len(tokens)-1 || tokens[i+1].kind != pair) {
			texts = append(texts, t.text)
		}
	}
	p.lastWord = ""
	if script != unicode.Han {
		var w word
		light := p.areLight(texts)
		for _, text := range texts {
			w.terms |= p.next(text, light)
		}
		w.enough = bits.OnesCount64(w.terms)/2 + 1
		p.addWord(w, light)
		return
	}
	for i, text := range texts {
		light := p.areLight(texts[i : i+1])
		w := word{terms: p.next(text, light), enough: 1}
		if i > 0 && i < len(texts)-1 {
			w.between = p.termFor(texts[i-1], false) | p.termFor(texts[i+1], false)
		}
		p.addWord(w, light)
	}
}

// addSpaced adds a word with all that is attached to it: a path, an address, an identifier.
func (p *parser) addSpaced(tokens []token) {
	tokens = slices.DeleteFunc(slices.Clone(tokens), func(t token) bool {
		return inDotted(t, tokens) || !p.splitsIdentifiers && (t.kind == part || t.kind == joined)
	})
	var texts []string
	for _, t := range tokens {
		if t.kind == plain || t.kind == dotted {
			texts = append(texts, t.text)
		}
	}
	var w word
	light := len(texts) == 1 && p.areLight(texts)
	for i, t := range tokens {
		switch t.kind {
		case part:
			w.parts |= p.termFor(t.text, true)
		case joined:
			w.all |= p.termFor(t.text, false)
			for _, inside := range tokens[:i] {
				if inside.kind == plain && inside.at >= t.at {
					p.joins[t.text] |= p.termFor(inside.text, false)
				}
			}
		default:
			bit := p.next(t.text, light)
			// One part alone is "afl" of AFL++, which does not stand for it.
			if w.terms |= bit; i+2 >= len(tokens) || tokens[i+1].kind != part || tokens[i+2].kind != part {
				w.parts |= bit
			}
		}
	}
	if w.enough = bits.OnesCount64(w.terms); (w.all|w.parts)&^w.terms != 0 {
		p.spelled |= w.terms
	}
	p.addWord(w, light)

	// Two words may be written as one: "dev container", "sign in".
	before := p.lastWord
	if p.lastWord = ""; len(texts) == 1 && isEnglish(texts[0]) && len(texts[0]) > 1 {
		if before != "" {
			p.joins[before+texts[0]] |= p.termFor(before, false) | w.terms
		}
		if !light {
			p.lastWord = texts[0]
		}
	}
}

// inDotted reports whether t is one of the numbers of a version, or its "v1".
func inDotted(t token, tokens []token) bool {
	digits, at := t.text, t.at
	if rest, ok := strings.CutPrefix(digits, "v"); ok {
		digits, at = rest, at+1
	}
	return t.kind == plain && digits != "" && strings.Trim(digits, "0123456789") == "" &&
		slices.ContainsFunc(tokens, func(d token) bool { return d.kind == dotted && d.at <= at && at < d.at+len(d.text) })
}

func (p *parser) areLight(texts []string) bool {
	return !p.inQuotes && !slices.ContainsFunc(texts, func(text string) bool { return !isLight(text) })
}

func (p *parser) termFor(text string, isPart bool) uint64 {
	at := slices.IndexFunc(p.terms, func(t term) bool { return t.text == text })
	if at < 0 {
		at, p.terms = len(p.terms), append(p.terms, term{text: text, isPart: true})
	}
	p.terms[at].isPart = p.terms[at].isPart && isPart
	return 1 << at
}

// next adds a term as the one that follows those before.
func (p *parser) next(text string, light bool) uint64 {
	bit := p.termFor(text, false)
	if bit != 0 {
		p.terms[bits.TrailingZeros64(bit)].follows |= (p.last | p.lastNeeded) &^ bit
	}
	if p.last = bit; !light {
		p.lastNeeded = bit
	}
	return bit
}

func (p *parser) addWord(w word, light bool) {
	if w.all |= w.terms | w.parts; !slices.Contains(p.words, w) {
		p.words = append(p.words, w)
	}
	if light {
		p.light |= w.terms
	} else {
		p.needed |= w.terms
	}
	if p.inQuotes {
		p.quotes.words = append(p.quotes.words, w)
	}
}

// compile makes the patterns.
func (p *parser) compile() {
	for bit, t := range p.terms {
		spelling := anyWordFrom(t.text)
		if p.light&(1<<bit) != 0 {
			spelling = exactly(t.text)
		}
		spelling.terms = 1 << bit
		p.patterns = append(p.patterns, spelling)
	}
	for text, terms := range p.joins {
		spelling := anyFormOf(text)
		spelling.terms = terms
		// With the second word lost in stemming, it would be the first again: "use" and "ful".
		if len(spelling.stem) <= len(p.terms[min(bits.TrailingZeros64(terms), len(p.terms)-1)].text)+1 {
			spelling = exactly(text)
			spelling.terms = terms
		}
		p.patterns = append(p.patterns, spelling)
	}
	slices.SortFunc(p.patterns, func(a, b pattern) int { return cmp.Or(strings.Compare(a.text, b.text), cmp.Compare(a.terms, b.terms)) })
	for i, spelling := range p.patterns {
		span := &p.byInitial[spelling.text[0]]
		if span.to == 0 {
			span.from = uint8(i)
		}
		span.to = uint8(i + 1)
	}
	p.openings.fill(p.patterns)
}
