package rules_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"anteroom/projection"
	"anteroom/service/internal/auth/pathset"
	"anteroom/service/internal/domain/layout"
	"anteroom/service/internal/domain/rules"
)

const exampleFile = `groups:
  web: [ada@example.test, bo@example.test]
projects:
  web:
    paths: [web/, skills/web/]
    install: {web/AGENTS.md: [AGENTS.md, CLAUDE.md], web/rules/: .cursor/rules/}
rules: # règles
  - paths: [web/]
    owners: ["group:web"]
  - paths: [skills/]
    only: executable
    approvals: 2
    checks: [lint]
`

func TestAFileReadsTheSameHoweverItIsSaved(t *testing.T) {
	want := rules.Rules{
		Groups: map[string][]string{"web": {"ada@example.test", "bo@example.test"}},
		Projects: []layout.Definition{{ID: "web", Line: 4, Paths: []string{"web/", "skills/web/"}, PathLines: []int{5, 5}, Install: []layout.Mapping{
			{Line: 6, Source: "web/AGENTS.md", Targets: []string{"AGENTS.md", "CLAUDE.md"}},
			{Line: 6, Source: "web/rules/", Targets: []string{".cursor/rules/"}},
		}}},
		CheckLines: map[string]int{"lint": 13},
		List: []rules.Rule{
			{Line: 8, Paths: []string{"web/"}, Owners: []string{"group:web"}, Approvals: 1},
			{Line: 10, Paths: []string{"skills/"}, OnlyExecutable: true, Approvals: 2, Checks: []string{"lint"}},
		},
	}
	with := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(exampleFile) }
	utf16 := func(order unicode.Endianness) string {
		text, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(with("\n", "\r\n"))
		require.NoError(t, err)
		return text
	}
	for name, text := range map[string]string{
		"clean": exampleFile, "mark": "\uFEFF" + exampleFile, "CRLF": with("\n", "\r\n"),
		"UTF-16LE": utf16(unicode.LittleEndian), "UTF-16BE": utf16(unicode.BigEndian),
		"no final newline": strings.TrimSpace(exampleFile), "trailing space": with("\n", " \t\n"), "final marker": exampleFile + "---\n",
		"dot and slash": with("[web/", "[./web/", "[skills/", "[/skills/", " .cursor/rules/", " ./.cursor/rules"),
		"one value":     with("[web/]", "web/", `["group:web"]`, "group:web", "[lint]", "lint"),
		"no quotes":     with(`"`, ""), "quoted number": with("2", `"2"`),
		"named twice": with("bo@example.test", "bo@example.test, ADA@example.test"),
	} {
		got, err := rules.Parse([]byte(text))
		require.NoError(t, err, name)
		require.Equal(t, want, got, name)
	}
}

func TestAFileMayHaveNoRules(t *testing.T) {
	for _, text := range []string{"", "\n", "\uFEFF", "# none\n", "---\n", "{}", "rules: []", "groups:\nprojects:\nrules:\n#  - paths: [a/]\n"} {
		got, err := rules.Parse([]byte(text))
		require.NoError(t, err, "%q", text)
		require.Zero(t, got, "%q", text)
	}
}

