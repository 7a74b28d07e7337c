package audit

import (
	"crypto/ed25519"
	"encoding/base64"
	"encoding/json"

	"anteroom/service/api"
	"anteroom/service/internal/git/gitstore"
)

// Receipts holds each final decision's receipt under its proposal's id.
const Receipts gitstore.Table[api.Receipt] = "audit.receipts"

// Sign fills in a receipt's key and signature.
func Sign(key ed25519.PrivateKey, r *api.Receipt) {
	r.PublicKey = base64.RawURLEncoding.EncodeToString(key.Public().(ed25519.PublicKey))
	r.Signature = base64.RawURLEncoding.EncodeToString(ed25519.Sign(key, signed(*r)))
}

// Signed reports whether key signed exactly this receipt.
func Signed(key ed25519.PublicKey, r *api.Receipt) bool {
	signature, err := base64.RawURLEncoding.DecodeString(r.Signature)
	return err == nil && r.PublicKey == base64.RawURLEncoding.EncodeToString(key) && ed25519.Verify(key, signed(*r), signature)
}

func signed(r api.Receipt) []byte {
	r.Signature = ""
	data, _ := json.Marshal(r) // strings and a time
	return append([]byte("anteroom receipt 1\n"), data...)
}
