package policy

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestFirstWordsStopWhereAShellWouldChangeThem(t *testing.T) {
	for script, want := range map[string]string{
		" scripts/é.sh  a.txt": "scripts/é.sh a.txt", "a b|c": "a b", "a; b": "a", "a\nb": "a", "a b$c": "a", `a "b"`: "a", "A=1 b": "", "$x": "", "": "",
	} {
		assert.Equal(t, want, strings.Join(FirstWords([]string{"/bin/sh", "-c", script}), " "), script)
	}
	assert.Equal(t, []string{"python3", "-c", "x y"}, FirstWords([]string{"python3", "-c", "x y"}))
}
