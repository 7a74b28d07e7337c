package e2e

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/testkit/gittest"
	"anteroom/service/internal/testkit/servicetest"
)

// A sharedRemote is a Shared repository, read with stock git and the rules of
// its format alone.
type sharedRemote struct {
	*gittest.Server
	t                                         *testing.T
	branch, proposals, acceptances, rejection string
}

func sharedStateRef(branch string) string {
	return fmt.Sprintf("refs/heads/context-room-state/%x", sha256.Sum256([]byte(branch)))
}

// trailers returns the lines that Git's own parser finds, in order.
func (r sharedRemote) trailers(commit string) []string {
	lines := strings.Split(r.Git("log", "-1", "--format=%(trailers:only)", commit), "\n")
	for i, line := range lines {
		var prefixed bool
		lines[i], prefixed = strings.CutPrefix(line, "Context-Room-")
		require.True(r.t, prefixed, line)
	}
	return lines
}

func (r sharedRemote) checkPublished(p api.Proposal, more ...string) {
	r.t.Helper()
	require.Regexp(r.t, "^"+regexp.QuoteMeta(r.proposals+p.Project)+`/\d{14}-[a-z0-9-]{1,48}-[0-9a-f]{32}$`, p.Branch)
	refs := r.Refs()
	require.Equal(r.t, []string{p.Head, p.Head}, []string{refs["refs/heads/"+p.Branch], refs[sharedStateRef(p.Branch)]})
	want := []string{"Title: " + p.Title}
	if p.Description != "" {
		want = append(want, "Description-Base64: "+base64.RawURLEncoding.EncodeToString([]byte(p.Description)))
	}
	want = append(want, "Project: "+p.Project, "Base: "+r.Git("merge-base", p.Head, r.branch))
	require.Equal(r.t, append(want, more...), r.trailers(p.Head))
	require.Contains(r.t, r.Git("log", "-1", "--format=%B", p.Head), "[skip ci]")
}

// conclude decides a proposal and checks every ref. It returns an acceptance's proof.
func (r sharedRemote) conclude(d *driver, p api.Proposal, action api.Decision, dropped ...string) (proof string) {
	t := r.t
	t.Helper()
	want := r.Refs()
	parent := want["refs/heads/"+r.branch]
	outcome := d.conclude(p, action, dropped...)
	marker, name := r.Refs()[sharedStateRef(p.Branch)], strings.TrimPrefix(p.Branch, r.proposals)
	want[sharedStateRef(p.Branch)] = marker

	last := "Rejection-Archive: " + r.rejection + name + "-" + p.Head[:12]
	if action == api.Reject {
		want["refs/heads/"+r.rejection+name+"-"+p.Head[:12]] = p.Head
	} else {
		last = "Accepted-Commit: " + outcome.Commit
		want["refs/heads/"+r.branch], want["refs/heads/"+r.acceptances+name] = outcome.Commit, outcome.Commit
		delete(want, "refs/heads/"+p.Branch)
		require.Equal(t, parent, r.Git("log", "-1", "--format=%P", outcome.Commit))
		require.NotContains(t, r.Git("log", "-1", "--format=%B", outcome.Commit), "[skip ci]")

		trailers := []string{"Proposal: " + p.Branch, "Proposal-Head: " + p.Head}
		if p.Task != "" {
			trailers = append(trailers, "Session: "+p.Task)
		}
		trailers = append(trailers, "Project: "+p.Project, "Reviewed-By: "+servicetest.Admin, "Reviewer-Email: "+servicetest.Admin)
		written := r.trailers(outcome.Commit)
		if encoded, ok := strings.CutPrefix(written[len(written)-1], "Dependency-Proof: "); ok {
			decoded, err := base64.RawURLEncoding.DecodeString(encoded)
			require.NoError(t, err)
			proof, written = string(decoded), written[:len(written)-1]
		}
		require.Equal(t, trailers, written)
	}
	require.Equal(t, want, r.Refs())
	require.Equal(t, fmt.Sprintf("%s %s Context Room terminal proposal decision: %s", p.Head, r.Git("rev-parse", p.Head+"^{tree}"), outcome.State),
		r.Git("log", "-1", "--format=%P %T %s", marker))
	require.Equal(t, []string{"Terminal-Decision: " + string(outcome.State), "Proposal: " + p.Branch, "Proposal-Head: " + p.Head, last}, r.trailers(marker))
	require.Contains(t, r.Git("log", "-1", "--format=%B", marker), "[skip ci]")
	return proof
}

