package web

import (
	"slices"
	"strconv"
	"strings"

	"anteroom/service/api"
)

// namesShown bounds a list of people or owners in running text.
const namesShown = 6

// some lists the first names, and counts the rest with those that were left out already.
func some(names []string, leftOut int) string {
	shown := names[:min(len(names), namesShown)]
	if leftOut += len(names) - len(shown); leftOut > 0 {
		return strings.Join(shown, ", ") + " and " + strconv.Itoa(leftOut) + " more"
	}
	return strings.Join(shown, ", ")
}

// whose puts into words where accepts must come from.
func whose(from []string) string {
	switch {
	case len(from) == 0, slices.Equal(from, []string{api.FromReviewers}):
		return "reviewers"
	case slices.Equal(from, []string{api.FromAdmins}):
		return "admins"
	}
	return some(from, 0)
}

// awaited names whom a proposal waits for, or is "".
func awaited(p api.Proposal, me string) string {
	const shown = 3
	names := slices.DeleteFunc(slices.Clone(p.Needed), func(subject string) bool { return subject == me })
	if p.YourTurn {
		names = slices.Insert(names, 0, "you")
	}
	first := names[:min(len(names), shown)]
	return some(first, len(names)-len(first)+p.MoreNeeded)
}

// uncounted says why a decision settles nothing, or is "".
func uncounted(d api.PersonDecision) string {
	why := map[api.Ignored]string{
		api.IgnoredRemoved:  "removed from the team since",
		api.IgnoredNotOwner: "not an owner of this file",
		api.IgnoredRole:     "without the role for this file",
	}[d.Ignored]
	if why == "" && d.Own {
		why = "an author"
	}
	switch {
	case why == "" || d.DismissedBy != "":
		return ""
	case d.Decision != api.Accept:
		return why + ", so this only holds the file up"
	}
	return why + ", so this does not count"
}
