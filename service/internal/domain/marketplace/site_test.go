package marketplace_test

import (
	"bytes"
	"compress/zlib"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"anteroom/config"
	"anteroom/service/api"
	"anteroom/service/internal/domain/internal/repository"
	"anteroom/service/internal/domain/maintenance"
	"anteroom/service/internal/domain/marketplace"
	"anteroom/service/internal/domain/recall"
	"anteroom/service/internal/git/gitstore"
	"anteroom/service/internal/testkit/domaintest"
	"anteroom/service/internal/testkit/gittest"
	st "anteroom/service/internal/testkit/servicetest"
)

const (
	catalogFile  = ".claude-plugin/marketplace.json"
	manifestFile = "plugins/docs/.claude-plugin/plugin.json"
	// aTree makes a file's entry name a tree.
	aTree = "(a tree)"
)

// A site is a domain whose accepted branch takes anything, as that of a remote can.
type site struct {
	*domaintest.Domain
	t testing.TB
}

// newSite has the project docs at the given paths, and other at other/.
func newSite(t testing.TB, paths ...string) site {
	return site{domaintest.New(t, st.Options{Repository: st.Fields{"layout": st.Fields{
		"branch": "main", "projects": st.Fields{"docs": paths, "other": []string{"other/"}},
	}}}), t}
}

// accept adds a revision for each change, a minute after the last. Content may start with a mode and a bar.
func (s site) accept(changes ...st.Files) (revision string) {
	r := s.Registry.Find(st.Tenant, st.Repository)
	for some := range slices.Chunk(changes, 100) {
		require.NoError(s.t, r.Store.Update(func(tx *gitstore.Tx) error {
			for _, files := range some {
				edits := map[string]gitstore.Version{}
				for name, content := range files {
					v := gitstore.Version{Mode: gitstore.Regular}
					if mode, rest, ok := strings.Cut(content, "|"); ok {
						st.Must(fmt.Sscanf(mode, "%o", &v.Mode))(s.t)
						content = rest
					}
					switch content {
					case st.Deleted:
						v = gitstore.Version{}
					case aTree:
						v.ID = st.Must(tx.Edit(gitstore.ID{}, nil))(s.t)
					default:
						v.ID = st.Must(tx.PutBlob([]byte(content)))(s.t)
					}
					edits[name] = v
				}
				before := st.Must(r.Snapshot(tx))(s.t)
				by := gitstore.NewIdent("secret@example.test", minute(before.Position+1))
				commit := st.Must(tx.PutCommit(st.Must(tx.Edit(before.Tree, edits))(s.t), before.Revision, by, by, "A secret title"))(s.t)
				st.Must(r.Advance(tx, commit))(s.t)
				require.NoError(s.t, tx.SetRef(gittest.Main, commit))
				revision = commit.String()
			}
			return nil
		}))
	}
	return revision
}

func minute(n uint64) time.Time { return time.Unix(1_800_000_000+60*int64(n), 0).UTC() }

func (s site) recall(path, revision string) {
	s.t.Helper()
	_, created, err := recall.Create(s.As(st.Admin), api.CreateRecall{Path: path, Revision: revision, Reason: "It is bad"})
	require.NoError(s.t, err)
	require.True(s.t, created)
}

// tenants gives the tenants with docs at other paths, or without it.
func (s site) tenants(paths ...string) []config.Tenant {
	tenants := slices.Clone(s.Config.Tenants)
	at := slices.IndexFunc(tenants, func(t config.Tenant) bool { return t.ID == st.Tenant })
	r := tenants[at].Repositories[0]
	r.Layout = &config.Layout{Branch: r.Layout.Branch, Projects: map[string][]string{"other": {"other/"}}}
	if paths != nil {
		r.Layout.Projects["docs"] = paths
	}
	tenants[at].Repositories = []config.Repository{r}
	return tenants
}