func (r sharedRemote) contentHash(path string) string {
	return fmt.Sprintf("%x", sha256.Sum256(gittest.Pipe(r.t, r.Dir, "", "cat-file", "blob", r.branch+":"+path)))
}

// proofOf spells the proof of accepted files, given as pairs of path and dependencies.
func (r sharedRemote) proofOf(pairs ...string) string {
	var documents []string
	for ; len(pairs) > 0; pairs = pairs[2:] {
		entry := strings.Fields(r.Git("ls-tree", r.branch, pairs[0]))
		documents = append(documents, fmt.Sprintf(`{"path":%q,"blob":%q,"mode":%q,"contentHash":%q,"dependencies":{%s}}`,
			pairs[0], entry[2], entry[0], r.contentHash(pairs[0]), pairs[1]))
	}
	return `{"version":1,"documents":[` + strings.Join(documents, ",") + "]}"
}

func (r sharedRemote) lastChange() string {
	return r.Git("diff", "--name-status", "--no-renames", r.branch+"~", r.branch)
}

const skillText = "---\nname: tides\ndescription: Read a tide table.\n---\n"

// otherSettings is a Shared repository that keeps no default. Its default
// branch only points at the real one.
func otherSettings(t *testing.T) sharedRemote {
	r := sharedRemote{gittest.NewServer(t), t, "team/context", "cr/open/", "cr/done/", "cr/open-no-more/"}
	settings := texts{".context-room/shared-repository.json": `{"version": 1, "name": "Quay", "defaultBranch": "team/context",
		"proposalPrefix": "cr/open/", "acceptancePrefix": "cr/done/", "rejectionPrefix": "cr/open-no-more/",
		"globalSkillsPath": "kits/all", "projectsPath": "work/areas", "projectsFile": "meta/catalog.json",
		"skillLocationsFile": "meta/skills.json", "instructionLocationsFile": "meta/rules.json"}`}
	r.Commit(gittest.Main, "Point at the context", settings)
	files := texts{
		"meta/catalog.json":                `{"projects": [{"title": "Atlas", "id": "atlas", "source": {"remotes": ["url:https://example.test/atlas.git"], "subpath": "."}}], "version": 1}`,
		"kits/all/.gitkeep":                "\n",
		"work/areas/atlas/docs/base.md":    "---\ncontext_room:\n  id: atlas.base\n---\nBase\n",
		"work/areas/atlas/docs/depends.md": "---\ncontext_room:\n  id: atlas.depends\n  depends_on: [atlas.base]\n---\nDepends\n",
		"work/areas/atlas/docs/old.md":     "A page that will move.\n",
		"work/areas/atlas/docs/run.sh":     "echo run\n",
	}
	maps.Copy(files, settings)
	r.Commit("refs/heads/"+r.branch, "Start", files)
	return r
}

