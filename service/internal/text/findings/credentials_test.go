package findings_test

import (
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	crand "crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/golang-jwt/jwt/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"
	"golang.org/x/text/encoding/unicode"

	"anteroom/service/api"
	"anteroom/service/internal/text/findings"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

const (
	base62  = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
	keyName = "PRIVATE" + " KEY"
)

func randomText(r *rand.Rand, alphabet string, n int) string {
	text := make([]byte, n)
	for i := range text {
		text[i] = alphabet[r.IntN(len(alphabet))]
	}
	return string(text)
}

func armoured(kind string, key []byte, headers map[string]string) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: kind, Headers: headers, Bytes: key}))
}

func signed(claims jwt.MapClaims) string {
	return must(jwt.NewWithClaims(jwt.SigningMethodHS256, claims).SignedString([]byte("a key for tests")))
}

func privateKeys() map[string]string {
	_, small, _ := ed25519.GenerateKey(nil)
	curve := must(ecdsa.GenerateKey(elliptic.P256(), crand.Reader))
	large := must(rsa.GenerateKey(crand.Reader, 2048))
	noise := make([]byte, 400)
	_, _ = crand.Read(noise)
	return map[string]string{
		"PKCS 8":    armoured(keyName, must(x509.MarshalPKCS8PrivateKey(small)), nil),
		"RSA":       armoured("RSA "+keyName, x509.MarshalPKCS1PrivateKey(large), nil),
		"EC":        armoured("EC "+keyName, must(x509.MarshalECPrivateKey(curve)), nil),
		"OpenSSH":   string(pem.EncodeToMemory(must(ssh.MarshalPrivateKey(small, "")))),
		"encrypted": armoured("EC "+keyName, noise[:128], map[string]string{"Proc-Type": "4,ENCRYPTED", "DEK-Info": fmt.Sprintf("AES-128-CBC,%X", noise[:16])}),
		"PGP":       armoured("PGP "+keyName+" BLOCK", append([]byte{0x94, 88}, noise...), map[string]string{"Comment": "https://keys.test/AVeryLongAddressIndeed"}),
	}
}

func tokens(r *rand.Rand) map[string]string {
	return map[string]string{
		"gh" + "p_" + randomText(r, base62, 36):                                                                 "a GitHub token",
		"github" + "_pat_" + randomText(r, base62, 22) + "_" + randomText(r, base62, 59):                        "a GitHub token",
		"anteroom" + "_rt_" + randomText(r, base62+"-_", 100):                                                   "an Anteroom token",
		"gl" + "pat-" + randomText(r, base62+"-_", 20):                                                          "a GitLab token",
		"AK" + "IA" + randomText(r, base62[26:52]+"234567", 16):                                                 "an AWS access key",
		"sk-" + "ant-api03-" + randomText(r, base62+"-_", 93) + "AA":                                            "a model provider's API key",
		"gs" + "k_" + randomText(r, base62, 52):                                                                 "a model provider's API key",
		"xa" + "i-" + randomText(r, base62, 80):                                                                 "a model provider's API key",
		"xox" + "b-2840175-90418256-" + randomText(r, base62, 24):                                               "a Slack token",
		signed(jwt.MapClaims{"iss": "anteroom", "sub": "ada@example.test", "jti": randomText(r, base62, 2000)}): "an Anteroom token",
	}
}

// savings are the ways in which a secret ends up in a file. Each leaves it on its line.
var savings = map[string]func(string) string{
	"as it is": func(s string) string { return s },
	"CRLF":     func(s string) string { return strings.ReplaceAll(s, "\n", "\r\n") },
	"YAML":     func(s string) string { return strings.ReplaceAll(s, "\n", "\n        ") },
	"quote":    func(s string) string { return strings.ReplaceAll(s, "\n", "\n> > ") },
	"comment":  func(s string) string { return strings.ReplaceAll(s, "\n", "\n// ") },
	"strings":  func(s string) string { return strings.ReplaceAll(s, "\n", "\\n\" +\n\t\"") },
	"JSON": func(s string) string {
		return "\n" + strings.ReplaceAll(string(must(json.Marshal(s))), "/", `\/`)
	},
	"one line":     func(s string) string { return "\n" + strings.ReplaceAll(s, "\n", " ") },
	"Latin-1":      func(s string) string { return "caf\xe9" + s },
	"binary":       func(s string) string { return "\x89PNG\x00\x00\xff" + s + "\x00more" },
	"a false mark": func(s string) string { return "\xff\xfe" + s },
	"UTF-16": func(s string) string {
		return must(unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(s))
	},
	"UTF-16 no mark": func(s string) string {
		return must(unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewEncoder().String(s))
	},
}

