//go:build unix

package checkout

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"anteroom/service/api"
	"anteroom/service/internal/text/merge"
)

// A past is the accepted revisions r0, r1 and so on.
type past []accepted

// history has the author propose the revisions in own.
func (p past) history(own ...int) *History {
	var changes []api.Change
	before := accepted{}
	for i, a := range p {
		change := api.Change{Commit: fmt.Sprint("r", i)}
		if slices.Contains(own, i) {
			change.ProposedBy.Subject = "author"
		}
		for name, content := range a {
			if before[name] != content {
				change.Files = append(change.Files, api.File{Path: name, Blob: BlobID([]byte(content))})
			}
		}
		for name := range before {
			if a[name] == "" {
				change.Files = append(change.Files, api.File{Path: name})
			}
		}
		changes, before = append(changes, change), a
	}
	slices.Reverse(changes)
	return NewHistory(changes[0].Commit, changes, "author")
}

func (p past) at(revision string) accepted {
	var i int
	must(fmt.Sscanf(revision, "r%d", &i))
	return p[i]
}

func (p past) fetch(_ context.Context, name, revision string) ([]byte, error) {
	return []byte(p.at(revision)[name]), nil
}

func (a accepted) with(pairs ...string) accepted {
	b := maps.Clone(a)
	for ; len(pairs) > 0; pairs = pairs[2:] {
		if b[pairs[0]] = pairs[1]; pairs[1] == "" {
			delete(b, pairs[0])
		}
	}
	return b
}

// propose returns the newest revision with a folder's proposal merged in, as the service would.
func (p past) propose(t *testing.T, h *History, local accepted, tracing Tracing) (result accepted, behind []string, err error) {
	folder, project := newPlace(t), api.Project{ID: "docs", Paths: []string{""}}
	for name, content := range local {
		folder.write(name, content)
	}
	tracing.Places, tracing.Fetch = h.Places("", project), p.fetch
	trace, err := folder.Trace(t.Context(), h, tracing)
	if err != nil {
		return nil, nil, err
	}
	origins := api.FileList{Snapshot: api.Snapshot{Revision: trace.Revision}}
	for _, o := range trace.Origins {
		if o.Blob != "" {
			origins.Files = append(origins.Files, o.File)
		}
	}
	edits := must(folder.Differences(t.Context(), origins, "", project, tracing.Selection)).Files
	base := p.at(must(h.Base(t.Context(), edits, Proposal{}, p.fetch)))
	result = p[len(p)-1]
	for _, e := range edits {
		merged := must(merge.Lines([]byte(base[e.Path]), e.Content, []byte(result[e.Path])))
		if merged.Conflicts != nil {
			merged.Text = []byte("conflict")
		}
		result = result.with(e.Path, string(merged.Text))
	}
	return result, trace.Behind, nil
}

const (
	friday      = "# Releases\n\nDeploy on Friday.\n\nAsk thw team first.\n"
	never       = "# Releases\n\nNEVER deploy on Friday.\n\nAsk thw team first.\n"
	monday      = "# Releases\n\nShip on Friday.\n\nAsk thw team first.\n"
	otherText   = "# Reviews\n\nRead thw whole change.\n"
	otherLonger = otherText + "\nThen say what you think of it.\n"
)

func mended(text string) string { return strings.ReplaceAll(text, "thw", "the") }

