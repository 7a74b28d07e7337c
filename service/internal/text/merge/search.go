package merge

import "math"

const (
	// maxRounds is how many edits deep one search goes before it settles for
	// the point that got furthest.
	maxRounds = 256
	// A diff may take baseSteps, and stepsPerToken more for each token. What is
	// left unmatched by then counts as replaced.
	baseSteps     = 1 << 22
	stepsPerToken = 32
)

// sequence is the tokens of a side that may still match, and where each stood.
type sequence struct {
	tokens, places []int32
	changed        []bool
}

func (s sequence) mark(span Span) {
	for _, place := range s.places[span.Start:span.End] {
		s.changed[place] = true
	}
}

// searcher runs Myers's algorithm in linear space: it walks from both corners
// of the edit graph, and divides the problem where the walks meet.
type searcher struct {
	a, b  sequence
	steps int
	// The furthest x on each diagonal x-y, counted from the walk's own corner.
	forward, backward [2*maxRounds + 3]int
}

// search marks the tokens outside a longest common subsequence as changed.
func search(a, b sequence) {
	s := searcher{a: a, b: b, steps: baseSteps + stepsPerToken*(len(a.tokens)+len(b.tokens))}
	s.compare(Span{0, len(a.tokens)}, Span{0, len(b.tokens)})
}

func (s *searcher) compare(xs, ys Span) {
	head, tail := commonEnds(s.a.tokens[xs.Start:xs.End], s.b.tokens[ys.Start:ys.End])
	xs, ys = Span{xs.Start + head, xs.End - tail}, Span{ys.Start + head, ys.End - tail}
	if xs.Len() == 0 || ys.Len() == 0 || s.steps <= 0 {
		s.a.mark(xs)
		s.b.mark(ys)
		return
	}
	x, y := s.meet(s.a.tokens[xs.Start:xs.End], s.b.tokens[ys.Start:ys.End])
	s.compare(Span{xs.Start, xs.Start + x}, Span{ys.Start, ys.Start + y})
	s.compare(Span{xs.Start + x, xs.End}, Span{ys.Start + y, ys.End})
}

// front is the diagonals that one walk has reached: every second one from low to high.
type front struct {
	reach             *[2*maxRounds + 3]int
	corner, low, high int
}

func (f *front) at(diagonal int) *int { return &f.reach[diagonal-f.corner+maxRounds+1] }

func (f *front) holds(diagonal int) bool {
	return f.low <= diagonal && diagonal <= f.high && (diagonal-f.low)%2 == 0
}

// widen moves both ends by one diagonal: outwards, or inwards at the edge of the
// graph. Just outside it puts sentinel, a value that the walk never picks.
func (f *front) widen(lowest, highest, sentinel int) {
	if f.low > lowest {
		f.low--
		*f.at(f.low - 1) = sentinel
	} else {
		f.low++
	}
	if f.high < highest {
		f.high++
		*f.at(f.high + 1) = sentinel
	} else {
		f.high--
	}
}

// meet finds a point halfway along a shortest way from a to b, which differ in
// their first and in their last tokens.
func (s *searcher) meet(a, b []int32) (x, y int) {
	n, m := len(a), len(b)
	down, up := front{&s.forward, 0, 0, 0}, front{&s.backward, n - m, n - m, n - m}
	*down.at(0), *up.at(n - m) = 0, n
	for round := 0; round < maxRounds && (round == 0 || s.steps > 0); round++ {
		down.widen(-m, n, -1)
		for d := down.high; d >= down.low; d -= 2 {
			from := max(*down.at(d - 1)+1, *down.at(d + 1))
			for x = from; x < n && x-d < m && a[x] == b[x-d]; {
				x++
			}
			*down.at(d), s.steps = x, s.steps-1-(x-from)
			if up.holds(d) && *up.at(d) <= x {
				return x, x - d
			}
		}
		up.widen(-m, n, math.MaxInt)
		for d := up.high; d >= up.low; d -= 2 {
			from := min(*up.at(d - 1), *up.at(d + 1)-1)
			for x = from; x > 0 && x-d > 0 && a[x-1] == b[x-d-1]; {
				x--
			}
			*up.at(d), s.steps = x, s.steps-1-(from-x)
			if down.holds(d) && x <= *down.at(d) {
				return x, x - d
			}
		}
	}
	x, y = 0, 0
	for d := down.high; d >= down.low; d -= 2 {
		if far := min(*down.at(d), n, m+d); 2*far-d > x+y {
			x, y = far, far-d
		}
	}
	return x, y
}