func gained(before, after string) []findings.Credential {
	return findings.GainedCredentials(findings.File{Path: "notes", Before: []byte(before), After: []byte(after)})
}

func TestSecretsAreFoundHoweverTheyAreSaved(t *testing.T) {
	secrets := tokens(rand.New(rand.NewPCG(1, 2)))
	for _, key := range privateKeys() {
		secrets[key] = "a private key"
	}
	for secret, kind := range secrets {
		for name, save := range savings {
			content := save("Notes\n" + secret + "\n")
			assert.Equal(t, []findings.Credential{{Line: 2, Kind: kind}}, gained("", content), "%.30s, %s", secret, name)
			assert.Empty(t, gained(secret, content), "%.30s was there before, %s", secret, name)
			found := slices.DeleteFunc(added("notes", content), func(f api.Finding) bool { return f.Code != "credential" })
			if assert.Equal(t, "credential:2", summary(found), name) {
				assert.Equal(t, findings.Error, found[0].Severity)
			}
		}
	}
}

func TestKeysWithoutVisibleArmour(t *testing.T) {
	keys, want := privateKeys(), []findings.Credential{{Line: 1, Kind: "a private key"}}
	for _, name := range []string{"PKCS 8", "RSA", "EC"} {
		block, _ := pem.Decode([]byte(keys[name]))
		assert.Equal(t, want, gained("", string(block.Bytes)), name)
		assert.Equal(t, want, gained("", "tls.key: "+base64.StdEncoding.EncodeToString([]byte(keys[name]))), name)
	}
}

func TestAReplacedSecretIsGained(t *testing.T) {
	old := privateKeys()
	for name, key := range privateKeys() {
		assert.Len(t, gained(old[name], key), 1, name)
	}
}

func TestRandomTokensAreNotTakenForPlaceholders(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for range 300 {
		for token, kind := range tokens(r) {
			require.Equal(t, []findings.Credential{{Line: 1, Kind: kind}}, gained("", "password: "+token), token)
		}
	}
}

func TestExamplesAreNotCredentials(t *testing.T) {
	header, footer := "-----BEGIN RSA "+keyName+"-----", "-----END RSA "+keyName+"-----"
	key := strings.Split(privateKeys()["RSA"], "\n")
	for _, text := range []string{
		"AK" + "IAIOSFODNN7EXAMPLE", "https://files.test/a?X-Amz-Credential=" + awsKey + "%2F2026",
		"gh" + "p_" + strings.Repeat("x", 36), "gh" + "p_" + strings.Repeat("0", 36), "gh" + "p_" + base62[:36],
		"gh" + "p_YourTokenGoesHereAndIsQuiteLongToo", "xox" + "b-1234567890-1234567890-k3JdP0qLm2Zx",
		"sk-" + "ant-api03-put-the-key-from-the-console-here", "sk-" + "ant-api03-k3JdP0qLm2ZxR8vB5nW1cY7t...",
		"AI" + "zaSyA1B2C3D4E5F6G7H8I9J0K1L2M3N4O5P6Q", "Culture=neutral, PublicKeyToken=" + "b03f5f7f11d50a3a",
		header, "A key starts with `" + header + "` and ends with `" + footer + "`.",
		header + "\n...\n" + footer, header + "\n<base64 of the key>\n" + footer,
		header + "\n" + key[1] + "\n" + key[2] + "\n" + footer,
		header + "\n" + key[1] + "\n...\n" + strings.Join(key[3:], "\n"),
		header + "\n" + key[1][:8] + strings.Repeat("x", 2000) + "\n" + footer,
		signed(jwt.MapClaims{"sub": "1234567890", "name": "John Doe"}),
		"token = lexer.next_token2()", "max_tokens: 100000000000", "secret_name: prod-db-2024-primary",
	} {
		assert.Empty(t, gained("", text), text)
		assert.Empty(t, added("notes", text), text)
	}
}

func TestAGuessIsAWarningAndRefusesNothing(t *testing.T) {
	for _, text := range []string{"password: h4rd2guess-phrase", signed(jwt.MapClaims{"sub": "ada"})} {
		assert.Empty(t, gained("", text))
		if found := added("notes", text); assert.Len(t, found, 1) {
			assert.Equal(t, findings.Warning, found[0].Severity)
		}
	}
}

func TestNoPartOfAKeyIsQuoted(t *testing.T) {
	key := privateKeys()["RSA"]
	assert.NotContains(t, fmt.Sprint(added(doc, "<!-- our key "+key+" -->")), strings.Split(key, "\n")[1][:12])
}
