package search

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/unicode/norm"

	"anteroom/service/internal/git/gitstore"
)

type texts = map[string]string

func skill(name, description, body string) string {
	return fmt.Sprintf("---\nname: %s\ndescription: %s\n---\n%s", name, description, body)
}

func TestRanking(t *testing.T) {
	t.Parallel()
	s, filler := newFixture(t), strings.Repeat("Plain padding goes on.\n", 20)
	for name, c := range map[string]struct {
		files texts
		// found has the paths for each query in order, and then "(some)" if none holds every word.
		found texts
	}{
		"places": {
			texts{
				"a.md": "# Notes\nA rollback is rare. " + filler, "b.md": "# Notes\n## Rollback\nIt is rare. " + filler,
				"c.md": "# Notes\nRollbacks, ask. " + filler, "d.md": "# Rollback\n" + filler, "rollback.md": "# Rollback\nAsk first. " + filler,
			},
			texts{"rollback": "rollback.md d.md b.md a.md c.md", "rollback rare": "a.md b.md", "first unicorn": "rollback.md (some)"},
		},
		"questions": {
			texts{"faq.md": "How do I? What is the way? How can we?", "vpn.md": "Connect with the VPN.", "hr.md": "# HR policy", "it.md": "# IT policy"},
			texts{
				"how do I connect to the VPN?": "vpn.md", "how do I bake the bread": "", "what's the VPN's address": "vpn.md (some)",
				"how do I": "faq.md", "IT policy": "it.md hr.md",
			},
		},
		"stems": {
			texts{"a.md": "policy", "b.md": "hoping", "c.md": "ran, runs", "d.md": "police hop rung", "e.md": "used possibility"},
			texts{"policies": "a.md", "hope": "b.md", "running": "c.md", "using": "e.md", "possible": "e.md"},
		},
		"identifiers": {
			texts{
				"camel.md": "maxRetryCount", "snake.md": "MAX_RETRY_COUNT", "words.md": "Count to the max, then retry. " + filler,
				"a.md": "parseHTTPServer sha256 größeÄndern PDFs", "b.md": "devcontainer", "c.md": "pre-commit",
			},
			texts{
				"retry": "snake.md camel.md words.md", "maxRetryCount": "camel.md snake.md words.md", "max-retry-count": "snake.md camel.md words.md",
				"maxretrycount": "camel.md snake.md", "http server": "a.md", "SHA-256": "a.md", "andern": "a.md", "fs": "",
				"dev containers": "b.md", "precommit": "c.md",
			},
		},
		"versions": {
			texts{"a.md": "Needs v1.28.3.", "b.md": "Steps 1, 28 and 3 of 1.28.30", "c.md": "python3.11 at 10.0.0.7, 1-2"},
			texts{"1.28.3": "a.md", "v1.28.3": "a.md", "v1.28": "a.md b.md", "1.2": "", "python 3.11": "c.md", "10.0.0.7": "c.md", "10.0.7.0": "", "12": ""},
		},
		"ids": {
			texts{"a.md": "9d2f1ae187231d81 PROJ-1234", "b.md": "9d2f1ae287231d81 PROJ-99, 1234", "c.md": "PROJ-7"},
			texts{"9d2f1ae187231d81": "a.md", "9d2f1ae1": "a.md", "9d2f1ae187231d82": "", "PROJ-1234": "a.md b.md", "PROJ-8": ""},
		},
		"signs": {
			texts{"a.md": "# C++ style\nC++ and C++20.", "b.md": "Write C# thus.", "c.md": "Plain C, count++", "csharp/x.md": "Text. " + filler},
			texts{"C#": "b.md csharp/x.md", "c++": "a.md", "cpp": "a.md", "C": "c.md", "count": "c.md", "F#": ""},
		},
		"unspaced scripts": {
			texts{"zh.md": "发布前先备份数据库", "data.md": "数据分析", "how.md": "如何请假的问题", "ja.md": "バックアップしたデータベースを移行する", "no.md": "これについての説明です"},
			texts{
				"数据库备份": "zh.md", "数据库恢复": "zh.md data.md (some)", "如何备份": "zh.md", "如何做饭": "",
				"移行のデータベースについて": "ja.md", "データベースバックアップ": "ja.md", "料理について": "", "これ": "no.md",
			},
		},
		"words together": {
			texts{"a.md": "Keys are kept.\nOne is signing here.", "b.md": "Here one is kept.\nSigning keys are.", "c.md": "Keys are kept one is here signing."},
			texts{"signing keys": "b.md c.md a.md"},
		},
		"quotes": {
			texts{"a.md": "To be, or\nnot to be.", "b.md": "Not to be or to be. Hamlet", "c.md": "先备份数据"},
			texts{
				`"be or not"`: "a.md", `“or to be” hamlet`: "b.md", `"to be" "or not"`: "a.md", `"备份数据"`: "c.md",
				`"hamlet be"`: "b.md a.md (some)", `5" hamlet`: "b.md (some)",
			},
		},
		"a skill and its files": {
			texts{
				"pdf/SKILL.md":            skill("pdf", ">\n  Merge and split\n  documents.", "For forms see forms.md.\n"+strings.Repeat(filler, 20)),
				"pdf/forms.md":            "# Filling forms\nFill a PDF form by its fields. A PDF has a checkbox.",
				"pdf/scripts/pdf_util.py": "pdf = open_pdf(pdf)",
				"notes.md":                "We merge on Fridays, and split the bill.\n" + filler,
			},
			texts{
				"pdf": "pdf/SKILL.md pdf/scripts/pdf_util.py pdf/forms.md", "how do I fill in a PDF form": "pdf/forms.md pdf/SKILL.md",
				"merging and splitting": "pdf/SKILL.md notes.md",
			},
		},
	} {
		tree, ix := s.edit(gitstore.ID{}, c.files), New(plenty)
		for text, want := range c.found {
			found := s.find(ix, tree, everything, text)
			got := pathsOf(found)
			if found.Partial {
				got += " (some)"
			}
			assert.Equal(t, want, got, "%s: %s", name, text)
		}
	}
}

