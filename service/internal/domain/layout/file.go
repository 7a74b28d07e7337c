package layout

import (
	"bytes"
	"net/http"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"anteroom/config/textfile"
	"anteroom/projection"
)

// The largest file that can be proposed. The Shared one is the format's.
const (
	MaxFileBytes       = 4 << 20
	MaxSharedFileBytes = 750_000
)

const (
	regularMode    = 0o100644
	executableMode = 0o100755
	plainText      = "text/plain; charset=utf-8"
)

var (
	imageExtensions = []string{".png", ".jpg", ".jpeg", ".gif", ".webp"}
	imageTypes      = []string{"image/png", "image/jpeg", "image/gif", "image/webp"}

	sharedExtensions = strings.Fields(`md mdx csv tsv txt json jsonc jsonl yaml yml toml ini mjs cjs js jsx ts tsx
		py sh bash zsh css scss sass html htm xml sql graphql gql rs go java kt swift rb php c cc cpp h hpp`)
	sharedNames = strings.Fields(`Dockerfile Containerfile Makefile Rakefile Gemfile Procfile README LICENSE CHANGELOG
		.dockerignore .editorconfig .eslintignore .gitattributes .gitignore .gitkeep .markdownlintignore
		.node-version .npmignore .nvmrc .prettierignore .python-version .ruby-version .tool-versions`)
)

// NamesImage reports whether a file of that name can be an image.
func NamesImage(name string) bool {
	return slices.Contains(imageExtensions, strings.ToLower(path.Ext(name)))
}

// ContentType is an image's type if both its name and its bytes say that it is
// one, and plain text for everything else.
func ContentType(name string, content []byte) string {
	if NamesImage(name) {
		if sniffed := http.DetectContentType(content); slices.Contains(imageTypes, sniffed) {
			return sniffed
		}
	}
	return plainText
}

// MaxFileBytes is the size limit of this layout.
func (l *Layout) MaxFileBytes() int {
	if l.IsShared {
		return MaxSharedFileBytes
	}
	return MaxFileBytes
}

// CheckFile refuses a file that cannot be proposed. Both sides of a change must pass.
func (l *Layout) CheckFile(name string, mode uint32, content []byte) error {
	refuse := func(why string) error {
		return projection.Fail(projection.UnsupportedFile, "%q %s", name, why).At(name)
	}
	switch {
	case mode != regularMode && mode != executableMode:
		return refuse("is not a regular file: symlinks and submodules cannot be proposed")
	case len(content) > l.MaxFileBytes():
		return projection.Fail(projection.TooLarge, "%q has %d bytes, and the limit for a file is %d", name, len(content), l.MaxFileBytes()).At(name)
	case name == RulesFile:
		return nil // parsing it says more, and by line
	case l.IsShared && !isSharedName(path.Base(name)):
		return refuse("is not a kind of file that a Shared repository takes: use a listed extension in lower case, such as .md, .txt, .json or .sh")
	case bytes.IndexByte(content, 0) < 0 && utf8.Valid(content), ContentType(name, content) != plainText:
		return nil
	case l.IsShared:
		return refuse("is not UTF-8 text without NUL bytes: save it as UTF-8")
	}
	return refuse("is neither UTF-8 text without NUL bytes nor a PNG, JPEG, GIF or WebP image with such an extension: if it is text, save it as UTF-8")
}

// AsUTF8 converts text that was saved as UTF-16, and leaves anything else as it is.
func AsUTF8(content []byte) []byte {
	if utf8.Valid(content) || textfile.HasMark(content) {
		return content
	}
	if text, err := textfile.Decode(content); err == nil {
		return append([]byte{}, text...)
	}
	return content
}

func isSharedName(name string) bool {
	dot := strings.LastIndexByte(name, '.')
	return dot > 0 && slices.Contains(sharedExtensions, name[dot+1:]) || slices.Contains(sharedNames, name)
}
