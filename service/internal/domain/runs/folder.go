package runs

import (
	"encoding/json"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"anteroom/service/internal/domain/history"
	"anteroom/service/internal/domain/internal/repository"
	"anteroom/service/internal/domain/proposal"
	"anteroom/service/internal/git/gitstore"
	"anteroom/service/runner/policy"
)

var interpreter = regexp.MustCompile(`^(sh|bash|python[0-9.]*|node|ruby|perl)$`)

// scriptOf is the relative path of the file that a command runs, or "".
func scriptOf(command []string) string {
	words, script := policy.FirstWords(command), ""
	switch {
	case len(words) > 1 && interpreter.MatchString(path.Base(words[0])):
		script = words[1]
	case len(words) > 0 && strings.Contains(words[0], "/"):
		script = words[0]
	}
	if script == "" || path.IsAbs(script) || strings.HasPrefix(script, "-") {
		return ""
	}
	return path.Clean(script)
}

func namesFolder(written json.RawMessage) bool {
	var given struct{ Process struct{ Cwd *string } }
	return json.Unmarshal(written, &given) == nil && given.Process.Cwd != nil
}

// settleFolder starts a command where its script is, since a skill names its scripts from
// its own folder. It comes before the preview, so an admin approves the folder too.
func settleFolder(h *repository.Handle, r *record) error {
	script, repo := scriptOf(r.Command), repository.Of(h)
	if script == "" || namesFolder(r.Written) {
		return nil
	}
	return repo.View(h.Job, func(tx *gitstore.Tx, s *history.Snapshot) error {
		p, err := proposal.LoadWhole(tx, h, r.Proposal)
		if err != nil || runnable(p, r.Head) != nil { // storing the run refuses the second
			return err
		}
		var having []string
		skills := map[string]bool{}
		err = p.WalkScope(tx, repo, s, func(name string, _ gitstore.Version) error {
			name = path.Join(policy.Worktree, name)
			if folder, ok := strings.CutSuffix(name, "/"+script); ok {
				having = append(having, folder)
			}
			if path.Base(name) == "SKILL.md" {
				skills[path.Dir(name)] = true
			}
			return nil
		})
		if err != nil || slices.Contains(having, r.Policy.Process.Cwd) {
			return err
		}
		having = slices.DeleteFunc(having, func(folder string) bool { return !skills[folder] && folder != policy.Worktree })
		if len(having) > 1 {
			having = slices.DeleteFunc(having, func(folder string) bool {
				return !slices.ContainsFunc(p.Changes, func(c gitstore.Change) bool { return strings.HasPrefix(policy.Worktree+"/"+c.Path, folder+"/") })
			})
		}
		if len(having) == 1 {
			r.Policy.Process.Cwd = having[0]
		}
		return nil
	})
}

// policyToRun is the policy as it was written, with the folder that its preview showed.
func (r *record) policyToRun() json.RawMessage {
	// It has passed the policy's check, so each section is an object, null or absent.
	var sections map[string]map[string]json.RawMessage
	if _ = json.Unmarshal(r.Written, &sections); sections == nil {
		sections = map[string]map[string]json.RawMessage{}
	}
	if sections["process"] == nil {
		sections["process"] = map[string]json.RawMessage{}
	}
	sections["process"]["cwd"], _ = json.Marshal(r.Policy.Process.Cwd)
	whole, _ := json.Marshal(sections)
	return whole
}

// explainExit gives the meaning of the exit codes with which a shell says that it could not run something.
func explainExit(r *record, code int) string {
	meaning, known := map[int]string{126: "could not be run", 127: "was not found"}[code]
	if !known {
		return ""
	}
	return fmt.Sprintf("Exit code %d means that a program %s. The command started in %s; its output says more.", code, meaning, r.Policy.Process.Cwd)
}
