package cli

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/client"
)

func TestWhichBrowserIsStarted(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("other systems always have a browser")
	}
	dir := filepath.Join(t.TempDir(), "my programs")
	opener := filepath.Join(dir, "xdg-open")
	require.NoError(t, os.Mkdir(dir, 0o700))
	require.NoError(t, os.WriteFile(opener, []byte("#!/bin/sh\n"), 0o700))
	t.Setenv("PATH", dir)
	for environ, want := range map[string]browser{
		"":                                 nil,
		"DISPLAY=:0":                       {"xdg-open"},
		"WAYLAND_DISPLAY=w":                {"xdg-open"},
		"DISPLAY=:0,SSH_CONNECTION=a":      nil,
		"DISPLAY=:0,BROWSER=gone":          nil,
		"SSH_TTY=a,BROWSER=" + opener:      {opener},
		"BROWSER=gone::xdg-open --new  %s": {"xdg-open", "--new", "%s"},
	} {
		require.Equal(t, want, (&app{environ: strings.Split(environ, ","), stderr: io.Discard}).browser(), environ)
	}
}

func TestGitsRequestIsReadAsGitWritesIt(t *testing.T) {
	request, err := readGitRequest(strings.NewReader("host=a\r\nnonsense\nwwwauth[]=Basic realm=\"x\"\nhost=b\n\nhost=c\n"))
	require.NoError(t, err)
	require.Equal(t, map[string]string{"host": "b", "wwwauth[]": `Basic realm="x"`}, request)
	_, err = readGitRequest(strings.NewReader(strings.Repeat("a=b\n", maxGitRequest)))
	require.ErrorContains(t, err, "longer than")
}

func TestFollowingARunOutlivesAToken(t *testing.T) {
	var done api.Run
	done.State, done.ExitCode = api.RunSucceeded, new(0)
	expired := api.Frame{Refused: &api.Fault{Code: projection.Unauthenticated}}
	sockets := [][]api.Frame{
		{{Output: "one "}, {Output: "two "}, expired},
		{{Output: "on"}, {Output: "e two three"}, {Run: &done}},
	}
	var opened atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		conn, err := websocket.Accept(w, r, nil)
		if !assert.NoError(t, err) {
			return
		}
		defer func() { _ = conn.CloseNow() }()
		for _, frame := range sockets[opened.Add(1)-1] {
			assert.NoError(t, wsjson.Write(r.Context(), conn, frame))
		}
	}))
	defer server.Close()
	service, err := client.New(server.URL, "token", client.Options{})
	require.NoError(t, err)
	var out strings.Builder
	require.NoError(t, (&app{stdout: &out, stderr: &out}).follow(t.Context(), service.Repository("a", "b").Run("r"), false))
	require.Equal(t, "one two three", out.String())
}
