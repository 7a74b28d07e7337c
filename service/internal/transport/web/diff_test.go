package web_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	st "anteroom/service/internal/testkit/servicetest"
)

func TestAReviewShowsChangesOfFormAndTheEditsWithin(t *testing.T) {
	t.Parallel()
	const before = "## Deploys\n\n|Team|May deploy|Limit|Pager|\n|-|-|-|-|\n|Payments|no|3|Ada|\n|Search|yes|12|Bo|\n\n" +
		"```sh\nmake deploy\n```\n\n- Drain the node.\n- [ ] Tell the team.\n\nThen:\n\n1. Wait.\n2. Check the log.\n\n" +
		"Never deploy on a Friday.\n\n> [!NOTE]\n> Logs are kept[^1].\n\n[^1]: Briefly.\n"
	const after = "### Deploys\n\n|Limit|Team|Zone|May deploy|\n|-:|-|-|-|\n|3|Payments|EU|yes|\n|12|Search|US|yes|\n\n" +
		"```bash\nmake deploy\n```\n\n1. Drain the node.\n2. [x] Tell the team.\n\nThen:\n\n1. Wait.\n47. Check the log.\n    - Twice.\n\n" +
		"> Never deploy on a **Friday**.\n\n> [!WARNING]\n> Logs are kept[^1].\n\n[^1]: Indefinitely.\n"
	s := st.Start(t, st.Options{})
	agent := s.Agent(st.Contributor, "skills")
	s.As(st.Admin).Accept(agent.Publish("skills", "Add the rules", st.Files{"skills/deploys.md": before}))
	tab := signedIn(t, s, st.Admin)
	tab.Go(agent.Publish("skills", "Tidy the rules", st.Files{"skills/deploys.md": after}).ReviewURL)
	require.Equal(t, "yes", tab.Text(".changes td ins"))
	require.Contains(t, tab.Text(".changes .pr-doc"), "47.")
	require.Zero(t, tab.Count(".changes :is(.pr-table, .pr-code, tr):is(.pr-added, .pr-removed)"))
	require.Zero(t, tab.Count(".findings li"), "a footnote is no broken link")
	tab.Inspect("changes-of-form")
}
