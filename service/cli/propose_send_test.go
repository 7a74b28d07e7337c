package cli

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/client"
	"anteroom/service/internal/testkit/servicetest"
)

func TestPartsFitTheirRoomAndHoldEveryFileOnce(t *testing.T) {
	t.Parallel()
	random, letters := rand.New(rand.NewPCG(1, 2)), []string{"a", "\x01", "\"", "\n", "é", "\u2028", "\xff", "\\"}
	for range 200 {
		var files []api.FileEdit
		for i := range random.IntN(20) {
			content := strings.Repeat(letters[random.IntN(len(letters))]+letters[random.IntN(len(letters))], random.IntN(100))
			files = append(files, client.Edit(fmt.Sprint(i, ".md"), []byte(content)))
		}
		var sent []api.FileEdit
		for _, part := range cut(inSendingOrder(files, nil), 1500) {
			require.LessOrEqual(t, len(servicetest.Must(json.Marshal(part))(t)), 1500)
			sent = append(sent, part...)
		}
		require.Len(t, sent, len(files))
		require.Equal(t, pathsIn(files), pathsIn(sent))
	}
}

func TestASubmissionInSeveralRequestsArrivesWholeOrNotAtAll(t *testing.T) {
	t.Parallel()
	admin := servicetest.Start(t, servicetest.Options{}).As(servicetest.Admin)
	ctx, s := t.Context(), &session{Repository: admin.Repository}
	admin.Land("docs", servicetest.Files{"docs/old.md": "old\n", "docs/gone.md": "gone\n"})
	long := func(word string) string { return strings.Repeat(word+"\n", 100) }
	request := func(earlier api.Proposal, title string, files servicetest.Files) submission {
		in := api.CreateProposal{Project: "docs", Title: title, Base: admin.Revision(), Publish: true, Files: servicetest.Edits(files)}
		return submission{CreateProposal: in, earlier: earlier, room: 400}
	}
	submit := func(earlier api.Proposal, title string, files servicetest.Files) (api.Proposal, error) {
		return s.submit(ctx, request(earlier, title, files))
	}
	// What a dry run would have refused stands for what changes after it.
	interrupted := func(earlier api.Proposal, title string, files servicetest.Files) (api.Proposal, error) {
		in := request(earlier, title, files)
		return s.sendParts(ctx, in, cut(inSendingOrder(in.Files, nil), in.room))
	}
	last := long("refused, and the longest")

	servicetest.Refused(interrupted(api.Proposal{}, "Refused", servicetest.Files{"docs/a.md": long("a"), "elsewhere.md": last}))(t, projection.OutOfScope)
	for p, err := range admin.AllProposals(ctx, client.ProposalFilter{}) {
		require.NoError(t, err)
		require.False(t, p.State.Open())
	}

	twoWrong := servicetest.Files{"docs/a.md": long("a"), "docs/b.md": long("b") + "\x00", "docs/c.md": long("c") + "\x00"}
	problem := servicetest.Refused(submit(api.Proposal{}, "Refused", twoWrong))(t, projection.UnsupportedFile)
	require.Len(t, problem.Faults, 2)
	require.Len(t, servicetest.Must(admin.Proposals(ctx, client.ProposalFilter{}, api.Page{}))(t).Proposals, 2, "the dry run comes first")

	p := servicetest.Must(submit(api.Proposal{}, "Whole", servicetest.Files{"docs/a.md": long("a"), "docs/b.md": long("b"), "docs/c.md": long("c")}))(t)
	require.Equal(t, api.Published, p.State)
	require.Len(t, p.Files, 3)

	change := servicetest.Files{"docs/a.md": long("A"), "docs/b.md": servicetest.Deleted, "docs/d.md": long("d"),
		"docs/old.md": long("o"), "docs/gone.md": servicetest.Deleted, "elsewhere.md": last}
	servicetest.Refused(interrupted(p, "Changed", change))(t, projection.OutOfScope)
	after := servicetest.Must(admin.Proposal(ctx, p.ID))(t)
	require.Equal(t, p.Files, after.Files)
	require.Equal(t, "Whole", after.Title)
	require.Equal(t, long("a"), string(servicetest.Must(admin.ProposedFile(ctx, p.ID, "docs/a.md"))(t)))

	delete(change, "elsewhere.md")
	after = servicetest.Must(submit(after, "Changed", change))(t)
	require.Equal(t, "Changed", after.Title)
	admin.Accept(after)
	require.Equal(t, long("A")+long("o"), admin.Text("docs/a.md")+admin.Text("docs/old.md"))
}
