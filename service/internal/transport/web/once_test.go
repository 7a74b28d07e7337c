package web_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	st "anteroom/service/internal/testkit/servicetest"
)

func TestEveryFormThatPostsHasAKey(t *testing.T) {
	posting, forms := regexp.MustCompile(`(?s)<form [^>]*method="post".*?</form>`), 0
	for _, name := range st.Must(filepath.Glob("templates/*.html"))(t) {
		for _, form := range posting.FindAllString(string(st.Must(os.ReadFile(name))(t)), -1) {
			forms++
			require.Equal(t, 1, strings.Count(form, `{{template "once"}}`), "%s: %s", name, form)
		}
	}
	require.Greater(t, forms, 20)
}