// compact returns how many objects went, and requires that all is sound afterwards.
func (s site) compact() int {
	s.t.Helper()
	service := maintenance.New(s.Root, s.Registry, s.Log)
	done := st.Must(service.Reclaim(s.t.Context(), s.Operator(), st.Tenant, st.Repository))(s.t).Repositories[0]
	require.Nil(s.t, done.Problem)
	require.Nil(s.t, st.Must(service.Verify(s.t.Context(), s.Operator(), st.Tenant, st.Repository))(s.t).Repositories[0].Problem)
	return done.ObjectsRemoved
}

func (s site) objects() (n int) {
	require.NoError(s.t, s.Registry.Find(st.Tenant, st.Repository).Store.View(func(tx *gitstore.Tx) error {
		n = len(slices.Collect(tx.Objects(gitstore.ID{})))
		return nil
	}))
	return n
}

// A derivedCopy is all that a whole clone gets.
type derivedCopy struct {
	// commits and trees are newest first.
	commits []*gitstore.Commit
	trees   []st.Files
	// objects are as Git hashes them.
	objects map[gitstore.ID][]byte
}

func (s site) clone() derivedCopy { return copyOf(s.t, s.Agent(st.Reader, api.OperationRead), "docs") }

func copyOf(t testing.TB, h *repository.Handle, project string) derivedCopy {
	t.Helper()
	d := st.Must(marketplace.Open(t.Context(), h, project))(t)
	c := derivedCopy{objects: map[gitstore.ID][]byte{}}
	require.NoError(t, d.View(func(tx *gitstore.Tx) error {
		get := func(id gitstore.ID) string {
			kind, data, err := tx.Get(id)
			require.NoError(t, err)
			c.objects[id] = fmt.Appendf(nil, "%s %d\x00%s", kind, len(data), data)
			return string(data)
		}
		for commit, err := range d.Commits(tx) {
			require.NoError(t, err)
			get(commit.ID)
			get(commit.Tree)
			files := st.Files{}
			enter := func(folder string) bool {
				return get(st.Must(tx.Lookup(commit.Tree, strings.TrimSuffix(folder, "/")))(t).ID) != ""
			}
			require.NoError(t, tx.Walk(commit.Tree, "", enter, func(name string, v gitstore.Version) error {
				if files[name] = get(v.ID); v.Mode != gitstore.Regular {
					files[name] = fmt.Sprintf("%o|%s", v.Mode, files[name])
				}
				return nil
			}))
			c.commits, c.trees = append(c.commits, commit), append(c.trees, files)
		}
		return nil
	}))
	require.Equal(t, []int{len(c.commits), len(c.trees[0])}, []int{d.Length, d.Files})
	return c
}

func (c derivedCopy) head() gitstore.ID { return c.commits[0].ID }

// accepted is the newest tree without the files that Anteroom writes.
func (c derivedCopy) accepted() st.Files {
	files := maps.Clone(c.trees[0])
	for _, name := range []string{catalogFile, manifestFile, marketplace.LeftOutFile} {
		delete(files, name)
	}
	return files
}

// follows reports whether git pull would work in a clone of the earlier one.
func (c derivedCopy) follows(earlier derivedCopy) bool { return c.objects[earlier.head()] != nil }

func (c derivedCopy) mentions(text string) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(c.objects)), func(o []byte) bool { return bytes.Contains(o, []byte(text)) })
}

// fsck has stock Git check the copy.
func (c derivedCopy) fsck(t *testing.T) {
	t.Helper()
	repo := gittest.NewRepo(t)
	for id, object := range c.objects {
		var packed bytes.Buffer
		w := zlib.NewWriter(&packed)
		st.Must(w.Write(object))(t)
		require.NoError(t, w.Close())
		folder := filepath.Join(repo.Dir, "objects", id.String()[:2])
		require.NoError(t, os.MkdirAll(folder, 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(folder, id.String()[2:]), packed.Bytes(), 0o600))
	}
	repo.Git("update-ref", marketplace.Branch, c.head().String())
	require.Empty(t, string(st.Must(gittest.Command(repo.Dir, "fsck", "--strict").CombinedOutput())(t)))
}
