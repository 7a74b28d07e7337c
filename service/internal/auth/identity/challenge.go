package identity

import (
	"crypto/hmac"
	"crypto/rand"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"slices"
	"time"

	"anteroom/projection"
	"anteroom/service/api"
)

// ChallengeTTL is how long a person has to confirm.
const ChallengeTTL = 5 * time.Minute

// A challenge is nonce, expiry, digest of what was shown, and a MAC of these
// with the person and the purpose. Issuing one stores nothing; whoever honors
// it records its ID in the same transaction as the effect.
const (
	nonceEnd  = 16
	expiryEnd = nonceEnd + 8
	shownEnd  = expiryEnd + 32
)

var challengeEncoding = base64.RawURLEncoding.Strict()

// Challenge is one that this service issued to this person for this purpose.
type Challenge struct {
	ID string
	// Shown is the digest of what the person was about to confirm.
	Shown   [32]byte
	Expired bool
}

// Challenge binds a person to a purpose, such as accepting one review, and to
// a digest of what they were shown.
func (i *Issuer) Challenge(person *Caller, purpose string, shown [32]byte) api.Challenge {
	expires := i.Now().Add(ChallengeTTL).Truncate(time.Second).UTC()
	body := make([]byte, nonceEnd, 2*shownEnd)
	_, _ = rand.Read(body) // never fails
	body = append(binary.BigEndian.AppendUint64(body, uint64(expires.Unix())), shown[:]...)
	body = append(body, i.keys["human"][0].challengeMAC(person, purpose, body)...)
	return api.Challenge{Challenge: challengeEncoding.EncodeToString(body), ExpiresAt: expires}
}

// ReadChallenge refuses a challenge that is forged, another person's, or for another purpose.
func (i *Issuer) ReadChallenge(person *Caller, purpose, text string) (Challenge, error) {
	if text == "" {
		return Challenge{}, invalid("challenge", "Ask for a challenge first, and send it here.")
	}
	raw, err := challengeEncoding.DecodeString(text)
	signed := func(k key) bool { return hmac.Equal(raw[shownEnd:], k.challengeMAC(person, purpose, raw[:shownEnd])) }
	if err != nil || len(raw) <= shownEnd || !person.IsPerson() || !slices.ContainsFunc(i.keys["human"], signed) {
		return Challenge{}, projection.Fail(projection.Forbidden, "This challenge was not issued to you for this action.").In("challenge")
	}
	return Challenge{
		ID:      hex.EncodeToString(raw[:nonceEnd]),
		Shown:   [32]byte(raw[expiryEnd:shownEnd]),
		Expired: i.Now().Unix() >= int64(binary.BigEndian.Uint64(raw[nonceEnd:])),
	}, nil
}

func (k key) challengeMAC(person *Caller, purpose string, body []byte) []byte {
	return mac(k.secret, "challenge", person.Subject, purpose, string(body))
}
