package api

import "time"

// State is where a proposal stands.
type State string

// The states of a proposal. The first three are open.
const (
	Draft      State = "draft"
	Published  State = "published"
	Conflicted State = "conflict"
	Accepted   State = "accepted"
	Rejected   State = "rejected"
	Withdrawn  State = "withdrawn"
)

// Open reports whether the proposal can still change.
func (s State) Open() bool { return s == Draft || s == Published || s == Conflicted }

// Status says what a proposal does to a file.
type Status string

// The statuses of a file. Only a review has dependents: unchanged documents
// that depend on a changed one.
const (
	Added     Status = "added"
	Modified  Status = "modified"
	Deleted   Status = "deleted"
	Renamed   Status = "renamed"
	Dependent Status = "dependent"
)

// FileEdit sets or deletes one file. Give at most one of Content, ContentBase64,
// Delete and Drop; with none of them, Executable changes the mode alone.
type FileEdit struct {
	Path          string  `json:"path"`
	Content       *string `json:"content,omitempty"`
	ContentBase64 *string `json:"content_base64,omitempty"`
	Delete        bool    `json:"delete,omitempty"`
	// Drop takes the file out of the proposal, which then leaves it as it is accepted.
	Drop bool `json:"drop,omitempty"`
	// Executable defaults to the file's present mode.
	Executable *bool `json:"executable,omitempty"`
}

// CreateProposal starts a proposal.
type CreateProposal struct {
	Project     string `json:"project"`
	Title       string `json:"title"`
	Description string `json:"description,omitempty"`
	// Base is the accepted revision that the author read. Only new files need none.
	Base    string     `json:"base,omitempty"`
	Files   []FileEdit `json:"files,omitempty"`
	Publish bool       `json:"publish,omitempty"`
	// Task resumes the author's open proposal with the same key and project.
	Task string `json:"task,omitempty"`
	// ProjectTitle adds Project to a Shared repository's catalog.
	ProjectTitle string `json:"project_title,omitempty"`
	// AllowCredentials sends a file although it gains a private key or a token.
	AllowCredentials bool `json:"allow_credentials,omitempty"`
}

// UpdateProposal changes an open proposal.
type UpdateProposal struct {
	// Head is the head that the author saw.
	Head string `json:"head"`
	// Files overlay what is there.
	Files       []FileEdit `json:"files,omitempty"`
	Title       *string    `json:"title,omitempty"`
	Description *string    `json:"description,omitempty"`
	Publish     *bool      `json:"publish,omitempty"`
	// Base is the accepted revision that Files take into account. A newer one than
	// the proposal's moves it there. New files need none, nor do those that the
	// proposal changes already, until it has moved.
	Base             string `json:"base,omitempty"`
	ProjectTitle     string `json:"project_title,omitempty"`
	AllowCredentials bool   `json:"allow_credentials,omitempty"`
}

// DryRun is what a creation or an update would make. Nothing of it is stored.
type DryRun struct {
	// Proposal is the one that would be updated or resumed. It is absent for a new one.
	Proposal       string        `json:"proposal,omitempty"`
	State          State         `json:"state"`
	Project        string        `json:"project"`
	Base           string        `json:"base"`
	CreatesProject bool          `json:"creates_project,omitempty"`
	Files          []ChangedFile `json:"files"`
	Conflicts      []Conflict    `json:"conflicts,omitempty"`
}

// View marks an answer.
func (DryRun) View() {}

// Withdraw closes a proposal. Head, if given, must be current.
type Withdraw struct {
	Head   string `json:"head,omitempty"`
	Reason string `json:"reason,omitempty"`
}

// Revert proposes undoing one accepted commit.
type Revert struct {
	Commit string `json:"commit"`
	// Path narrows it to one file, or to a folder that is named with its final slash. A rename is undone whole.
	Path             string `json:"path,omitempty"`
	AllowCredentials bool   `json:"allow_credentials,omitempty"`
}

// Finding is something in a file that a reviewer should look at.
type Finding struct {
	Code string `json:"code"`
	// Severity is "error", "warning" or "note".
	Severity string `json:"severity"`
	Message  string `json:"message"`
	Line     int    `json:"line,omitempty"`
	// Executes marks what an agent's client runs, loads or permits.
	Executes bool `json:"executes,omitempty"`
	// Existing marks what the proposal did not bring.
	Existing bool `json:"existing,omitempty"`
}

// ChangedFile is one file of a proposal.
type ChangedFile struct {
	Path string `json:"path"`
	// OldPath is where a renamed file was.
	OldPath       string    `json:"old_path,omitempty"`
	Status        Status    `json:"status"`
	Executable    bool      `json:"executable"`
	WasExecutable bool      `json:"was_executable"`
	LinesAdded    int       `json:"lines_added"`
	LinesRemoved  int       `json:"lines_removed"`
	Findings      []Finding `json:"findings"`
	// These are set for each side that is not text, or is too large to be compared.
	OpaqueBefore *Opaque `json:"opaque_before,omitempty"`
	OpaqueAfter  *Opaque `json:"opaque_after,omitempty"`
}

