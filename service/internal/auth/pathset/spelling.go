package pathset

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

// OwnFolder holds a repository's rules, and a checkout's records. No project covers it.
const OwnFolder = ".anteroom/"

// IsOwn reports whether some file system would take a path for OwnFolder, or for something in it.
func IsOwn(path string) bool {
	top, _, _ := strings.Cut(path, "/")
	top = OpenedName(top)
	number, short := strings.CutPrefix(top, "antero~") // as NTFS shortens it
	return top == OwnFolder[:len(OwnFolder)-1] || short && number != "" && '0' <= number[0] && number[0] <= '9'
}

// OpenedName is the name that some file system would open for this one: NTFS drops a
// stream's name, and final dots and spaces.
func OpenedName(name string) string {
	name, _, _ = strings.Cut(Fold(name), ":")
	return strings.TrimRight(name, ". ")
}

// Fold gives the same string for names that some file system takes for the
// same: by case, by Unicode form, or by characters that HFS+ ignores.
func Fold(name string) string {
	for i := range len(name) {
		if name[i] >= utf8.RuneSelf {
			visible := strings.Map(func(r rune) rune {
				if unicode.Is(unicode.Cf, r) {
					return -1
				}
				return r
			}, name)
			// Upper case first, as NTFS does: it also equates a dotless i with i.
			return norm.NFC.String(strings.ToLower(cases.Fold().String(strings.ToUpper(norm.NFD.String(visible)))))
		}
	}
	return strings.ToLower(name)
}
