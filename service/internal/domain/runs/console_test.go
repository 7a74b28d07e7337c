package runs

import (
	"context"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"anteroom/projection"
	"anteroom/service/api"
)

type recordingSocket struct {
	Socket
	frames []api.Frame
}

func (s *recordingSocket) Send(_ context.Context, message projection.View) error {
	s.frames = append(s.frames, message.(api.Frame))
	return nil
}

func TestLongOutputComesInPiecesBeforeTheEnd(t *testing.T) {
	socket, output, joined := &recordingSocket{}, strings.Repeat("€", maxFrameOutput), ""
	require.NoError(t, sendInPieces(t.Context(), socket, api.Frame{Run: &api.Run{}, Output: output}))
	for i, frame := range socket.frames {
		require.LessOrEqual(t, len(frame.Output), maxFrameOutput)
		require.True(t, utf8.ValidString(frame.Output))
		require.Equal(t, i == len(socket.frames)-1, frame.Run != nil)
		joined += frame.Output
	}
	require.True(t, joined == output)
}
