//go:build linux || darwin

package config_test

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"anteroom/config"
)

func crlf(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") }

// savings are the ways in which editors and shells write the same text.
var savings = map[string]func(string) string{
	"as it is":         func(s string) string { return s },
	"byte order mark":  func(s string) string { return "\ufeff" + s },
	"CRLF":             crlf,
	"Notepad":          func(s string) string { return "\ufeff" + crlf(s) },
	"no final newline": strings.TrimSpace,
	"blank lines":      func(s string) string { return "\n" + s + "\n\n" },
	"PowerShell": func(s string) string {
		return must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf(s)))
	},
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	for name, save := range savings {
		t.Run(name, func(t *testing.T) {
			s := newSetup(t).set(withTLS).write("human", humanSecret+"\n").write("token", forgeToken+"\n")
			s.tenants(repositoryWith(httpsRemote + tokenCredential + "ca_file: $D/cert.pem}, {id: b, remote: ssh://a.test/b, credential: {" + sshFiles + "}"))
			s.write("env", strings.Join(s.environ(), "\n")+"\n")
			for _, file := range []string{"env", "tenants.yaml", "human", "token", "id", "known_hosts", "cert.pem", "key.pem"} {
				s.write(file, save(string(must(os.ReadFile(s.path(file))))))
			}
			environ, err := config.ReadEnvFile(s.path("env"))
			require.NoError(t, err)
			require.ElementsMatch(t, s.environ(), environ)
			c := s.valid()
			require.Equal(t, humanSecret, c.HumanSecret.Reveal())
			_, err = c.KeyPair()
			require.NoError(t, err)
			require.Equal(t, forgeToken, c.Tenant("acme").Repositories[0].Remote.Token.Reveal())
		})
	}
}

func TestAFileThatIsNotTextIsRefusedWithItsLine(t *testing.T) {
	for _, file := range []string{"tenants.yaml", "token", "cert.pem"} {
		s := newSetup(t).set(withTLS).tenants(repositoryWith(httpsRemote + tokenCredential))
		_, err := config.Load(s.write(file, "# UTF-16 without its mark\n#\x00").environ())
		require.ErrorContains(t, err, "names a file that is not text: line 2 ", file)
	}
	_, err := config.Load(newSetup(t).write("tenants.yaml", "# Windows-1252\n# caf\xe9\n").environ())
	require.ErrorContains(t, err, "names a file that is not text: line 2 ")
	_, err = config.ReadEnvFile(newSetup(t).write("env", "A\x00=\x001\x00").path("env"))
	require.ErrorContains(t, err, "this environment file is not text: line 1 ")
}

func TestASigningSecretMayBeRandomBytes(t *testing.T) {
	secret := strings.Repeat("\x00\x9c\xff\x01", 8)
	require.Equal(t, secret, newSetup(t).write("human", secret).valid().HumanSecret.Reveal())
}

func TestSpellingsOfOneTenantsFile(t *testing.T) {
	want := newSetup(t).valid().Tenants
	for _, text := range []string{
		"# Our teams\n---\n" + strings.ReplaceAll(ordinaryTenants, "\n", "  # note\n") + "...\n",
		ordinaryTenants + "---\n",
		strings.ReplaceAll(ordinaryTenants, "acme", `" acme "`),
		"{\n\t\"tenants\": [{\n\t\t\"id\":\"acme\",\n\t\t\"members\": [{\"subject\": \"ada\\u0040example.test\", \"role\": \"admin\"}],\n" +
			"\t\t\"repositories\": [{\"id\": \"handbook\"},],\n\t}]\n}",
	} {
		require.Equal(t, want, newSetup(t).tenants(text).valid().Tenants, text)
	}
}

func TestEnvironmentFile(t *testing.T) {
	s := newSetup(t).write("env", `# comment
export A=1
  B = two words  # comment
C="a # b" # comment
D='$HOME'
E=a#b=c`+"\rF=\r")
	environ, err := config.ReadEnvFile(s.path("env"))
	require.NoError(t, err)
	require.Equal(t, []string{"A=1", "B=two words", "C=a # b", "D=$HOME", "E=a#b=c", "F="}, environ)

	s.write("env", "A=1\n"+marker+"\nB=\""+marker+"\nA="+marker+"\n")
	_, err = config.ReadEnvFile(s.path("env"))
	require.ErrorContains(t, err, "line 2: is not NAME=value")
	require.ErrorContains(t, err, "line 3: has a quote")
	require.ErrorContains(t, err, "line 4: sets A again, after line 1")
	require.NotContains(t, err.Error(), marker)

	_, err = config.ReadEnvFile(s.path("absent"))
	require.ErrorContains(t, err, "does not exist")
}

// Whatever is read, written out plainly, reads the same.
func FuzzEnvironmentFile(f *testing.F) {
	for _, seed := range []string{"A=1\r\nexport B='x y' # c\n", "A=\"", "\ufeffA = b#c", "=\n"} {
		f.Add(seed)
	}
	s := newSetup(f)
	f.Fuzz(func(t *testing.T, text string) {
		require.NoError(t, os.WriteFile(s.path("env"), []byte(text), 0o600))
		environ, err := config.ReadEnvFile(s.path("env"))
		if err != nil || strings.Contains(strings.Join(environ, ""), "'") {
			require.True(t, err == nil || environ == nil)
			return
		}
		var plain strings.Builder
		for _, pair := range environ {
			plain.WriteString(strings.Replace(pair, "=", "='", 1) + "'\n")
		}
		require.NoError(t, os.WriteFile(s.path("env"), []byte(plain.String()), 0o600))
		again, err := config.ReadEnvFile(s.path("env"))
		require.NoError(t, err)
		require.Equal(t, environ, again)
	})
}

// Any text gives faults, or tenants whose every id and role is safe to use.
func FuzzTenantsFile(f *testing.F) {
	for _, seed := range []string{ordinaryTenants, "---\n---\n", "? [a]\n: b", "tenants: [{<<: [{id: a}, 1]}]", "tenants: [&a {id: a}, {<<: *a}]", "~"} {
		f.Add(seed)
	}
	s := newSetup(f)
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Contains(text, "_file") {
			t.Skip("it would name a file outside the test")
		}
		require.NoError(t, os.WriteFile(s.path("tenants.yaml"), []byte(text), 0o600))
		c, err := config.Load(s.environ())
		if err != nil {
			require.ErrorAs(t, err, new(config.Faults))
			return
		}
		require.NotEmpty(t, c.Tenants)
		for _, tenant := range c.Tenants {
			require.Regexp(t, `^[a-z0-9][a-z0-9-]{0,62}$`, tenant.ID)
			for _, member := range tenant.Members {
				require.NotZero(t, member.Role)
				require.True(t, member.Role != config.Admin || member.Subject == "ada@example.test")
			}
		}
	})
}
