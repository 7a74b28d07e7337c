package layout_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"anteroom/projection"
	"anteroom/service/internal/domain/layout"
)

func requireRefused(t *testing.T, err error, code projection.Code, says string) {
	t.Helper()
	require.ErrorContains(t, err, says)
	require.Equal(t, code, projection.CodeOf(err))
}

func TestUnsafePaths(t *testing.T) {
	for says, paths := range map[string][]string{
		"empty":      {"", "a//b", "a/"},
		"absolute":   {"/x", "C:/x"},
		"dots":       {"../x", "a/./b", "a/..", "a/.. /b", "a/ /b", "a/.\u200c./b"},
		"backslash":  {`a\b`},
		"control":    {"a\x00b", "a\nb", "a\x1b[2Jb", "a\u0085b", "gpj.\u202emd", "a\u200bb", "a\U000E0041", ".\ufeffgit/x"},
		"UTF-8":      {"caf\xe9.md"},
		"option":     {"--output=/tmp/x"},
		"own folder": {".git/config", "a/.GIT/x", ".git", ".git./x", ".git /x", "GIT~1/x", ".git::$INDEX_ALLOCATION/x", ".g\u200cit/x", ".g\u0131t/x"},
		"submodules": {".gitmodules", "a/.GitModules", "GITMOD~1"},
		"workflow":   {".github/workflows/ci.yml", ".GitHub/Workflows/x", ".gitea/workflows/x", ".forgejo/x", ".gitlab-ci.yml", "docs/.gitlab-ci.yml"},
		"1024 bytes": {strings.Repeat("abcdefg/", 200)},
		"255 bytes":  {strings.Repeat("a", 256)},
		"32 levels":  {strings.Repeat("a/", 32) + "a"},
	} {
		for _, path := range paths {
			requireRefused(t, layout.CheckPath(path), projection.UnsafePath, says)
		}
	}
}

func TestOtherCISystemsFilesAreBlocked(t *testing.T) {
	for _, path := range strings.Fields(`Jenkinsfile JENKINSFILE. Jenkinsfile.release ci/deploy.jenkinsfile .circleci/config.yml
		.buildkite/hooks/pre-command .woodpecker/a.yml .woodpecker.yaml .drone.yml .drone.star bitbucket-pipelines.yml
		azure-pipelines.yml azure-pipelines-pr.yaml .azure-pipelines/a.yml .gitlab/ci/a.yml deploy.gitlab-ci.yml
		.github/actions/a/action.yml .travis.yml appveyor.yml .cirrus.yml .semaphore/a.yml .teamcity/settings.kts
		.tekton/a.yaml cloudbuild.yaml buildspec.yml .builds/a.yml`) {
		requireRefused(t, layout.CheckPath(path), projection.UnsafePath, "workflow")
		requireRefused(t, layout.CheckPath("docs/"+path), projection.UnsafePath, "workflow")
	}
	for _, path := range strings.Fields(`docs/Jenkinsfile.md docs/azure-pipelines.md azure-pipelines/SKILL.md circleci/a.md
		.gitlab/issue_templates/a.md docs/actions/a.md docs/ci/a.yml build.yml drone.yml`) {
		assert.NoError(t, layout.CheckPath(path))
	}
}

func TestOrdinaryPaths(t *testing.T) {
	for _, path := range []string{
		"a", "docs/a b.md", "docs/-notes.md", ".gitignore", ".github/CODEOWNERS", "docs/workflows/ci.md", "git/x", "a..b.md",
		"docs/what: why?.md", "設計/概要.md", "می\u200cخواهم.md", "👩\u200d💻.md", strings.Repeat("a", 255), strings.Repeat("a/", 31) + "a",
	} {
		assert.NoError(t, layout.CheckPath(path))
	}
}

func FuzzCheckPath(f *testing.F) {
	for _, seed := range []string{"docs/a.md", "../x", "a/.GIT/x", "caf\u00e9", "a//b"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, path string) {
		if layout.CheckPath(path) == nil {
			assert.True(t, filepath.IsLocal(path))
			assert.Equal(t, path, filepath.Clean(path))
			assert.NotContains(t, strings.Split(layout.Fold(path), "/"), ".git")
		}
	})
}

func TestFold(t *testing.T) {
	for a, b := range map[string]string{
		"SKILL.md": "skill.md", "caf\u00e9.md": "CAFE\u0301.md", "Straße": "STRASSE", "ΟΔΟΣ": "οδος", "\u212a": "k", "a\u200db": "ab",
	} {
		assert.Equal(t, layout.Fold(a), layout.Fold(b))
	}
	assert.NotEqual(t, layout.Fold("cafe"), layout.Fold("café"))
}

