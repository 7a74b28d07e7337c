package evidence

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"anteroom/deploy/evidence/receipt"
	"anteroom/projection"
)

var titles = map[string]string{
	receipt.Assets:      "The image and the service hold exactly the expected assets",
	receipt.LocalRoutes: "Local-only routes and direct execution are refused",
	receipt.Homes:       "Homes and provider folders are never touched",
	receipt.Redaction:   "Responses, errors and logs give nothing of the server away",
	receipt.Scope:       "A proposal changes exactly what it names, on safe paths in its scope",
	receipt.Identity:    "Every route holds callers to their kind, role and tenant",
	receipt.FailClosed:  "A faulty configuration does not start, and too much work waits or is refused",
	receipt.NonRoot:     "The service runs without root or capabilities",
	receipt.Provenance:  "Digest, labels, revision, statement and SBOM agree",
}

// maxDetails keeps a receipt readable when one bug fails a thousand tries.
const maxDetails = 8

// recorder collects what is observed. Its copies share one list of checks.
type recorder struct {
	*checkList
	setting string
}

type checkList struct {
	mu     sync.Mutex
	checks []*check
}

// check is one statement of one claim. It is unknown until it has been tried.
type check struct {
	mu                        sync.Mutex
	claim, statement, setting string
	tries                     int
	failures, errs            []string
	notes                     []string
}

func newRecorder() recorder { return recorder{checkList: &checkList{}} }

func (rec recorder) withSetting(setting string) recorder { return recorder{rec.checkList, setting} }

func (rec recorder) check(claim, statement string) *check {
	rec.mu.Lock()
	defer rec.mu.Unlock()
	for _, c := range rec.checks {
		if c.claim == claim && c.statement == statement && c.setting == rec.setting {
			return c
		}
	}
	c := &check{claim: claim, statement: statement, setting: rec.setting}
	rec.checks = append(rec.checks, c)
	return c
}

// markUnfinished adds an unknown check to every claim, so that none passes.
func (rec recorder) markUnfinished(err error) {
	for _, claim := range receipt.ClaimIDs() {
		rec.check(claim, "The suite ran to its end.").recordError(err)
	}
}

// expect records one try. The text says what was seen if it failed.
func (c *check) expect(ok bool, format string, args ...any) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.tries++; !ok {
		c.failures = append(c.failures, fmt.Sprintf(format, args...))
	}
	return ok
}

// recordError records that a try could not be made, and reports whether err is set.
func (c *check) recordError(err error) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err != nil {
		c.errs = append(c.errs, err.Error())
	}
	return err != nil
}

// note records what was seen, for the reader of a check that passed.
func (c *check) note(format string, args ...any) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if note := fmt.Sprintf(format, args...); !slices.Contains(c.notes, note) {
		c.notes = append(c.notes, note)
	}
}

// expectResponse records one try on a response. Without one there was no try.
func (c *check) expectResponse(a response, ok bool) bool {
	return !c.recordError(a.err) && c.expect(ok, "%v", a)
}

// expectProblem expects a response to be one of these problems.
func (c *check) expectProblem(a response, codes ...projection.Code) bool {
	return c.expectResponse(a, a.is(codes...))
}

func (c *check) observed() receipt.Check {
	state, details := receipt.Passed, c.notes
	switch {
	case len(c.failures) > 0:
		state, details = receipt.Failed, c.failures
	case len(c.errs) > 0 || c.tries == 0:
		state, details = receipt.Unknown, c.errs
	}
	if more := len(details) - maxDetails; more > 0 {
		details = append(details[:maxDetails:maxDetails], fmt.Sprintf("and %d more", more))
	}
	for i := range details {
		details[i] = strings.ToValidUTF8(details[i], "\uFFFD")
	}
	return receipt.Check{Statement: c.statement, Setting: c.setting, State: state, Tries: c.tries, Details: details}
}

func (rec recorder) receipt(subject receipt.Subject, outside []string) *receipt.Receipt {
	r := &receipt.Receipt{Subject: subject, CreatedAt: time.Now().UTC().Truncate(time.Second), Outside: outside}
	slices.SortStableFunc(rec.checks, func(x, y *check) int { return strings.Compare(x.setting, y.setting) })
	for _, id := range receipt.ClaimIDs() {
		claim := receipt.Claim{ID: id, Title: titles[id]}
		for _, c := range rec.checks {
			if c.claim == id {
				claim.Observed = append(claim.Observed, c.observed())
			}
		}
		claim.State = receipt.Judge(claim.Observed)
		r.Claims = append(r.Claims, claim)
	}
	return r
}
