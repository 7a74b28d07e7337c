package service_test

import (
	"encoding/json"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/client"
	"anteroom/service/internal/testkit/gittest"
	st "anteroom/service/internal/testkit/servicetest"
)

func worktrees(t *testing.T, s *st.Service) []os.DirEntry {
	return st.Must(os.ReadDir(filepath.Join(s.DataRoot, "worktrees")))(t)
}

func TestUnsafeAndOutOfScopePathsAreRefusedByName(t *testing.T) {
	t.Parallel()
	s := st.Start(t, st.Options{})
	ctx, admin := t.Context(), s.As(st.Admin)
	admin.Land("docs", st.Files{"docs/Guide/a.md": "a\n", "docs/caf\u00e9.md": "c\n", "docs/file": "f\n"})
	refused := map[api.Code][][]string{
		projection.UnsafePath: {
			{".git/config"}, {"docs/.GIT/x"}, {"docs/.git./x"}, {"docs/GIT~1/x"}, {"docs/.g\u200cit/x"}, {"../x"}, {"docs/../x"}, {"/x"}, {`docs/a\b`}, {"docs//b"},
			{"docs/a\nb.md"}, {"docs/a\x00.md"}, {"docs/"},
			{"docs/SKILL.md", "docs/skill.md"}, {"docs/New/a.md", "docs/new/b.md"}, {"docs/x", "docs/x/y.md"},
			{"docs/guide/b.md"}, {"docs/Guide/A.md"}, {"docs/cafe\u0301.md"}, {"docs/file/a.md"}, {"docs/Guide"}, {"--output=x"},
		},
		projection.OutOfScope: {{"skills/a.md"}, {"docs-private/x.md"}, {"README.md.bak"}},
	}
	for code, cases := range refused {
		for _, paths := range cases {
			files := st.Files{"docs/fine.md": "fine\n"}
			for _, path := range paths {
				files[path] = "x\n"
			}
			for _, publish := range []bool{false, true} {
				_, err := admin.Propose(ctx, api.CreateProposal{Project: "docs", Title: "Bad", Files: st.Edits(files), Publish: publish})
				if problem, _ := err.(*api.Problem); problem == nil || problem.Code != code || problem.Path == "" || problem.Detail == "" { //nolint:errorlint // the client returns it bare
					t.Errorf("%q: got %v, want %s with a path and a reason", paths, err, code)
				}
			}
		}
	}
	same(t, "proposals", len(st.Must(admin.Proposals(ctx, client.ProposalFilter{}, api.Page{}))(t).Proposals), 1)
	same(t, "worktrees", len(worktrees(t, s)), 0)
	admin.Land("docs", st.Files{"docs/.github.md": "x\n", "docs/Guide/b.md": "x\n", "docs/100% sure #1.md": "x\n", "docs/日本語.md": "x\n", "README.md": "x\n"})
	same(t, "content", admin.Text("docs/100% sure #1.md"), "x\n")
}

func TestCollisionSplitOverTwoProposals(t *testing.T) {
	t.Parallel()
	s := st.Start(t, st.Options{})
	admin := s.As(st.Admin)
	upper, lower := admin.Publish("skills", "Upper", st.Files{"skills/a/SKILL.md": "x\n"}), admin.Publish("skills", "Lower", st.Files{"skills/a/skill.md": "y\n"})
	review := admin.Client.Review(admin.Approve(lower).ID)
	challenge := st.Must(review.Challenge(t.Context(), api.Accept))(t).Challenge
	admin.Accept(upper)
	detail := st.Refused(review.Accept(t.Context(), challenge))(t, projection.UnsafePath).Detail
	same(t, "both names in "+detail, strings.Contains(detail, "SKILL.md") && strings.Contains(detail, "skill.md"), true)
}

