package config

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode"

	"anteroom/config/textfile"
)

const (
	redacted       = "[redacted]"
	minSecretBytes = 32
)

// Secret is a value that no formatter, encoder or logger prints.
type Secret struct {
	// A pointer, so that fmt shows only an address where it cannot call Format.
	value *string
}

// NewSecret wraps a value.
func NewSecret(value string) Secret { return Secret{&value} }

// Reveal returns the value.
func (s Secret) Reveal() string {
	if s.value == nil {
		return ""
	}
	return *s.value
}

// IsSet reports whether there is a value.
func (s Secret) IsSet() bool { return s.Reveal() != "" }

// Format prints a placeholder for every verb.
func (Secret) Format(f fmt.State, _ rune) { _, _ = io.WriteString(f, redacted) }

// MarshalText gives encoders a placeholder.
func (Secret) MarshalText() ([]byte, error) { return []byte(redacted), nil }

// locatedSecret remembers where a secret came from.
type locatedSecret struct {
	where, value string
	exclusive    bool // one of the service's own, which nothing else may equal
}

// registerSecret records a secret, so that it is scrubbed and compared with the others.
func (l *loader) registerSecret(where, value string, exclusive bool) Secret {
	l.secrets = append(l.secrets, locatedSecret{where, value, exclusive})
	l.config.sensitive = append(l.config.sensitive, NewSecret(value))
	return NewSecret(value)
}

// secret reads the variable name, or the file that name_FILE points at, and
// says which it was. With neither, or after a fault, the value is empty.
func (l *loader) secret(name string) (value, where string) {
	l.known = append(l.known, name+"_FILE", name)
	value, path := l.variable(name), l.variable(name+"_FILE")
	switch {
	case value != "" && path != "":
		l.registerSecret(name, value, false)
		l.fault(name+"_FILE", "and %s are both set; unset one", name)
		return "", name
	case path != "":
		return l.secretFile(name+"_FILE", path, true), name + "_FILE"
	case value != "":
		return value, name
	}
	return "", ""
}

// secretFile returns a file's trimmed content, or "" after a fault. A signing key
// may be random bytes, which anyBytes allows.
func (l *loader) secretFile(where, path string, anyBytes bool) string {
	data, err := l.read(path)
	if err != nil && (!anyBytes || !errors.Is(err, textfile.ErrNotText)) {
		l.fault(where, "names a file %v", err)
		return ""
	}
	value := strings.TrimSpace(string(data))
	if value == "" {
		l.fault(where, "names an empty file; put the secret in it")
	}
	return value
}

// PreviousSecrets are being replaced. What they signed is still accepted, and they
// sign nothing more. Each may be unset.
type PreviousSecrets struct{ Human, Agent, Health, Runner Secret }

func (l *loader) serviceSecrets() {
	c := l.config
	c.HumanSecret, c.Previous.Human = l.rotatingSecret(prefix+"HUMAN_SECRET", true)
	c.AgentSecret, c.Previous.Agent = l.rotatingSecret(prefix+"AGENT_SECRET", true)
	first := len(l.secrets)
	c.HealthSecret, c.Previous.Health = l.rotatingSecret(prefix+"HEALTH_SECRET", true)
	for _, s := range l.secrets[first:] {
		if strings.ContainsFunc(s.value, unicode.IsControl) {
			l.fault(s.where, "is sent in a header, so it must be one line of text; %s", secretAdvice)
		}
	}
	c.RunnerSecret, c.Previous.Runner = l.rotatingSecret(prefix+"RUNNER_SECRET", false)
}

const secretAdvice = "make one with: openssl rand -hex 32"

// rotatingSecret reads one of the service's own secrets, and the one that it replaces.
func (l *loader) rotatingSecret(name string, required bool) (current, previous Secret) {
	current, where := l.serviceSecret(name)
	previous, wherePrevious := l.serviceSecret(name + "_PREVIOUS")
	switch {
	case where == "" && required:
		l.fault(name+"_FILE", "is required (or %s with the value); %s", name, secretAdvice)
	case where == "" && wherePrevious != "":
		l.fault(wherePrevious, "is set without the secret that replaces it; set %s_FILE too, or unset it", name)
	}
	return current, previous
}

func (l *loader) serviceSecret(name string) (_ Secret, where string) {
	value, where := l.secret(name)
	if value == "" {
		return Secret{}, where
	}
	if len(value) < minSecretBytes {
		l.fault(where, "is shorter than %d bytes after trimming; %s", minSecretBytes, secretAdvice)
	}
	return l.registerSecret(where, value, true), where
}

// checkSecretsDiffer refuses a secret that is used twice. Only repositories may share
// a credential.
func (l *loader) checkSecretsDiffer() {
	first := map[string]locatedSecret{}
	for _, s := range l.secrets {
		other, seen := first[s.value]
		if !seen {
			first[s.value] = s
		} else if s.exclusive || other.exclusive {
			l.fault(s.where, "is the same secret as %s; each must be different, so %s", other.where, secretAdvice)
		}
	}
}