func TestSharedRepositoryOfOtherSettings(t *testing.T) {
	t.Parallel()
	r := otherSettings(t)
	s := openSite(t, sharedOn("handbook", r.Server))
	d := s.driver(t, "handbook")
	const docs = "work/areas/atlas/docs/"
	published := func(in api.CreateProposal) api.Proposal {
		p := d.propose(in)
		r.checkPublished(p)
		return p
	}

	// A project: a description, a task, an update, a dependent, and a partial acceptance.
	in := change("atlas", "Réviser la base: «v2»", texts{docs + "base.md": "---\ncontext_room:\n  id: atlas.base\n---\nNew base\n", docs + "extra.md": "Extra\n"})
	in.Description, in.Task = "Why?\n\nBecause ~~~ ÿÿ.", "task-7"
	p := d.propose(in)
	require.Contains(t, p.Branch, "-reviser-la-base-v2-")
	r.checkPublished(p, "Session: task-7")
	retitled, err := d.Update(t.Context(), p.ID, api.UpdateProposal{Head: p.Head, Title: new("Revise the base")})
	require.NoError(t, err)
	require.Equal(t, []string{p.Head, in.Description}, []string{r.Git("rev-parse", retitled.Head+"^"), retitled.Description})
	r.checkPublished(retitled, "Session: task-7")
	proof := r.conclude(d, retitled, api.Accept, docs+"extra.md")
	require.Equal(t, r.proofOf(docs+"base.md", "", docs+"depends.md", `"atlas.base":"`+r.contentHash(docs+"base.md")+`"`), proof)
	require.Equal(t, "M\t"+docs+"base.md", r.lastChange())

	// A rename and a change of mode.
	in = change("atlas", "Move", texts{docs + "old.md": servicetest.Deleted, docs + "new.md": "A page that will move.\n"})
	in.Files = append(in.Files, api.FileEdit{Path: docs + "run.sh", Executable: new(true)})
	p = published(in)
	require.Equal(t, []any{api.Renamed, docs + "old.md"}, []any{p.Files[0].Status, p.Files[0].OldPath})
	proof = r.conclude(d, p, api.Accept)
	require.Equal(t, r.proofOf(docs+"new.md", "", docs+"run.sh", ""), proof)
	require.Contains(t, proof, `"100755"`)
	r.conclude(d, published(change("atlas", "Not wanted", texts{docs + "new.md": servicetest.Deleted})), api.Reject)

	for _, c := range []struct {
		project, read string
		files         texts
	}{
		{"global", "kits/all/tides/SKILL.md", texts{"kits/all/tides/SKILL.md": skillText}},
		{"skills", "kits/maps/tides/SKILL.md", texts{
			"kits/maps/tides/SKILL.md": skillText + "For maps.\n",
			"meta/skills.json": `{"version": 1, "collections": [{"id": "maps", "title": "Maps", "path": "kits/maps"}], "assignments": [
				{"id": "maps", "collectionId": "maps", "scope": "project", "projectIds": ["atlas"], "providers": ["codex"]}]}`,
		}},
		{"instructions", "rules/AGENTS.md", texts{
			"rules/AGENTS.md": "Run the tests.\n",
			"meta/rules.json": `{"version": 1, "collections": [{"id": "rules", "title": "Rules", "path": "rules"}], "assignments": [
				{"id": "rules", "collectionId": "rules", "scope": "shared", "files": [{"source": "AGENTS.md", "target": "AGENTS.md", "providers": ["codex"]}]}]}`,
		}},
	} {
		_, err := d.Propose(t.Context(), change("atlas", "Wrong scope", c.files))
		refusedWith(t, err, projection.OutOfScope, "")
		p := published(change(c.project, "Fill "+c.project, c.files))
		require.Equal(t, c.project, p.Scope)
		if c.project == "instructions" {
			v, err := d.tryReview(t.Context(), p, api.Accept, c.read)
			if err == nil {
				_, err = v.send(t.Context())
			}
			refusedWith(t, err, projection.InvalidManifest, "")
		}
		r.conclude(d, p, api.Accept)
		document, err := s.agent("atlas").Read(t.Context(), c.read, "")
		require.NoError(t, err)
		require.Equal(t, c.files[c.read], string(document.Content))
	}

	// A new project is two files, which land together.
	in = change("beacon", "Add Beacon", texts{"work/areas/beacon/docs/README.md": "# Beacon\n"})
	in.ProjectTitle = "Beacon & co"
	p = published(in)
	v, err := d.tryReview(t.Context(), p, api.Accept, "work/areas/beacon/docs/README.md")
	if err == nil {
		_, err = v.send(t.Context())
	}
	require.ErrorContains(t, err, "together")
	r.conclude(d, p, api.Accept)
	require.Equal(t, "M\tmeta/catalog.json\nA\twork/areas/beacon/docs/README.md", r.lastChange())
	require.Equal(t, `{"projects":[{"title":"Atlas","id":"atlas","source":{"remotes":["url:https://example.test/atlas.git"],"subpath":"."}},{"id":"beacon","title":"Beacon&co"}],"version":1}`,
		strings.Join(strings.Fields(r.Git("show", r.branch+":meta/catalog.json")), ""))
	r.Git("fsck", "--strict")

	// Another installation, which saw none of this happen, reads it the same way.
	summary := func(d *driver) map[string]string {
		all := map[string]string{}
		for branch, p := range d.byBranch() {
			all[branch] = fmt.Sprint(p.State, p.Head, p.Title, p.Description, p.Scope, p.Commit, p.CreatesProject, changesOf(p))
		}
		return all
	}
	require.Equal(t, summary(d), summary(openSite(t, sharedOn("handbook", r.Server)).driver(t, "handbook")))
}