func TestSymlinkIsNeitherServedNorWrittenThrough(t *testing.T) {
	t.Parallel()
	remote, canary := gittest.NewServer(t), t.TempDir()
	work := t.TempDir()
	gittest.Git(t, work, "init", "-b", "main")
	if err := os.Mkdir(filepath.Join(work, "docs"), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.Symlink(canary, filepath.Join(work, "docs", "link")); err != nil {
		t.Fatal(err)
	}
	gittest.Git(t, work, "add", ".")
	gittest.Git(t, work, "commit", "-m", "Link")
	gittest.Git(t, work, "push", remote.Dir, "main", "main:refs/heads/proposal/docs/same")
	s := st.Start(t, st.Options{Remote: remote})
	ctx, admin := t.Context(), s.As(st.Admin)
	propose := func(files st.Files) (api.Proposal, error) {
		return admin.Propose(ctx, api.CreateProposal{Project: "docs", Title: "Link", Base: admin.Revision(), Files: st.Edits(files), Publish: true})
	}
	st.Refused(admin.Read(ctx, "docs/link", ""))(t, projection.NotFound)
	same(t, "listed files", len(st.Must(admin.AllFiles(ctx, client.FileFilter{}))(t).Files), 0)
	st.Refused(propose(st.Files{"docs/link/x.md": "x\n"}))(t, projection.UnsafePath)
	same(t, "lines read through a link that is replaced", st.Must(propose(st.Files{"docs/link": "x\n"}))(t).Files[0].LinesRemoved, 0)
	modeAlone := api.CreateProposal{Project: "docs", Title: "Mode", Base: admin.Revision(), Files: []api.FileEdit{{Path: "docs/link", Executable: new(true)}}}
	st.Refused(admin.Propose(ctx, modeAlone))(t, projection.UnsupportedFile)
	withMode := s.Do(admin.Token, http.MethodPost, st.Base+"/proposals", `{"project":"docs","title":"L","files":[{"path":"docs/l","content":"x","mode":"120000"}]}`)
	same(t, "the refused field", withMode.Problem.Field, "files.0.mode")
	admin.Land("docs", st.Files{"docs/a.md": "a\n"})
	same(t, "the link's entry", strings.Fields(remote.Git("ls-tree", "main", "docs/link"))[0], "120000")
	same(t, "files in the canary", len(st.Must(os.ReadDir(canary))(t)), 0)
}

func TestMalformedRequestsNameTheirCause(t *testing.T) {
	t.Parallel()
	s := st.Start(t, st.Options{})
	token := s.Token(st.Admin)
	const file = `"files":[{"path":"docs/a.md","content":"a"}]`
	for body, cause := range map[string]string{
		`{"project":"docs","title":"T","colour":1}`:                                             "colour",
		`{"project":"docs","Title":"T"}`:                                                        "Title",
		`{"project":"docs","title":"T","title":"U"}`:                                            "twice",
		`{"project":"docs","title":7}`:                                                          "a string",
		`{"project":"docs","title":"T"} {}`:                                                     "not valid JSON",
		`{"project":"docs","title":"` + "\xff" + `"}`:                                           "UTF-8",
		`{"project":"docs","title":"\ud800"}`:                                                   "UTF-8",
		`{"project":"docs","title":"One\nTwo",` + file + `}`:                                    "line",
		`{"project":"docs","title":"T","base":"--output=x"}`:                                    "hex",
		`{"project":"docs","title":"T","files":[{"path":"docs/a.md"}]}`:                         "content",
		`{"project":"docs","title":"T","files":[{"path":"docs/a.md","delete":true}]}`:           "no file",
		`{"project":"docs","title":"T","files":[{"path":"docs/a.md","content_base64":"*"}]}`:    "base64",
		`{"project":"docs","title":"T","files":[{"path":"docs/a","content":"","delete":true}]}`: "only one",
		`{"title":"T"}`: "project",
		`null`:          "object",
		`{"project":"docs","files":` + strings.Repeat("[", 100_000): "files",
	} {
		if a := s.Do(token, http.MethodPost, st.Base+"/proposals", body); a.Status != http.StatusBadRequest || !strings.Contains(a.Problem.Detail, cause) {
			t.Errorf("%.80s: got %d %q, want 400 naming %q", body, a.Status, a.Problem.Detail, cause)
		}
	}
	for _, query := range []string{"files?limit=x", "files?limit=0", "files?cursor=*", "files?colour=1", "files?revision=--output=x", "proposals?state=x", "events?wait=999"} {
		same(t, query, s.Do(token, http.MethodGet, st.Base+"/"+query, "").Problem.Code, projection.InvalidRequest)
	}
	saved := "\xef\xbb\xbf{\r\n\"project\": \"docs\", \"title\": \"T\", \"description\": null," + file + "}\r\n"
	same(t, "a body as an editor saves it", s.Do(token, http.MethodPost, st.Base+"/proposals", saved).Status, http.StatusCreated)
}

func TestDocumentComesBackByteForByte(t *testing.T) {
	t.Parallel()
	s := st.Start(t, st.Options{})
	admin := s.As(st.Admin)
	text := "\xef\xbb\xbf<script>/etc/hosts " + s.DataRoot + " " + s.HealthSecret + "\r\n"
	png := "\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR"
	admin.Land("docs", st.Files{"docs/a.html": text, "docs/a.png": png})
	for path, want := range map[string][2]string{"docs/a.html": {text, "text/plain; charset=utf-8"}, "docs/a.png": {png, "image/png"}} {
		a := s.Do(admin.Token, http.MethodGet, st.Base+"/files/"+path, "")
		same(t, "body and type", [2]string{a.Body, a.Header.Get("Content-Type")}, want)
		for name, part := range map[string]string{"X-Content-Type-Options": "nosniff", "Content-Security-Policy": "sandbox", "Cache-Control": "private"} {
			same(t, name, strings.Contains(a.Header.Get(name), part), true)
		}
		same(t, "status", s.Do(admin.Token, http.MethodGet, st.Base+"/files/"+path, "", "If-None-Match", a.Header.Get("ETag")).Status, http.StatusNotModified)
	}
}

func TestSimilarNamesShareNothing(t *testing.T) {
	t.Parallel()
	layout := st.Fields{"branch": "main", "projects": st.Fields{"docs": []string{"docs"}, "private": []string{"docs-private/"}}}
	s := st.Start(t, st.Options{Repository: st.Fields{"layout": layout}, MoreRepositories: []st.Fields{{"id": "handbook-2", "layout": layout}}})
	ctx, admin, agent := t.Context(), s.As(st.Admin), s.Agent(st.Admin, "docs")
	admin.Land("docs", st.Files{"docs/a.md": "a\n"})
	admin.Land("private", st.Files{"docs-private/x.md": "x\n"})
	hidden := admin.Publish("private", "Hidden", st.Files{"docs-private/y.md": "y\n"})

	st.Refused(agent.Read(ctx, "docs-private/x.md", ""))(t, projection.NotFound)
	st.Refused(agent.History(ctx, "docs-private/x.md", api.Page{}))(t, projection.NotFound)
	st.Refused(agent.Files(ctx, client.FileFilter{Project: "private"}, api.Page{}))(t, projection.NotFound)
	st.Refused(agent.Proposal(ctx, hidden.ID))(t, projection.NotFound)
	st.Refused(agent.Client.Repository(st.Tenant, "handbook-2").Projects(ctx, api.Page{}))(t, projection.NotFound)
	same(t, "files", len(st.Must(agent.AllFiles(ctx, client.FileFilter{}))(t).Files), 1)
	same(t, "projects", len(st.Must(agent.Projects(ctx, api.Page{}))(t).Projects), 1)
	same(t, "proposals", len(st.Must(agent.Proposals(ctx, client.ProposalFilter{}, api.Page{}))(t).Proposals), 1)
	// Right or wrong, a guess at a hidden file's content gets one answer.
	for _, guess := range []string{"x\n", "y\n", st.Deleted} {
		st.Refused(agent.Propose(ctx, api.CreateProposal{Project: "docs", Title: "Guess", Files: st.Edits(st.Files{"docs-private/x.md": guess})}))(t, projection.OutOfScope)
	}
	for _, tenant := range []string{"acme-2", "a/b", "..", "ACME"} {
		path := "/api/v1/tenants/" + strings.ReplaceAll(url.PathEscape(tenant), ".", "%2E") + "/repositories/handbook/files"
		same(t, tenant, s.Do(admin.Token, http.MethodGet, path, "").Status, http.StatusNotFound)
	}
}

func TestLimitsNameThemselves(t *testing.T) {
	t.Parallel()
	s := st.Start(t, st.Options{Tenant: st.Fields{"limits": st.Fields{"open_proposals": 1, "storage_bytes": 3 << 20}}})
	ctx, admin := t.Context(), s.As(st.Admin)
	refusedFor := func(limit string, files []api.FileEdit) {
		t.Helper()
		problem := st.Refused(admin.Propose(ctx, api.CreateProposal{Project: "docs", Title: "Much", Files: files}))(t, projection.TooLarge)
		same(t, limit+" in "+problem.Detail, strings.Contains(problem.Detail, limit), true)
	}
	refusedFor("2000", make([]api.FileEdit, 2001))
	refusedFor("storage_bytes", st.Edits(st.Files{"docs/a.md": strings.Repeat("a", 3<<20+1)}))
	p := admin.Publish("docs", "One", st.Files{"docs/a.md": "a\n"})
	refusedFor("open_proposals", st.Edits(st.Files{"docs/b.md": "b\n"}))
	admin.Accept(p)
	admin.Publish("docs", "Two", st.Files{"docs/b.md": "b\n"})
	body := st.Must(json.Marshal(api.CreateComment{Body: strings.Repeat("a", 1<<17)}))(t)
	same(t, "status", s.Do(admin.Token, http.MethodPost, st.Base+"/proposals/"+p.ID+"/comments", string(body)).Status, http.StatusRequestEntityTooLarge)
}

func TestRateIsPerTenant(t *testing.T) {
	t.Parallel()
	s := st.Start(t, st.Options{Tenant: st.Fields{"limits": st.Fields{"requests_per_second": 1}}})
	stranger, token := s.Token(st.Stranger), s.Token(st.Admin)
	for range 10 {
		same(t, "a stranger's status", s.Do(stranger, http.MethodGet, st.Base+"/files", "").Status, http.StatusNotFound)
	}
	a := s.Do(token, http.MethodGet, st.Base+"/files", "")
	same(t, "status after a stranger's flood", a.Status, http.StatusOK)
	for i := 0; i < 1000 && a.Status == http.StatusOK; i++ {
		a = s.Do(token, http.MethodGet, st.Base+"/files", "")
	}
	same(t, "refusal", [2]string{string(a.Problem.Code), a.Header.Get("Retry-After")}, [2]string{"rate_limited", "1"})
	same(t, "the other tenant's status", s.Do(stranger, http.MethodGet, "/api/v1/tenants/rival/repositories/handbook/files", "").Status, http.StatusOK)
}