func TestADescriptionCountsHoweverTheFileWasSaved(t *testing.T) {
	t.Parallel()
	s, text := newFixture(t), skill("a", "|\n  First.\n\n  Rotate keys.", "Text.\n")
	found := s.find(New(plenty), s.edit(gitstore.ID{}, texts{
		"a/SKILL.md": text, "b/SKILL.md": "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n"), "c/SKILL.md": skill("a", "First.", "Rotate keys. Text."),
	}), everything, "rotate")
	require.Equal(t, found.Results[0].Score, found.Results[1].Score)
	require.Greater(t, found.Results[1].Score, found.Results[2].Score)
}

func TestWordsOfOneStemFindEachOther(t *testing.T) {
	t.Parallel()
	byStem := map[string][]string{}
	for root := range strings.FieldsSeq("us hop stop polic tr deplo cop relat possib activ organ form quer valid depend cach") {
		for ending := range strings.FieldsSeq("e s es ed ing ped ping y ys ies ied ying ly le ility ate ation ational ator ive ivity ize ization ence ency ment ful") {
			byStem[stemOf(root+ending)] = append(byStem[stemOf(root+ending)], root+ending)
		}
	}
	for _, words := range byStem {
		for _, word := range words {
			for _, other := range words {
				p := anyWordFrom(word)
				assert.True(t, strings.HasPrefix(other, p.start) && p.likeness([]byte(other), stems{}) >= inflected, "%s misses %s", word, other)
			}
		}
	}
}

func TestAnIdentifierIsFoundInEveryStyle(t *testing.T) {
	t.Parallel()
	s, p, random := newFixture(t), newProse(), rand.New(rand.NewPCG(1, 1))
	for range 20 {
		words := p.words[random.IntN(1000):][:2+random.IntN(3)]
		camel := words[0]
		for _, word := range words[1:] {
			camel += strings.ToUpper(word[:1]) + word[1:]
		}
		files := texts{"1": camel, "2": strings.ToUpper(strings.Join(words, "_")), "3": strings.Join(words, "-"), "4": strings.Join(words, " ")}
		tree, ix := s.edit(gitstore.ID{}, files), New(plenty)
		for _, text := range []string{files["1"], files["2"], files["3"], files["4"], pick(random, words...)} {
			found := s.find(ix, tree, everything, text)
			require.True(t, found.Total == len(files) && !found.Partial, "%s in %v: %+v", text, files, found)
		}
	}
}

