package frontmatter_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"anteroom/service/internal/text/frontmatter"
)

const declared = "---\ncontext_room:\n  id: guide.setup\n  depends_on:\n    - guide.intro\n    - api.v1-notes\n---\n# Setup\n"

func TestDependenciesHoweverTheFileWasSaved(t *testing.T) {
	for name, content := range map[string]string{
		"clean.md":    declared,
		"bom.md":      "\ufeff" + declared,
		"crlf.mdx":    strings.ReplaceAll(declared, "\n", "\r\n"),
		"spaces.MD":   strings.ReplaceAll(declared, "\n", " \n"),
		"no-body.md":  strings.TrimSuffix(declared, "\n# Setup\n"),
		"camel.md":    "---\ncontextRoom: {id: guide.setup, dependsOn: 'guide.intro, api.v1-notes,'}\n---\n",
		"alias.md":    "---\nx: &a guide.intro\ncontext_room: {id: guide.setup, depends_on: [*a, *a, Bad, api.v1-notes]}\n---\n",
		"a-page.html": "<!DOCTYPE html>\r\n<!-- context-room-metadata\r\n" + strings.Split(declared, "---\n")[1] + "-->\n<p>",
	} {
		id, dependsOn := frontmatter.Dependencies(name, []byte(content))
		assert.Equal(t, "guide.setup", id, name)
		assert.Equal(t, []string{"guide.intro", "api.v1-notes"}, dependsOn, name)
	}
}

func TestNothingIsDeclared(t *testing.T) {
	for name, content := range map[string]string{
		"other-type.txt": declared,
		"not-first.md":   "\n" + declared,
		"unclosed.md":    "---\ncontext_room: {id: a.b}\n",
		"one-part.md":    "---\ncontext_room: {id: guide}\n---\n",
		"broken.md":      "---\ncontext_room: {id: a.b\n---\n",
		"late.html":      "<!doctype html><p><!-- context-room-metadata\ncontext_room: {id: a.b}\n-->",
	} {
		id, dependsOn := frontmatter.Dependencies(name, []byte(content))
		assert.Empty(t, id, name)
		assert.Empty(t, dependsOn, name)
	}
}

func TestDependenciesAreCapped(t *testing.T) {
	var list strings.Builder
	for i := range 100 {
		fmt.Fprintf(&list, "a.n%d,", i)
	}
	_, dependsOn := frontmatter.Dependencies("a.md", []byte("---\ncontext_room:\n  depends_on: "+list.String()+"\n---\n"))
	assert.Len(t, dependsOn, frontmatter.MaxDependencies)
}

func parse(yaml string) (frontmatter.Fields, error) {
	block, _ := frontmatter.Find([]byte("---\n" + yaml + "\n---\n"))
	return block.Parse()
}

func TestAnErrorNamesItsLine(t *testing.T) {
	for _, c := range []struct {
		yaml, reason string
		line         int
	}{
		{"description: Use when: x", "mapping values", 2},
		{"name: a\ndescription: Use when: x\nb: c", "mapping values", 3},
		{"name: a\nm:\n  a: b\n  c: d\n  - e\nz: 1", "did not find expected key", 6},
		{"name: a\nb: 'open\nc: d", "end of stream", 3},
		{"name: a\nb: [1, 2\nc: d", "did not find expected", 3},
		{"a: b\nm:\n\tc: d", "cannot start any token", 4},
		{"a: b\nc: *nowhere\nd: e", "unknown anchor", 3},
		{"name: a\nx: y\nname: b", "twice", 4},
		{"just words", "must be a map", 2},
		{"a: b\n...\nhidden: text", "follows the end", 4},
		{"a: " + strings.Repeat("[", 40) + strings.Repeat("]", 40), "nesting", 2},
		{"a: " + strings.Repeat("x", frontmatter.MaxBytes), "bytes", 1},
	} {
		_, err := parse(c.yaml)
		var parseErr *frontmatter.Error
		require.ErrorAs(t, err, &parseErr, "%.40s", c.yaml)
		assert.Contains(t, parseErr.Reason, c.reason)
		assert.Equal(t, c.line, parseErr.Line, "%.40s", c.yaml)
	}
}

func TestAliasesAreNotExpanded(t *testing.T) {
	yaml := "k0: &a0 [x, x]\n"
	for i := 1; i < 60; i++ {
		yaml += fmt.Sprintf("k%d: &a%d [*a%d, *a%[3]d]\n", i, i, i-1)
	}
	fields, err := parse(yaml)
	require.NoError(t, err)
	assert.Len(t, fields, 60)
}

func FuzzFind(f *testing.F) {
	for _, seed := range []string{declared, "---\n---", "---\n", "---\na: &a [*a]\n---\n", "---\n\"\n---\nx", "---\n# c\n---\n"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		block, found := frontmatter.Find(content)
		require.LessOrEqual(t, block.End, len(content))
		if _, err := block.Parse(); err != nil {
			var parseErr *frontmatter.Error
			require.ErrorAs(t, err, &parseErr)
			require.Positive(t, parseErr.Line)
		}
		if !bytes.HasPrefix(content, []byte("\ufeff")) {
			saved, foundSaved := frontmatter.Find(append([]byte("\ufeff"), content...))
			require.Equal(t, found, foundSaved)
			require.Equal(t, string(block.YAML), string(saved.YAML))
		}
		if id, _ := frontmatter.Dependencies("a.md", content); id != "" {
			require.True(t, frontmatter.ValidID(id))
		}
	})
}
