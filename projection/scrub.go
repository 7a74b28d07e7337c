package projection

import (
	"cmp"
	"fmt"
	"io"
	"log/slog"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
)

const redacted = "[redacted]"

// Shorter values would match ordinary words.
const minSensitive = 6

// sensitivePatterns finds what no configuration can list: tokens that were issued
// later, and URLs or absolute paths inside a library's error.
var sensitivePatterns = regexp.MustCompile(`eyJ[\w-]+\.[\w-]+\.[\w-]*` +
	`|anteroom_[ar]t_[\w-]+` +
	`|(?i:bearer|basic) [\w.~+/=-]{16,}` +
	`|\bgh[a-z]_\w{20,}` +
	`|\b[a-z][a-z0-9+]*://[^\s"']+` +
	`|\B/[^\s/"':]+(?:/[^\s/"':]+)+`)

// scrubber removes secrets and paths that slipped into text that the server wrote.
// Users' documents never pass through it.
type scrubber struct {
	mu sync.Mutex
	// values only grows: a credential that was replaced may still be valid, or be echoed.
	values []string
	known  atomic.Pointer[strings.Replacer]
}

func newScrubber(sensitive []string) *scrubber {
	s := &scrubber{}
	s.add(sensitive)
	return s
}

func (s *scrubber) add(sensitive []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	// Longest first, so that a path is not cut at its parent.
	longestFirst := func(a, b string) int { return cmp.Or(cmp.Compare(len(b), len(a)), cmp.Compare(a, b)) }
	s.values = slices.Compact(slices.SortedFunc(slices.Values(slices.Concat(s.values, sensitive)), longestFirst))
	var pairs []string
	for _, value := range s.values {
		if len(value) >= minSensitive {
			pairs = append(pairs, value, redacted)
		}
	}
	s.known.Store(strings.NewReplacer(pairs...))
}

func (s *scrubber) text(text string) string {
	text = s.known.Load().Replace(text)
	if len(text) < 16 && !strings.Contains(text, "/") {
		return text
	}
	return sensitivePatterns.ReplaceAllString(text, redacted)
}

// trustedText is text of our own making, which scrubbing could only spoil.
type trustedText string

func (s *scrubber) logger(w io.Writer, level slog.Level) *slog.Logger {
	replace := func(_ []string, a slog.Attr) slog.Attr {
		switch a.Value.Kind() {
		case slog.KindString:
			return slog.String(a.Key, s.text(a.Value.String()))
		case slog.KindTime:
			return slog.Time(a.Key, a.Value.Time().UTC())
		case slog.KindAny:
			switch v := a.Value.Any().(type) {
			case trustedText:
				return slog.String(a.Key, string(v))
			case slog.Level:
				return slog.String(a.Key, v.String())
			default:
				return slog.String(a.Key, s.text(fmt.Sprint(v)))
			}
		default:
			return a
		}
	}
	return slog.New(slog.NewJSONHandler(w, &slog.HandlerOptions{Level: level, ReplaceAttr: replace}))
}