func TestLightWordsBringInNoFile(t *testing.T) {
	t.Parallel()
	s, p, random := newFixture(t), newProse(), rand.New(rand.NewPCG(1, 1))
	tree, ix := s.edit(gitstore.ID{}, repeated(40, func(int) string { return p.phrase(9) + " " + pick(random, "how do I", "what is the", "") })), New(plenty)
	paths := func(text string) []string {
		return slices.Sorted(strings.FieldsSeq(pathsOf(s.must(ix, ask{corpus: corpus{tree: tree}, limit: 100}, text))))
	}
	for range 40 {
		text := p.phrase(1 + random.IntN(3))
		require.Equal(t, paths(text), paths(pick(random, "how do I ", "what is the ")+text+"?"), text)
	}
}

// scraps is text in which words, signs and scripts meet in every way.
func scraps(random *rand.Rand, n int) (text string) {
	for range n {
		text += pick(random, "key", "Key", "KEY", "keys", "C", "v", "1", "28", "the", "s", "é", "数", "据", "の", "キ", " ", " ", "_", "-", ".", "++", "#", "'", "/", `"`,
			"—", "’", "\u0301", "\u200d", "ｋ", ",", "+", "k", "ey")
	}
	return text
}

func TestAGlanceMissesNoTerm(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 1))
	for range 10_000 {
		text, line := scraps(random, 1+random.IntN(4)), scraps(random, 8)
		if q, err := parseQuery(text); err == nil {
			for _, token := range tokensOf(line) {
				q.forms([]byte(token.text), func(bit int, _ uint32) {
					require.NotZero(t, q.glance([]byte(line))&(1<<bit), "%q in %q", text, line)
				})
			}
		}
	}
}

func TestSkimmingFindsWhatScanningDoes(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 1))
	for range 10_000 {
		text, line := scraps(random, 1+random.IntN(4)), scraps(random, 12)
		q, err := parseQuery(text)
		if err != nil {
			continue
		}
		foundBy := func(scan func(*scanner, []byte)) (found []token) {
			scan(&scanner{emit: func(term []byte, _ int, k kind) {
				q.forms(term, func(int, uint32) { found = append(found, token{text: string(term), kind: k}) })
			}}, []byte(line))
			return found
		}
		require.Equal(t, foundBy((*scanner).scan), foundBy(q.skim), "%q in %q", text, line)
	}
}

func TestNoSignIsPartOfAWord(t *testing.T) {
	t.Parallel()
	for r := range rune(0x3000) {
		if signAt([]byte(string(r))) > 0 {
			require.False(t, silent(r) || strings.ContainsFunc(norm.NFKC.String(string(r)), func(r rune) bool {
				return !silent(r) && unicode.In(r, unicode.L, unicode.N, unicode.M)
			}), "%U", r)
		}
	}
}

func TestAnyTextFindsItself(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 1))
	for range 3000 {
		findsItself(t, scraps(random, 1+random.IntN(8)))
	}
}

func TestTheLargestQueriesFitWhatIsCounted(t *testing.T) {
	p := newProse()
	for _, text := range []string{strings.Join(p.words[:MaxQueryTerms], " "), `"` + strings.Join(p.words[:40], "-") + `"`, strings.Repeat("aB", MaxQueryBytes/2)} {
		before := heap()
		q, err := parseQuery(text)
		require.NoError(t, err)
		for i := range mostStems {
			long := []byte(strings.Repeat("ab", maxTermBytes/2))
			long[0], long[1] = 'a'+byte(i%26), 'a'+byte(i/26)
			q.stems.match(long, string(long))
		}
		require.Less(t, heap()-before, int64(queryBytes))
		require.Len(t, q.stems, mostStems)
	}
}

func TestPartsOfIdentifiersDoNotCountTowardsTheLimit(t *testing.T) {
	t.Parallel()
	var text string
	for i := range MaxQueryTerms {
		text += fmt.Sprintf("ab%d ", i)
	}
	q, err := parseQuery(text)
	require.NoError(t, err)
	require.Len(t, q.terms, MaxQueryTerms)
}
