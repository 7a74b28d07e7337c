// Package api holds the wire types of Anteroom's HTTP interface.
//
// A type with a View method is an answer; the others are requests or parts of
// either. Later releases add fields and never remove or rename one, so decode
// answers leniently. The service itself refuses a field that it does not know.
package api

import (
	"cmp"
	"errors"

	"anteroom/projection"
)

// Problem is how every failure is reported. Its Code is one of projection's.
type Problem = projection.Problem

// FileFault is one of the refused files that a Problem lists.
type FileFault = projection.FileFault

// Code names one kind of failure.
type Code = projection.Code

// Headers on an accepted file.
const (
	// RevisionHeader names the accepted revision that was read.
	RevisionHeader = "Anteroom-Revision"
	// StaleHeader is "true" while the remote cannot confirm that revision as its newest.
	StaleHeader = "Anteroom-Stale"
	// RecallHeader has the id of the recall that keeps the version from agents, if there is one.
	RecallHeader = "Anteroom-Recall"
)

// Page selects part of a list. Its zero value is the first page, of the list's usual size.
type Page struct {
	Limit int
	// Cursor is the Next of the page before.
	Cursor string
}

// Actor is who did something.
type Actor struct {
	Subject string `json:"subject"`
	// Agent is set when a tool acted with that member's agent token.
	Agent bool `json:"agent"`
	// External is set when the name comes from Git, where anyone can claim any.
	External bool `json:"external,omitempty"`
}

// Fault is an error inside a successful answer: it says why something cannot go
// ahead, with the code that trying would get.
type Fault struct {
	Code   Code   `json:"code"`
	Detail string `json:"detail"`
	Path   string `json:"path,omitempty"`
}

// FaultOf describes an error that has a code. It returns nil for any other.
func FaultOf(err error) *Fault {
	e, ok := errors.AsType[*projection.Error](err)
	if !ok {
		return nil
	}
	return &Fault{Code: e.Code, Detail: cmp.Or(e.Detail, e.Code.Title()+"."), Path: e.Path}
}

// Health is the answer of the health route.
type Health struct {
	OK       bool   `json:"ok"`
	Version  string `json:"version"`
	Revision string `json:"revision"`
}

// View marks an answer.
func (Health) View() {}
