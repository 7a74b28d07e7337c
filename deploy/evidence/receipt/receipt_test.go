package receipt

import (
	"bytes"
	"crypto/ed25519"
	"crypto/x509"
	"encoding/pem"
	"encoding/xml"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var testKey = ed25519.NewKeyFromSeed(bytes.Repeat([]byte{7}, ed25519.SeedSize))

const hostile = `<script>alert(1)</script>]]>` + "\x1b[2J"

func sample(states ...State) *Receipt {
	r := &Receipt{Subject: Subject{Digest: "sha256:aaaa"}, CreatedAt: time.Unix(1e9, 0).UTC(), Outside: []string{"The proxy."}}
	for i, id := range ClaimIDs() {
		state := Passed
		if i < len(states) {
			state = states[i]
		}
		check := Check{Statement: "It holds.", State: state, Tries: 1, Details: []string{hostile}}
		r.Claims = append(r.Claims, Claim{ID: id, State: state, Observed: []Check{check}})
	}
	return r
}

func written(t *testing.T, r *Receipt) (dir string) {
	dir = t.TempDir()
	require.NoError(t, r.Write(dir, testKey, map[string][]byte{SBOMFile: []byte("{}")}))
	return dir
}

func read(t *testing.T, dir, name string) string {
	text, err := os.ReadFile(filepath.Join(dir, name))
	require.NoError(t, err)
	return string(text)
}

func TestOnlyNinePassesPass(t *testing.T) {
	assert.Equal(t, Passed, sample().State())
	assert.Equal(t, Unknown, sample(Unknown).State())
	assert.Equal(t, Unknown, sample("skipped").State())
	assert.Equal(t, Failed, sample(Unknown, Failed).State())
	assert.Equal(t, Unknown, (&Receipt{Claims: sample().Claims[1:]}).State())
	assert.Equal(t, Unknown, Judge(nil))
}

func TestVerifyNoticesEveryChange(t *testing.T) {
	for name, c := range map[string]struct{ file, from, to, want string }{
		"a state":         {ReceiptFile, `"failed"`, `"passed"`, "signature does not match"},
		"the digest":      {ReceiptFile, "sha256:aaaa", "sha256:bbbb", "signature does not match"},
		"a second member": {ReceiptFile, `"claims"`, `"claims": [], "claims"`, "not a receipt"},
		"another case":    {ReceiptFile, `"claims"`, `"Claims": [], "claims"`, "not a receipt"},
		"the report":      {ReportFile, "8 of 9", "9 of 9", `"report.html" was changed`},
		"an attachment":   {SBOMFile, "{}", "[]", `"sbom.cdx.json" was changed`},
	} {
		t.Run(name, func(t *testing.T) {
			dir := written(t, sample(Failed))
			changed := strings.Replace(read(t, dir, c.file), c.from, c.to, 1)
			require.NoError(t, os.WriteFile(filepath.Join(dir, c.file), []byte(changed), 0o600))
			_, err := Verify(filepath.Join(dir, ReceiptFile), nil)
			assert.ErrorContains(t, err, c.want)
		})
	}
}

func TestVerifyHoldsTheSigner(t *testing.T) {
	want := sample()
	dir := written(t, want)
	path := filepath.Join(dir, ReceiptFile)
	require.NoError(t, os.WriteFile(path, []byte("\ufeff"+strings.ReplaceAll(read(t, dir, ReceiptFile), "\n", "\r\n")), 0o600))
	signer, err := ReadPublicKey(filepath.Join(dir, SignerFile))
	require.NoError(t, err)
	got, err := Verify(path, signer)
	require.NoError(t, err)
	assert.Equal(t, want, got)

	stranger, _, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	_, err = Verify(path, stranger)
	assert.ErrorContains(t, err, "not by "+Fingerprint(stranger))

	require.NoError(t, os.Remove(filepath.Join(dir, JUnitFile)))
	_, err = Verify(path, signer)
	assert.ErrorContains(t, err, `lists "junit.xml"`)
}

func TestReportsKeepObservationsAsText(t *testing.T) {
	dir := written(t, sample(Failed, Unknown))
	assert.NotContains(t, read(t, dir, ReportFile), "<script>")
	assert.Contains(t, read(t, dir, ReportFile), "The proxy.")

	var suite junitSuite
	require.NoError(t, xml.Unmarshal([]byte(read(t, dir, JUnitFile)), &suite))
	assert.Equal(t, [3]int{9, 1, 1}, [3]int{suite.Tests, suite.Failures, suite.Errors})
	assert.NotNil(t, suite.Cases[0].Failure)
	assert.NotNil(t, suite.Cases[1].Error)
	assert.NotContains(t, suite.Cases[2].Output, "\x1b")
}

func TestKeysAreReadAsPeopleSaveThem(t *testing.T) {
	der, err := x509.MarshalPKCS8PrivateKey(testKey)
	require.NoError(t, err)
	text := string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}))
	path := filepath.Join(t.TempDir(), "key.pem")
	require.NoError(t, os.WriteFile(path, []byte("\ufeff"+strings.ReplaceAll(text, "\n", "\r\n")), 0o600))

	key, err := ReadPrivateKey(path)
	require.NoError(t, err)
	assert.Equal(t, testKey, key)
	_, err = ReadPublicKey(path)
	assert.ErrorContains(t, err, "labelled PUBLIC KEY")
}

func TestAnEnvelopeBindsTypeAndPayload(t *testing.T) {
	public := testKey.Public().(ed25519.PublicKey)
	sealed := Seal(testKey, "a/b", []byte("one"))
	assert.True(t, sealed.SignedBy(public))
	assert.True(t, ed25519.Verify(public, []byte("DSSEv1 3 a/b 3 one"), sealed.Signatures[0].Sig))
	assert.False(t, Envelope{"a/c", sealed.Payload, sealed.Signatures}.SignedBy(public))
	assert.False(t, Envelope{"a/b", []byte("two"), sealed.Signatures}.SignedBy(public))
}
