package gitdelta_test

import (
	"bytes"
	"io"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/iotest"

	"github.com/go-git/go-git/v5/plumbing/format/packfile"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"anteroom/service/internal/git/gitdelta"
)

func noise(seed byte, size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(data)
	return data
}

// apply applies a delta in both ways, which must agree.
func apply(t require.TestingT, base, delta []byte) ([]byte, error) {
	r, size, err := gitdelta.NewReader(io.NewSectionReader(bytes.NewReader(base), 0, int64(len(base))), iotest.OneByteReader(bytes.NewReader(delta)))
	if err != nil || size > 32<<20 {
		require.Error(t, gitdelta.Apply(nil, base, delta))
		return nil, gitdelta.ErrInvalid
	}
	streamed, streamErr := io.ReadAll(r)
	result := make([]byte, size)
	err = gitdelta.Apply(result, base, delta)
	require.Equal(t, err, streamErr)
	require.True(t, err != nil || bytes.Equal(result, streamed))
	return result, err
}

func TestADeltaGivesItsTarget(t *testing.T) {
	pieces := [][]byte{noise(1, 1), noise(2, 15), noise(3, 16), noise(4, 200), noise(5, 0x10000), make([]byte, 300)}
	text := rapid.Map(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 8), func(p [][]byte) []byte { return slices.Concat(p...) })
	rapid.Check(t, func(t *rapid.T) {
		base, target := text.Draw(t, "base"), text.Draw(t, "target")
		delta := gitdelta.Make(base, target, 2*len(target)+64)
		got, err := apply(t, base, delta)
		require.NoError(t, err)
		require.True(t, bytes.Equal(target, got))
		require.Nil(t, gitdelta.Make(base, target, len(delta)-1))
		if len(base) > 0 && len(target) > 0 { // go-git refuses the others
			got, err = packfile.PatchDelta(base, delta)
			require.NoError(t, err)
			require.True(t, bytes.Equal(target, got), "as go-git applies it")
			got, err = apply(t, base, packfile.DiffDelta(base, target))
			require.NoError(t, err)
			require.True(t, bytes.Equal(target, got), "as go-git makes it")
		}
	})
}

func TestADeltaIsAboutAsLargeAsTheChange(t *testing.T) {
	base := noise(1, 17<<20) // longer than one instruction can copy
	require.Less(t, len(gitdelta.Make(base, base, 1000)), 24)
	target := slices.Concat(base[:1000], []byte("one"), base[1003:2001], []byte("two"), base[2001:300_000], base[300_500:], []byte("end"))
	delta := gitdelta.Make(base, target, 64)
	got, err := apply(t, base, delta)
	require.NoError(t, err)
	require.True(t, bytes.Equal(target, got))
}

var invalid = map[string][]byte{
	"no sizes":           {3},
	"another base":       {4, 1, 1, 'x'},
	"too short":          {3, 2, 1, 'x'},
	"too long":           {3, 1, 2, 'x', 'y'},
	"more after the end": {3, 1, 1, 'x', 1, 'y'},
	"cut in a literal":   {3, 2, 2, 'x'},
	"cut in a copy":      {3, 2, 0x91, 0},
	"copy past the base": {3, 2, 0x91, 2, 2},
	"reserved code":      {3, 1, 0, 1, 'x'},
}

func TestInvalidDeltasAreRefused(t *testing.T) {
	for name, delta := range invalid {
		_, err := apply(t, []byte("abc"), delta)
		require.ErrorIs(t, err, gitdelta.ErrInvalid, name)
	}
}

// Whatever a delta gives can be made again.
func FuzzApply(f *testing.F) {
	f.Add([]byte("abc"), []byte{3, 3, 0x91, 1, 2, 1, 'x'})
	for _, delta := range invalid {
		f.Add([]byte("abc"), delta)
	}
	f.Fuzz(func(t *testing.T, base, delta []byte) {
		if result, err := apply(t, base, delta); err == nil {
			again, err := apply(t, base, gitdelta.Make(base, result, 2*len(result)+64))
			require.NoError(t, err)
			require.Equal(t, result, again)
		}
	})
}
