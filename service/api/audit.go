package api

import "time"

// Receipt records one final decision, with an Ed25519 signature over the record.
type Receipt struct {
	ID         string        `json:"id"`
	Tenant     string        `json:"tenant"`
	Repository string        `json:"repository"`
	Proposal   string        `json:"proposal"`
	Branch     string        `json:"branch"`
	Review     string        `json:"review"`
	Action     Decision      `json:"action"`
	Head       string        `json:"head"`
	Parent     string        `json:"parent"`
	Commit     string        `json:"commit"`
	Outside    bool          `json:"outside,omitempty"`
	Author     Actor         `json:"author"`
	DecidedBy  string        `json:"decided_by"`
	Time       time.Time     `json:"time"`
	Files      []ReceiptFile `json:"files"`
	// PublicKey and Signature are Ed25519, in unpadded URL-safe base64.
	PublicKey string `json:"public_key"`
	Signature string `json:"signature"`
}

// ReceiptFile binds a decision to a path and to "mode blob" on both sides.
type ReceiptFile struct {
	Path      string   `json:"path"`
	Before    string   `json:"before,omitempty"`
	After     string   `json:"after,omitempty"`
	Decision  Decision `json:"decision"`
	DecidedBy string   `json:"decided_by,omitempty"`
	// Decisions are each person's. A receipt from data format 1 has none.
	Decisions []PersonDecision `json:"decisions,omitempty"`
	// These are what the rules asked of the file, as in its review.
	AcceptsRequired int             `json:"accepts_required,omitempty"`
	Owners          []string        `json:"owners,omitempty"`
	Needs           []Need          `json:"needs,omitempty"`
	Checks          []RequiredCheck `json:"checks,omitempty"`
}

// The kinds of event. The audit log has these and more.
const (
	EventPublished        = "published"
	EventChangesRequested = "changes_requested"
	EventCommented        = "commented"
	EventAccepted         = "accepted"
	EventRejected         = "rejected"
	EventWithdrawn        = "withdrawn"
	// EventNeeded says that a proposal has come to wait for somebody else than before.
	EventNeeded = "needed"
	// EventRecalled is about no proposal. Its title is the reason, and its commit a revision that has the version.
	EventRecalled = "recalled"
)

// MaxNeeded is how many people an event or a proposal names as needed.
const MaxNeeded = 100

// Event says that something happened. It holds no document content.
type Event struct {
	Seq      uint64    `json:"seq"`
	Time     time.Time `json:"time"`
	Kind     string    `json:"kind"`
	Actor    Actor     `json:"actor,omitzero"`
	Proposal string    `json:"proposal,omitempty"`
	Project  string    `json:"project,omitempty"`
	Title    string    `json:"title,omitempty"`
	Head     string    `json:"head,omitempty"`
	Commit   string    `json:"commit,omitempty"`
	// Needed are the people whom the proposal waited for after the event, and MoreNeeded counts those past MaxNeeded.
	Needed     []string `json:"needed,omitempty"`
	MoreNeeded int      `json:"more_needed,omitempty"`
	// Recall is the id of a recall, and Path what it took away.
	Recall string `json:"recall,omitempty"`
	Path   string `json:"path,omitempty"`
	// Run is the id of a run.
	Run string `json:"run,omitempty"`
}

// EventList is a page of events, oldest first. Next is always set: it is where
// to go on from.
type EventList struct {
	Events []Event `json:"events"`
	Next   string  `json:"next"`
}

// AuditEntry is one link of a repository's hash chain.
type AuditEntry struct {
	Event
	// Parent is the revision that a push built on.
	Parent string `json:"parent,omitempty"`
	// Token is the id of the token that was made, first used, refused or revoked.
	Token     string         `json:"token,omitempty"`
	Detail    string         `json:"detail,omitempty"`
	Decisions []FileDecision `json:"decisions,omitempty"`
	// Receipt is the signature of the receipt that belongs to this entry.
	Receipt  string `json:"receipt,omitempty"`
	Previous string `json:"previous"`
	Hash     string `json:"hash"`
}

// AuditFilter narrows the audit log to the entries that fit all its fields. Its zero value is all of them.
type AuditFilter struct {
	// Order is "oldest" (the default) or "newest" first.
	Order string
	// Actor is a subject, or its part before the @.
	Actor, Kind string
	// Path is a file or a folder. Proposal and Token are ids.
	Path, Proposal, Token string
	// Since and Until are days in UTC, which both count, or times, of which Until does not.
	Since, Until string
}

// Query gives the names and values of its parameters, in turn.
func (f AuditFilter) Query() []string {
	return []string{"order", f.Order, "actor", f.Actor, "kind", f.Kind, "path", f.Path, "proposal", f.Proposal, "token", f.Token, "since", f.Since, "until", f.Until}
}

// AuditLog is a page of the chain.
type AuditLog struct {
	Entries []AuditEntry `json:"entries"`
	Next    string       `json:"next,omitempty"`
}

// View marks an answer.
func (Receipt) View() {}

// View marks an answer.
func (EventList) View() {}

// View marks an answer.
func (AuditLog) View() {}
