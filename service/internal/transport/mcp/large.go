package mcp

import (
	"bytes"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"anteroom/projection"
)

// MaxMessageBytes bounds a message without its files. The SDK copies what it is given many times.
const MaxMessageBytes = 256 << 10

// liftFiles decodes the files of a large message, and returns the message with none.
// The body is valid JSON.
func liftFiles(body []byte) (rest []byte, files []fileEdit, err error) {
	if len(body) <= MaxMessageBytes {
		return body, nil, nil
	}
	tokens := jsontext.NewDecoder(bytes.NewBuffer(body))
	for {
		if _, err := tokens.ReadToken(); err != nil {
			return nil, nil, messageTooLarge()
		}
		if tokens.StackDepth() == 3 && tokens.StackPointer() == "/params/arguments/files" {
			break
		}
	}
	start := tokens.InputOffset()
	if err := json.UnmarshalDecode(tokens, &files, json.RejectUnknownMembers(true)); err != nil {
		return nil, nil, projection.Fail(projection.InvalidRequest, "The files do not follow the tool's input schema, at %.100q.", tokens.StackPointer()).In("files")
	}
	end := tokens.InputOffset()
	if int64(len(body))-(end-start) > MaxMessageBytes {
		return nil, nil, messageTooLarge()
	}
	return slices.Concat(body[:start], []byte(":[]"), body[end:]), files, nil
}

func messageTooLarge() error {
	return projection.Fail(projection.TooLarge, "Apart from its files, a message has at most %d bytes.", MaxMessageBytes)
}
