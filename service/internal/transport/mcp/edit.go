package mcp

import (
	"strings"
	"unicode/utf8"

	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/domain/history"
	"anteroom/service/internal/domain/layout"
)

// The limits of one call's replacements: how many, and the size of the files that they are in.
const (
	MaxReplacements  = 200
	MaxReplacedBytes = 32 << 20
)

type fileEdit struct {
	Path          string        `json:"path"`
	Content       *string       `json:"content,omitempty" jsonschema:"The whole new text."`
	Replacements  []replacement `json:"replacements,omitempty" jsonschema:"Instead of content: edits, applied in order."`
	ContentBase64 *string       `json:"content_base64,omitempty" jsonschema:"Instead of content: an image."`
	Delete        bool          `json:"delete,omitempty"`
	Executable    *bool         `json:"executable,omitempty" jsonschema:"For a script. By default, as it was."`
}

type replacement struct {
	Old string `json:"old" jsonschema:"Exact text that occurs once in the file."`
	New string `json:"new"`
}

// resolve turns replacements into whole files. read gives the text that they apply to.
func resolve(edits []fileEdit, read func(path string) (history.Document, error)) ([]api.FileEdit, error) {
	var (
		files       []api.FileEdit
		count, size int
	)
	for _, edit := range edits {
		file := api.FileEdit{Path: edit.Path, Content: edit.Content, ContentBase64: edit.ContentBase64, Delete: edit.Delete, Executable: edit.Executable}
		if len(edit.Replacements) > 0 {
			if edit.Content != nil || edit.ContentBase64 != nil || edit.Delete {
				return nil, projection.Fail(projection.InvalidRequest, "Give replacements, or content, or delete.").At(edit.Path)
			}
			before, err := read(edit.Path)
			if projection.CodeOf(err) == projection.NotFound {
				return nil, projection.Fail(projection.NotFound, "There is no such file to replace text in. A new one needs content.").At(edit.Path)
			} else if err != nil {
				return nil, err
			}
			if count, size = count+len(edit.Replacements), size+len(before.Content); count > MaxReplacements || size > MaxReplacedBytes {
				return nil, projection.Fail(projection.TooLarge, "One call makes at most %d replacements, in %d bytes of files.", MaxReplacements, MaxReplacedBytes)
			}
			after, refusal := replace(string(before.Content), edit.Replacements)
			if refusal != nil {
				return nil, refusal.At(edit.Path)
			}
			file.Content = &after
		}
		files = append(files, file)
	}
	return files, nil
}

var toCRLF = strings.NewReplacer("\r\n", "\r\n", "\n", "\r\n")

func replace(text string, replacements []replacement) (string, *projection.Error) {
	if !utf8.ValidString(text) {
		return "", projection.Fail(projection.UnsupportedFile, "This file is not text.")
	}
	// Models write LF whatever they read. A file that has only CRLF keeps it.
	crlf := strings.Contains(text, "\r\n") && strings.Count(text, "\r\n") == strings.Count(text, "\n")
	for i, r := range replacements {
		if crlf {
			r.Old, r.New = toCRLF.Replace(r.Old), toCRLF.Replace(r.New)
		}
		at := strings.Index(text, r.Old)
		switch {
		case r.Old == "":
			return "", projection.Fail(projection.InvalidRequest, "Replacement %d has no old text. To insert, repeat a neighbouring line in old and new.", i+1)
		case at < 0:
			return "", projection.Fail(projection.InvalidRequest, "The old text of replacement %d is not in the file. Read it again, and copy the text exactly.", i+1)
		case strings.Contains(text[at+1:], r.Old):
			return "", projection.Fail(projection.InvalidRequest, "The old text of replacement %d is in the file more than once. Include more of what surrounds it.", i+1)
		}
		if text = text[:at] + r.New + text[at+len(r.Old):]; len(text) > layout.MaxFileBytes {
			return "", projection.Fail(projection.TooLarge, "A file has at most %d bytes.", layout.MaxFileBytes)
		}
	}
	return text, nil
}
