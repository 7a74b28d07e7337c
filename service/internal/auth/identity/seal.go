package identity

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"slices"
)

// Seal signs a small value for one purpose. Anybody can read the result, which is safe in an address.
func (i *Issuer) Seal(purpose string, value []byte) string {
	return base64.RawURLEncoding.EncodeToString(slices.Concat(value, i.keys["agent"][0].sealMAC(purpose, value)))
}

// Unseal returns the value that Seal signed for this purpose, with the agents' current or previous secret.
func (i *Issuer) Unseal(purpose, text string) (value []byte, ok bool) {
	raw, err := base64.RawURLEncoding.DecodeString(text)
	// The decoder passes over line ends and spare bits, and a value must have one spelling.
	if err != nil || len(raw) < sha256.Size || base64.RawURLEncoding.EncodeToString(raw) != text {
		return nil, false
	}
	value, sum := raw[:len(raw)-sha256.Size], raw[len(raw)-sha256.Size:]
	if !slices.ContainsFunc(i.keys["agent"], func(k key) bool { return hmac.Equal(sum, k.sealMAC(purpose, value)) }) {
		return nil, false
	}
	return value, true
}

func (k key) sealMAC(purpose string, value []byte) []byte {
	return mac(mac(k.secret, "seal", purpose), string(value))
}
