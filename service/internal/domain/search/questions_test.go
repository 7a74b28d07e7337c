package search

import (
	"archive/tar"
	"bytes"
	"errors"
	"flag"
	"io"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"anteroom/service/api"
	"anteroom/service/internal/git/gitstore"
)

var (
	clones = flag.String("clones", "", "a folder with a clone of each collection, named OWNER+NAME")
	misses = flag.String("misses", "", "the part whose misses are listed: tune, held or third")
)

type collection struct{ clone, commit, folder string }

var collections = []collection{
	{"anthropics+skills", "9d2f1ae187231d8199c64b5b762e1bdf2244733d", "skills"},
	{"obra+superpowers", "44c9b2d6e889982ac18c27d05a19fefe335194e1", "skills"},
	{"openai+skills", "f6b8344b4e519f964d8884d6f60b57991f3f4993", "skills"},
	{"trailofbits+skills", "293fb74c3151cceda32a85a545fe8acd67f8f5c6", "plugins"},
	{"OWASP+CheatSheetSeries", "6b8819da79e0537d072e04296ffa3adfc94ba881", "cheatsheets"},
}

// realFiles are those of some collections, each under its owner's name.
func realFiles(t testing.TB, collections []collection) map[string]string {
	if *clones == "" {
		t.Skip("needs -clones; see docs/figures.md")
	}
	files := map[string]string{}
	for _, c := range collections {
		owner, _, _ := strings.Cut(c.clone, "+")
		archive, err := exec.Command("git", "-C", filepath.Join(*clones, c.clone), "archive", c.commit, c.folder).Output()
		require.NoError(t, err, "%s at %s", c.clone, c.commit)
		for r := tar.NewReader(bytes.NewReader(archive)); ; {
			header, err := r.Next()
			if errors.Is(err, io.EOF) {
				break
			}
			require.NoError(t, err)
			content, err := io.ReadAll(r)
			require.NoError(t, err)
			if len(content) > 0 {
				files[owner+"/"+header.Name] = string(content)
			}
		}
	}
	return files
}

type question struct {
	part, text string
	answers    []string
}

func questions(t testing.TB) (all []question) {
	table, err := os.ReadFile("testdata/questions.tsv")
	require.NoError(t, err)
	for row := range strings.Lines(string(table)) {
		if fields := strings.Split(strings.TrimSpace(row)+"\t", "\t"); row[0] != '#' {
			all = append(all, question{fields[0], fields[1], strings.Fields(fields[2])})
		}
	}
	return all
}

// endsLike reports whether the last parts of a path match a pattern.
func endsLike(name, pattern string) bool {
	parts := strings.Split(name, "/")
	ok, _ := path.Match(pattern, path.Join(parts[max(0, len(parts)-1-strings.Count(pattern, "/")):]...))
	return ok
}

// TestQuestions measures ranking on real collections, and checks only its own labels.
func TestQuestions(t *testing.T) {
	whole := slices.Clone(collections[:2])
	for i := range whole {
		whole[i].folder = "."
	}
	t.Run("five collections", func(t *testing.T) { measure(t, realFiles(t, collections), "tune", "held", "third") })
	t.Run("two collections", func(t *testing.T) { measure(t, realFiles(t, collections[:2]), "third") })
	t.Run("two whole clones", func(t *testing.T) { measure(t, realFiles(t, whole), "third") })
}

func measure(t *testing.T, files map[string]string, parts ...string) {
	s, ix, paths := newFixture(t), New(plenty), slices.Collect(maps.Keys(files))
	tree := s.edit(gitstore.ID{}, files)
	for _, part := range parts {
		var asked, first, three, ten, unanswerable, noisy int
		for _, q := range questions(t) {
			if q.part != part {
				continue
			}
			for _, answer := range q.answers {
				require.True(t, slices.ContainsFunc(paths, func(name string) bool { return endsLike(name, answer) }), answer)
			}
			found := s.find(ix, tree, everything, q.text)
			if len(q.answers) == 0 {
				unanswerable, noisy = unanswerable+1, noisy+min(found.Total, 1)
				continue
			}
			at := slices.IndexFunc(found.Results, func(r api.SearchResult) bool {
				return slices.ContainsFunc(q.answers, func(answer string) bool { return endsLike(r.Path, answer) })
			})
			asked++
			for among, count := range map[int]*int{1: &first, 3: &three, 10: &ten} {
				if at >= 0 && at < among {
					*count++
				}
			}
			if part == *misses && (at < 0 || at >= 3) {
				t.Logf("%q: place %d, after %v", q.text, at+1, strings.Fields(pathsOf(found))[:min(3, len(found.Results))])
			}
		}
		t.Logf("%s: of %d questions over %d files, %d first, %d among three, %d among ten; %d of %d without an answer found something",
			part, asked, len(files), first, three, ten, noisy, unanswerable)
	}
}

// BenchmarkQuestions builds the index of the real collections, and asks the questions in turn.
func BenchmarkQuestions(b *testing.B) {
	files := realFiles(b, collections)
	s, ix, all := newFixture(b), New(plenty), questions(b)
	tree := s.edit(gitstore.ID{}, files)
	b.Run("first", func(b *testing.B) {
		for b.Loop() {
			ix = New(plenty)
			s.find(ix, tree, everything, "pdf")
		}
		b.ReportMetric(float64(ix.total)/float64(len(files)), "counted-B/file")
	})
	b.Run("later", func(b *testing.B) {
		for i := 0; b.Loop(); i++ {
			s.find(ix, tree, everything, all[i%len(all)].text)
		}
	})
}
