package search

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/go-git/go-git/v5/plumbing"
	"go.etcd.io/bbolt"

	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/auth/pathset"
	"anteroom/service/internal/git/gitstore"
	"anteroom/service/internal/host/budget"
)

// plenty is the indexes' part of a limit of 512 MiB.
const plenty = 64 << 20

var everything = pathset.Set{""}

type fixture struct {
	testing.TB
	store *gitstore.Store
}

func newFixture(t testing.TB) fixture {
	db, err := bbolt.Open(filepath.Join(t.TempDir(), "db"), 0o600, &bbolt.Options{NoSync: true})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { db.Close() })
	return fixture{t, gitstore.New(db)}
}

// edit returns tree with files set; an empty one is deleted.
func (s fixture) edit(tree gitstore.ID, files map[string]string) gitstore.ID {
	err := s.store.Update(func(tx *gitstore.Tx) (err error) {
		versions := map[string]gitstore.Version{}
		for path, text := range files {
			versions[path] = gitstore.Version{}
			if text != "" {
				id, err := tx.Put(plumbing.BlobObject, []byte(text))
				if err != nil {
					return err
				}
				versions[path] = gitstore.Version{Mode: gitstore.Regular, ID: id}
			}
		}
		tree, err = tx.Edit(tree, versions)
		return err
	})
	if err != nil {
		s.Fatal(err)
	}
	return tree
}

// ask is one search. The zero values are a job that counts nothing, every path, and the first ten results.
type ask struct {
	job                *budget.Job
	tenant, repository string
	corpus
	skip, limit int
}

func (s fixture) try(ix *Indexes, a ask, text string) (api.SearchResults, error) {
	q, err := parseQuery(text)
	if err != nil {
		return api.SearchResults{}, err
	}
	if a.covered == nil {
		a.covered = everything
	}
	if a.visible == nil {
		a.visible = a.covered
	}
	view := func(fn func(*gitstore.Tx, corpus) error) error {
		return s.store.For(a.job).View(func(tx *gitstore.Tx) error { return fn(tx, a.corpus) })
	}
	return ix.find(a.job, ix.indexOf(a.tenant, a.repository), view, q, a.skip, cmp.Or(a.limit, 10))
}

func (s fixture) must(ix *Indexes, a ask, text string) api.SearchResults {
	s.Helper()
	found, err := s.try(ix, a, text)
	if err != nil {
		s.Fatalf("%q: %v", text, err)
	}
	return found
}

func (s fixture) find(ix *Indexes, tree gitstore.ID, visible pathset.Set, text string) api.SearchResults {
	s.Helper()
	return s.must(ix, ask{corpus: corpus{tree: tree, covered: everything, visible: visible}}, text)
}

func pathsOf(found api.SearchResults) string {
	var paths []string
	for _, result := range found.Results {
		paths = append(paths, result.Path)
	}
	return strings.Join(paths, " ")
}

func TestWhatIsFound(t *testing.T) {
	s, ix := newFixture(t), New(plenty)
	tree := s.edit(gitstore.ID{}, map[string]string{
		"fr.md":     "Le Café est prêt à l'ŒUVRE.",
		"nfd.md":    "re\u0301sume\u0301 and hy\u00adphen",
		"de.md":     "Die Straße nach Łódź",
		"el.md":     "Οδυσσεύς и Ёлка",
		"zh.md":     "部署到生产环境之前请先备份数据库。",
		"ja.md":     "東京都でデータベースをKubernetesに移行する。",
		"kyoto.md":  "京都の東",
		"ko.md":     "데이터베이스를 백업하세요",
		"hi.md":     "किताब",
		"wide.md":   "ＡＢＣ１２３",
		"deploy.md": "Deployment keys rotate.",
		"logo.png":  "\x89PNG\x00 canary",
	})
	for text, want := range map[string]string{
		"cafe": "fr.md", "CAFÉ PRET": "fr.md", "cafe\u0301": "fr.md", "oeuvre": "fr.md",
		"résumé": "nfd.md", "hyphen": "nfd.md", "STRASSE lodz": "de.md", "ΟΔΥΣΣΕΥΣ": "el.md", "елка": "el.md",
		"数据库": "zh.md", "库": "zh.md", "生产环境": "zh.md", "环生": "",
		"東京": "ja.md", "東京都": "ja.md kyoto.md", "京都": "kyoto.md ja.md", "ﾃﾞｰﾀﾍﾞｰｽ": "ja.md", "kubernetes": "ja.md", "テータ": "",
		"백업": "ko.md", "किताब": "hi.md", "कताब": "", "abc123": "wide.md", "abc12": "",
		"deployments": "deploy.md", "key": "deploy.md", "rota": "deploy.md", "rot": "",
		"logo": "logo.png", "canary": "", "--output=/tmp/x": "",
	} {
		if got := pathsOf(s.find(ix, tree, everything, text)); got != want {
			t.Errorf("%q found %q, want %q", text, got, want)
		}
	}
}

