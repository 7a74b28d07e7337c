//go:build unix

package checkout

import (
	"context"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func toLF(text string) string   { return strings.ReplaceAll(text, "\r\n", "\n") }
func toCRLF(text string) string { return strings.ReplaceAll(toLF(text), "\n", "\r\n") }

// clone copies the files and the lock as Git would, and none of the private records.
func (p place) clone(t *testing.T, convert func(string) string) place {
	clone := newPlace(t)
	for name, content := range p.files() {
		clone.write(name, convert(content))
	}
	clone.write(LockName, convert(string(must(os.ReadFile(p.dir+"/"+LockName)))))
	return clone
}

func TestConvertedLineEndsAreNoEdit(t *testing.T) {
	t.Parallel()
	first := accepted{"lf.md": "a\nb\n", "crlf.md": "a\r\nb\r\n", "latin.csv": "caf\xe9\n", "gone.md": "x\n", "run.sh": "a\r\n"}
	next := accepted{"lf.md": "a\nc\n", "crlf.md": "a\r\nc\r\n", "latin.csv": "caf\xe9\n", "run.sh": "a\n"}
	for _, convert := range []func(string) string{toLF, toCRLF} {
		origin := newPlace(t)
		origin.sync(t, first)
		p := origin.clone(t, convert)
		require.Empty(t, p.sync(t, first))
		p.sync(t, first, next)
		require.Equal(t, accepted{"lf.md": "a\nc\n", "crlf.md": "a\r\nc\r\n", "latin.csv": convert("caf\xe9\n"), "run.sh": "a\n"}, p.files())
		require.Empty(t, p.sync(t, first, next))
	}
}

func TestABinaryFileWithOtherLineEndsIsEdited(t *testing.T) {
	t.Parallel()
	p, a := newPlace(t), accepted{"a.bin": "\x00\n", "b.png": "\x89PNG\n\x1a\n", "c.pdf": "%PDF-1.4\n\xe2\xe3\n"}
	p.sync(t, a)
	for name, content := range a {
		p.write(name, toCRLF(content))
		require.Equal(t, toCRLF(content), string(withEndsOf([]byte(content), []byte(toCRLF(content)))))
	}
	require.Equal(t, "edited a.bin, edited b.png, edited c.pdf", p.sync(t, a))
}

func TestAnEditKeepsTheEndsOfTheLinesThatItLeft(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		var lines []string
		for i, end := range rapid.SliceOfN(rapid.SampledFrom([]string{"\n", "\r\n"}), 1, 8).Draw(t, "ends") {
			lines = append(lines, string(rune('a'+i))+end)
		}
		original, at := strings.Join(lines, ""), rapid.IntRange(0, len(lines)).Draw(t, "at")
		convert := rapid.SampledFrom([]func(string) string{toLF, toCRLF}).Draw(t, "convert")
		edited := convert(strings.Join(lines[:at], "") + "new\n" + strings.Join(lines[at:], ""))
		edits := Edits{Files: []Edit{
			editOf(origin{}, []byte(edited), version{}), editOf(origin{}, []byte(convert(original)), version{}),
		}}
		for i := range edits.Files {
			edits.Files[i].Status, edits.Files[i].from = "modified", version{blob: BlobID([]byte(original))}
		}
		require.NoError(t, edits.KeepLineEnds(t.Context(), Selection{}, func(context.Context, string, string) ([]byte, error) { return []byte(original), nil }))
		require.Len(t, edits.Files, 1)
		sent := string(edits.Files[0].Content)
		require.Equal(t, toLF(edited), toLF(sent))
		require.Equal(t, original, strings.NewReplacer("new\n", "", "new\r\n", "").Replace(sent))
	})
}

func TestWhereTheExecutableBitCounts(t *testing.T) {
	t.Parallel()
	const off = "[core]\n\tfileMode = false\n"
	for want, setups := range map[string][]func(place){
		"edited a.md": {func(place) {}, func(p place) { p.write(".git/config", "[core]\n\tfilemode = true\n") }},
		"": {
			func(p place) { p.write(".git/config", off) },
			func(p place) {
				p.write(".git", "gitdir: main/worktrees/one\n")
				p.write("main/worktrees/one/commondir", "../..\n")
				p.write("main/config", off)
			},
			func(p place) { must(0, p.root.Chmod(ignoreName, 0o777)) }, // as a file system that shows it everywhere
		},
	} {
		for _, setup := range setups {
			p, a := newPlace(t), accepted{"a.md": "1"}
			p.sync(t, a)
			setup(p)
			must(0, os.Chmod(p.dir+"/a.md", 0o777))
			p.Folder = must(Open(p.dir))
			require.Equal(t, want, p.sync(t, a))
			p.Close()
		}
	}
}
