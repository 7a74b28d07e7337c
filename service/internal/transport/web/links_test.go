package web_test

import (
	"fmt"
	"html"
	"image/color"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"anteroom/service/api"
	"anteroom/service/internal/domain/layout"
	st "anteroom/service/internal/testkit/servicetest"
)

var linkOrSource = regexp.MustCompile(`<(?:a|img|link|script)\b[^<>]* (?:href|src)="([^"#][^"]*)`)

// linksOf lists the addresses in a page, without their fragments.
func linksOf(page string) (addresses []string) {
	for _, match := range linkOrSource.FindAllStringSubmatch(page, -1) {
		address, _, _ := strings.Cut(html.UnescapeString(match[1]), "#")
		addresses = append(addresses, address)
	}
	return addresses
}

// followEveryLink returns the addresses that a person reached.
func followEveryLink(t *testing.T, s *st.Service, subject string) (reached []string) {
	token, reached := s.Token(subject), []string{"/", libraryHome + "/search?q=line"}
	from := map[string]string{"/": "the start"}
	for i := 0; i < len(reached); i++ {
		require.Less(t, i, 1000, "the links never end: %s", reached[i])
		answer := s.Do(token, http.MethodGet, reached[i], "", "Accept", "text/html")
		next := linksOf(answer.Body)
		if answer.Status == http.StatusSeeOther {
			next = []string{answer.Header.Get("Location")}
		} else if !assert.Equal(t, http.StatusOK, answer.Status, "%s, from %s", reached[i], from[reached[i]]) {
			continue
		}
		for _, address := range next {
			address, _, _ = strings.Cut(strings.TrimPrefix(address, s.URL), "#")
			if strings.HasPrefix(address, "?") {
				page, _, _ := strings.Cut(reached[i], "?")
				address = page + address
			}
			if from[address] == "" {
				from[address], reached = reached[i], append(reached, address)
			}
		}
	}
	return reached
}

// fillLibrary leaves a rename, a deletion, a picture, a skill, a recall, an owner, and proposals in each state.
func fillLibrary(t *testing.T, s *st.Service, shared bool) {
	ada, docs, skills, skillsProject := s.As(st.Admin), "docs/", "skills/", "skills"
	in := api.CreateProposal{Project: "docs", Title: "Start", Publish: true}
	if shared {
		docs, skills, skillsProject, in.ProjectTitle = "projects/docs/docs/", "projects/docs/skills/", "docs", "Docs"
	}
	text := strings.Repeat("A line.\n", 5)
	in.Files = st.Edits(st.Files{docs + "gone.md": "gone\n"})
	ada.Accept(st.Must(ada.Propose(t.Context(), in))(t))
	ada.Land("docs", st.Files{docs + "old/a #1.md": text})
	ada.Land(skillsProject, st.Files{skills + "kit/SKILL.md": "---\nname: kit\ndescription: Packs.\n---\nPack.\n"})
	if !shared { // which takes no pictures
		ada.Land("docs", st.Files{docs + "p.png": picture(t, color.RGBA{A: 255})})
	}
	st.Must(ada.Recall(t.Context(), api.CreateRecall{Path: docs + "gone.md", Reason: "Wrong"}))(t)
	ada.Land("docs", st.Files{docs + "old/a #1.md": st.Deleted, docs + "new/a #1.md": text + "More.\n", docs + "gone.md": st.Deleted})
	ada.Land(api.RulesProject, st.Files{layout.RulesFile: fmt.Sprintf("rules:\n  - paths: [%snew/, %slater/]\n    owners: [%s]\n", docs, docs, lin)})
	agent := s.Agent(st.Contributor)
	agent.Text(docs + "new/a #1.md")
	agent.Publish("docs", "Open", st.Files{docs + "new/a #1.md": "Less.\n", docs + "new/b.md": "b\n"})
	ada.Reject(agent.Publish("docs", "Rejected", st.Files{docs + "c.md": "c\n"}))
	st.Must(agent.Propose(t.Context(), api.CreateProposal{Project: "docs", Title: "Draft", Files: st.Edits(st.Files{docs + "d.md": "d\n"})}))(t)
	st.Must(ada.CreateToken(t.Context(), api.CreateToken{Name: "Laptop", Projects: []string{"docs"}}))(t)
}

func TestNoPageLinksToWhatIsMissing(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ shared, filled bool }{{false, false}, {false, true}, {true, false}, {true, true}} {
		t.Run(fmt.Sprintf("%+v", c), func(t *testing.T) {
			t.Parallel()
			o := teamOptions()
			o.Shared = c.shared
			s, want := st.Start(t, o), []string{"/files/", "/history", "/rules", "/skills"}
			if c.filled {
				fillLibrary(t, s, c.shared)
				want = append(want, "/change?", "revision=", "line=", "/recalls/", "/reviews/")
			}
			for _, subject := range []string{st.Reader, st.Contributor, lin, st.Admin} {
				reached := strings.Join(followEveryLink(t, s, subject), "\n")
				for _, part := range want {
					assert.Contains(t, reached, part, subject)
				}
				assert.Equal(t, c.filled && subject != st.Reader, strings.Contains(reached, "/revert?"), subject)
			}
		})
	}
}

func TestAMistypedAddressLeadsOn(t *testing.T) {
	t.Parallel()
	s := handbook(t, st.Options{})
	get := func(token, address string) st.Answer {
		return s.Do(token, http.MethodGet, address, "", "Accept", "text/html")
	}
	for _, token := range []string{s.Token(st.Reader), ""} {
		answer := get(token, "/librar/acme")
		require.Equal(t, http.StatusNotFound, answer.Status)
		require.Subset(t, linksOf(answer.Body), []string{"/", "/library"})
		require.Equal(t, token != "", strings.Contains(answer.Body, "Sign out"))
		require.Equal(t, libraryHome+"/files/docs", get(token, libraryHome+"/files/docs/").Header.Get("Location"))
	}
}
