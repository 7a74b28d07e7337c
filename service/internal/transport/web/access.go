package web

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"

	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/domain/library"
)

var (
	accessPage = newPage("access", "access")
	auditPage  = newPage("access", "audit")
)

const secondsADay = 24 * 60 * 60

type tokenForm struct {
	Name     string
	ReadOnly bool
	Days     int
	Projects []string
}

func (f tokenForm) Has(project string) bool { return slices.Contains(f.Projects, project) }

type snippet struct{ Label, Text string }

type accessView struct {
	Name, Next   string
	Repositories []string
	May          api.Actions
	Problem      *projection.Problem
	Issued       *api.IssuedToken
	Snippets     []snippet
	Form         tokenForm
	Lifetimes    []int
	Projects     []api.Project
	Tokens       []api.Token
}

func (v *pageRequest) access() (answer, error) {
	all, wanted := v.Repositories.Reachable(v.caller), v.Query.Get("repository")
	at := slices.IndexFunc(all, func(h handle) bool { return wanted == "" || wanted == nameOf(h) })
	switch {
	case at < 0 && wanted != "":
		return toHub()
	case at < 0:
		return v.show(accessPage, "Access", &accessView{})
	}
	if err := all[at].CountRequest(v.Context()); err != nil {
		return answer{}, err
	}
	return v.showAccess(all[at], &accessView{}, http.StatusOK)
}

func (v *pageRequest) showAccess(h handle, k *accessView, status int) (answer, error) {
	k.Name, k.May, k.Lifetimes = nameOf(h), library.Repository(h).May, []int{1, 7, 30, 90, 365}
	for _, other := range v.Repositories.Reachable(v.caller) {
		k.Repositories = append(k.Repositories, nameOf(other))
	}
	// Tokens can be revoked even while the projects cannot be read.
	projects, err := library.Projects(h, api.Page{})
	if k.Projects = slices.Concat(projects.Projects, projects.Scopes); err != nil {
		k.Problem = v.problem(err)
	}
	if k.Form.Days == 0 && len(k.Projects) > 0 {
		k.Form = tokenForm{Days: 30, Projects: []string{k.Projects[0].ID}}
	}
	list, err := v.Tokens.List(h, api.Page{Cursor: v.Query.Get("cursor")})
	if err != nil {
		return answer{}, err
	}
	k.Tokens, k.Next = list.Tokens, more("/access", list.Next, "repository", k.Name)
	return v.showAs(status, accessPage, "Access", k)
}

func (v *pageRequest) createToken(h handle) (answer, error) {
	form := tokenForm{Name: v.field("name"), ReadOnly: v.field("may") == "read", Projects: v.HTTP.PostForm["project"]}
	days, err := strconv.ParseUint(v.field("days"), 10, 16)
	if form.Days = int(days); err != nil || days == 0 {
		return answer{}, projection.Fail(projection.InvalidRequest, "A token lasts a whole number of days.").In("days")
	}
	in := api.CreateToken{Name: form.Name, Projects: form.Projects, TTLSeconds: int64(days) * secondsADay}
	if form.ReadOnly {
		in.Operations = []string{api.OperationRead}
	}
	issued, err := v.Tokens.Create(h, in)
	if err != nil {
		problem := v.problem(err)
		return v.showAccess(h, &accessView{Form: form, Problem: problem}, problem.Status)
	}
	return v.showAccess(h, &accessView{Issued: &issued, Snippets: snippets(v.PublicURL, issued.Bearer)}, http.StatusCreated)
}

// snippets need no quoting: neither an origin nor a token holds a character that a shell or JSON reads.
func snippets(origin, token string) []snippet {
	server := fmt.Sprintf(`"url": "%s/mcp", "headers": {"Authorization": "Bearer %s"}`, origin, token)
	return []snippet{
		{"Claude Code", fmt.Sprintf(`claude mcp add --transport http anteroom %s/mcp --header "Authorization: Bearer %s"`, origin, token)},
		{"The command line, and Codex", fmt.Sprintf("export ANTEROOM_URL=%s\nexport ANTEROOM_TOKEN=%s\n"+
			"codex mcp add anteroom --url %[1]s/mcp --bearer-token-env-var ANTEROOM_TOKEN", origin, token)},
		{"Cursor, in ~/.cursor/mcp.json", `{"mcpServers": {"anteroom": {` + server + `}}}`},
		{"VS Code, in your user profile’s mcp.json", `{"servers": {"anteroom": {"type": "http", ` + server + `}}}`},
	}
}

func (v *pageRequest) revokeToken(h handle) (answer, error) {
	return projection.Redirect(with("/access", "repository", nameOf(h))), v.Tokens.Revoke(h, v.field("token"))
}

func (v *pageRequest) audit(h handle) (answer, error) {
	log, err := library.Audit(h, "newest", api.Page{Cursor: v.Query.Get("cursor")})
	if err != nil {
		return answer{}, err
	}
	return v.show(auditPage, "Audit log", struct {
		Name, Export, Next string
		Entries            []api.AuditEntry
	}{nameOf(h), placeOf(h).API() + "/audit/export", more("/access/"+nameOf(h)+"/audit", log.Next), log.Entries})
}
