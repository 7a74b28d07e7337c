package web

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"

	"anteroom/config"
	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/domain/grant"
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

type keyring struct {
	Name, Next   string
	Repositories []string
	Admin        bool
	Problem      *projection.Problem
	Issued       *api.IssuedToken
	Snippets     []snippet
	Form         tokenForm
	Lifetimes    []int
	Projects     []api.Project
	Tokens       []api.Token
}

func (v *visit) access() (answer, error) {
	all, wanted := v.Set.Reachable(v.caller), v.Query.Get("repository")
	at := slices.IndexFunc(all, func(a access) bool { return wanted == "" || wanted == nameOf(a) })
	switch {
	case at < 0 && wanted != "":
		return toHub()
	case at < 0:
		return v.show(accessPage, "Access", &keyring{})
	}
	if err := all[at].Spend(v.Context()); err != nil {
		return answer{}, err
	}
	return v.showKeyring(all[at], &keyring{}, http.StatusOK)
}

func (v *visit) showKeyring(a access, k *keyring, status int) (answer, error) {
	k.Name, k.Admin, k.Lifetimes = nameOf(a), a.Role == config.Admin, []int{1, 7, 30, 90, 365}
	for _, other := range v.Set.Reachable(v.caller) {
		k.Repositories = append(k.Repositories, nameOf(other))
	}
	// Tokens can be revoked even while the projects cannot be read.
	projects, err := library.Projects(a, api.Page{})
	if k.Projects = slices.Concat(projects.Projects, projects.Scopes); err != nil {
		k.Problem = v.problem(err)
	}
	if k.Form.Days == 0 && len(k.Projects) > 0 {
		k.Form = tokenForm{Days: 30, Projects: []string{k.Projects[0].ID}}
	}
	tokens, err := grant.List(a, api.Page{Cursor: v.Query.Get("cursor")})
	if err != nil {
		return answer{}, err
	}
	k.Tokens, k.Next = tokens.Tokens, more("/access", tokens.Next, "repository", k.Name)
	return v.showAs(status, accessPage, "Access", k)
}

func (v *visit) createToken(a access) (answer, error) {
	form := tokenForm{Name: v.field("name"), ReadOnly: v.field("may") == "read", Projects: v.HTTP.PostForm["project"]}
	days, err := strconv.ParseUint(v.field("days"), 10, 16)
	if form.Days = int(days); err != nil || days == 0 {
		return answer{}, projection.Fail(projection.InvalidRequest, "A token lasts a whole number of days.").In("days")
	}
	in := api.CreateToken{Name: form.Name, Projects: form.Projects, TTLSeconds: int64(days) * secondsADay}
	if form.ReadOnly {
		in.Operations = []string{api.OperationRead}
	}
	issued, err := grant.Create(a, in)
	if err != nil {
		problem := v.problem(err)
		return v.showKeyring(a, &keyring{Form: form, Problem: problem}, problem.Status)
	}
	return v.showKeyring(a, &keyring{Issued: &issued, Snippets: snippets(v.Set.Config.PublicURL(), issued.Bearer)}, http.StatusCreated)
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

func (v *visit) revokeToken(a access) (answer, error) {
	return projection.Redirect(with("/access", "repository", nameOf(a))), grant.Revoke(a, v.field("token"))
}

func (v *visit) audit(a access) (answer, error) {
	log, err := library.Audit(a, "newest", api.Page{Cursor: v.Query.Get("cursor")})
	if err != nil {
		return answer{}, err
	}
	return v.show(auditPage, "Audit log", struct {
		Name, Export, Next string
		Entries            []api.AuditEntry
	}{nameOf(a), placeOf(a).API() + "/audit/export", more("/access/"+nameOf(a)+"/audit", log.Next), log.Entries})
}
