package search

import (
	"fmt"
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/go-git/go-git/v5/plumbing"
	"go.etcd.io/bbolt"
	"pgregory.net/rapid"

	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/auth/pathset"
	"anteroom/service/internal/git/gitstore"
)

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

func (s fixture) try(ix *Indexes, c corpus, text string, skip, limit int) (found api.SearchResults, err error) {
	q, err := parseQuery(text)
	if err != nil {
		return found, err
	}
	err = s.store.View(func(tx *gitstore.Tx) error {
		found, err = ix.find(tx, c, q, skip, limit)
		return err
	})
	return found, err
}

func (s fixture) find(ix *Indexes, tree gitstore.ID, visible pathset.Set, text string) api.SearchResults {
	found, err := s.try(ix, corpus{"r", tree, everything, visible}, text, 0, 10)
	if err != nil {
		s.Fatalf("%q: %v", text, err)
	}
	return found
}

func pathsOf(found api.SearchResults) string {
	var paths []string
	for _, result := range found.Results {
		paths = append(paths, result.Path)
	}
	return strings.Join(paths, " ")
}

func TestWhatIsFound(t *testing.T) {
	s, ix := newFixture(t), New()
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
		"東京": "ja.md", "東京都": "ja.md", "京都": "kyoto.md ja.md", "ﾃﾞｰﾀﾍﾞｰｽ": "ja.md", "kubernetes": "ja.md", "テータ": "",
		"백업": "ko.md", "किताब": "hi.md", "कताब": "", "abc123": "wide.md", "abc12": "",
		"deployments": "deploy.md", "key": "deploy.md", "rota": "deploy.md", "rot": "",
		"logo": "logo.png", "canary": "", "--output=/tmp/x": "",
	} {
		if got := pathsOf(s.find(ix, tree, everything, text)); got != want {
			t.Errorf("%q found %q, want %q", text, got, want)
		}
	}
}

func TestRanking(t *testing.T) {
	s, ix := newFixture(t), New()
	filler := strings.Repeat("other words here. ", 20)
	tree := s.edit(gitstore.ID{}, map[string]string{
		"a.md":        "# Notes\nA rollback is rare. " + filler,
		"b.md":        "# Rollback\nIt is rare. " + filler,
		"rollback.md": "# Rollback\nAsk first. " + filler,
		"c.md":        "# Notes\nRollbacks, ask. " + filler,
	})
	if found := s.find(ix, tree, everything, "rollback"); pathsOf(found) != "rollback.md b.md a.md c.md" {
		t.Errorf("want path, heading, body, then another form; got %s", pathsOf(found))
	}
	if found := s.find(ix, tree, everything, "rollback rare"); pathsOf(found) != "b.md a.md" || found.Partial || found.Total != 2 {
		t.Errorf("every word must be there: %+v", found)
	}
	if found := s.find(ix, tree, everything, "first unicorn"); pathsOf(found) != "rollback.md" || !found.Partial {
		t.Errorf("want a partial result: %+v", found)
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
		{"blue-needle.md", "# Title\nText.", "Title", "Title Text.", 1},
		{"a.md", strings.Repeat("straw ", 500) + "blue needle", "", "…" + strings.Repeat("straw ", 9) + "blue needle", 1},
	} {
		found := s.find(New(), s.edit(gitstore.ID{}, map[string]string{c.path: c.content}), everything, "blue needle")
		if r := found.Results[0]; r.Heading != c.heading || r.Snippet != c.snippet || r.Line != c.line {
			t.Errorf("%.40q gave %+v", c.content, r)
		}
	}
}

