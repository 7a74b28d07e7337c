package identity

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"

	"anteroom/config"
	"anteroom/service/internal/git/gitstore"
)

// maxKeys is the most that a kind has: the operator's, while both of its secrets are being replaced.
const maxKeys = 4

type key struct {
	secret []byte
	// fingerprint lets a record say which key signed a token. It tells no more of the secret than a token does.
	fingerprint string
}

func newKey(secret []byte) key {
	return key{secret, hex.EncodeToString(mac(secret, "fingerprint")[:8])}
}

// keysOf gives the keys that are accepted for each kind of token. The first one signs.
func keysOf(c *config.Config) map[string][]key {
	keys := map[string][]key{}
	for kind, secrets := range map[string][]config.Secret{
		"human": {c.HumanSecret, c.Previous.Human}, "agent": {c.AgentSecret, c.Previous.Agent}, "runner": {c.RunnerSecret, c.Previous.Runner},
	} {
		for _, s := range secrets {
			if s.IsSet() {
				keys[kind] = append(keys[kind], newKey([]byte(s.Reveal())))
			}
		}
	}
	for _, human := range keys["human"] {
		keys["link"] = append(keys["link"], newKey(mac(human.secret, "link")))
		for _, agent := range keys["agent"] {
			keys["operator"] = append(keys["operator"], newKey(mac(human.secret, "operator", string(agent.secret))))
		}
	}
	return keys
}

// firstKeys holds the fingerprint of the oldest agent key that the data root has been
// served with. It stands in where a record of format 1 does not say what signed a token.
const firstKeys gitstore.Table[string] = "identity.first_key"

func (a *Authority) loadFirstKey() error {
	var known *string
	if err := a.index.View(func(tx *gitstore.Tx) (err error) { known, err = firstKeys.Get(tx, "agent"); return err }); err != nil {
		return err
	}
	if known == nil {
		accepted := a.keys["agent"]
		known = &accepted[len(accepted)-1].fingerprint
		// A full disk must not stop a start, and the next one tries again.
		_ = a.index.Update(func(tx *gitstore.Tx) error { return tx.Apply(firstKeys.Put("agent", known)) })
	}
	a.firstKey = *known
	return nil
}

// keyAge is 0 for a token of the current secret, more for one of the previous, and -1 for any other.
func (a *Authority) keyAge(c *Caller) int {
	fingerprint := c.Key
	if fingerprint == "" {
		fingerprint = a.firstKey
	}
	for kind, audience := range kinds {
		if audience == c.Kind {
			return slices.IndexFunc(a.keys[kind], func(k key) bool { return k.fingerprint == fingerprint })
		}
	}
	return -1
}

// OnPreviousSecret reports whether a token ends when the previous secret is dropped.
func (a *Authority) OnPreviousSecret(c *Caller) bool { return a.keyAge(c) > 0 }

func mac(key []byte, parts ...string) []byte {
	h := hmac.New(sha256.New, key)
	h.Write([]byte(strings.Join(parts, "\x00")))
	return h.Sum(nil)
}