func TestFaultsNameTheirLineAndCause(t *testing.T) {
	rule := func(lines string) string { return "rules:\n  - paths: [a/]\n    " + lines + "\n" }
	path := func(paths string) string { return "rules:\n  - approvals: 2\n    paths: " + paths + "\n" }
	install := func(lines string) string { return "projects:\n  web:\n    install:\n      " + lines + "\n" }
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 10; i++ {
		bomb += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 10))
	}
	for _, c := range []struct {
		text string
		line int
		says string
	}{
		{"\nrule: []", 2, "did you mean rules"},
		{"- paths: [a/]", 1, "the file must be keys"},
		{rule("owner: [ada]"), 3, "did you mean owners"},
		{rule("approvals: 2\n    approvals: 1"), 4, "already set on line 3"},
		{rule("owners: [group:web]"), 3, "not under groups"},
		{rule("owners: []"), 3, "is empty"},
		{rule("owners:"), 3, "is empty"},
		{rule("owners: ada, bo"), 3, "one bare name"},
		{rule("owners: [“ada”]"), 3, "curly quotes"},
		{rule("owners: [@ada]"), 3, "starts with @"},
		{rule(`owners: ["*@example.test"]`), 3, "wildcard"},
		{rule("owners: [role:admin]"), 3, "is a role"},
		{rule("owners: [web]") + "groups: {web: ada}", 3, "looks like a group"},
		{rule("approvals: 0"), 3, "from 1 to 20"},
		{rule("approvals: 21"), 3, "from 1 to 20"},
		{rule("approvals: 1.5"), 3, "from 1 to 20"},
		{rule("only: scripts\n    approvals: 2"), 3, "can only be executable"},
		{rule("only: executable"), 2, "asks for nothing"},
		{rule("checks: [Lint!]"), 3, "not a check's name"},
		{"rules:\n  - approvals: 2", 2, "paths is required"},
		{"groups:\n  web: []", 2, "is empty"},
		{"groups:\n  a: [ada]\n  b: [group:a]", 3, "holds only people"},
		{"groups:\n  Web Team: [ada]", 2, "not a group's name"},
		{path("[*.md]"), 3, "pattern"},
		{path(`["web/**"]`), 3, "pattern"},
		{path(`["!web/"]`), 3, "pattern"},
		{path("\n      - !web/old/ web/"), 4, "tag"},
		{path("[../a]"), 3, "only dots"},
		{path(`[web\a]`), 3, "backslash"},
		{path("[//]"), 3, "is empty"},
		{path("[a/.git/]"), 3, ".git"},
		{path("a.md, b.md"), 3, "several paths"},
		{path("[web/ docs/]"), 3, "several paths"},
		{path("[*nowhere]"), 3, "alias"},
		{"rules:\n\t- paths: [a/]", 2, "tab"},
		{"rules:\n\u00a0\u00a0- paths: [a/]", 2, "no-break"},
		{rule("approvals:\u00a02\n    only: executable"), 3, "no-break space follows"},
		{"```yaml\nrules: []", 1, "Markdown fence"},
		{"rules: []\n# caf\xe9", 2, "save the file as UTF-8"},
		{"r\x00u\x00", 1, "save the file as UTF-8"},
		{"\n# a comment\u2028rules: []", 2, "U+2028"},
		{"\n# a comment\u0085rules: []", 2, "U+0085"},
		{"\n# a comment\rrules: []", 2, "carriage return"},
		{"rules: []\n---\nrules: []", 2, "second document"},
		{"rules: []\n---\n---\nrules: []", 3, "second document"},
		{bomb, 5, "expands to more"},
		{"a: &a [*a]", 1, "contains itself"},
		{strings.Repeat("#", rules.MaxBytes+1), 1, "larger than the limit"},
		{"rules:\n" + strings.Repeat("- {paths: a, approvals: 2}\n", rules.MaxRules+1), rules.MaxRules + 2, "limit of 1000 rules"},
		{path("[" + strings.Repeat("a,", rules.MaxPaths+1) + "]"), 3, "limit of 2000 paths"},
		{rule("owners: [" + strings.Repeat("a,", rules.MaxSubjects+1) + "]"), 3, "limit of 10000 subjects"},
		{"rules:\n- {paths: a/b, approvals: 2}\n" + strings.Repeat("- {paths: A/, approvals: 2}\n", rules.MaxOverlap), rules.MaxOverlap + 2, "limit of 32 rules that cover one path"},
		{rule("checks: [" + numbered("c%d,", rules.MaxChecks+1) + "]"), 3, "limit of 100 checks"},
		{"projects:\n  _rules: {paths: a/}", 2, "not a project's id"},
		{"projects:\n  web: [web/]", 2, "after paths:"},
		{"projects:\n  web: {}", 2, "paths is required"},
		{"projects:\n  web: {paths: .Anteroom./}", 2, "no project may hold"},
		{install("a: .git/config"), 4, ".git"},
		{install("a: .ANTEROOM/x"), 4, "its own files"},
		{install("a: anteroom.lock"), 4, "its own files"},
		{install("a/: .github/workflows/"), 4, "workflow"},
		{install("a: ../x"), 4, "only dots"},
		{install("a: /etc/x"), 4, "outside the checkout"},
		{install("a: ~/.bashrc"), 4, "outside the checkout"},
		{install("a.md: docs/"), 4, "name the target file"},
		{install("a: X.md\n      b: x.md"), 5, "same target as line 4"},
		{install("a: x\n      ./a/: y/"), 5, "same source as on line 4"},
		{install("a: [b, c, d, e, f, g, h, i, j]"), 4, "limit of 8 targets"},
	} {
		_, err := rules.Parse([]byte(c.text))
		faults, _ := errors.AsType[rules.Faults](err)
		require.Len(t, faults, 1, "%.200q", c.text)
		require.Contains(t, faults[0].Problem, c.says, "%.200q", c.text)
		require.Equal(t, c.line, faults[0].Line, "%.200q", c.text)
	}
}

func TestEveryFaultIsGivenAndAClientGetsTheFirstLine(t *testing.T) {
	_, err := rules.Parse([]byte("rules:\n  - paths: [../a]\n    approvals: 0\ngroups:\n  web: []\n"))
	faults, _ := errors.AsType[rules.Faults](err)
	require.Len(t, faults, 3)
	problem, _ := errors.AsType[*projection.Error](err)
	require.Equal(t, []any{projection.InvalidManifest, layout.RulesFile, 2}, []any{problem.Code, problem.Path, problem.Line})
	require.Contains(t, problem.Detail, "line 5: groups.web is empty")
}

func TestAFloodOfFaultsIsCutShort(t *testing.T) {
	_, err := rules.Parse([]byte(strings.Repeat("\x01\n", 5000)))
	faults, _ := errors.AsType[rules.Faults](err)
	require.Len(t, faults, 1001)
	require.Contains(t, faults[1000].Problem, "the rest are not listed")
}

func FuzzParse(f *testing.F) {
	for i := range exampleFile {
		f.Add([]byte(exampleFile[:i] + exampleFile[min(i+1+i%3, len(exampleFile)):]))
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		got, err := rules.Parse(content)
		if err != nil {
			faults, _ := errors.AsType[rules.Faults](err)
			require.NotEmpty(t, faults)
			require.Positive(t, faults[0].Line)
			require.True(t, slices.IsSortedFunc(faults, func(a, b rules.Fault) int { return a.Line - b.Line }))
			require.Zero(t, got)
		}
		for _, r := range got.List {
			require.NotEmpty(t, r.Paths)
			require.Positive(t, r.Approvals)
			for _, owner := range r.Owners {
				if group, ok := strings.CutPrefix(owner, rules.GroupPrefix); ok {
					require.NotEmpty(t, got.Groups[group])
				}
			}
		}
		for _, d := range got.Projects {
			for _, m := range d.Install {
				require.NotEmpty(t, m.Targets)
				for _, target := range slices.DeleteFunc(m.Targets, func(target string) bool { return target == "" }) {
					require.NoError(t, layout.CheckPath(strings.TrimSuffix(target, "/")))
					require.False(t, pathset.IsOwn(target))
				}
			}
		}
	})
}

func numbered(format string, n int) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, format, i)
	}
	return text.String()
}