func changesOf(p api.Proposal) (changes []string) {
	for _, f := range p.Files {
		changes = append(changes, strings.ToUpper(string(f.Status[:1]))+" "+f.Path)
	}
	return changes
}

func TestEmptyRemoteBecomesASharedRepository(t *testing.T) {
	t.Parallel()
	r := sharedRemote{gittest.NewServer(t), t, "main", "proposal/", "accepted/", "rejected/"}
	d := openSite(t, sharedOn("handbook", r.Server)).driver(t, "handbook")
	in := change("atlas", "Add Atlas", texts{"projects/atlas/docs/README.md": "# Atlas\n"})
	in.ProjectTitle = "Atlas"
	d.conclude(d.propose(in), api.Accept)
	require.Equal(t, []string{".context-room/shared-repository.json", "projects.json", "projects/atlas/docs/README.md", "skills/global/.gitkeep"},
		strings.Fields(r.Git("ls-tree", "-r", "--name-only", "main")))
	r.Git("fsck", "--strict")
}

type recordedProposal struct {
	Branch, Head, Scope, Project, Title, State, Description, Base, Session, AcceptedCommit string
	HasConflict, CreatesProject                                                            bool
	Author                                                                                 struct{ Email string }
	Changes                                                                                []struct{ Status, Path string }
	DependencyReviews                                                                      []struct{ Path string }
}

// The fixture was written by Context Room, and the expectations are its answers.
func TestRepositoryWrittenByContextRoom(t *testing.T) {
	t.Parallel()
	fixtures, err := filepath.Abs("../../../shared/fixtures")
	require.NoError(t, err)
	text, err := os.ReadFile(filepath.Join(fixtures, "basic.expected.json"))
	if os.IsNotExist(err) {
		t.Skip("the fixture is not beside this checkout")
	}
	var expected struct {
		Revision  string
		Projects  []struct{ ID, Title string }
		Proposals []recordedProposal
	}
	require.NoError(t, json.Unmarshal(text, &expected))
	r := sharedRemote{gittest.NewServer(t), t, "main", "proposal/", "accepted/", "rejected/"}
	r.Git("fetch", "--quiet", filepath.Join(fixtures, "basic.bundle"), "refs/*:refs/*")
	before := r.Refs()
	d := openSite(t, sharedOn("handbook", r.Server)).driver(t, "handbook")

	projects, err := d.Projects(t.Context(), api.Page{})
	require.NoError(t, err)
	require.Equal(t, expected.Revision, projects.Revision)
	require.Len(t, projects.Projects, len(expected.Projects))
	for i, want := range expected.Projects {
		require.Equal(t, []string{want.ID, want.Title}, []string{projects.Projects[i].ID, projects.Projects[i].Title})
	}
	all := d.byBranch()
	require.Len(t, all, len(expected.Proposals))
	for _, want := range expected.Proposals {
		p := all[want.Branch]
		if want.State == "active" {
			want.State = map[bool]string{false: "published", true: "conflict"}[want.HasConflict]
		}
		var changes []string
		for _, c := range want.Changes {
			changes = append(changes, c.Status+" "+c.Path)
		}
		require.Equal(t,
			[]any{want.State, want.Head, want.Scope, want.Project, want.Title, want.Description, want.Base, want.Session, want.AcceptedCommit, want.CreatesProject, want.Author.Email, changes},
			[]any{string(p.State), p.Head, p.Scope, p.Project, p.Title, p.Description, p.Base, p.Task, p.Commit, p.CreatesProject, p.Author.Subject, changesOf(p)})
		require.Nil(t, p.Problem, p.Title)
	}
	listed, err := json.Marshal([]any{all, projects})
	require.NoError(t, err)
	require.NotContains(t, string(listed), "example.test/harbour", "Source-Remote and the catalog's source enter no view")
	require.Equal(t, before, r.Refs(), "reading writes nothing")

	action := api.Reject
	for _, want := range expected.Proposals {
		if p := all[want.Branch]; p.State == api.Published {
			r.conclude(d, p, action)
			action = api.Accept
		}
	}
	const overview, storage = "projects/atlas/docs/overview.md", "projects/atlas/docs/storage.md"
	p := d.propose(change("atlas", "Say more", texts{overview: d.Text(overview) + "\nMore.\n"}))
	r.checkPublished(p)
	require.Contains(t, r.conclude(d, p, api.Accept), `{"path":"`+storage+`"`)
	r.Git("fsck", "--strict")
}
