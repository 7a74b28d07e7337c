package web_test

import (
	"maps"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"golang.org/x/oauth2"

	"anteroom/routeallow"
	"anteroom/service/api"
	"anteroom/service/internal/domain/layout"
	st "anteroom/service/internal/testkit/servicetest"
)

// notPages only lead on, or are parts of the review's page.
var notPages = []routeallow.Operation{"page.provider", "page.callback", "page.next", "page.proposal", "page.changes", "page.standing"}

// A sample is what fills the pages: a document in three versions, and a skill.
type sample struct {
	title, document, skill    string
	accepted, proposed, rival string
	files                     st.Files
}

// everyPage gives an address for each page, and the service that has something to show on all of them.
func everyPage(t *testing.T, c sample) (*st.Service, map[routeallow.Operation]string) {
	s := handbook(t, st.Options{MoreRepositories: []st.Fields{{"id": "other", "layout": st.PlainLayout()}}})
	ada, agent, folder := s.As(st.Admin), s.Agent(st.Contributor), path.Dir(c.document)+"/"
	ada.Land("skills", c.files)
	ada.Land("docs", st.Files{c.document: c.accepted})
	conflicting := agent.Publish("docs", c.title, st.Files{c.document: c.rival})
	commit := ada.Land("docs", st.Files{c.document: c.proposed}).Commit
	p := agent.Publish("docs", c.title, st.Files{c.document: c.accepted, folder + "one.md": "# One\n", folder + "two.md": "# Two\n"})
	ada.Land(api.RulesProject, st.Files{layout.RulesFile: "rules:\n  - paths: [" + folder + "]\n    owners: [" + st.Admin + "]\n"})
	ada.Approve(p)
	undecided := agent.Publish("docs", c.title, st.Files{folder + "three.md": c.accepted, folder + "four.md": "# Four\n"})
	synced(t, agent, "a")
	agent.Text(c.document)
	recall := st.Must(ada.Recall(t.Context(), api.CreateRecall{Path: c.skill + "/SKILL.md", Reason: c.title}))(t)
	st.Must(ada.CreateToken(t.Context(), api.CreateToken{Name: path.Base(c.document), Projects: []string{"docs"}}))(t)
	const newcomer = "maria.de.los.angeles.fernandez.castillo@contractors.engineering.example.test"
	st.Must(ada.Client.PutMember(t.Context(), st.Tenant, newcomer, api.PutMember{Role: "reader"}))(t)
	client := s.Register(path.Base(c.document))
	client.RedirectURL = "http://127.0.0.1/callback"

	review, document := pathOf(s, p), "path="+url.QueryEscape(c.document)
	pages := map[routeallow.Operation]string{
		"page.top": "", "page.library": "/files/" + c.document, "page.search": "/search?q=the", "page.history": "/history?" + document,
		"page.change": "/change?commit=" + commit, "page.revert": "/revert?commit=" + commit + "&" + document,
		"page.editor": "/edit?" + document, "page.upload": "/upload?folder=" + folder, "page.deletion": "/delete?" + document,
		"page.conflicts": "/proposals/" + conflicting.ID + "/conflicts", "page.rules": "/rules", "page.rules_editor": "/rules/edit",
		"page.project": "/projects/skills", "page.skills": "/skills", "page.skill": "/skill?path=" + c.skill,
		"page.new_recall": "/recall?" + document, "page.recalls": "/recalls", "page.recall": "/recalls/" + recall.ID,
		"page.installs": "/installs", "page.usage": "/usage",
	}
	for operation, address := range pages {
		pages[operation] = libraryHome + address
	}
	maps.Copy(pages, map[routeallow.Operation]string{
		"page.hub": "/", "page.rejections": "/rejections?review=" + path.Base(review), "page.repositories": "/library",
		"page.review": review, "page.confirmation": review + "/confirmation?action=accept", "page.withdrawal": review + "/withdrawal",
		"page.folder": pathOf(s, undecided) + "/folder?folder=" + folder,
		"page.access": "/access", "page.audit": "/access/acme/handbook/audit", "page.members": "/members/acme",
		"page.removal": "/members/acme/removal?subject=" + url.QueryEscape(newcomer), "page.device": "/device",
		"page.consent": strings.TrimPrefix(client.AuthCodeURL("a", oauth2.S256ChallengeOption(oauth2.GenerateVerifier())), s.URL),
		"page.sign_in": strings.TrimPrefix(st.Must(s.Issuer.Link(newcomer, 0))(t).Bearer, s.URL),
	})
	return s, pages
}

func TestEveryPageIsAccessibleAndFitsAPhoneWithLongNames(t *testing.T) {
	t.Parallel()
	const long = "quarterly_disaster_recovery_exercise_for_the_payments_platform"
	skill := strings.ReplaceAll(long, "_", "-")
	s, pages := everyPage(t, sample{
		title: "Rewrite " + long + ".md", document: "docs/" + long + "/" + long + ".md", skill: "skills/" + skill,
		accepted: guide, proposed: daily, rival: strings.Replace(guide, "Tuesdays", long, 1),
		files: st.Files{"skills/" + skill + "/SKILL.md": "---\nname: " + skill + "\ndescription: Rehearses the worst.\n---\nRun it.\n"},
	})
	for _, row := range routeallow.Table() {
		if row.Page && row.Method == http.MethodGet && !slices.Contains(notPages, row.Operation) {
			assert.Contains(t, pages, row.Operation)
		}
	}
	tab := signedIn(t, s, st.Admin)
	for _, operation := range slices.Sorted(maps.Keys(pages)) {
		assert.Equal(t, http.StatusOK, tab.Go(s.URL+pages[operation]), operation)
		assert.Equal(t, s.URL+pages[operation], tab.URL())
		tab.Inspect(string(operation))
	}
}
