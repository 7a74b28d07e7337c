// Package stored holds the types that several kinds of record share.
//
// What is stored is the data format, and changes only through a migration. So no
// record holds a struct of package api, which can gain fields at any time. Where
// a conversion here stops compiling, decide whether the new field is to be stored.
package stored

import (
	"anteroom/projection"
	"anteroom/service/api"
)

// Actor is who did something.
type Actor struct {
	Subject  string `json:"subject"`
	Agent    bool   `json:"agent"`
	External bool   `json:"external,omitempty"`
}

// Operator is the actor of what the operator does. No member's name has a space.
var Operator = Actor{Subject: "the operator"}

// Error is an error that is kept, to be given again.
type Error struct {
	Code   projection.Code `json:"code"`
	Detail string          `json:"detail"`
	Path   string          `json:"path,omitempty"`
}

// ErrorOf returns nil for an error that has no code, and for a lack of memory or time:
// that says nothing about what was examined.
func ErrorOf(err error) *Error {
	if projection.CodeOf(err) == projection.Overloaded {
		return nil
	}
	return (*Error)(api.FaultOf(err))
}

// Err returns the error that was kept, or nil.
func (e *Error) Err() error {
	if e == nil {
		return nil
	}
	return &projection.Error{Code: e.Code, Detail: e.Detail, Path: e.Path}
}

// ChangedFile describes one file of a proposal or a review.
type ChangedFile struct {
	Path          string     `json:"path"`
	OldPath       string     `json:"old_path,omitempty"`
	Status        api.Status `json:"status"`
	Executable    bool       `json:"executable,omitzero"`
	WasExecutable bool       `json:"was_executable,omitzero"`
	LinesAdded    int        `json:"lines_added,omitzero"`
	LinesRemoved  int        `json:"lines_removed,omitzero"`
	// Inert is set if the file was examined, and is no script and has no finding that executes.
	Inert bool `json:"inert,omitzero"`
	// These are set for each side that is not text, or is too large to be compared.
	OpaqueBefore *Opaque `json:"opaque_before,omitempty"`
	OpaqueAfter  *Opaque `json:"opaque_after,omitempty"`
	// InstalledAs digests where checkouts installed the file when it was examined.
	InstalledAs string `json:"installed_as,omitempty"`
	// The findings are here or aside. [Findings.Wire] gives either.
	Findings []Finding `json:"findings,omitempty"`
	Aside    Aside     `json:"aside,omitzero"`
	// These are the findings for somebody who sees only the proposal's project. Both
	// are zero if they are the same.
	ProjectFindings []Finding `json:"project_findings,omitzero"`
	ProjectAside    Aside     `json:"project_aside,omitzero"`
}

// HasAside reports whether some of the file's findings lie aside.
func (f ChangedFile) HasAside() bool { return f.Aside != Aside{} || f.ProjectAside != Aside{} }

// ForProject returns the file with the findings for somebody who sees only the proposal's project.
func (f ChangedFile) ForProject() ChangedFile {
	if f.ProjectFindings != nil || f.ProjectAside != (Aside{}) {
		f.Findings, f.Aside = f.ProjectFindings, f.ProjectAside
	}
	return f
}

// Decision is what one person chose for one file.
type Decision struct {
	By          string       `json:"by"`
	Decision    api.Decision `json:"decision"`
	DismissedBy string       `json:"dismissed_by,omitempty"`
	Reason      string       `json:"reason,omitempty"`
	Own         bool         `json:"own,omitempty"`
	Ignored     api.Ignored  `json:"ignored,omitempty"`
}
