package receipt

import (
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"anteroom/config/textfile"
)

// The files of an evidence folder.
const (
	ReceiptFile   = "receipt.json"
	JUnitFile     = "junit.xml"
	ReportFile    = "report.html"
	SignerFile    = "signer.pub"
	StatementFile = "provenance.intoto.json"
	SBOMFile      = "sbom.cdx.json"
)

const receiptType = "application/vnd.anteroom.receipt+json"

// Digest is the SHA-256 of content, in hex.
func Digest(content []byte) string {
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:])
}

// Write signs the receipt and puts it into dir, with its reports and attachments.
func (r *Receipt) Write(dir string, key ed25519.PrivateKey, attachments map[string][]byte) error {
	public := key.Public().(ed25519.PublicKey)
	junit, junitErr := r.junit()
	report, reportErr := r.html(public)
	if err := errors.Join(junitErr, reportErr, os.MkdirAll(dir, 0o755)); err != nil {
		return err
	}
	files := map[string][]byte{JUnitFile: junit, ReportFile: report, SignerFile: encodePublicKey(public)}
	maps.Copy(files, attachments)

	r.Files = map[string]string{}
	for name, content := range files {
		r.Files[name] = Digest(content)
		if err := os.WriteFile(filepath.Join(dir, name), content, 0o644); err != nil {
			return err
		}
	}
	message, err := r.message()
	if err != nil {
		return err
	}
	r.Signature = Signature{PublicKey: public, Value: ed25519.Sign(key, message)}
	text, err := json.Marshal(r, json.Deterministic(true), jsontext.WithIndent("  "))
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, ReceiptFile), append(text, '\n'), 0o644)
}

// message is what gets signed: the receipt without its signature, in the
// canonical form of RFC 8785.
func (r Receipt) message() ([]byte, error) {
	r.Signature = Signature{}
	text, err := json.Marshal(r)
	if err != nil {
		return nil, err
	}
	canonical := jsontext.Value(text)
	err = canonical.Canonicalize()
	return preAuthEncode(receiptType, canonical), err
}

// Verify reads the receipt at path, and checks its signature and the files
// beside it. With a nil signer it trusts the key inside the receipt, which
// shows that nothing was damaged but not who vouches for it.
func Verify(path string, signer ed25519.PublicKey) (*Receipt, error) {
	text, err := textfile.Read(path)
	if errors.Is(err, textfile.ErrNotText) {
		return nil, fmt.Errorf("%s %w", path, err)
	}
	if err != nil {
		return nil, err
	}
	var r Receipt
	// Strictly, so that no other reader can find in the file what was not signed.
	if err := json.Unmarshal(text, &r, json.RejectUnknownMembers(true)); err != nil {
		return nil, fmt.Errorf("this is not a receipt: %w", err)
	}
	message, err := r.message()
	if err != nil {
		return nil, err
	}
	switch key := ed25519.PublicKey(r.Signature.PublicKey); {
	case len(key) != ed25519.PublicKeySize || !ed25519.Verify(key, message, r.Signature.Value):
		return nil, errors.New("the signature does not match: the receipt was changed after it was signed")
	case signer != nil && !signer.Equal(key):
		return nil, fmt.Errorf("the receipt was signed by key %s, not by %s", Fingerprint(key), Fingerprint(signer))
	}

	folder, err := os.OpenRoot(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	files := map[string][]byte{}
	for _, name := range slices.Sorted(maps.Keys(r.Files)) {
		content, err := folder.ReadFile(name)
		if err != nil {
			return nil, fmt.Errorf("the receipt lists %q, which cannot be read beside it: %w", name, errors.Unwrap(err))
		}
		if Digest(content) != r.Files[name] {
			return nil, fmt.Errorf("%q was changed after the receipt was signed", name)
		}
		files[name] = content
	}
	if statement, ok := files[StatementFile]; ok {
		if err := CheckAttestation(r.Subject, files[SBOMFile], statement, r.Signature.PublicKey); err != nil {
			return nil, err
		}
	}
	return &r, nil
}
