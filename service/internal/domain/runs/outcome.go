package runs

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/domain/internal/repository"
	"anteroom/service/internal/domain/stored"
	"anteroom/service/internal/git/gitstore"
)

// storeRetry is the pause before a record that could not be written is tried again.
const storeRetry = 5 * time.Second

// outcome is how a run ended.
type outcome struct {
	state     api.RunState
	reason    string
	by        stored.Actor
	exitCode  *int
	limit     api.Limit
	took      time.Duration
	output    string
	overtaken bool
	// files are a session's changes that nobody has brought back.
	files []api.SandboxFile
}

// failed is the outcome of an error, in words that members may see.
func failed(repo *repository.Repository, err error, state api.RunState) outcome {
	if errors.Is(err, errLost) {
		return outcome{state: api.RunLost, reason: "The connection to its runner ended. It may have run in part, and will not run again."}
	}
	if known, ok := errors.AsType[*projection.Error](err); ok {
		return outcome{state: state, reason: known.Detail}
	}
	logFailure(repo, err)
	return outcome{state: state, reason: "The service failed. Its log has the cause."}
}

func killedBy(c *console) outcome {
	return outcome{state: api.RunKilled, by: c.ending.by, reason: c.ending.words("Killed"), overtaken: c.ending.overtaken}
}

func outcomeOf(repo *repository.Repository, r *record, report api.Report) outcome {
	if err := failureOf(report); err != nil && report.Began {
		return failed(repo, err, api.RunLost)
	} else if err != nil {
		return failed(repo, err, api.RunUnavailable)
	}
	limits := r.Policy.Process
	limit, known := map[api.Limit]string{
		api.TimeLimit:   fmt.Sprintf("%d s (process.timeout_seconds)", limits.TimeoutSeconds),
		api.OutputLimit: fmt.Sprintf("%d bytes of output (process.output_bytes)", limits.OutputBytes),
		api.MemoryLimit: fmt.Sprintf("%d bytes of memory (process.memory_bytes)", limits.MemoryBytes),
	}[report.Limit]
	switch {
	case known:
		return outcome{state: api.RunKilled, limit: report.Limit, reason: "It passed its limit of " + limit + "."}
	case report.Killed:
		return outcome{state: api.RunKilled, reason: "Its runner ended it."}
	case report.ExitCode != 0:
		return outcome{state: api.RunFailed, exitCode: &report.ExitCode, reason: explainExit(r, report.ExitCode)}
	}
	return outcome{state: api.RunSucceeded, exitCode: &report.ExitCode}
}

// finish records an outcome, and keeps trying while the service lives. After that,
// the next start finds the run lost.
func (s *Service) finish(run ref, result outcome) {
	for {
		err := change(run, func(tx *gitstore.Tx, r *record) error {
			if r.State.Ended() {
				return nil // its repository left the configuration, came back, and found it lost
			}
			r.ExitCode, r.Limit, r.DurationMS = result.exitCode, result.limit, result.took.Milliseconds()
			if r.Overtaken = result.overtaken; r.Overtaken && r.Check != "" {
				result.state = api.RunVoid
			}
			if err := tx.Apply(r.keep(result.files)...); err != nil {
				return err
			}
			if result.output != "" {
				if err := tx.Apply(outputs.Put(r.ID, &result.output)); err != nil {
					return err
				}
			}
			return s.end(tx, run.repo, r, result.state, strings.TrimSpace(result.reason), result.by)
		})
		if err == nil {
			return
		}
		logFailure(run.repo, err)
		if result.output != "" {
			result.output, result.reason = "", result.reason+" Its output could not be stored."
			continue
		}
		if result.files != nil {
			result.files, result.reason = nil, result.reason+" Its changed files could not be stored, and are gone."
			continue
		}
		select {
		case <-time.After(storeRetry):
		case <-s.life.Done():
			return
		}
	}
}
