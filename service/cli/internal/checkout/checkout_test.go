//go:build unix

package checkout

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"anteroom/service/api"
	"anteroom/service/client"
)

type fataler interface {
	Helper()
	Fatalf(string, ...any)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// accepted maps paths to contents. Each file is installed at its own path.
type accepted map[string]string

func (a accepted) plan() api.Install {
	plan := api.Install{Projects: []string{"docs"}, Snapshot: api.Snapshot{Revision: BlobID(fmt.Append(nil, a))}}
	for _, name := range slices.Sorted(maps.Keys(a)) {
		kind := api.InstallDocument
		if skillOf(name) != "" {
			kind = api.InstallSkill
		}
		plan.Files = append(plan.Files, api.InstallFile{
			Target: name, Kind: kind, Project: "docs", File: api.File{Path: name, Blob: BlobID([]byte(a[name]))},
		})
	}
	return plan
}

func (a accepted) lock() *Source {
	lock, _, err := NewSource("acme", "handbook", Choices{}, a.plan())
	return must(lock, err)
}

// service has accepted some revisions, oldest first.
type service struct {
	name                  string
	revisions             []accepted
	fetched, partsFetched atomic.Int32
	parts                 sync.Map
	// allowance, if set, is the bytes that it can still send.
	allowance *int
}

func serving(revisions ...accepted) *service { return &service{revisions: revisions} }

func (s *service) source() Service {
	return Service{
		Tenant: "acme", Repository: cmp.Or(s.name, "handbook"),
		// Each file is a part.
		Outline: func(_ context.Context, query client.InstallQuery) (api.InstallOutline, error) {
			a, err := s.find(query.Revision)
			if err != nil {
				return api.InstallOutline{}, err
			}
			plan := a.plan()
			outline := api.InstallOutline{Snapshot: plan.Snapshot, Projects: plan.Projects, Plan: hashOf(fmt.Append(nil, a))}
			for _, file := range plan.Files {
				part := must(json.Marshal(api.InstallPart{Files: []api.InstallFile{file}}))
				s.parts.Store(hashOf(part), part)
				outline.Parts = append(outline.Parts, hashOf(part))
			}
			return outline, nil
		},
		Parts: func(_ context.Context, _ api.InstallOutline, ids []string, receive func(int, io.Reader) error) error {
			for i, id := range ids {
				part, _ := s.parts.Load(id)
				s.partsFetched.Add(1)
				if err := receive(i, s.link(part.([]byte))); err != nil {
					return err
				}
			}
			return nil
		},
		Knows: func(_ context.Context, revision string) (bool, error) {
			_, err := s.find(revision)
			return err == nil, nil
		},
		Download: func(_ context.Context, revision string, in api.Download, receive func(int, io.Reader) error) error {
			a := must(s.find(revision))
			for i, name := range in.Paths {
				s.fetched.Add(1)
				if err := receive(i, s.link([]byte(a[name][min(int(in.Offset), len(a[name])):]))); err != nil {
					return err
				}
				in.Offset = 0
			}
			return nil
		},
	}
}

// link fails once the allowance is used up.
func (s *service) link(content []byte) io.Reader {
	if s.allowance == nil {
		return bytes.NewReader(content)
	}
	n := min(*s.allowance, len(content))
	if *s.allowance -= n; n == len(content) {
		return bytes.NewReader(content)
	}
	return io.MultiReader(bytes.NewReader(content[:n]), iotest.ErrReader(context.DeadlineExceeded))
}

func (s *service) find(revision string) (accepted, error) {
	for _, a := range slices.Backward(s.revisions) {
		if revision == "" || a.plan().Revision == revision {
			return a, nil
		}
	}
	return nil, &api.Problem{Code: "not_found", Detail: revision + " was never accepted"}
}

// flags are a sync's, but for its services.
type flags struct {
	Request
	skip []string
}

// usual is a sync without flags.
var usual = flags{}

// from syncs each service with the choices that the lock has for it.
func (f flags) from(services ...Service) Request {
	f.Choose = func(old *Lock) (orders []Order, _ error) {
		for _, service := range services {
			order := Order{Service: service}
			if source := old.Source(service.Tenant + "/" + service.Repository); source != nil {
				order.Choices, order.Pin = source.Choices, source.Pin()
			}
			if f.skip != nil {
				order.Skip = f.skip
			}
			orders = append(orders, order)
		}
		return orders, nil
	}
	return f.Request
}

type place struct {
	*Folder
	dir string
}

func newPlace(t *testing.T) place {
	dir := t.TempDir()
	p := place{must(Open(dir)), dir}
	t.Cleanup(func() { p.Close() })
	return p
}

func (p place) write(name, content string) {
	must(0, os.MkdirAll(filepath.Dir(filepath.Join(p.dir, name)), 0o777))
	must(0, os.WriteFile(filepath.Join(p.dir, name), []byte(content), 0o666))
}

// files is all that the folder holds, but for sync's own records.
func (p place) files() accepted {
	found := accepted{}
	must(0, fs.WalkDir(os.DirFS(p.dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && !reservedName.MatchString(name) {
			found[name] = string(must(os.ReadFile(filepath.Join(p.dir, name))))
		}
		return err
	}))
	return found
}

// sync installs the last of some revisions.
func (p place) sync(t fataler, revisions ...accepted) string {
	t.Helper()
	out, err := p.Sync(context.Background(), usual.from(serving(revisions...).source()))
	if err != nil {
		t.Fatalf("%v", err)
	}
	return said(out)
}

func said(out Outcome) string {
	var words []string
	for _, step := range out.Steps {
		words = append(words, string(step.Action)+" "+step.Target)
	}
	return strings.Join(words, ", ")
}

func TestOnlyWhatChangedIsFetched(t *testing.T) {
	p := newPlace(t)
	first, next := accepted{"a.md": "1", "b.md": "2", "c.md": "3"}, accepted{"a.md": "1", "b.md": "new", "copy.md": "new"}
	p.sync(t, first)
	s := serving(first, next)
	must(p.Sync(t.Context(), usual.from(s.source())))
	if s.fetched.Load() != 1 || !maps.Equal(p.files(), next) {
		t.Errorf("%d fetches gave %v", s.fetched.Load(), p.files())
	}
}

func TestALockAsPeopleSaveIt(t *testing.T) {
	p, a := newPlace(t), accepted{"docs/café.md": "a"}
	p.sync(t, a)
	text := strings.ReplaceAll(string(must(os.ReadFile(filepath.Join(p.dir, LockName)))), "\n", "\r\n")
	utf16 := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	for _, saved := range []encoding.Encoding{unicode.UTF8, unicode.UTF8BOM, utf16} {
		p.write(LockName, must(saved.NewEncoder().String(text)))
		require.True(t, a.lock().Equal(must(p.Lock()).Sources[0]), saved)
	}

	// The JSON decoder alone would take this for another file's name.
	p.write(LockName, strings.ReplaceAll(text, "é", "\xe9"))
	_, err := p.Lock()
	require.ErrorContains(t, err, "anteroom.lock is not text: line ")

	p.write(LockName, must(utf16.NewEncoder().String("{\n<<<<<<< ours\n")))
	_, err = p.Lock()
	require.ErrorContains(t, err, "merge conflict")
}

func TestAFileMayBecomeAFolderAndBack(t *testing.T) {
	p := newPlace(t)
	revisions := []accepted{{"a": "1"}, {"a/b.md": "2"}, {"a": "3"}}
	for i, a := range revisions {
		if did := p.sync(t, revisions[:i+1]...); !maps.Equal(p.files(), a) {
			t.Errorf("%s gave %v, want %v", did, p.files(), a)
		}
	}
}

func TestUnsafePlansAreRefusedWhole(t *testing.T) {
	for _, target := range []string{"../x.md", "/tmp/x.md", ".git/hooks/pre-commit", "a/.GIT/config", `a\..\x`, "a//b", "--output=x", "", ".github/workflows/x.yml"} {
		if _, _, err := NewSource("acme", "handbook", Choices{}, accepted{"ok.md": "1", target: "2"}.plan()); err == nil {
			t.Errorf("%q was taken", target)
		}
	}
	for _, kind := range []string{api.InstallSkill, api.InstallInstruction, "other"} {
		plan := accepted{".claude/settings.json": "{}"}.plan()
		plan.Files[0].Kind = kind
		if _, _, err := NewSource("acme", "handbook", Choices{}, plan); err == nil {
			t.Errorf("a tool's settings were taken as a %s", kind)
		}
	}
	lock, skipped, err := NewSource("acme", "handbook", Choices{}, accepted{"ok.md": "1", ".envrc": "2", LockName: "3", ".anteroom/state.json": "4"}.plan())
	if err != nil || len(lock.Files) != 1 || len(skipped) != 3 {
		t.Errorf("%+v, skipping %+v: %v", lock, skipped, err)
	}
}

func TestALockThatListsACISystemsFileStillOpens(t *testing.T) {
	p, before := newPlace(t), accepted{"a.md": "1", "Jenkinsfilx": "pipeline"}
	p.sync(t, before)
	for _, record := range []string{LockName, stateName} {
		p.write(record, strings.ReplaceAll(string(must(os.ReadFile(filepath.Join(p.dir, record)))), "Jenkinsfilx", "Jenkinsfile"))
	}
	if err := os.Rename(filepath.Join(p.dir, "Jenkinsfilx"), filepath.Join(p.dir, "Jenkinsfile")); err != nil {
		t.Fatal(err)
	}
	p.sync(t, before, accepted{"a.md": "2"})
	if want := (accepted{"a.md": "2", "Jenkinsfile": "pipeline"}); !maps.Equal(p.files(), want) {
		t.Errorf("got %v, want %v", p.files(), want)
	}
}

func TestContentMustMatchItsHash(t *testing.T) {
	p := newPlace(t)
	source := serving(accepted{"a.md": "reviewed"}).source()
	source.Download = func(_ context.Context, _ string, _ api.Download, receive func(int, io.Reader) error) error {
		return receive(0, strings.NewReader("something else"))
	}
	_, err := p.Sync(t.Context(), usual.from(source))
	if err == nil || len(p.files()) != 0 {
		t.Errorf("%v, %v", err, p.files())
	}
}

func TestNoSymlinkIsFollowed(t *testing.T) {
	for _, link := range []string{"docs", "docs/a.md", privateFolder, LockName} {
		for _, inside := range []bool{false, true} {
			p, other := newPlace(t), newPlace(t)
			if inside {
				other.dir = filepath.Join(p.dir, "other")
			}
			other.write("a.md", "canary")
			target := other.dir
			if filepath.Ext(link) != "" && link != privateFolder {
				target += "/a.md"
			}
			at := filepath.Join(p.dir, link)
			must(0, os.MkdirAll(filepath.Dir(at), 0o777))
			must(0, os.Symlink(must(filepath.Rel(filepath.Dir(at), target)), at))
			a := accepted{"docs/a.md": "new"}
			out, err := p.Sync(t.Context(), usual.from(serving(a).source()))
			if said := fmt.Sprint(out.Steps, err); !strings.Contains(said, "symlink") {
				t.Errorf("%s: %s", link, said)
			}
			if entries := must(os.ReadDir(other.dir)); len(entries) != 1 || other.files()["a.md"] != "canary" {
				t.Errorf("%s: the other folder now holds %v", link, other.files())
			}
		}
	}
}

func TestSyncsAtOnceAgree(t *testing.T) {
	p, a := newPlace(t), accepted{"a.md": "1", "b/c.md": "2"}
	var group sync.WaitGroup
	for range 4 {
		group.Go(func() {
			out, err := p.Sync(t.Context(), usual.from(serving(a).source()))
			if err != nil || slices.ContainsFunc(out.Steps, func(s Step) bool { return s.Action == Blocked }) {
				t.Error(out.Steps, err)
			}
		})
	}
	if group.Wait(); !maps.Equal(p.files(), a) {
		t.Error(p.files())
	}
}

// fuse is a context that is cancelled once it has been asked a number of times.
type fuse struct {
	context.Context
	left *atomic.Int32
}

func (f fuse) Err() error {
	if f.left.Add(-1) < 0 {
		return context.Canceled
	}
	return nil
}

// Through any run of acceptances, local edits and interrupted syncs, no edit is
// lost, and a whole sync makes every other file what was accepted.
func TestNoEditIsEverLost(outer *testing.T) {
	name := rapid.SampledFrom([]string{"a.md", "b.md", "d/c.md", ".claude/skills/s/SKILL.md", ".claude/skills/s/a", ".claude/skills/s/b/c"})
	rapid.Check(outer, func(t *rapid.T) {
		p, a, mine := newPlace(outer), accepted{}, accepted{}
		var revisions []accepted
		for i := range rapid.IntRange(1, 5).Draw(t, "steps") {
			a = rapid.MapOf(name, rapid.SampledFrom([]string{"1", "2", ""})).Draw(t, "accepted")
			revisions = append(revisions, a)
			if rapid.Bool().Draw(t, "edit") {
				edited := name.Draw(t, "edited")
				mine[edited] = fmt.Sprint("mine ", i)
				p.write(edited, mine[edited])
			}
			ctx := fuse{context.Background(), new(atomic.Int32)}
			ctx.left.Store(rapid.Int32Range(0, 24).Draw(t, "fuse"))
			if _, err := p.Sync(ctx, usual.from(serving(revisions...).source())); err != nil && !errors.Is(err, context.Canceled) {
				t.Fatalf("%v", err)
			}
		}
		did := p.sync(t, revisions...)
		if maps.Copy(a, mine); !maps.Equal(p.files(), a) {
			t.Fatalf("%s gave %v, want %v", did, p.files(), a)
		}
	})
}

// A lock that is taken names no place outside the folder or in Git's own.
func FuzzLock(f *testing.F) {
	for _, target := range []string{"docs/a.md", "../a.md", ".git/config", "GIT~1/config"} {
		f.Add(target, "")
	}
	f.Fuzz(func(t *testing.T, target, docs string) {
		lock, _, err := NewSource("acme", "handbook", Choices{Docs: docs}, accepted{target: "x"}.plan())
		if err != nil {
			return
		}
		for _, file := range lock.Files {
			if !filepath.IsLocal(file.Target) || slices.Contains(strings.Split(strings.ToLower(file.Target), "/"), ".git") {
				t.Errorf("%q was taken", file.Target)
			}
		}
	})
}
