package api

import "time"

// Decision is what a reviewer chose for one file, or for the whole proposal.
type Decision string

// The decisions. Only Accept and Reject can close a proposal.
const (
	Pending      Decision = "pending"
	Accept       Decision = "accept"
	Reject       Decision = "reject"
	NeedsChanges Decision = "needs_changes"
)

// OpenReview names the head to review.
type OpenReview struct {
	Head string `json:"head"`
}

// ReviewFile is one file as it would land.
type ReviewFile struct {
	ChangedFile
	// Before and After are Git blob ids; an absent side has none.
	Before string `json:"before,omitempty"`
	After  string `json:"after,omitempty"`
	// Decision is the result of Decisions. It is pending while people disagree.
	Decision Decision `json:"decision"`
	// DecidedBy is the last person who chose that result.
	DecidedBy string           `json:"decided_by,omitempty"`
	Decisions []PersonDecision `json:"decisions"`
	// AcceptsRequired is how many different people have to accept the file.
	AcceptsRequired int `json:"accepts_required"`
	// Owners are the groups and subjects that own the file, as the rules spell them.
	Owners []string `json:"owners,omitempty"`
	// Needs are the accepts that are still missing. One person's can meet several.
	Needs []Need `json:"needs,omitempty"`
	// Checks are those that the rules require for the file.
	Checks []RequiredCheck `json:"checks,omitempty"`
	// MayDecide is set if the caller may decide the file, and YourTurn if it waits for them to.
	MayDecide bool `json:"may_decide"`
	YourTurn  bool `json:"your_turn"`
	// Revealed marks a file that is on the accepted branch already, and that the
	// proposal lets agents read for the first time.
	Revealed bool `json:"revealed,omitempty"`
	// DependsOn lists the changed documents that bring a dependent here.
	DependsOn []string `json:"depends_on,omitempty"`
}

// PersonDecision is what one person chose for a file.
type PersonDecision struct {
	By       string   `json:"by"`
	Decision Decision `json:"decision"`
	// DismissedBy is the admin who set this objection aside, and Reason says why.
	DismissedBy string `json:"dismissed_by,omitempty"`
	Reason      string `json:"reason,omitempty"`
	// Own marks an author's decision where a second person is required. It can
	// hold a file up, but never settles it.
	Own bool `json:"own,omitempty"`
	// Ignored says why else the decision settles nothing. An objection still holds the file up.
	Ignored Ignored `json:"ignored,omitempty"`
}

// Ignored is why a decision settles nothing.
type Ignored string

// The reasons.
const (
	// IgnoredRemoved is a decision of somebody who has been removed from the tenant since.
	IgnoredRemoved Ignored = "removed"
	// IgnoredNotOwner is an accept of a file that has other owners.
	IgnoredNotOwner Ignored = "not_owner"
	// IgnoredRole is a decision of somebody whose role is too low for it.
	IgnoredRole Ignored = "role"
)

// Need is some accepts that a file still waits for.
type Need struct {
	Accepts int `json:"accepts"`
	// From is whose they must be: groups and subjects, or one of FromReviewers and FromAdmins.
	From []string `json:"from"`
	// People are the first of the members who can still give one, and MorePeople counts the rest.
	People     []string `json:"people"`
	MorePeople int      `json:"more_people,omitempty"`
}

// Whose accepts a file without owners needs.
const (
	FromReviewers = "role:reviewer"
	FromAdmins    = "role:admin"
)

// RequiredCheck is one of the tenant's checks, and how it stands on the review's head.
type RequiredCheck struct {
	Name  string     `json:"name"`
	State CheckState `json:"state"`
}

// CheckState is how a required check stands.
type CheckState string

// The states of a required check.
const (
	CheckPassed  CheckState = "passed"
	CheckFailed  CheckState = "failed"
	CheckRunning CheckState = "running"
	// CheckMissing has not been run on this head.
	CheckMissing CheckState = "missing"
)

// Review is one exact head against one accepted revision.
type Review struct {
	ID         string       `json:"id"`
	Tenant     string       `json:"tenant"`
	Repository string       `json:"repository"`
	Proposal   Proposal     `json:"proposal"`
	Head       string       `json:"head"`
	Revision   string       `json:"revision"`
	Files      []ReviewFile `json:"files"`
	// Stale is set once the head, or a path in Moved, has changed.
	Stale bool     `json:"stale"`
	Moved []string `json:"moved,omitempty"`
	// Blocked says why the caller could not accept now.
	Blocked *Fault `json:"blocked,omitempty"`
	// Runs are the newest runs of Head.
	Runs []RunSummary `json:"runs,omitempty"`
}

// FileDecision decides one file.
type FileDecision struct {
	Path     string   `json:"path"`
	Decision Decision `json:"decision"`
}

// Decide records decisions, all or none.
type Decide struct {
	Decisions []FileDecision `json:"decisions"`
}

// Dismiss sets one person's reject or needs_changes on one file aside.
type Dismiss struct {
	Path   string `json:"path"`
	By     string `json:"by"`
	Reason string `json:"reason"`
}

// CreateChallenge announces a final decision.
type CreateChallenge struct {
	Action Decision `json:"action"`
}

// Challenge is good for one final decision on the review as it stands.
type Challenge struct {
	Challenge string    `json:"challenge"`
	ExpiresAt time.Time `json:"expires_at"`
}

// Confirm makes the decision that a challenge announced.
type Confirm struct {
	Challenge string `json:"challenge"`
	// Reason tells the author why the proposal is rejected. An acceptance takes none.
	Reason string `json:"reason,omitempty"`
}

// Outcome is a final decision that was delivered and verified.
type Outcome struct {
	State State `json:"state"`
	// Commit is the accepted commit or, after a rejection, the marker. After an
	// outside change it is the new accepted revision either way.
	Commit  string  `json:"commit"`
	Receipt Receipt `json:"receipt"`
}

// View marks an answer.
func (Review) View() {}

// View marks an answer.
func (Challenge) View() {}

// View marks an answer.
func (Outcome) View() {}
