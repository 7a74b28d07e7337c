// This made the files beside it. It is not built with today's code: it ran as
// service/e2e/generate_test.go of commit 1199627, with
//
//	go test ./service/e2e -run TestGenerate -out DIR
package e2e

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"flag"
	"io/fs"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"anteroom/service/api"
	"anteroom/service/internal/gittest"
	"anteroom/service/internal/identity"
	st "anteroom/service/internal/servicetest"
)

var out = flag.String("out", "", "the folder to write to")

func TestGenerate(t *testing.T) {
	forge, options := seededForge(t), fixtureOptions()
	options.MoreRepositories = []st.Fields{plainOn("mirror", forge)}
	s, ctx := st.Start(t, options), t.Context()
	ada, abe, rita, agent := s.As(st.Admin), s.As(st.OtherAdmin), s.As(st.Reviewer), s.Agent(st.Contributor, "docs", "skills")
	at := func(m st.Member, tenant, id string) st.Member {
		m.Repository = m.Client.Repository(tenant, id)
		return m
	}
	sam, mirror := at(s.As(st.Stranger), "rival", st.Repository), at(ada, st.Tenant, "mirror")
	write := func(name string, content []byte) {
		require.NoError(t, os.WriteFile(filepath.Join(*out, name), content, 0o644))
	}
	const odd = " café <b> & \"x\" 日本"

	// Issued a century ahead, so that neither expires.
	s.Issuer.Now = func() time.Time { return time.Now().AddDate(100, 0, 0) }
	grant := identity.Grant{Subject: st.Contributor, Tenant: st.Tenant, Repository: st.Repository, Projects: []string{"docs"}}
	live, revoked := st.Must(s.Issuer.Agent(grant))(t).Bearer, st.Must(s.Issuer.Agent(grant))(t).Bearer
	s.Issuer.Now = time.Now
	require.NoError(t, s.Client(revoked).RevokeOwnToken(ctx))
	require.NoError(t, ada.RevokeToken(ctx, st.Must(ada.CreateToken(ctx, api.CreateToken{Name: "Laptop" + odd, Projects: []string{"docs"}}))(t).ID))

	const overview, moved = "---\ncontext_room:\n  id: atlas.overview\n---\n# Overview\n", "# Moved\n\nThis text keeps its bytes.\n"
	first := agent.Publish("docs", "Start"+odd, st.Files{
		"docs/overview.md": overview, "docs/old.md": moved, "docs/café.md": "Crème brûlée\n", "docs/dropped.md": "dropped\n",
		"docs/storage.md": "---\ncontext_room:\n  id: atlas.storage\n  depends_on: [atlas.overview]\n---\n# Storage\n",
	})
	ada.Accept(first, "docs/dropped.md")
	skill := agent.Publish("skills", "Add a skill", st.Files{"skills/tidy/SKILL.md": "---\nname: tidy\ndescription: Tidies.\n---\n"})
	abe.Accept(skill)
	rejected := agent.Publish("docs", "Refused"+odd, st.Files{"docs/no.md": "no\n"})
	ada.Reject(rejected)
	theirs := sam.Publish("docs", "Theirs"+odd, st.Files{"docs/theirs.md": "theirs\n"})
	sam.Accept(theirs)

	checkout := t.TempDir()
	sync := s.Command("sync", "--project", "docs", "--project", "skills", "--dir", checkout)
	sync.Env = []string{"ANTEROOM_URL=" + s.URL, "ANTEROOM_TOKEN=" + agent.Token}
	output, err := sync.CombinedOutput()
	require.NoError(t, err, "%s", output)

	draft := st.Must(agent.Propose(ctx, api.CreateProposal{Project: "docs", Title: "Draft" + odd, Files: st.Edits(st.Files{"docs/draft.md": "drafted\n"})}))(t)
	open := agent.Publish("docs", "Open"+odd, st.Files{
		"docs/overview.md": overview + "\nMore.\n", "docs/old.md": st.Deleted, "docs/new.md": moved,
		"docs/links.md": "See [the plan](absent.md).\n\n<!-- a hidden note -->\n", "docs/unwanted.md": "unwanted\n", "docs/waiting.md": "waiting\n",
	})
	review := st.Must(ada.OpenReview(ctx, open.ID, open.Head))(t)
	decide := func(m st.Member, path string, d api.Decision) {
		review = st.Must(m.Client.Review(review.ID).Decide(ctx, api.FileDecision{Path: path, Decision: d}))(t)
	}
	decide(ada, "docs/overview.md", api.Accept)
	decide(rita, "docs/new.md", api.Accept)
	decide(rita, "docs/storage.md", api.Accept)
	decide(abe, "docs/unwanted.md", api.Reject)
	decide(rita, "docs/links.md", api.NeedsChanges)
	comment := st.Must(rita.Comment(ctx, open.ID, api.CreateComment{Body: "Which plan?" + odd, Path: "docs/links.md", Line: 1}))(t)
	reply := st.Must(agent.Comment(ctx, open.ID, api.CreateComment{Body: "Next year's.", ReplyTo: comment.ID}))(t)
	run := st.Must(agent.RequestRun(ctx, open.ID, api.CreateRun{Head: open.Head, Command: []string{"true"}}))(t)

	// On the remote: another writer's branch that is invalid, and an acceptance
	// that has landed there without the service hearing of it.
	d := &desk{mirror, t}
	d.await("ready", isReady)
	branchOff(forge.Repo, "proposal/docs/invalid", texts{"docs/back\\slash.md": "A path that is not allowed.\n"})
	invalid := d.found("proposal/docs/invalid")
	require.NotNil(t, invalid.Problem)
	pushed := d.propose(change("docs", "Pushed"+odd, texts{"docs/pushed.md": "See [nothing](absent.md).\n"}))
	verdict := d.review(pushed, api.Accept)
	var down atomic.Bool
	forge.Intercept(func(c *gittest.Call) gittest.Fault {
		if down.Load() {
			return gittest.Down
		} else if c.Step == gittest.Push {
			down.Store(true)
			return gittest.DropAfter
		}
		return gittest.None
	})
	_, err = verdict.send(ctx)
	require.Error(t, err)
	forge.Git("bundle", "create", filepath.Join(*out, "remote.bundle"), "--all")

	receipts := map[string]string{}
	for tenant, proposals := range map[string][]api.Proposal{st.Tenant: {first, skill, rejected}, "rival": {theirs}} {
		for _, p := range proposals {
			path := "/api/v1/tenants/" + tenant + "/repositories/handbook/proposals/" + p.ID + "/receipt"
			answer := s.Do(map[string]string{st.Tenant: ada.Token, "rival": sam.Token}[tenant], "GET", path, "")
			require.Equal(t, 200, answer.Status)
			receipts[path] = answer.Body
		}
	}
	audits := map[string]string{}
	for name, m := range map[string]st.Member{"acme/handbook": ada, "acme/mirror": mirror, "rival/handbook": sam} {
		var lines bytes.Buffer
		require.NoError(t, m.ExportAudit(ctx, &lines))
		audits[name] = lines.String()
	}
	verified, _ := operate(t, s, 0, "verify", "--json")
	operate(t, s, 0, "backup", filepath.Join(*out, "backup.tar.gz"))
	s.Stop()

	write("answers.json", st.Must(json.MarshalIndent(map[string]any{
		"live_token": live, "revoked_token": revoked, "receipts": receipts, "audits": audits, "verified": json.RawMessage(verified),
		"review": review, "comments": []api.Comment{comment, reply}, "run": run.ID, "draft": draft.ID, "invalid": invalid, "pushed": pushed.ID,
	}, "", " "))(t))
	write("root.tar.gz", pack(t, s.DataRoot))
	write("checkout.tar.gz", pack(t, checkout))
}

// pack leaves out owners and times.
func pack(t *testing.T, dir string) []byte {
	var packed bytes.Buffer
	zipped := st.Must(gzip.NewWriterLevel(&packed, gzip.BestCompression))(t)
	archive := tar.NewWriter(zipped)
	require.NoError(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, d fs.DirEntry, err error) error {
		if err != nil || name == "." {
			return err
		}
		if d.IsDir() {
			return archive.WriteHeader(&tar.Header{Name: name + "/", Typeflag: tar.TypeDir, Mode: 0o700})
		}
		require.True(t, d.Type().IsRegular(), name)
		content := st.Must(os.ReadFile(filepath.Join(dir, name)))(t)
		require.NoError(t, archive.WriteHeader(&tar.Header{Name: name, Size: int64(len(content)), Mode: 0o600}))
		_, err = archive.Write(content)
		return err
	}))
	require.NoError(t, archive.Close())
	require.NoError(t, zipped.Close())
	return packed.Bytes()
}
