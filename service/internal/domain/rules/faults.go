package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"anteroom/projection"
	"anteroom/service/internal/domain/layout"
)

// Fault is one mistake in the file.
type Fault struct {
	Line int
	// Problem says what is wrong and how to mend it.
	Problem string
}

// Faults is everything that is wrong with a file, by line.
type Faults []Fault

// maxFaults bounds what a file that is all mistakes costs to hold and to show.
const maxFaults = 1000

// Error names the first few.
func (f Faults) Error() string {
	const shown = 5
	var parts []string
	for _, fault := range f[:min(shown, len(f))] {
		parts = append(parts, fmt.Sprintf("line %d: %s", fault.Line, fault.Problem))
	}
	if len(f) > shown {
		parts = append(parts, fmt.Sprintf("And %d more", len(f)-shown))
	}
	return layout.RulesFile + " " + strings.Join(parts, ". ")
}

// Unwrap gives the faults as a client gets them: invalid_manifest, on the first one's line.
func (f Faults) Unwrap() error {
	if len(f) == 0 {
		return nil
	}
	return projection.Fail(projection.InvalidManifest, "%s.", f.Error()).At(layout.RulesFile).OnLine(f[0].Line)
}

func (f *Faults) add(line int, format string, args ...any) {
	switch {
	case len(*f) < maxFaults:
		*f = append(*f, Fault{line, fmt.Sprintf(format, args...)})
	case len(*f) == maxFaults:
		*f = append(*f, Fault{line, fmt.Sprintf("there are more than %d faults, and the rest are not listed", maxFaults)})
	}
}

// orNil sorts the faults, and is nil without any.
func (f Faults) orNil() error {
	if len(f) == 0 {
		return nil
	}
	slices.SortStableFunc(f, func(a, b Fault) int { return cmp.Compare(a.Line, b.Line) })
	return slices.Compact(f)
}

// The faults of a file that is not read at all.
var (
	ErrNotAFile error = Faults{{1, "it must be a regular file in a folder, not a symlink, a folder or a submodule"}}
	ErrTooLarge error = Faults{{1, fmt.Sprintf("the file is larger than the limit of %d bytes", MaxBytes)}}
)