// Whatever came before, and whatever lies outside the caller's scope, the answer
// is that of a new index of the visible files alone: scores included.
func TestOnlyTheVisibleFilesOfTheTreeMatter(t *testing.T) {
	s := newFixture(t)
	text := rapid.Custom(func(t *rapid.T) string {
		return strings.Join(rapid.SliceOfN(rapid.SampledFrom([]string{"key", "keys", "Clé", "東京", "京都", "\n# key\n", "x"}), 0, 6).Draw(t, "words"), " ")
	})
	path := rapid.StringMatching(`(docs|docs-private)/[a-e]\.md`)
	rapid.Check(t, func(t *rapid.T) {
		ix, tree, visible := New(), gitstore.ID{}, map[string]string{}
		for range rapid.IntRange(1, 6).Draw(t, "acceptances") {
			change := rapid.MapOfN(path, text, 1, 4).Draw(t, "change")
			tree = s.edit(tree, change)
			maps.Copy(visible, change)
			maps.DeleteFunc(visible, func(path, text string) bool { return text == "" || !strings.HasPrefix(path, "docs/") })
			query := "cle " + text.Draw(t, "query")
			got, want := s.find(ix, tree, pathset.Set{"docs/"}, query), s.find(New(), s.edit(gitstore.ID{}, visible), everything, query)
			if !reflect.DeepEqual(got, want) {
				t.Fatalf("got %+v, want %+v", got, want)
			}
		}
	})
}

func TestPagesJoinUp(t *testing.T) {
	s, ix, files := newFixture(t), New(), map[string]string{}
	for i := range 50 {
		files[fmt.Sprintf("%02d.md", i)] = strings.Repeat("word ", 1+i%7)
	}
	c := corpus{"r", s.edit(gitstore.ID{}, files), everything, everything}
	whole, _ := s.try(ix, c, "word", 0, 50)
	var joined []api.SearchResult
	for skip := 0; skip < 60; skip += 3 {
		page, _ := s.try(ix, c, "word", skip, 3)
		joined = append(joined, page.Results...)
	}
	if len(joined) != 50 || !slices.Equal(joined, whole.Results) {
		t.Errorf("pages gave %v, want %v", joined, whole.Results)
	}
}

func TestMemoryIsBounded(t *testing.T) {
	s, ix := newFixture(t), newIndexes(40_000)
	var tree gitstore.ID
	for i := range 500 {
		tree = s.edit(tree, map[string]string{"a.md": fmt.Sprint("version ", i)})
		if found := s.find(ix, tree, everything, fmt.Sprint(i)); found.Total != 1 {
			t.Fatalf("version %d: %+v", i, found)
		}
	}
	for i := range 200 {
		if found, err := s.try(ix, corpus{fmt.Sprint(i), tree, everything, everything}, "version", 0, 1); err != nil || found.Total != 1 {
			t.Fatal(found, err)
		}
	}
	_, oldest := ix.cache.Get("0")
	_, newest := ix.cache.Get("199")
	if bytes := ix.cache.Weight(); bytes > ix.maxBytes || oldest || !newest {
		t.Errorf("the indexes hold %d bytes; oldest kept: %t, newest kept: %t", bytes, oldest, newest)
	}

	var words strings.Builder
	for i := range 1000 {
		fmt.Fprint(&words, " w", i)
	}
	huge := corpus{"r", s.edit(tree, map[string]string{"b.md": words.String()}), everything, everything}
	if _, err := s.try(ix, huge, "version", 0, 1); projection.CodeOf(err) != projection.TooLarge {
		t.Errorf("past the limit: %v", err)
	}
	if found := s.find(ix, tree, everything, "w1 version"); !found.Partial {
		t.Errorf("the refused tree left something behind: %+v", found)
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

// Any short text finds the file that consists of it.
func FuzzTextFindsItself(f *testing.F) {
	for _, seed := range []string{"Café", "# 東京都\r\n===", "```\nﾃﾞｰﾀ e\u0301", "㍿ ½ ǅ İ", "---\n#\n"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		content := searchable([]byte(text))
		q, err := parseQuery(string(content))
		if err != nil {
			return
		}
		x := index{byPath: map[string]int{}, byText: map[string]int32{}, byInitials: map[[3]byte][]int32{}}
		x.add("a.md", gitstore.ID{}, content)
		r := x.rank(q, everything, 0, 1)
		result := api.SearchResult{Path: "a.md"}
		passage(&result, content, q, r.rarity)
		if r.total != 1 || r.partial || !utf8.ValidString(result.Snippet+result.Heading) {
			t.Errorf("%+v, %+v", r, result)
		}
	})
}
