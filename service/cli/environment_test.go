package cli

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestATokenFileAsPeopleSaveIt(t *testing.T) {
	path := filepath.Join(t.TempDir(), "misplaced-token")
	read := func(content string) (string, error) {
		require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
		return readSecret("--token-file", path)
	}
	for _, content := range []string{"ab", "\ufeffab\r\n", "\xff\xfea\x00b\x00\r\x00\n\x00"} {
		token, err := read(content)
		require.NoError(t, err)
		require.Equal(t, "ab", token)
	}
	_, err := read("a\x00b\x00")
	require.ErrorContains(t, err, "the file of --token-file is not text: line 1 ")
	require.NotContains(t, err.Error(), "misplaced-token")
}
