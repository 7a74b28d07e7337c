package runs_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"anteroom/service/api"
	st "anteroom/service/internal/testkit/servicetest"
)

func TestACommandStartsInTheSkillThatHasItsScript(t *testing.T) {
	t.Parallel()
	skill := func(name string) string { return "---\nname: " + name + "\ndescription: Does " + name + ".\n---\n" }
	f := newFixture(t, st.Options{})
	f.Land("skills", st.Files{
		"skills/a/SKILL.md": skill("a"), "skills/a/scripts/both.sh": "true\n", "skills/a/scripts/own.py": "pass\n", "skills/a/scripts/others.sh": "true\n",
		"skills/b/SKILL.md": skill("b"), "skills/b/scripts/both.sh": "true\n", "skills/b/skills/a/scripts/own.py": "pass\n",
		"skills/c/SKILL.md": skill("c"), "skills/c/scripts/others.sh": "true\n",
	})
	h := f.As(st.Contributor)
	f.proposal = f.Publish(h, "skills", st.Files{"skills/b/scripts/new.sh": "true\n"})
	request := func(kind api.RunKind, script, policy string) api.Run {
		run, _, err := f.runs.RequestOnce(h, f.proposal.ID, api.CreateRun{Head: f.proposal.Head, Kind: kind, Command: []string{"sh", "-c", script}, Policy: []byte(policy)})
		require.NoError(t, err)
		return run
	}
	for script, want := range map[string]string{
		"scripts/new.sh example.txt": "/work/skills/b", "python3 ./scripts/own.py": "/work/skills/a",
		"scripts/both.sh":         "/work/skills/b", // which the proposal changes
		"scripts/others.sh":       "/work",          // it could be either
		"skills/a/scripts/own.py": "/work", "sh new.sh": "/work", "rm scripts/new.sh": "/work", "scripts/absent.sh": "/work",
	} {
		assert.Equal(t, want, request(api.OneShot, script, "").Policy.Process.Cwd, script)
	}
	assert.Equal(t, "/work", request(api.OneShot, "scripts/new.sh", `{"process": {"cwd": "."}}`).Policy.Process.Cwd)

	f.connect()
	session := request(api.Session, "scripts/new.sh", `{"network": null, "process": {"cwd": null, "env": {"A": "<b>"}, "pids": 99}}`).ID
	require.NoError(t, f.approve(f.As(st.Admin), session))
	f.await(session, api.RunProvisioned)
	st.Must(f.runs.Step(t.Context(), h, session, api.VerbStart, api.SessionStep{}))(t)
	for script, want := range map[string]string{"ls": "/work/skills/b", "scripts/own.py": "/work/skills/a", "skills/b/scripts/new.sh": "/work"} {
		assert.Equal(t, want, st.Must(f.runs.Exec(h, session, api.CreateExec{Command: []string{"sh", "-c", script}}, ""))(t).Policy.Process.Cwd, script)
	}
	st.Must(f.runs.Exec(h, session, api.CreateExec{}, ""))(t)
	st.Eventually(t, "the command", func() bool { return len(f.ordered(api.VerbExec)) == 1 })
	assert.JSONEq(t, `{"network": null, "process": {"cwd": "/work/skills/b", "env": {"A": "<b>"}, "pids": 99}}`, string(f.ordered(api.VerbProvision)[0].Job.Policy))
	assert.JSONEq(t, `{"process": {"cwd": "/work/skills/b"}}`, string(f.ordered(api.VerbExec)[0].Policy))
}
