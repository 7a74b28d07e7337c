package service_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"anteroom/projection"
	"anteroom/service/api"
	st "anteroom/service/internal/testkit/servicetest"
)

// One project's folder starts like another's.
func TestSearchAndEventsKeepToWhatTheCallerMaySee(t *testing.T) {
	layout := st.Fields{"branch": "main", "projects": st.Fields{"docs": []string{"docs/"}, "private": []string{"docs-private/"}}}
	everywhere(t, st.Options{Repository: st.Fields{"layout": layout}}, func(t *testing.T, s *st.Service) {
		ada, agent, ctx := s.As(st.Admin), s.Agent(st.Contributor), t.Context()
		paths := func(m st.Member, query string) (found []string) {
			for _, result := range st.Must(m.Search(ctx, query, "", api.Page{}))(t).Results {
				found = append(found, result.Path)
			}
			return found
		}
		ada.Land("private", st.Files{"docs-private/x.md": "The café's secret.\n"})
		p := agent.Publish("docs", "Cafés", st.Files{"docs/a.md": "# Places\n\nThe Café opens early. 東京で会議があります。\n"})
		require.Empty(t, paths(agent, "cafe"))
		ada.Accept(p)
		require.Equal(t, []string{"docs/a.md"}, paths(agent, "CAFE"))
		require.Equal(t, []string{"docs/a.md"}, paths(agent, "会議"))
		require.Len(t, paths(ada, "cafe"), 2)
		st.Refused(agent.Search(ctx, "cafe", "private", api.Page{}))(t, projection.NotFound)

		first := st.Must(agent.Events(ctx, api.Page{Limit: 1}, 0))(t)
		rest := st.Must(agent.Events(ctx, api.Page{Cursor: first.Next}, 0))(t)
		require.Len(t, rest.Events, 1)
		require.Equal(t, []string{"published", p.ID, "accepted", p.ID}, []string{first.Events[0].Kind, first.Events[0].Proposal, rest.Events[0].Kind, rest.Events[0].Proposal})
	})
}
