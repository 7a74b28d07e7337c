package gitremote

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha1"
	"encoding/base64"
	"errors"
	"io"
	"net"
	"path"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"
)

// hostKeys are the keys that one host may present. The knownhosts package
// would do, but it reads only from files.
type hostKeys []ssh.PublicKey

func pinnedKeys(knownHosts []byte, address string) (hostKeys, error) {
	host := strings.ToLower(knownhosts.Normalize(address))
	var pinned, revoked hostKeys
	for {
		marker, patterns, key, _, rest, err := ssh.ParseKnownHosts(knownHosts)
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, errors.New("known_hosts_file has a line that is not a host key")
		}
		knownHosts = rest
		switch {
		case marker == "revoked":
			revoked = append(revoked, key)
		case !namesHost(patterns, host):
		case marker != "":
			return nil, errors.New("known_hosts_file names a certificate authority for the remote: pin the host's own key")
		default:
			pinned = append(pinned, key)
		}
	}
	if pinned = slices.DeleteFunc(pinned, revoked.has); len(pinned) == 0 {
		return nil, errors.New("known_hosts_file holds no key for the remote's host and port")
	}
	return pinned, nil
}

func namesHost(patterns []string, host string) bool {
	named := false
	for _, pattern := range patterns {
		pattern, negated := strings.CutPrefix(pattern, "!")
		if matchesHost(pattern, host) {
			if negated {
				return false
			}
			named = true
		}
	}
	return named
}

func matchesHost(pattern, host string) bool {
	if hashed, ok := strings.CutPrefix(pattern, "|1|"); ok {
		salt64, sum64, _ := strings.Cut(hashed, "|")
		salt, err := base64.StdEncoding.DecodeString(salt64)
		mac := hmac.New(sha1.New, salt)
		mac.Write([]byte(host))
		return err == nil && base64.StdEncoding.EncodeToString(mac.Sum(nil)) == sum64
	}
	// Only * and ? are special: brackets set a host apart from its port.
	matched, _ := path.Match(strings.ReplaceAll(strings.ToLower(pattern), "[", `\[`), host)
	return matched
}

func (keys hostKeys) has(key ssh.PublicKey) bool {
	return slices.ContainsFunc(keys, func(k ssh.PublicKey) bool { return bytes.Equal(k.Marshal(), key.Marshal()) })
}

func (keys hostKeys) check(_ string, _ net.Addr, key ssh.PublicKey) error {
	if !keys.has(key) {
		return errHostKey().withDetail(ssh.FingerprintSHA256(key))
	}
	return nil
}

// algorithms makes a host with several keys present one that is pinned.
func (keys hostKeys) algorithms() []string {
	var names []string
	for _, key := range keys {
		if key.Type() == ssh.KeyAlgoRSA {
			names = append(names, ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256)
		} else {
			names = append(names, key.Type())
		}
	}
	return names
}

func errHostKey() *Error {
	return fail(Denied, "the remote's SSH host key is not one that known_hosts_file pins")
}
