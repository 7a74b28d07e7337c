package receipt

import (
	"bytes"
	"crypto/ed25519"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"

	"anteroom/config/textfile"
)

// Signature is an Ed25519 signature, with the key that made it.
type Signature struct {
	PublicKey []byte `json:"public_key"`
	Value     []byte `json:"value"`
}

// Envelope is a signed payload in the DSSE format, which in-toto uses.
type Envelope struct {
	PayloadType string              `json:"payloadType"`
	Payload     []byte              `json:"payload"`
	Signatures  []envelopeSignature `json:"signatures"`
}

type envelopeSignature struct {
	Sig []byte `json:"sig"`
}

// Seal signs a payload.
func Seal(key ed25519.PrivateKey, payloadType string, payload []byte) Envelope {
	return Envelope{payloadType, payload, []envelopeSignature{{ed25519.Sign(key, preAuthEncode(payloadType, payload))}}}
}

// SignedBy reports whether the envelope bears a signature of key.
func (e Envelope) SignedBy(key ed25519.PublicKey) bool {
	for _, signature := range e.Signatures {
		if ed25519.Verify(key, preAuthEncode(e.PayloadType, e.Payload), signature.Sig) {
			return true
		}
	}
	return false
}

// preAuthEncode is DSSE's pre-authentication encoding. It keeps a signature on one
// kind of document from standing for another.
func preAuthEncode(payloadType string, payload []byte) []byte {
	return fmt.Appendf(nil, "DSSEv1 %d %s %d %s", len(payloadType), payloadType, len(payload), payload)
}

// Fingerprint names a key for people.
func Fingerprint(key ed25519.PublicKey) string { return Digest(key)[:32] }

// ReadPrivateKey reads what `openssl genpkey -algorithm ed25519` writes.
func ReadPrivateKey(path string) (ed25519.PrivateKey, error) {
	return readKey[ed25519.PrivateKey](path, "PRIVATE KEY", x509.ParsePKCS8PrivateKey)
}

// ReadPublicKey reads what `openssl pkey -pubout` writes.
func ReadPublicKey(path string) (ed25519.PublicKey, error) {
	return readKey[ed25519.PublicKey](path, "PUBLIC KEY", x509.ParsePKIXPublicKey)
}

func readKey[K any](path, label string, parse func([]byte) (any, error)) (key K, err error) {
	text, err := textfile.Read(path)
	if errors.Is(err, textfile.ErrNotText) {
		return key, fmt.Errorf("%s %w", path, err)
	}
	if err != nil {
		return key, err
	}
	block, _ := pem.Decode(bytes.TrimSpace(text))
	if block == nil || block.Type != label {
		return key, fmt.Errorf("%s does not start with a PEM block labelled %s", path, label)
	}
	parsed, err := parse(block.Bytes)
	key, ok := parsed.(K)
	if !ok {
		return key, errors.Join(fmt.Errorf("%s holds no Ed25519 key", path), err)
	}
	return key, nil
}

func encodePublicKey(key ed25519.PublicKey) []byte {
	der, _ := x509.MarshalPKIXPublicKey(key) // it knows this type
	return pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: der})
}
