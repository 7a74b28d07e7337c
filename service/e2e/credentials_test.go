package e2e

import (
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/testkit/gittest"
	st "anteroom/service/internal/testkit/servicetest"
)

// privateKey returns a real key, and a piece that no other has and that compression leaves as it is.
func privateKey(t *testing.T) (key, piece string) {
	pem, _ := gittest.NewSSHKey(t)
	return string(pem), strings.Split(string(pem), "\n")[4][30:46]
}

func (s *site) stores(text string) (found bool) {
	require.NoError(s.t, filepath.WalkDir(s.DataRoot, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := os.ReadFile(path)
		found = found || holds(data, []byte(text))
		return err
	}))
	return found
}

func TestACredentialIsRefusedBeforeItIsStored(t *testing.T) {
	t.Parallel()
	forge := seededForge(t)
	s := openSite(t, plainOn("handbook", forge))
	d, ctx := s.driver(t, "handbook"), t.Context()
	key, piece := privateKey(t)
	open, files := d.propose(note("open")), st.Edits(texts{"docs/setup.md": "# Setup\n\n" + key})
	refs := forge.Refs()

	for _, publish := range []bool{true, false} {
		problem := st.Refused(d.Propose(ctx, api.CreateProposal{Project: "docs", Title: "Setup", Files: files, Publish: publish}))(t, projection.CredentialFound)
		assert.Equal(t, []any{http.StatusUnprocessableEntity, "docs/setup.md", 3}, []any{problem.Status, problem.Path, problem.Line})
	}
	st.Refused(d.Update(ctx, open.ID, api.UpdateProposal{Head: open.Head, Files: files}))(t, projection.CredentialFound)
	st.Refused(d.Update(ctx, open.ID, api.UpdateProposal{Head: open.Head, Description: &key}))(t, projection.CredentialFound)
	st.Refused(d.Propose(ctx, api.CreateProposal{Project: "docs", Title: "Setup", Description: key}))(t, projection.CredentialFound)
	st.Refused(d.Comment(ctx, open.ID, api.CreateComment{Body: key}))(t, projection.CredentialFound)
	assert.False(t, s.stores(piece))
	assert.NotContains(t, s.Log(), piece)
	assert.Equal(t, refs, forge.Refs())
	assert.False(t, d.reread(open).CredentialsAllowed)

	p := d.propose(api.CreateProposal{Project: "docs", Title: "Setup", Files: files, Publish: true, AllowCredentials: true})
	assert.True(t, d.review(p, api.Accept).seen.Proposal.CredentialsAllowed)
	p = st.Must(d.Update(ctx, p.ID, api.UpdateProposal{Head: p.Head, Files: st.Edits(texts{"docs/setup.md": "# Set-up\n\n" + key})}))(t)
	d.conclude(p, api.Accept)

	// What is accepted already is not gained, under any name. Bringing it back is.
	assert.False(t, d.propose(change("docs", "Edit", texts{"docs/setup.md": key + "\nMore.\n"})).CredentialsAllowed)
	d.propose(change("docs", "Move", texts{"docs/setup.md": st.Deleted, "docs/install.md": key}))
	removal := d.conclude(d.propose(change("docs", "Remove", texts{"docs/setup.md": st.Deleted})), api.Accept)
	st.Refused(d.Revert(ctx, removal.Commit))(t, projection.CredentialFound)
}

func TestPurgeLeavesNothingOfAProposal(t *testing.T) {
	for name, open := range map[string]func(*gittest.Server) st.Fields{
		"on a remote": func(forge *gittest.Server) st.Fields { return plainOn("handbook", forge) },
		"embedded":    func(*gittest.Server) st.Fields { return plainAt("handbook", nil) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			forge := seededForge(t)
			s := openSite(t, open(forge))
			d, ctx := s.driver(t, "handbook"), t.Context()
			accepted := d.conclude(d.propose(note("kept")), api.Accept).Receipt.Proposal
			bystander := d.propose(change("docs", "Bystander", texts{"docs/same.md": "the same\n"}))
			refs := forge.Refs()

			// The key is only in the first version, and the other secrets are nowhere in Git.
			key, piece := privateKey(t)
			in := change("docs", "Setup", texts{"docs/setup.md": key, "docs/same.md": "the same\n", "docs/x.md": "<!-- tell nobody about quokkas -->\n"})
			in.AllowCredentials, in.Description = true, "It is about wombats."
			p := d.propose(in)
			d.review(p, api.Accept)
			p = st.Must(d.Update(ctx, p.ID, api.UpdateProposal{Head: p.Head, Files: st.Edits(texts{"docs/setup.md": "No key.\n"})}))(t)
			st.Must(d.Comment(ctx, p.ID, api.CreateComment{Body: "It named numbats.", Path: "docs/x.md", Line: 1, Suggestion: new("dingoes")}))(t)
			st.Refused(d.Purge(ctx, p.ID))(t, projection.ReviewIncomplete)
			st.Refused(d.Purge(ctx, accepted))(t, projection.ProposalClosed)
			receipt := d.conclude(p, api.Reject).Receipt
			secrets, entries := []string{piece, "quokkas", "wombats", "numbats", "dingoes"}, d.journal()
			for _, secret := range secrets {
				require.True(t, s.stores(secret), secret)
			}

			purged := st.Must(d.Purge(ctx, p.ID))(t)
			assert.Equal(t, []any{true, api.Rejected, []string{"docs/same.md"}}, []any{purged.Purged, purged.State, purged.Remains})
			for _, secret := range secrets {
				assert.False(t, s.stores(secret), secret)
			}
			assert.Equal(t, refs, forge.Refs())
			assert.Equal(t, entries, d.journal()[:len(entries)])
			assert.Equal(t, receipt, st.Must(d.Receipt(ctx, p.ID))(t))

			s.Restart()
			d.refresh()
			assert.Equal(t, http.StatusNotFound, s.Do(d.Token, http.MethodGet, st.Base+"/proposals/"+p.ID+"/files/docs/x.md", "").Status)
			assert.Empty(t, st.Must(d.Client.Review(receipt.Review).Get(ctx))(t).Files)
			st.Must(d.Purge(ctx, p.ID))(t)
			d.conclude(bystander, api.Accept)
			s.operate("verify")
		})
	}
}