func TestTracingAFolder(t *testing.T) {
	first := accepted{"a.md": friday, "b.md": otherText}
	second := first.with("a.md", never)
	third := second.with("b.md", otherLonger)
	deleting := Tracing{Selection: Selection{Delete: true}}
	for name, c := range map[string]struct {
		past    past
		own     []int
		local   accepted
		tracing Tracing
		// want is the change to the newest revision, unless the author is asked to choose among candidates.
		want, behind, candidates []string
	}{
		"an old copy, edited in another file": {
			past: past{first, second}, local: first.with("b.md", mended(otherText)),
			want: []string{"b.md", mended(otherText)}, behind: []string{"a.md"},
		},
		"an old copy, edited in the only file that changed": {
			past: past{first, second}, local: first.with("a.md", mended(friday)),
			want: []string{"a.md", mended(never)}, behind: []string{"a.md"},
		},
		"a fresh copy, edited in that file": {
			past: past{first, second}, local: first.with("a.md", mended(never)), want: []string{"a.md", mended(never)},
		},
		"an old copy, edited in the line that changed": {
			past: past{first, second}, local: first.with("a.md", strings.ReplaceAll(friday, "Friday", "Fridays")),
			want: []string{"a.md", "conflict"}, behind: []string{"a.md"},
		},
		"an edit of the very words that changed": {
			past: past{first, second}, local: first.with("a.md", monday), candidates: []string{"r1", "r0"},
		},
		"the same, where another file tells": {
			past: past{first, second, third}, local: third.with("a.md", monday), want: []string{"a.md", monday},
		},
		"the same, where Git tells": {
			past: past{first, second}, local: first.with("a.md", monday), tracing: Tracing{Ancestor: "r1"}, want: []string{"a.md", monday},
		},
		"old text put back in a fresh copy": {
			past: past{first, second, third}, local: third.with("a.md", friday), candidates: []string{"r2", "r0"},
		},
		"the same, in a Git checkout": {
			past: past{first, second}, local: first, tracing: Tracing{Ancestor: "r1"}, want: []string{"a.md", friday},
		},
		"an old file that is not being proposed": {
			past: past{first, second, third}, local: first.with("b.md", mended(otherLonger)),
			tracing: Tracing{Selection: Selection{Places: []string{"b.md"}}}, want: []string{"b.md", mended(otherLonger)},
		},
		"an old copy whose own change was accepted": {
			past: past{first, second, third}, own: []int{2}, local: accepted{"a.md": mended(friday), "b.md": mended(otherLonger)},
			want: []string{"a.md", mended(never), "b.md", mended(otherLonger)}, behind: []string{"a.md"},
		},
		"files added and deleted since": {
			past: past{first, first.with("c.md", "new\n"), accepted{"a.md": friday, "c.md": "new\n"}}, local: first.with("a.md", mended(friday)),
			tracing: deleting, want: []string{"a.md", mended(friday)}, behind: []string{"b.md", "c.md"},
		},
		"a deletion of what the copy must have had": {
			past: past{first, second}, local: second.with("b.md", ""), tracing: deleting, want: []string{"b.md", ""},
		},
		"a named deletion of the newest file": {
			past: past{first, first.with("c.md", "new\n")}, local: first,
			tracing: Tracing{Selection: Selection{Delete: true, Places: []string{"c.md"}}}, want: []string{"c.md", ""},
		},
		"a deletion of the only file that changed": {
			past: past{first, second}, local: first.with("a.md", ""), tracing: deleting, candidates: []string{"r1", "r0"},
		},
		"a file that is nothing like the one accepted under its name": {
			past: past{first, first.with("c.md", never)}, local: first.with("c.md", otherLonger), candidates: []string{"r1", "r0"},
		},
		"the same, where the author wrote both": {
			past: past{first, first.with("c.md", never)}, own: []int{1}, local: first.with("c.md", otherLonger), want: []string{"c.md", otherLonger},
		},
		"only new files": {past: past{first, second}, local: accepted{"c.md": "new\n"}, want: []string{"c.md", "new\n"}},
		"a new file with a deleted one's name": {
			past: past{first, second, second.with("a.md", "")}, local: accepted{"a.md": "Quite another thing\n"}, want: []string{"a.md", "Quite another thing\n"},
		},
		"a branch's new file that somebody else has added too": {
			past: past{first, first.with("c.md", never)}, local: first.with("c.md", monday), tracing: Tracing{Ancestor: "r0"},
			want: []string{"c.md", "conflict"}, behind: []string{"c.md"},
		},
		"text without spaces": {
			past: past{{"a.md": "金曜日に出す\n\n先に相談する\n"}, {"a.md": "金曜日に出さない\n\n先に相談する\n"}}, local: accepted{"a.md": "木曜日に出さない\n\n先に相談する\n"},
			want: []string{"a.md", "木曜日に出さない\n\n先に相談する\n"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			result, behind, err := c.past.propose(t, c.past.history(c.own...), c.local, c.tracing)
			if c.candidates != nil {
				var unknown *UnknownOriginError
				require.ErrorAs(t, err, &unknown)
				var named []string
				for _, change := range unknown.Candidates {
					named = append(named, change.Commit)
				}
				require.Equal(t, c.candidates, named)
				return
			}
			require.NoError(t, err)
			require.Equal(t, c.past[len(c.past)-1].with(c.want...), result)
			require.Equal(t, c.behind, behind)
		})
	}
}

