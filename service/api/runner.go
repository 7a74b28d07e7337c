package api

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
)

// LeasePath is the one route of a runner: a WebSocket that carries one run at a time.
const LeasePath = "/api/v1/runner/lease"

// SandboxReport is what probing found for one back end and image.
type SandboxReport struct {
	Backend      Backend      `json:"backend"`
	Image        string       `json:"image,omitempty"`
	Capabilities []Capability `json:"capabilities"`
}

// Obstacle is why no command can run in this sandbox, or "". What a run can do
// without, such as a browser, is no obstacle.
func (s SandboxReport) Obstacle() Reason {
	for _, probe := range []Probe{Probe(s.Backend), ProbeImage, ProbePTY, ProbeWorktreeMount, ProbeNetwork, ProbeCleanup} {
		if reason := s.Lacks(probe); reason != "" {
			return reason
		}
	}
	return ""
}

// Lacks is why a probe did not pass, or "".
func (s SandboxReport) Lacks(probe Probe) Reason {
	i := slices.IndexFunc(s.Capabilities, func(c Capability) bool { return c.Probe == probe })
	switch {
	case i >= 0 && s.Capabilities[i].State == Available:
		return ""
	case i >= 0 && s.Capabilities[i].Reason != "":
		return s.Capabilities[i].Reason
	}
	return ReasonNoSandbox
}

// RunnerReport is all that one runner's probes found.
type RunnerReport struct {
	Sandboxes      []SandboxReport `json:"sandboxes"`
	AppleContainer Capability      `json:"apple_container"`
}

// Runner is a connected runner, as a tenant's members see it.
type Runner struct {
	Name string `json:"name"`
	RunnerReport
}

// RunnerList holds the runners that serve a tenant.
type RunnerList struct {
	Runners []Runner `json:"runners"`
	// Reasons explains every reason that a capability can have.
	Reasons map[Reason]string `json:"reasons"`
}

// View marks an answer.
func (RunnerList) View() {}

// RunRef names a run across tenants.
type RunRef struct {
	Tenant     string `json:"tenant"`
	Repository string `json:"repository"`
	Run        string `json:"run"`
}

// Grants is what a configuration lets a policy ask for.
type Grants struct {
	Egress bool     `json:"egress,omitempty"`
	Mounts []string `json:"mounts,omitempty"`
}

// RunnerHello opens a lease's socket, and is sent again whenever it changes.
type RunnerHello struct {
	// Instance tells apart runners that share a token.
	Instance string `json:"instance"`
	RunnerReport
	// Grants are the runner's own, by tenant.
	Grants map[string]Grants `json:"grants,omitempty"`
	// Cleaned lists the runs whose sandboxes an earlier process left behind.
	Cleaned []RunRef `json:"cleaned,omitempty"`
}

// Verb is what a message on a lease's socket asks for, or reports.
type Verb string

// The service's orders, then the runner's reports. A runner answers an input with
// VerbInput once the terminal has taken it, a resize or a kill with nothing, and
// any other order with one VerbDone. The service answers a hello with VerbHello.
const (
	VerbProvision Verb = "provision"
	VerbStart     Verb = "start"
	VerbExec      Verb = "exec"
	VerbInput     Verb = "input"
	VerbResize    Verb = "resize"
	VerbKill      Verb = "kill"
	VerbStop      Verb = "stop"
	VerbCollect   Verb = "collect"
	VerbRelease   Verb = "release"

	VerbHello  Verb = "hello"
	VerbOutput Verb = "output"
	VerbDone   Verb = "done"
)

// The bounds of a sandbox's files, going in or coming back, and of a message that holds them.
const (
	MaxSandboxFiles = 10_000
	MaxSandboxBytes = 32 << 20
	MaxLeaseMessage = 64 << 20
)

// InputWindow is how many inputs may be on their way to a terminal at once.
const InputWindow = 16

// SandboxFile is a file on its way into or out of a sandbox.
type SandboxFile struct {
	Path       string `json:"path"`
	Content    []byte `json:"content"`
	Executable bool   `json:"executable,omitempty"`
	Deleted    bool   `json:"deleted,omitempty"`
	// Irregular marks a link or a special file, of which only the name comes back.
	Irregular bool `json:"irregular,omitempty"`
	// Before is the Digest of the file that went in, for one that comes back.
	Before string `json:"before,omitempty"`
}

// Digest stands for a file's content and mode. That of a deleted file is "".
func (f SandboxFile) Digest() string {
	if f.Deleted {
		return ""
	}
	return fmt.Sprintf("%x %t %t", sha256.Sum256(f.Content), f.Executable, f.Irregular)
}

// Job is the sandbox that a lease is for.
type Job struct {
	RunRef
	Kind    RunKind         `json:"kind"`
	Backend Backend         `json:"backend"`
	Image   string          `json:"image,omitempty"`
	Policy  json.RawMessage `json:"policy,omitempty"`
	Files   []SandboxFile   `json:"files"`
}

// Order is a message from the service to a runner.
type Order struct {
	Verb    Verb     `json:"verb"`
	Job     *Job     `json:"job,omitempty"`
	Command []string `json:"command,omitempty"`
	// Policy is an exec's own, laid over the job's.
	Policy json.RawMessage `json:"policy,omitempty"`
	Size   TerminalSize    `json:"size,omitzero"`
	Input  []byte          `json:"input,omitempty"`
	// Paths narrows a collect.
	Paths []string `json:"paths,omitempty"`
}

// View marks what leaves the service.
func (Order) View() {}

// Report is a message from a runner to the service.
type Report struct {
	Verb     Verb          `json:"verb"`
	Hello    *RunnerHello  `json:"hello,omitempty"`
	Output   []byte        `json:"output,omitempty"`
	ExitCode int           `json:"exit_code,omitempty"`
	Killed   bool          `json:"killed,omitempty"`
	Limit    Limit         `json:"limit,omitempty"`
	Files    []SandboxFile `json:"files,omitempty"`
	// Began is set once an exec's command has started, whatever came of it.
	Began bool `json:"began,omitempty"`
	// Reason is set when the sandbox failed, and Fault when the order was refused.
	Reason Reason `json:"reason,omitempty"`
	Fault  *Fault `json:"fault,omitempty"`
}
