package textfile_test

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"anteroom/config/textfile"
)

func TestEveryEncodingReadsTheSame(t *testing.T) {
	for name, content := range map[string]string{
		"UTF-8":        "é🌊\n",
		"marked UTF-8": "\ufeffé🌊\n",
		"UTF-16LE":     "\xff\xfe\xe9\x00\x3c\xd8\x0a\xdf\n\x00",
		"UTF-16BE":     "\xfe\xff\x00\xe9\xd8\x3c\xdf\x0a\x00\n",
	} {
		path := filepath.Join(t.TempDir(), "file")
		require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
		text, err := textfile.Read(path)
		require.NoError(t, err, name)
		assert.Equal(t, "é🌊\n", string(text), name)
	}
	_, err := textfile.Read(filepath.Join(t.TempDir(), "absent"))
	assert.ErrorIs(t, err, fs.ErrNotExist)
}

func TestWhatIsNotTextIsRefusedAtItsLine(t *testing.T) {
	for name, c := range map[string]struct{ content, line string }{
		"a NUL after a mark":      {"\ufeffa\n\n\x00", "line 3 "},
		"UTF-16 without its mark": {"a\x00\n\x00", "line 1 "},
		"UTF-32":                  {"\xff\xfe\x00\x00a\x00\x00\x00", "line 1 "},
	} {
		_, err := textfile.Decode([]byte(c.content))
		assert.ErrorIs(t, err, textfile.ErrNotText, name)
		assert.ErrorContains(t, err, c.line, name)
		assert.ErrorContains(t, err, "save it as UTF-8", name)
	}
}

func TestALatin1CommentIsLeftAsItIs(t *testing.T) {
	const bundle = "friendlyName: Soci\xe9t\xe9\n"
	text, err := textfile.Decode([]byte(bundle))
	require.NoError(t, err)
	assert.Equal(t, bundle, string(text))
}

// TrimMark removes one UTF-8 mark, and no other byte.
func FuzzTrimMark(f *testing.F) {
	for _, seed := range []string{"", "a", "\x00", "\ufeff", "\ufeff\ufeffa", "\ufeff\xff", "\xef\xbb", "\xff\xfe", "\xfe\xff\x00a", "\ufffd"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		want, marked := bytes.CutPrefix(content, []byte("\ufeff"))
		require.Equal(t, want, textfile.TrimMark(content))
		require.Equal(t, marked, textfile.HasMark(content))
	})
}
