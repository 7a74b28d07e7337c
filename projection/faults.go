package projection

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
)

// FileFault is why one file is refused.
type FileFault struct {
	Code   Code   `json:"code"`
	Detail string `json:"detail"`
	Path   string `json:"path"`
	Line   int    `json:"line,omitempty"`
}

// OtherFaults has a line for each refused file after the first, which the problem itself describes.
func (p *Problem) OtherFaults() (lines []string) {
	if p == nil || len(p.Faults) == 0 {
		return nil
	}
	for _, fault := range p.Faults[1:] {
		line := fmt.Sprintf("%s (%s)", fault.Detail, fault.Code)
		if quoted := strconv.Quote(fault.Path); !strings.Contains(line, quoted) {
			line = quoted + ": " + line
		}
		lines = append(lines, line)
	}
	if p.MoreFaults > 0 {
		lines = append(lines, fmt.Sprintf("and %d more, which are named once these are mended", p.MoreFaults))
	}
	return lines
}

// A problem lists no more faults than leave it within what clients read of one.
const maxFaults, maxFaultsBytes = 200, 40 << 10

// Faults gathers what is wrong with several files, so that one answer names them all.
// It keeps the first fault of each path. The zero value has none.
type Faults struct {
	list  []*Error
	paths map[string]bool
}

// Add takes an error that is about files. It returns any other, which should end the work.
func (f *Faults) Add(err error) error {
	e, ok := errors.AsType[*Error](err)
	if !ok || e.Path == "" && e.Code != UnsafePath || !e.Code.blamesRequest() {
		return err
	}
	f.Refuse(e)
	return nil
}

// Refuse is Add for an error that is known to be about files.
func (f *Faults) Refuse(e *Error) {
	if f.paths == nil {
		f.paths = map[string]bool{}
	}
	for _, one := range FaultsOf(e) {
		if !f.paths[one.Path] {
			f.paths[one.Path], f.list = true, append(f.list, one)
		}
	}
}

// Has reports whether a path is refused.
func (f *Faults) Has(path string) bool { return f.paths[path] }

// Err is nil, or the first fault carrying all of them.
func (f *Faults) Err() error {
	if len(f.list) == 0 {
		return nil
	}
	all := *f.list[0]
	all.faults = slices.Clip(f.list)
	switch more := len(f.list) - 1; {
	case more == 1:
		all.Detail += " (1 more file is refused.)"
	case more > 1:
		all.Detail += fmt.Sprintf(" (%d more files are refused.)", more)
	}
	return &all
}

// End gives the outcome of work that ended with err. Once files are refused, another
// complaint about the request may only be their consequence, and gives way to them.
func (f *Faults) End(err error) error {
	if err = f.Add(err); err != nil && (len(f.list) == 0 || !CodeOf(err).blamesRequest()) {
		return err
	}
	return f.Err()
}

// Run adds what each check finds, and gives the outcome. An error that is not about files ends it early.
func (f *Faults) Run(checks ...func() error) error {
	for _, check := range checks {
		if err := f.Add(check()); err != nil {
			return f.End(err)
		}
	}
	return f.Err()
}

// FaultsOf returns the faults that [Faults.Err] put into an error, or else that error alone if it has a code.
func FaultsOf(err error) []*Error {
	switch e, ok := errors.AsType[*Error](err); {
	case !ok:
		return nil
	case e.faults == nil:
		return []*Error{e}
	default:
		return e.faults
	}
}

func (c Code) blamesRequest() bool { return c.Status() < http.StatusInternalServerError }

func (p *Projector) listed(faults []*Error) (listed []FileFault) {
	room := maxFaultsBytes
	for _, e := range faults[:min(len(faults), maxFaults)] {
		fault := FileFault{e.Code, clip(p.Redact(e.Detail)), clip(e.Path), e.Line}
		encoded, _ := json.Marshal(fault) // strings and a number
		if room -= len(encoded); room < 0 {
			break
		}
		listed = append(listed, fault)
	}
	return listed
}
