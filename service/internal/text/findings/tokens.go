package findings

import (
	"encoding/base64"
	"regexp"
	"slices"
	"strings"
)

// A tokenFormat is one kind of token. Its pattern is tried only right after one of its
// prefixes, and its first group is the part that should be random.
type tokenFormat struct {
	kind     string
	prefixes []string
	pattern  *regexp.Regexp
	// guess marks a secret that has no fixed form, and is known only by its context.
	guess bool
}

func issued(kind, pattern string, prefixes ...string) tokenFormat {
	return tokenFormat{kind, prefixes, regexp.MustCompile(`^` + pattern), false}
}

func guessed(kind, pattern string, prefixes ...string) tokenFormat {
	return tokenFormat{kind, prefixes, regexp.MustCompile(`^` + pattern), true}
}

var tokenFormats = []tokenFormat{
	issued(privateKey, `([0-9A-Z]{58})`, "AGE-SECRET-KEY-1"),
	issued(privateKey, `\d{1,3}\s{1,64}([A-Za-z0-9+/]{40,})`, "Private-Lines: "),        // PuTTY
	issued("an Anteroom token", `[\w-]{57}([\w-]{43})`, "anteroom_at_", "anteroom_rt_"), // only the signature is random
	issued("an AWS access key", `([A-Z0-9]{16})\b`, "AKIA", "ASIA"),
	issued("a GitHub token", `([A-Za-z0-9]{30,})`, "ghp_", "gho_", "ghu_", "ghs_", "ghr_"),
	issued("a GitHub token", `(\w{40,})`, "github_pat_"),
	issued("a GitLab token", `([\w-]{20,})`, "glpat-", "gldt-", "glrt-", "glptt-"),
	issued("a Slack token", `([A-Za-z0-9-]{20,})`, "xoxa-", "xoxb-", "xoxe-", "xoxp-", "xoxr-", "xoxs-", "xapp-1-"),
	issued("a Slack webhook", `T\w+/B\w+/(\w{20,})`, "hooks.slack.com/services/"),
	issued("a Google API key", `([\w-]{35})(?:[^\w-]|$)`, "AIza"),
	issued("a Google client secret", `([\w-]{28})`, "GOCSPX-"),
	issued("a Stripe key", `([A-Za-z0-9]{20,})`, "sk_live_", "rk_live_"),
	issued("a model provider's API key", `([\w-]{30,})`, "sk-ant-", "sk-proj-", "sk-svcacct-", "sk-admin-", "sk-or-v1-"),
	issued("a model provider's API key", `([A-Za-z0-9]{30,})`, "sk-", "hf_"),
	issued("a model provider's API key", `([A-Za-z0-9]{50,})`, "gsk_", "xai-"),
	issued("a package registry token", `([A-Za-z0-9]{36})`, "npm_"),
	issued("a package registry token", `([\w-]{40,})`, "pypi-AgE", "rubygems_"),
	issued("a Docker Hub token", `([\w-]{27,})`, "dckr_pat_"),
	issued("a DigitalOcean token", `([0-9a-f]{64})`, "dop_v1_"),
	issued("a SendGrid key", `([\w-]{22}\.[\w-]{43})`, "SG."),
	guessed("a password in a URL", `[^\s:/@]{1,64}:([^\s/@]{6,128})@`, "://"),
	guessed("a bearer token", `([\w.~+/=-]{24,})`, "Bearer "),
	guessed("a password or secret", `(?:ord|ORD|d|D|_key|Key)?["']?[ \t]{0,8}[:=][ \t]{0,8}["']?([\w+/=!@#%^&*.~-]{12,}[(\[]?)`,
		"passw", "Passw", "PASSW", "secret", "Secret", "SECRET", "token", "Token", "TOKEN",
		"_KEY", "api_key", "apikey", "apiKey", "api-key", "access_key", "private_key", "signing_key", "encryption_key"),
}

// No token needs more than this to be recognised.
const maxToken = 512

// A prefix is one way in which a format's tokens start.
type prefix struct {
	text   string
	format *tokenFormat
}

// prefixes are in the order of tokenFormats. startsPrefix has a bit for the first two bytes of each.
var prefixes, startsPrefix = func() (all []prefix, starts *[1 << 16 / 64]uint64) {
	starts = new([1 << 16 / 64]uint64)
	for i, f := range tokenFormats {
		for _, text := range f.prefixes {
			pair := uint16(text[0])<<8 | uint16(text[1])
			starts[pair/64] |= 1 << (pair % 64)
			all = append(all, prefix{text, &tokenFormats[i]})
		}
	}
	return all, starts
}()

var prefixesByFirstByte = func() (by [256][]int) {
	for i, p := range prefixes {
		by[p.text[0]] = append(by[p.text[0]], i)
	}
	return by
}()

// prefixesIn returns those that text has, from one pass over it. Most texts have none.
func prefixesIn(text string) (found []prefix) {
	has := make([]bool, len(prefixes))
	var pair uint16
	for at := range len(text) {
		if pair = pair<<8 | uint16(text[at]); startsPrefix[pair/64]&(1<<(pair%64)) != 0 {
			for _, i := range prefixesByFirstByte[text[at-1]] {
				has[i] = has[i] || strings.HasPrefix(text[at-1:], prefixes[i].text)
			}
		}
	}
	for i, p := range prefixes {
		if has[i] {
			found = append(found, p)
		}
	}
	return found
}

