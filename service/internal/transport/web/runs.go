package web

import (
	"net/http"
	"regexp"
	"strconv"
	"strings"

	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/domain/proposal"
	"anteroom/service/internal/domain/runs"
)

// runsView is a review's list of runs, with its drawer.
type runsView struct {
	runs.Rows
	API, Proposal, Head, Live, Off string
	CanRequest                     bool
}

// Listed reports whether there is anything to show.
func (r runsView) Listed() bool { return r.Off == "" || len(r.Here)+len(r.Elsewhere) > 0 }

// Noteworthy reports whether a run on another head needs a look: somebody's was cut short,
// or has files.
func (r runsView) Noteworthy() bool {
	for _, row := range r.Elsewhere {
		if row.KeptFiles > 0 || row.Overtaken && row.Check == "" || !row.State.Ended() {
			return true
		}
	}
	return false
}

func (v *pageRequest) runsOf(h handle, rv api.Review) (runsView, error) {
	p := rv.Proposal
	rows, err := v.Runs.Rows(h, p.ID, rv.Head)
	view := runsViewOf(h, rv.ID, rv.Head, rows)
	if view.CanRequest = !rv.Stale && p.May.Has(api.MayRequestRun); !v.Runs.Enabled() {
		view.Off = api.ReasonExecutionOff.Explain()
	}
	return view, err
}

func runsViewOf(h handle, reviewID, head string, rows runs.Rows) runsView {
	return runsView{
		Rows: rows, API: placeOf(h).API(), Proposal: proposal.IDIn(h, reviewID), Head: head,
		Live: with(reviewURL(reviewID)+"/runs", "head", head, "since", rows.Stamp),
	}
}

// newRuns is news that brings the rows along.
type newRuns struct {
	news
	HTML string `json:"html"`
}

func (v *pageRequest) liveRuns(h handle, id string) (answer, error) {
	ctx, done := v.waiting()
	defer done()
	head, since := v.Query.Get("head"), v.Query.Get("since")
	rows, err := v.Runs.AwaitRows(ctx, h, proposal.IDIn(h, id), head, since)
	if err != nil || rows.Stamp == since {
		return projection.Empty(), err
	}
	const rowBytes = 8 << 10
	if err := h.Job.Reserve(int64(rowBytes * (len(rows.Here) + len(rows.Elsewhere)))); err != nil {
		return answer{}, err
	}
	var html strings.Builder
	view := runsViewOf(h, id, head, rows)
	err = reviewPage.template().ExecuteTemplate(&html, "live-runs", view)
	return projection.JSON(http.StatusOK, newRuns{news{view.Live}, html.String()}), err
}

var bareArgument = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// commandLine gives a shell's script as it was typed, and any other command with its arguments told apart.
func commandLine(command []string) string {
	if len(command) == 3 && command[0] == "sh" && command[1] == "-c" {
		return command[2]
	}
	words := make([]string, len(command))
	for i, word := range command {
		if words[i] = word; !bareArgument.MatchString(word) {
			words[i] = strconv.Quote(word)
		}
	}
	return strings.Join(words, " ")
}
