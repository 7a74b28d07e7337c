package api

import (
	"encoding/json"
	"time"
)

// Backend names a kind of sandbox.
type Backend string

// The back ends. There is none that runs a command unsandboxed.
const (
	Bubblewrap Backend = "bubblewrap"
	Docker     Backend = "docker"
)

// RunKind tells one command from a sandbox that outlives its commands.
type RunKind string

// The kinds of run. An Exec is one command of a Session.
const (
	OneShot RunKind = "one_shot"
	Session RunKind = "session"
	Exec    RunKind = "exec"
)

// RunState is where a run stands.
type RunState string

// The states of a run that has not ended. The last three are a session's.
const (
	RunRequested   RunState = "requested"
	RunApproved    RunState = "approved"
	RunRunning     RunState = "running"
	RunProvisioned RunState = "provisioned"
	RunStarted     RunState = "started"
	RunStopped     RunState = "stopped"
)

// The ways in which a run ends.
const (
	RunSucceeded RunState = "succeeded"
	RunFailed    RunState = "failed"
	// RunDeclined never began, because an admin said no.
	RunDeclined RunState = "declined"
	// RunKilled was ended by a person, by a limit, or by its proposal moving on.
	RunKilled RunState = "killed"
	// RunLost lost its runner. It may have run in part, and never runs again.
	RunLost RunState = "lost"
	// RunVoid never began, because its head or its session went first. A check that
	// was overtaken while it ran is void too, as it has not failed.
	RunVoid RunState = "void"
	// RunUnavailable never began, because no sandbox could be made for it.
	RunUnavailable   RunState = "unavailable"
	RunDeprovisioned RunState = "deprovisioned"
)

// Ended reports whether the state is final.
func (s RunState) Ended() bool {
	switch s {
	case "", RunRequested, RunApproved, RunRunning, RunProvisioned, RunStarted, RunStopped:
		return false
	}
	return true
}

// Limit names the limit that ended a command.
type Limit string

// The limits that end a command. Those on processes and disk make the call
// that would pass them fail instead.
const (
	TimeLimit   Limit = "time"
	OutputLimit Limit = "output"
	MemoryLimit Limit = "memory"
)

// The audit log's kinds of entry for runs. The first two are also events.
const (
	// EventRunRequested names the admins as needed.
	EventRunRequested = "run_requested"
	EventRunDeclined  = "run_declined"
	EventRunApproved  = "run_approved"
	EventRunStarted   = "run_started"
	EventRunStepped   = "run_stepped"
	EventRunCollected = "run_collected"
	EventRunEnded     = "run_ended"
	EventRunCleaned   = "run_cleaned"
)

// CreateRun asks to run a command on the files of one head.
type CreateRun struct {
	Head    string   `json:"head"`
	Command []string `json:"command"`
	// Kind is OneShot, the default, or Session.
	Kind RunKind `json:"kind,omitempty"`
	// Backend defaults to one that a connected runner has.
	Backend Backend `json:"backend,omitempty"`
	// Image is one on a runner's list, by default the first. Docker only.
	Image string `json:"image,omitempty"`
	// Policy has the shape of [Policy]. It travels as the caller wrote it, so
	// that no client can add a default or drop what it does not know.
	Policy json.RawMessage `json:"policy,omitempty"`
}

// SessionStep starts, stops or deprovisions a session.
type SessionStep struct {
	Policy json.RawMessage `json:"policy,omitempty"`
}

// CreateExec asks for one more command in a session. The zero value repeats the
// command that was approved with the session; any other needs its own approval.
type CreateExec struct {
	Command []string        `json:"command,omitempty"`
	Policy  json.RawMessage `json:"policy,omitempty"`
}

// CollectFiles brings what a session changed back into its proposal.
type CollectFiles struct {
	// Paths, if any, are the only files and folders that are looked at.
	Paths            []string `json:"paths,omitempty"`
	AllowCredentials bool     `json:"allow_credentials,omitempty"`
	// Shown is the digest of a preview of the same paths. With it, nothing else is brought back.
	Shown string `json:"shown,omitempty"`
}

// SessionChanges is what bringing a session's files back would do to its proposal.
type SessionChanges struct {
	// Head is the proposal's, which the files are compared with.
	Head  string          `json:"head"`
	Files []SessionChange `json:"files"`
	// Shown is a digest of all that, for CollectFiles.
	Shown string `json:"shown"`
	// Refused lists what would stop the update.
	Refused []Fault `json:"refused,omitempty"`
}

// SessionChange is one file of SessionChanges.
type SessionChange struct {
	Path          string `json:"path"`
	Status        Status `json:"status"`
	Executable    bool   `json:"executable"`
	WasExecutable bool   `json:"was_executable"`
	Bytes         int    `json:"bytes"`
	// Diff has the hunks of a unified diff. NoDiff says why a file's are left out.
	Diff   string `json:"diff,omitempty"`
	NoDiff string `json:"no_diff,omitempty"`
}

// DeclineRun refuses a run that waits for approval.
type DeclineRun struct {
	// Reason is for whoever asked. The audit log keeps it.
	Reason string `json:"reason"`
}

// SessionLife says how long a session keeps its sandbox.
type SessionLife struct {
	IdleSeconds int64 `json:"idle_seconds"`
	MaxSeconds  int64 `json:"max_seconds"`
	// EndsBy is set while it has one.
	EndsBy time.Time `json:"ends_by,omitzero"`
}

// ApproveRun confirms a run with its challenge.
type ApproveRun struct {
	Challenge string `json:"challenge"`
}

// RunSummary is all that a list says of a run.
type RunSummary struct {
	ID   string  `json:"id"`
	Kind RunKind `json:"kind"`
	Head string  `json:"head"`
	// Check is the name under which the tenant's configuration asked for the run.
	Check      string    `json:"check,omitempty"`
	State      RunState  `json:"state"`
	ExitCode   *int      `json:"exit_code,omitempty"`
	DurationMS int64     `json:"duration_ms"`
	Owner      Actor     `json:"owner"`
	CreatedAt  time.Time `json:"created_at"`
}

// Run is a run's preview and, later, its result.
type Run struct {
	RunSummary
	Proposal string `json:"proposal"`
	// Session is the session that an exec belongs to.
	Session    string   `json:"session,omitempty"`
	Command    []string `json:"command"`
	Backend    Backend  `json:"backend"`
	Image      string   `json:"image,omitempty"`
	Policy     Enforced `json:"policy"`
	ApprovedBy string   `json:"approved_by,omitempty"`
	Runner     string   `json:"runner,omitempty"`
	Limit      Limit    `json:"limit,omitempty"`
	// Life is set for a session.
	Life *SessionLife `json:"life,omitempty"`
	// KeptFiles counts the changed files of a session that has ended, which are still to be brought back.
	KeptFiles int `json:"kept_files,omitempty"`
	// Reason says why the run waits, or why it ended as it did.
	Reason string `json:"reason,omitempty"`
	// Output is what the command wrote, without its control sequences.
	Output string `json:"output,omitempty"`
	// May lists what the caller can do with the run as it stands: approve, decline, type, kill,
	// restart, collect, and step for all else that a provisioned session takes.
	May []string `json:"may"`
}

// RunList is a page of a proposal's runs, newest first.
type RunList struct {
	Runs []RunSummary `json:"runs"`
	Next string       `json:"next,omitempty"`
}

// View marks an answer.
func (Run) View() {}

// View marks an answer.
func (RunList) View() {}

// View marks an answer.
func (SessionChanges) View() {}
