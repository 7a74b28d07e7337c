package names_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"anteroom/config/names"
)

func TestIDs(t *testing.T) {
	for _, id := range []string{"a", "007", "acme-2", "a-", strings.Repeat("a", 63)} {
		assert.True(t, names.IsID(id), "%q", id)
	}
	for _, id := range []string{"", "-a", "Acme", "a_b", "a.b", "a/b", "é", " a", "a\n", strings.Repeat("a", 64)} {
		assert.False(t, names.IsID(id), "%q", id)
	}
}

func TestSubjects(t *testing.T) {
	for _, subject := range []string{"ada@example.test", "o'neil+a@example.test", "jos\u00e9", "auth0|5f7c", strings.Repeat("a", 254)} {
		assert.NoError(t, names.CheckSubject(subject))
	}
	for cause, subjects := range map[string][]string{
		"wildcard":              {"*@example.test"},
		"longer than 254 bytes": {strings.Repeat("a", 255), strings.Repeat("\u00e9", 128)},
		"NFC":                   {"jose\u0301"},
		"one bare name":         {"a b", "<a>", "a,b", `"a"`, "a\nb", "a\u200b", "a\u00a0", "a\xff"},
	} {
		for _, subject := range subjects {
			assert.ErrorContains(t, names.CheckSubject(subject), cause, "%q", subject)
		}
	}
}

func TestOnlyAddressesAreFoldedAndOnlyInASCII(t *testing.T) {
	for subject, want := range map[string]string{
		"Ada.Z@Example.TEST": "ada.z@example.test",
		"auth0|AbC":          "auth0|AbC",
		// Unicode's folding would give these the addresses of kim, sam and émile.
		"\u212aim@example.test":   "\u212aim@example.test",
		"\u017fam@Example.test":   "\u017fam@example.test",
		"\u00c9mile@example.test": "\u00c9mile@example.test",
	} {
		assert.Equal(t, want, names.Fold(subject))
	}
}
