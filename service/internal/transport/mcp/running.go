package mcp

import (
	"encoding/json"
	"time"
	"unicode/utf8"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"anteroom/projection"
	"anteroom/service/api"
)

// runWait stays below the minute after which clients give a call up.
const runWait = 20 * time.Second

func addRunningTools(server *sdk.Server) {
	addTool(server, "request_run", adds,
		"Ask for a command to be run in a sandbox on your proposal's files, for example to try a skill's script. "+
			"Nothing runs until an admin approves it in the browser.", (*call).requestRun)
	addTool(server, "get_run", watches, "Give a run's state, exit code and output. It waits briefly for the run to end.", (*call).getRun)
}

type runInput struct {
	Proposal string         `json:"proposal" jsonschema:"The proposal's id."`
	Head     string         `json:"head" jsonschema:"The proposal's head as you last saw it."`
	Command  []string       `json:"command" jsonschema:"The program and its arguments. It starts at the top of the repository."`
	Backend  api.Backend    `json:"backend,omitempty" jsonschema:"bubblewrap or docker. By default, one that works."`
	Policy   map[string]any `json:"policy,omitempty" jsonschema:"Leave it out for read-only files and no network. Its sections are filesystem, network and process."`
}

func (c *call) requestRun(in runInput) (projection.View, error) {
	run := api.CreateRun{Head: in.Head, Command: in.Command, Backend: in.Backend}
	if in.Policy != nil {
		run.Policy, _ = json.Marshal(in.Policy) // it came from JSON
	}
	return c.Runs.Request(c.Handle, in.Proposal, run)
}

type getRunInput struct {
	Run string `json:"run" jsonschema:"The run's id."`
}

func (c *call) getRun(in getRunInput) (projection.View, error) {
	run, err := c.Runs.Get(c.ctx, c.Handle, in.Run, 0)
	if err == nil && run.State != api.RunRequested && !run.State.Ended() {
		run, err = c.Runs.Get(c.ctx, c.Handle, in.Run, runWait)
	}
	cut := max(len(run.Output)-maxQuotedBytes, 0)
	for cut > 0 && !utf8.RuneStart(run.Output[cut]) {
		cut--
	}
	run.Output = run.Output[cut:]
	return runResult{run, cut}, err
}

type runResult struct {
	api.Run
	EarlierOutput int `json:"earlier_output_bytes_left_out,omitempty"`
}