// Whichever revision a copy was made of, its proposal adds the author's edit to the newest and does nothing else.
func TestACopyProposesOnlyItsEdit(outer *testing.T) {
	names := []string{"a.md", "b.md", "c.md"}
	rapid.Check(outer, func(t *rapid.T) {
		text := func(name string, rules []int) string {
			return fmt.Sprintf("# %s\n\nRule one is v%d.\n\nRule two is v%d.\n\nAsk thw team first.\n", name, rules[0], rules[1])
		}
		p := past{{"stays.md": text("stays", []int{0, 0})}}
		for range rapid.IntRange(1, 8).Draw(t, "revisions") {
			name := rapid.SampledFrom(names).Draw(t, "name")
			content := text(name, rapid.SliceOfN(rapid.IntRange(0, 2), 2, 2).Draw(t, "rules"))
			if rapid.IntRange(0, 4).Draw(t, "deleted") == 0 {
				content = ""
			}
			p = append(p, p[len(p)-1].with(name, content))
		}
		copied, newest := rapid.SampledFrom(p).Draw(t, "copied"), p[len(p)-1]
		edited := rapid.SampledFrom(slices.Sorted(maps.Keys(copied))).Draw(t, "edited")
		own := rapid.SliceOf(rapid.IntRange(0, 8)).Draw(t, "own")
		tracing := Tracing{Selection: Selection{Delete: rapid.Bool().Draw(t, "delete")}}

		result, _, err := p.propose(outer, p.history(own...), copied.with(edited, mended(copied[edited])), tracing)
		require.NoError(t, err)
		if newest[edited] == "" {
			require.Equal(t, newest.with(edited, "conflict"), result)
		} else {
			require.Equal(t, newest.with(edited, mended(newest[edited])), result)
		}
	})
}

func TestAnUpdateOfAProposalThatMovedOn(t *testing.T) {
	p := past{{"a.md": friday}, {"a.md": never}}
	more := "\nAnd write it down.\n"
	for name, c := range map[string]struct{ head, local, want string }{
		"the accepted change is merged in":      {mended(never), mended(friday) + more, mended(never) + more},
		"an edit that is undone leaves no more": {mended(never), friday, never},
		"a deliberate return stays":             {friday, friday + more, friday + more},
		"a settled conflict stays settled":      {monday, mended(monday), mended(monday)},
		"a new conflict is refused":             {mended(never), monday, ""},
	} {
		edits := []Edit{{Path: "a.md", Status: api.Modified, Content: []byte(c.local), from: version{blob: BlobID([]byte(friday))}}}
		proposal := Proposal{"r1", []string{"a.md"}, func(context.Context, string) ([]byte, error) { return []byte(c.head), nil }}
		base, err := p.history().Base(t.Context(), edits, proposal, p.fetch)
		if c.want == "" {
			require.ErrorAs(t, err, new(*ConflictError), name)
			continue
		}
		require.NoError(t, err, name)
		require.Equal(t, []string{"r1", c.want}, []string{base, string(edits[0].Content)}, name)
	}
}

func TestAnOldCopyKeepsAnAcceptedMode(t *testing.T) {
	p, folder := past{{"run.sh": friday}}, newPlace(t)
	script := api.File{Path: "run.sh", Blob: BlobID([]byte(friday))}
	executable := script
	executable.Executable = true
	h := NewHistory("r1", []api.Change{{Commit: "r1", Files: []api.File{executable}}, {Commit: "r0", Files: []api.File{script}}}, "author")
	folder.write("run.sh", mended(friday))
	for mode, want := range map[os.FileMode]string{0o644: "r0", 0o755: "r1"} {
		require.NoError(t, os.Chmod(filepath.Join(folder.dir, "run.sh"), mode))
		fetch := func(ctx context.Context, name, _ string) ([]byte, error) { return p.fetch(ctx, name, "r0") }
		trace := must(folder.Trace(t.Context(), h, Tracing{Places: h.Places("", api.Project{Paths: []string{""}}), Fetch: fetch}))
		require.Equal(t, want, trace.Revision)
	}
}
