// Package names holds the rules for ids and subjects. The tenants file, tokens,
// manifests and the runner's flags all check them here.
package names

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// IDPattern matches the id of a tenant, a repository, a project, a check or a mount.
const IDPattern = `[a-z0-9][a-z0-9-]{0,62}`

// MaxSubjectBytes is the length of the longest email address.
const MaxSubjectBytes = 254

var id = regexp.MustCompile(`^` + IDPattern + `$`)

// IsID reports whether all of s matches IDPattern.
func IsID(s string) bool { return id.MatchString(s) }

// CheckSubject refuses a member's name that could not be written into a commit's
// trailer, or would look like somebody else's. The error completes "the subject ...".
func CheckSubject(subject string) error {
	odd := func(r rune) bool { return !unicode.IsPrint(r) || strings.ContainsRune(` <>,"`, r) }
	switch {
	case strings.Contains(subject, "*"):
		return errors.New("has a wildcard; name each person")
	case len(subject) > MaxSubjectBytes:
		return fmt.Errorf("is longer than %d bytes; use the name that the person signs in with", MaxSubjectBytes)
	case !norm.NFC.IsNormalString(subject):
		return errors.New("has an accent saved apart from its letter, which looks the same and never matches; type it again, or save the file as Unicode NFC")
	case !utf8.ValidString(subject) || strings.ContainsFunc(subject, odd):
		return errors.New("has a space, comma, quote, angle bracket or invisible character; write one bare name, such as ada@example.test")
	}
	return nil
}

// Fold gives the same string for two spellings of one person. An address is matched
// without regard to ASCII case. Any other subject is a provider's id, and is exact.
func Fold(subject string) string {
	if !strings.Contains(subject, "@") {
		return subject
	}
	return strings.Map(func(r rune) rune {
		if 'A' <= r && r <= 'Z' {
			return r + 'a' - 'A'
		}
		return r
	}, subject)
}