func TestPassages(t *testing.T) {
	s := newFixture(t)
	for _, c := range []struct {
		path, content, heading, snippet string
		line                            int
	}{
		{"a.md", "# Top\n\nneedle\n\n## In C# ##\nBlue needle\nhere.\n", "In C#", "Blue needle here.", 6},
		{"a.md", "\ufeff# Top\r\n\r\nblue needle\r\n", "Top", "blue needle", 3},
		{"a.md", "Top\n===\n```sh\n# comment\n```\nblue needle", "Top", "blue needle", 6},
		{"a.md", "---\n# comment\nname: x\n---\nblue needle", "", "blue needle", 5},
		{"a.sh", "# comment\nblue needle", "", "blue needle", 2},
		{"a.md", "## Blue needle\nText.", "Blue needle", "Blue needle Text.", 1},
		{"a.md", "needle, blue\n# Near\nblueNeedles", "Near", "blueNeedles", 3},
		{"blue-needle.md", "# Title\nText.", "Title", "Title Text.", 1},
		{"a.md", strings.Repeat("straw ", 500) + "blue needle", "", "…" + strings.Repeat("straw ", 9) + "blue needle", 1},
	} {
		found := s.find(New(plenty), s.edit(gitstore.ID{}, map[string]string{c.path: c.content}), everything, "blue needle")
		if r := found.Results[0]; r.Heading != c.heading || r.Snippet != c.snippet || r.Line != c.line {
			t.Errorf("%.40q gave %+v", c.content, r)
		}
	}
}

func TestThePassageOfATableIsTheRowThatWasAskedFor(t *testing.T) {
	s, ix, rows := newFixture(t), New(plenty), table(1, 3*enoughBytes)
	tree := s.edit(gitstore.ID{}, map[string]string{"a.csv": rows + "ord1,ada7@example.test\n"})
	for _, text := range []string{"ord1", "ada7@example.test", "example ord1", "example ord1 absent"} {
		if r := s.find(ix, tree, everything, text).Results[0]; r.Line != strings.Count(rows, "\n")+1 {
			t.Errorf("%q gave %+v", text, r)
		}
	}
}

func TestPagesJoinUp(t *testing.T) {
	s, ix, files := newFixture(t), New(plenty), map[string]string{}
	for i := range 50 {
		files[fmt.Sprintf("%02d.md", i)] = strings.Repeat("word ", 1+i%7)
	}
	ix.roundHits = 7
	c := corpus{tree: s.edit(gitstore.ID{}, files)}
	whole := s.must(ix, ask{corpus: c, limit: 50}, "word")
	var joined []api.SearchResult
	for skip := 0; skip < 60; skip += 3 {
		joined = append(joined, s.must(ix, ask{corpus: c, skip: skip, limit: 3}, "word").Results...)
	}
	if len(joined) != 50 || !slices.Equal(joined, whole.Results) {
		t.Errorf("pages gave %v, want %v", joined, whole.Results)
	}
}

func TestBadQueries(t *testing.T) {
	var many strings.Builder
	for i := range MaxQueryTerms + 1 {
		fmt.Fprint(&many, i, " ")
	}
	for text, want := range map[string]projection.Code{
		"": projection.InvalidRequest, " *? ": projection.InvalidRequest, "\xff": projection.InvalidRequest, //nolint:gocritic // the spaces are the case
		strings.Repeat("a", MaxQueryBytes+1): projection.TooLarge, many.String(): projection.TooLarge, many.String()[2:]: "",
	} {
		if _, err := parseQuery(text); projection.CodeOf(err) != want {
			t.Errorf("%.20q: %v, want %q", text, err, want)
		}
	}
}

func filterOf(text string) filter {
	f := newFilter(len(text))
	eachTerm("", []byte(text), func(term []byte, k kind, _ weight) bool {
		f.add(term, k)
		return true
	})
	return f.compact()
}

// Any short text finds the file that consists of it.
func FuzzTextFindsItself(f *testing.F) {
	for _, seed := range []string{"Café", "# 東京都\r\n===", "```\nﾃﾞｰﾀ e\u0301", "㍿ ½ ǅ İ", "---\n#\n"} {
		f.Add(seed)
	}
	f.Fuzz(findsItself)
}

func findsItself(t *testing.T, text string) {
	q, err := parseQuery(text)
	if err != nil || !utf8.ValidString(text) {
		return
	}
	b, e := New(plenty).newBuilder(), evidence{corpus: corpus{visible: everything}, query: q, holders: make([]int, len(q.terms))}
	b.add(file{path: "a.md"}, []byte(text))
	b.finish().lookUp(&e, q.filterKeys())
	if len(e.suspects) == 0 && (len(e.matches) == 0 || !e.scorer().hit(&e.matches[0][0]).whole) {
		t.Errorf("%q: the postings lack a term: %v of %v", text, e.holders, q.terms)
	}
	filter := filterOf(text)
	for _, p := range q.patterns {
		own := slices.ContainsFunc(q.terms, func(t term) bool { return t.text == p.text })
		if own && !(&query{patterns: []pattern{p}}).filterKeys().suspect(filter, true) {
			t.Errorf("the filter lacks %v", p)
		}
	}
	result := api.SearchResult{Path: "a.md"}
	if e.scorer().passage(&result, []byte(text), 1); !utf8.ValidString(result.Snippet + result.Heading) {
		t.Errorf("%+v", result)
	}
}
