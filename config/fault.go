package config

import (
	"errors"
	"fmt"
	"strings"
)

// Fault is one mistake in the configuration.
type Fault struct {
	// Where is a variable, or a line of the tenants file with its key.
	Where string `json:"where"`
	// Problem says what is wrong and how to mend it.
	Problem string `json:"problem"`
}

// Faults is the error of Load: everything that is wrong, not just the first.
type Faults []Fault

func (f Faults) Error() string {
	var text strings.Builder
	if len(f) == 1 {
		text.WriteString("the configuration has 1 fault:")
	} else {
		fmt.Fprintf(&text, "the configuration has %d faults:", len(f))
	}
	for _, fault := range f {
		fmt.Fprintf(&text, "\n  %s: %s", fault.Where, fault.Problem)
	}
	return text.String()
}

// JoinFaults gathers errors that are Faults or nil. It returns nil if there is no fault.
func JoinFaults(errs ...error) error {
	var all Faults
	for _, err := range errs {
		faults, _ := errors.AsType[Faults](err)
		all = append(all, faults...)
	}
	if all == nil {
		return nil
	}
	return all
}

func (l *loader) fault(where, format string, args ...any) {
	l.faults = append(l.faults, Fault{where, fmt.Sprintf(format, args...)})
}

// redactedFaults hides every known secret, in case one was pasted where a fault quotes it.
func (l *loader) redactedFaults() Faults {
	var pairs []string
	for _, s := range l.secrets {
		if len(s.value) >= 8 { // shorter ones would match ordinary words
			pairs = append(pairs, s.value, redacted)
		}
	}
	hide := strings.NewReplacer(pairs...)
	for i, f := range l.faults {
		l.faults[i] = Fault{hide.Replace(f.Where), hide.Replace(f.Problem)}
	}
	return l.faults
}