func (f *tokenFormat) appendMatches(found []secret, text, prefix string) []secret {
	// A short or plain prefix also turns up inside words and base64.
	anywhere := f.guess || len(prefix) > 3 && strings.ContainsAny(prefix, "_-")
	end := 0
	for start := range offsets(text, prefix) {
		if start < end || !anywhere && insideWord(text[:start]) {
			continue
		}
		from := start + len(prefix)
		match := f.pattern.FindStringSubmatchIndex(text[from:min(len(text), from+maxToken)])
		if match == nil {
			continue
		}
		end = from + match[3]
		s := secret{Credential: Credential{Kind: f.kind}, start: start, end: end, value: text[from+match[2] : end], guess: f.guess}
		if f.guess {
			s.start, s.example = from+match[2], !likePassword(s.value) || strings.HasSuffix(text[:start], "PublicKey") // .NET's PublicKeyToken
		} else {
			s.example = isPlaceholder(s.value) || len(s.value) < 36 && startsWithEllipsis(text[end:]) || namesSigner(text[:start])
		}
		found = append(found, s)
	}
	return found
}

// insideWord reports whether text ends in a letter or digit that is no part of an escape.
func insideWord(text string) bool {
	n := len(text)
	return n > 0 && isAlphanumeric(text[n-1]) && (n < 2 || text[n-2] != '\\') && (n < 3 || text[n-3] != '%')
}

// namesSigner reports whether an AWS key's id comes next as part of a signed address, which is made to be shared.
func namesSigner(before string) bool {
	return strings.HasSuffix(before, "X-Amz-Credential=") || strings.HasSuffix(before, "AWSAccessKeyId=")
}

// placeholderWords count in lower case, in capitals or with one capital: in mixed case
// a short word turns up in real tokens by chance.
var placeholderWords = func() (all []string) {
	for _, word := range strings.Fields("example sample your change placeholder redacted replace dummy fake insert secret token xxxx abc123 deadbeef") {
		all = append(all, word, strings.ToUpper(word), strings.ToUpper(word[:1])+word[1:])
	}
	return append(all, "16C7e42F292c", "1B4a2e778383") // in the tokens that GitHub's manual shows
}()

var wordsOnly = regexp.MustCompile(`^(?:(?:[A-Z]?[a-z]+\d{0,2}|[A-Z]+\d{0,2}|\d+)(?:[-_.]+|$)){3,}$`)

// isPlaceholder reports whether a person made the value up: it has a telling word, is all
// words, or has a stretch such as 0000000, abcdefg or a1b2c3d4e5f6g.
func isPlaceholder(value string) bool {
	return hasStretch(value, 1, 0) || hasStretch(value, 1, 1) || hasStretch(value, 2, 1) || wordsOnly.MatchString(value) ||
		slices.ContainsFunc(placeholderWords, func(word string) bool { return strings.Contains(value, word) })
}

// hasStretch looks for seven characters, each stride after the last and greater by rise, in either case.
func hasStretch(value string, stride int, rise byte) bool {
	const stretch = 7
	for first := range stride {
		for i, n := first+stride, 1; i < len(value); i += stride {
			if n++; value[i]&^0x20-value[i-stride]&^0x20 != rise {
				n = 1
			} else if n == stretch {
				return true
			}
		}
	}
	return false
}

var notPassword = regexp.MustCompile(`(?i)passw|\*\*\*|\.\.\.|[<${(\[]|^/|^[\d_.-]+$|^[a-z_]\w*(\.[a-z_]\w*)+$`)

// likePassword tells a guessed secret from a word, a number, a path, code or a placeholder.
func likePassword(value string) bool {
	return strings.ContainsAny(value, "0123456789") && !notPassword.MatchString(value) && !isPlaceholder(value)
}

var exampleClaims = regexp.MustCompile(`(?i)example|john doe|jane doe|1234567890`)

// appendSignedTokens finds JWTs. Manuals are full of spent ones, so only Anteroom's own are sure.
func appendSignedTokens(found []secret, text string) []secret {
	const minSignature = 43 // HMAC-SHA256
	const minFragment = 16  // two openings, and next to nothing else
	end := 0
	for start := range offsets(text, "eyJ") {
		if start < end {
			continue
		}
		if end = span(text, start, "_-"); !strings.HasPrefix(text[end:], ".eyJ") {
			continue
		}
		from := end + 1
		end = span(text, from, "_-")
		claims, _ := base64.RawURLEncoding.DecodeString(text[from:end]) // what decodes is enough
		signature := ""
		if strings.HasPrefix(text[end:], ".") {
			signature = text[end+1 : span(text, end+1, "_-")]
			end += 1 + len(signature)
		}
		if end-start < minFragment {
			continue
		}
		s := secret{Credential: Credential{Kind: "an Anteroom token"}, start: start, end: end, value: text[start:end]}
		s.example = len(signature) < minSignature || isPlaceholder(signature)
		if !strings.Contains(string(claims), `"iss":"anteroom"`) {
			s.Kind, s.guess, s.example = "a signed token (JWT)", !s.example, s.example || exampleClaims.Match(claims)
		}
		found = append(found, s)
	}
	return found
}
