package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"anteroom/service/api"
	"anteroom/service/client"
	st "anteroom/service/internal/testkit/servicetest"
)

// Each transcript gets a service of its own, over HTTPS, and an agent's token for docs and skills.
func TestTranscripts(t *testing.T) {
	t.Parallel()
	programs := filepath.Dir(st.Program(t, "anteroom"))
	testscript.Run(t, testscript.Params{
		Dir: "testdata/cli", RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			s := st.Start(env.T().(testing.TB), st.Options{TLS: true})
			env.Values["service"] = s
			env.Setenv("PATH", programs+string(os.PathListSeparator)+env.Getenv("PATH"))
			env.Setenv("ANTEROOM_URL", s.URL)
			env.Setenv("ANTEROOM_TOKEN", s.AgentToken(st.Contributor, "docs", "skills"))
			env.Setenv("HUMAN_TOKEN", s.Token(st.Admin))
			env.Setenv("CA", "--ca-file="+s.CAFile)
			return os.WriteFile(filepath.Join(env.WorkDir, ".service.env"), []byte(strings.Join(s.Environ(), "\n")), 0o600)
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			// accept does in the browser's stead what no command can.
			"accept": func(ts *testscript.TestScript, _ bool, _ []string) {
				ada := ts.Value("service").(*st.Service).As(st.Admin)
				open, err := ada.Proposals(t.Context(), client.ProposalFilter{State: api.Published}, api.Page{})
				ts.Check(err)
				ada.Accept(open.Proposals[0])
			},
			// disagree has a reviewer reject the file that an admin accepts.
			"disagree": func(ts *testscript.TestScript, _ bool, args []string) {
				s := ts.Value("service").(*st.Service)
				p, err := s.As(st.Admin).Proposal(t.Context(), args[0])
				ts.Check(err)
				s.As(st.Reviewer).Approve(p, p.Files[0].Path)
				s.As(st.Admin).Approve(p)
			},
			// status wants an exit status of anteroom.
			"status": func(ts *testscript.TestScript, _ bool, args []string) {
				if err := ts.Exec("anteroom", args[1:]...); err == nil || err.Error() != "exit status "+args[0] {
					ts.Fatalf("got %v, want exit status %s", err, args[0])
				}
			},
			// keep puts a field of the last JSON answer into a variable of that name.
			"keep": func(ts *testscript.TestScript, _ bool, args []string) {
				var answer map[string]any
				ts.Check(json.Unmarshal([]byte(ts.ReadFile("stdout")), &answer))
				ts.Setenv(args[0], answer[args[0]].(string))
			},
		},
	})
}
