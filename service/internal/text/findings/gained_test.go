package findings

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"anteroom/service/internal/testkit/memorytest"
)

func TestALargeFileIsSearchedAcrossItsWindows(t *testing.T) {
	t.Parallel()
	content := bytes.Repeat([]byte(strings.Repeat(" ", 99)+"\n"), wholeBytes/100+100)
	var want []Credential
	for i, at := range []int{0, windowBytes - 10, windowBytes + overlapBytes - 10, 2*windowBytes + 50, len(content) - 21} {
		copy(content[at:], fmt.Sprintf("AKIA"+"Q7W3E9R1T5Y8U2I%c", 'J'+i))
		want = append(want, Credential{1 + bytes.Count(content[:at], []byte{'\n'}), "an AWS access key"})
	}
	assert.Equal(t, want, GainedCredentials(File{After: content}))
	assert.Equal(t, want[4:], GainedCredentials(File{Before: content[7 : len(content)-30], After: content})[1:], "the first was cut, and the last is new")
}

func BenchmarkLargeFileMemory(b *testing.B) {
	const size = 16 << 20
	noise := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise) // it never fails
	for name, content := range map[string][]byte{
		"noise":       noise,
		"tokens":      bytes.Repeat([]byte("AKIA"+"Q7W3E9R1T5Y8U2I4 "), size/21),
		"passwords":   bytes.Repeat([]byte("://a:b1c9x7@"), size/12),
		"key headers": bytes.Repeat([]byte("BEGIN PRIVATE KEY----"), size/21),
	} {
		b.Run(name, func(b *testing.B) {
			memorytest.Report(b, size, CredentialsMemory(size), func() { KnownCredentials{}.Learn(content) })
		})
	}
}