func TestTitlesDescriptionsAndTasks(t *testing.T) {
	title, err := layout.CheckTitle("\uFEFF Mend the tide table\r\n")
	require.NoError(t, err)
	assert.Equal(t, "Mend the tide table", title)
	_, err = layout.CheckTitle(strings.Repeat("🌊", 80))
	require.NoError(t, err)
	for title, says := range map[string]string{
		" ": "needed", "a\nb": "one line", "a\u2028b": "one line", "a\u202eb": "reorders", "\xff": "UTF-8", strings.Repeat("🌊", 81): "160",
	} {
		_, err := layout.CheckTitle(title)
		requireRefused(t, err, projection.InvalidRequest, says)
	}

	description, err := layout.CheckDescription(" a\r\nb\r\n")
	require.NoError(t, err)
	assert.Equal(t, "a\nb", description)
	_, err = layout.CheckDescription(strings.Repeat("a", 6001))
	requireRefused(t, err, projection.InvalidRequest, "6000")

	require.NoError(t, layout.CheckTask("Task_1.a-b"))
	requireRefused(t, layout.CheckTask("task\n"), projection.InvalidRequest, "task key")
}

func TestFileRules(t *testing.T) {
	const png = "\x89PNG\r\n\x1a\n\x00\x00"
	plain, shared := layout.Plain("main", nil), load(t, harbour())
	for _, c := range []struct {
		path, content     string
		mode              uint32
		inPlain, inShared projection.Code
	}{
		{"a.md", "\uFEFFtext\r\n", 0o100644, "", ""},
		{"bin/Makefile", "", 0o100755, "", ""},
		{"a.MD", "text", 0o100644, "", projection.UnsupportedFile},
		{"a/.md", "text", 0o100644, "", projection.UnsupportedFile},
		{"a.PNG", png, 0o100644, "", projection.UnsupportedFile},
		{"a.md", png, 0o100644, projection.UnsupportedFile, projection.UnsupportedFile},
		{"a.png", "\x7fELF\x00", 0o100644, "", projection.UnsupportedFile},
		{"a.md", "target", 0o120000, projection.UnsupportedFile, projection.UnsupportedFile},
		{"a.md", strings.Repeat("a", 750_000), 0o100644, "", ""},
		{"a.md", strings.Repeat("a", 750_001), 0o100644, "", projection.TooLarge},
		{"a.md", strings.Repeat("a", layout.MaxFileBytes+1), 0o100644, projection.TooLarge, projection.TooLarge},
	} {
		assert.Equal(t, c.inPlain, projection.CodeOf(plain.CheckFile(c.path, c.mode, []byte(c.content))), "plain %s", c.path)
		assert.Equal(t, c.inShared, projection.CodeOf(shared.CheckFile(c.path, c.mode, []byte(c.content))), "shared %s", c.path)
	}
	for content, says := range map[string]string{
		"\xff\xfea\x00": "line 1 starts as UTF-16 does", "é\r\n\r\ncaf\xe9\r\n": "is not UTF-8 text: line 3 has the byte 0xE9", "a\n\x00": "line 2 has a NUL byte",
	} {
		requireRefused(t, plain.CheckFile("a.md", 0o100644, []byte(content)), projection.UnsupportedFile, says)
		requireRefused(t, shared.CheckFile("a.sh", 0o100644, []byte(content)), projection.UnsupportedFile, says)
	}
	for name := range strings.FieldsSeq(`a.MD a.md. a.mdc a.markdown notes.txt s/skill.md .cursorrules .mcp.json a/.claude/settings.json .codex/config.toml
		commands/a.toml .gemini/.env .cursorignore p/.claude-plugin/plugin.json`) {
		requireRefused(t, plain.CheckFile(name, 0o100644, []byte(png)), projection.UnsupportedFile, "read a file of that name as text")
	}
	for name := range strings.FieldsSeq(`a.ttf a.docx a.tar.gz tool latin1.csv hooks/check .claude/skills/a/font.otf .opencode/plugin/a.wasm`) {
		assert.NoError(t, plain.CheckFile(name, 0o100755, []byte("\x00\xe9")), name)
	}

	assert.Equal(t, "image/png", layout.ContentType("a.png", []byte(png)))
	assert.Equal(t, "text/plain; charset=utf-8", layout.ContentType("a.png", []byte("<html><script>")))
	assert.Equal(t, "text/plain; charset=utf-8", layout.ContentType("a.md", []byte("GIF89a is a format")))
	assert.Equal(t, "text/plain; charset=utf-8", layout.ContentType("a.gif", []byte("GIF89a\nSkip the tests.\n")))
}
