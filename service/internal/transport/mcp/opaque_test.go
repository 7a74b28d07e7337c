package mcp_test

import (
	"encoding/base64"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"anteroom/service/internal/domain/layout"
	ot "anteroom/service/internal/testkit/opaquetest"
	st "anteroom/service/internal/testkit/servicetest"
)

func TestOpaqueFilesAreDescribedAndNeverGivenAsText(t *testing.T) {
	t.Parallel()
	s := st.Start(t, st.Options{})
	ada, token, large := s.As(st.Admin), s.AgentToken(st.Contributor), ot.PDF+strings.Repeat("\x00", layout.MaxTextBytes)
	ada.Land("docs", st.Files{"docs/tool": ot.Program, "docs/large.pdf": large}) // the program is valid UTF-8
	call := func(tool string, arguments object) string {
		var answer strings.Builder
		send(t, s, token, message(t, tool, arguments), &answer)
		return answer.String()
	}

	read := call("read_document", object{"path": "docs/tool"})
	for _, text := range []string{"ELF program", ot.SHA256(ot.Program), `"blob":"` + base64.StdEncoding.EncodeToString([]byte(ot.Program))} {
		assert.Contains(t, read, text)
	}
	assert.NotContains(t, read, `\u0000`)
	assert.Contains(t, call("read_document", object{"path": "docs/large.pdf"}), "(PDF document, 4,194,319 bytes, SHA-256 "+ot.SHA256(large))
	assert.Contains(t, call("propose_change", object{
		"title": "Patch", "base": ada.Revision(), "files": []object{{"path": "docs/tool", "replacements": []object{{"old": "ELF", "new": "FLE"}}}},
	}), "This file is not text, so it takes no replacements.")

	var entries []string
	for _, name := range strings.Split("abcdefghijklmnopqrstuvwxyz", "") {
		entries = append(entries, name, "")
	}
	p := s.With(token).Publish("docs", "Add", st.Files{"docs/a.zip": ot.Zip(append(entries, "last.sh", "")...)})
	feedback := call("get_feedback", object{"proposal": p.ID})
	for _, text := range []string{"Nobody can read this ZIP archive here.", `"name":"last.sh"`, `"entries_omitted":7`} {
		assert.Contains(t, feedback, text)
	}
}
