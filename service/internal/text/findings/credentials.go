package findings

import (
	"cmp"
	"iter"
	"regexp"
	"slices"
	"strings"
)

// A credentialFormat is one kind of credential. Its pattern is tried only where one of
// its prefixes is found, and its first group is the secret.
type credentialFormat struct {
	name     string
	prefixes []string
	pattern  *regexp.Regexp
	// heuristic marks a secret that has no fixed form, and is known only by its context.
	heuristic bool
}

func tokenFormat(name, pattern string, prefixes ...string) credentialFormat {
	return credentialFormat{name: name, prefixes: prefixes, pattern: regexp.MustCompile(`^(` + pattern + `)`)}
}

func heuristicFormat(name, pattern string, prefixes ...string) credentialFormat {
	return credentialFormat{name, prefixes, regexp.MustCompile(`^` + pattern), true}
}

var credentialFormats = []credentialFormat{
	tokenFormat("a private key", `-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----[\w\s+/=]*`, "-----BEGIN "),
	tokenFormat("an AWS access key", `A[KS]IA[A-Z0-9]{16}\b`, "AKIA", "ASIA"),
	tokenFormat("a GitHub token", `gh[pousr]_[A-Za-z0-9]{30,}|github_pat_\w{40,}`, "gh", "github_pat_"),
	tokenFormat("a GitLab token", `glpat-[\w-]{20,}`, "glpat-"),
	tokenFormat("a Slack token", `xox[abeprs]-[A-Za-z0-9-]{20,}`, "xox"),
	tokenFormat("a Slack webhook", `hooks\.slack\.com/services/T\w+/B\w+/\w{20,}`, "hooks.slack"),
	tokenFormat("a Google API key", `AIza[\w-]{35}`, "AIza"),
	tokenFormat("a Stripe key", `[sr]k_live_[A-Za-z0-9]{20,}`, "sk_live_", "rk_live_"),
	tokenFormat("a model provider's API key", `sk-(?:ant|proj)-[\w-]{30,}|sk-[A-Za-z0-9]{32,}|hf_[A-Za-z0-9]{30,}`, "sk-", "hf_"),
	tokenFormat("a package registry token", `npm_[A-Za-z0-9]{36}|pypi-AgE[\w-]{40,}`, "npm_", "pypi-AgE"),
	tokenFormat("a signed token (JWT)", `eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{16,}`, "eyJ"),
	heuristicFormat("a password in a URL", `://[^\s:/@]{1,64}:([^\s/@]{6,128})@`, "://"),
	heuristicFormat("a bearer token", `Bearer ([\w.~+/=-]{24,})`, "Bearer "),
	heuristicFormat("a password or secret", `\w{3,24}["']?[ \t]{0,8}[:=][ \t]{0,8}["']?([\w+/=!@#%^&*.~-]{12,})`,
		"passw", "Passw", "PASSW", "secret", "Secret", "SECRET", "token", "Token", "TOKEN", "_key", "_KEY", "apikey", "apiKey"),
}

// No credential needs more than this to be recognised.
const maxCredential = 1024

type credential struct {
	*credentialFormat
	start, end int
}

func (c *checker) credentials() {
	position := lines{text: c.text}
	for _, found := range credentialsIn(c.text) {
		severity := Error
		if found.heuristic {
			severity = Warning
		}
		c.add("credential", severity, position.at(found.start),
			"This looks like %s. If it is real, revoke it: Git keeps it even if the proposal is rejected.", found.name)
	}
}

// credentialsIn returns matches in order, and without overlaps.
func credentialsIn(text string) []credential {
	var all []credential
	for i := range credentialFormats {
		all = slices.AppendSeq(all, credentialFormats[i].matches(text))
	}
	slices.SortStableFunc(all, func(a, b credential) int { return cmp.Compare(a.start, b.start) })
	end := 0
	return slices.DeleteFunc(all, func(c credential) bool {
		overlaps := c.start < end
		end = max(end, c.end)
		return overlaps
	})
}

func (s *credentialFormat) matches(text string) iter.Seq[credential] {
	return func(yield func(credential) bool) {
		for _, prefix := range s.prefixes {
			for at := 0; ; {
				i := strings.Index(text[at:], prefix)
				if i < 0 {
					break
				}
				start := at + i
				at = start + len(prefix)
				if !s.heuristic && start > 0 && inToken(text[start-1]) {
					continue
				}
				match := s.pattern.FindStringSubmatchIndex(text[start:min(len(text), start+maxCredential)])
				if match == nil {
					continue
				}
				at = start + match[1]
				found := credential{s, start + match[2], start + match[3]}
				if s.plausible(text[found.start:found.end]) && !yield(found) {
					return
				}
			}
		}
	}
}

func inToken(c byte) bool {
	return c|0x20 >= 'a' && c|0x20 <= 'z' || c >= '0' && c <= '9' || c == '_' || c == '-'
}

var placeholder = regexp.MustCompile(`(?i)example|your|changeme|placeholder|redacted|xxxx|\*\*\*|\.\.\.|[<${]`)

// plausible tells a heuristic match from a word, a variable or a placeholder. A token
// of a fixed form is reported unless it is masked with xxxxxxxx.
func (s *credentialFormat) plausible(secret string) bool {
	if !s.heuristic {
		return strings.HasPrefix(secret, "-----") || !strings.HasSuffix(strings.ToLower(secret), "xxxxxxxx")
	}
	digits := strings.ContainsAny(secret, "0123456789")
	return digits && secret[0] != '/' && strings.Trim(secret, "0123456789") != "" && !placeholder.MatchString(secret)
}

// redact blanks the credentials in text that a message is about to quote.
func redact(text string) string {
	for _, found := range slices.Backward(credentialsIn(text)) {
		text = text[:found.start] + "[credential]" + text[found.end:]
	}
	return text
}
