package runner

import (
	"archive/tar"
	"bytes"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"anteroom/service/api"
)

// archiveOf gives every regular file the content "same", cut to its size.
func archiveOf(t testing.TB, headers ...tar.Header) []byte {
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	for _, h := range headers {
		require.NoError(t, w.WriteHeader(&h))
		_, err := w.Write([]byte("same")[:h.Size])
		require.NoError(t, err)
	}
	require.NoError(t, w.Close())
	return archive.Bytes()
}

func TestChanges(t *testing.T) {
	var before []api.SandboxFile
	for _, name := range []string{"a/kept", "a/edited", "a/mode", "a/gone", "ab/gone"} {
		before = append(before, api.SandboxFile{Path: name, Content: []byte("same")})
	}
	archive := archiveOf(t, tar.Header{Name: "./a/", Typeflag: tar.TypeDir}, tar.Header{Name: "./a/kept", Size: 4},
		tar.Header{Name: "./a/edited", Size: 1}, tar.Header{Name: "./a/mode", Size: 4, Mode: 0o755}, tar.Header{Name: "./a/new"},
		tar.Header{Name: "./ab/link", Typeflag: tar.TypeSymlink, Linkname: "a"})
	changed, err := changes(before, archive, []string{"a/"})
	require.NoError(t, err)
	was := before[0].Digest()
	assert.Equal(t, []api.SandboxFile{
		{Path: "a/edited", Content: []byte("s"), Before: was}, {Path: "a/mode", Content: []byte("same"), Executable: true, Before: was},
		{Path: "a/new", Content: []byte{}}, {Path: "a/gone", Deleted: true, Before: was},
	}, changed)
}

func TestOfALinkOrASpecialFileOnlyTheNameComesBack(t *testing.T) {
	for _, kind := range []byte{tar.TypeSymlink, tar.TypeLink, tar.TypeFifo, tar.TypeChar, tar.TypeBlock} {
		changed, err := changes(nil, archiveOf(t, tar.Header{Name: "odd", Typeflag: kind}), nil)
		require.NoError(t, err)
		assert.Equal(t, []api.SandboxFile{{Path: "odd", Irregular: true}}, changed)
	}
}
