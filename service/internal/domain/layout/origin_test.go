package layout

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

var someOrigin = Origin{URL: "https://example.test/a/skills.git", Folder: "skills/pdf", Ref: "release/v1.2", Commit: strings.Repeat("a1", 20)}

func TestAnOriginIsReadHoweverItWasSaved(t *testing.T) {
	t.Parallel()
	clean := string(someOrigin.Bytes())
	wide := "\xff\xfe" + strings.Join(strings.Split(clean, ""), "\x00") + "\x00"
	for _, saved := range []string{clean, "\uFEFF" + clean, strings.ReplaceAll(clean, "\n", "\r\n"), wide} {
		read, err := ParseOrigin([]byte(saved))
		require.NoError(t, err)
		require.Equal(t, someOrigin, read)
	}
}

func TestAMalformedOriginIsRefusedWithItsCause(t *testing.T) {
	t.Parallel()
	clean := string(someOrigin.Bytes())
	with := func(old, replacement string) string { return strings.Replace(clean, old, replacement, 1) }
	for content, cause := range map[string]string{
		"":     "not JSON",
		"null": "url is missing",
		"[]":   "must be an object",
		clean + strings.Repeat(" ", MaxOriginBytes): "larger than",
		clean + clean:                        "not JSON at line 7",
		with(`"ref"`, `"url"`):               "duplicate",
		with(`"ref"`, `"Ref"`):               "only the strings",
		with("skills/pdf", "../pdf"):         "the folder has a segment",
		with("release/v1.2", "--all"):        "the ref",
		with("release/v1.2", "a:refs/x"):     "the ref",
		with("release/v1.2", "main@{1}"):     "the ref",
		with(someOrigin.Commit, "a1a1a1a1a"): "the commit",
	} {
		_, err := ParseOrigin([]byte(content))
		require.ErrorContains(t, err, cause, content)
	}
}

func TestWhichAddressesAnOriginMayHave(t *testing.T) {
	t.Parallel()
	for address, local := range map[string]bool{
		"https://example.test/a.git": false, "http://[::1]:3000/a": false, "ssh://git@example.test:22/~a/b": false,
		"git://example.test/a": false, "git@example.test:a/b.git": false, "work:/srv/a": false,
		"/srv/my skills": true, "file:///srv/a": true, `C:\skills`: true, "C:/skills": true,
	} {
		require.NoError(t, CheckOriginURL(address), address)
		require.Equal(t, local, Origin{URL: address}.IsLocal(), address)
	}
	for _, address := range []string{
		"ext::secret", "fd::3", "helper::https://example.test/secret", "secret://example.test/a", "--upload-pack=secret", "-secret:a",
		"ssh://-secret/a", "ssh://-secret@example.test/a", "ssh://%2dsecret/a", "example.test:-secret", "../secret", "secret", "file://secret/a",
		"https://secret@example.test/a", "https://a:secret@example.test/a", "ssh://a:secret@example.test/a", "a:secret@example.test/a",
		"https://a:1/secret@example.test/a", "https://example.test/a?token=secret", "https://example.test/\nsecret", "/srv/\u202esecret",
	} {
		err := CheckOriginURL(address)
		require.Error(t, err, address)
		require.NotContains(t, err.Error(), "secret")
	}
}