// Conflict is a file that the proposal and the accepted branch both changed.
type Conflict struct {
	Path   string `json:"path"`
	Reason string `json:"reason"`
	Hunks  []Hunk `json:"hunks"`
	// HunksOmitted counts the hunks after those. A proposal has up to 16 KiB of hunks
	// in a list, and up to 16 MiB in any other answer.
	HunksOmitted int `json:"hunks_omitted,omitempty"`
	// CameFirst are the accepted changes to the file since the proposal's base, newest first, and
	// MoreCameFirst counts those past MaxCameFirst. A list, and the answer to a change, have neither.
	CameFirst     []Revision `json:"came_first,omitempty"`
	MoreCameFirst int        `json:"more_came_first,omitempty"`
}

// MaxCameFirst is how many accepted changes a conflict names.
const MaxCameFirst = 3

// Hunk is the three versions of some conflicting lines, and where each starts.
type Hunk struct {
	BaseLine     int    `json:"base_line"`
	ProposedLine int    `json:"proposed_line"`
	AcceptedLine int    `json:"accepted_line"`
	Base         string `json:"base"`
	Proposed     string `json:"proposed"`
	Accepted     string `json:"accepted"`
}

// Proposal is a change that waits for, or has had, a person's decision.
type Proposal struct {
	ID             string        `json:"id"`
	State          State         `json:"state"`
	Branch         string        `json:"branch"`
	Head           string        `json:"head"`
	Base           string        `json:"base"`
	Title          string        `json:"title"`
	Description    string        `json:"description"`
	Project        string        `json:"project"`
	Scope          string        `json:"scope"`
	Task           string        `json:"task,omitempty"`
	CreatesProject bool          `json:"creates_project,omitempty"`
	Author         Actor         `json:"author"`
	Files          []ChangedFile `json:"files"`
	Conflicts      []Conflict    `json:"conflicts,omitempty"`
	// Outside marks a push to the accepted branch that is held for review.
	Outside bool `json:"outside,omitempty"`
	// CredentialsAllowed is set once a credential was sent with allow_credentials.
	CredentialsAllowed bool `json:"credentials_allowed,omitempty"`
	// Purged is set once the content has been removed for good.
	Purged bool `json:"purged,omitempty"`
	// Problem says why the proposal cannot be accepted as it is.
	Problem *Fault `json:"problem,omitempty"`
	// NeedsChanges is set while a reviewer waits for the author.
	NeedsChanges bool      `json:"needs_changes"`
	ReviewURL    string    `json:"review_url,omitempty"`
	CreatedAt    time.Time `json:"created_at"`
	UpdatedAt    time.Time `json:"updated_at"`
	// ExpiresAt is when an untouched draft is withdrawn.
	ExpiresAt time.Time `json:"expires_at,omitzero"`
	// Commit is the accepted commit.
	Commit   string `json:"commit,omitempty"`
	ClosedBy *Actor `json:"closed_by,omitempty"`
	// ClosedReason says why it was rejected or withdrawn.
	ClosedReason string `json:"closed_reason,omitempty"`
	// May has those of comment, update, request_run, decide, dismiss, accept, reject and purge
	// that the caller has the right to. A review's Blocked says what else is in the way.
	May Actions `json:"may"`
	// YourTurn is set while the proposal waits for the caller.
	YourTurn bool `json:"your_turn"`
	// RunsToApprove counts the runs that wait for the caller's approval. Any makes it their turn.
	RunsToApprove int `json:"runs_to_approve,omitempty"`
	// Needed are the people whom it waits for, and MoreNeeded counts those past MaxNeeded.
	Needed     []string `json:"needed,omitempty"`
	MoreNeeded int      `json:"more_needed,omitempty"`
}

// RulesProject is the project of a proposal that changes a repository's rules.
const RulesProject = "_rules"

// OutsideProject stands for the project of an outside change that no one project covers.
const OutsideProject = "_outside"

// Purged is a proposal whose content was just removed.
type Purged struct {
	Proposal
	// Remains lists the files of which a version is still stored, because another
	// proposal or the accepted branch's history has the same content.
	Remains []string `json:"remains"`
}

// ProposalList is a page of proposals, newest first. It ends at about 4 MiB, and so
// can have a Next although it is shorter than its limit.
type ProposalList struct {
	Proposals []Proposal `json:"proposals"`
	Next      string     `json:"next,omitempty"`
}

// View marks an answer.
func (Proposal) View() {}

// View marks an answer.
func (ProposalList) View() {}
