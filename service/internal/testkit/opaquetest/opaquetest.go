// Package opaquetest makes files that are not text.
package opaquetest

import (
	"archive/zip"
	"crypto/sha256"
	"fmt"
	"io"
	"strings"
)

// The starts of some formats, which are enough to tell them by.
var (
	Program = "\x7fELF\x02\x01\x01" + strings.Repeat("\x00", 9) + "\x02\x00" + strings.Repeat("\x00", 50)
	Font    = "wOF2\x00\x01\x00\x00\xff\xfe"
	PDF     = "%PDF-1.7\n%\xe2\xe3\xcf\xd3\n"
)

// Zip packs files, given as names and contents in turn.
func Zip(files ...string) string {
	var archive strings.Builder
	w := zip.NewWriter(&archive)
	for i := 0; i < len(files); i += 2 {
		entry, err := w.CreateHeader(&zip.FileHeader{Name: files[i]})
		if err != nil {
			panic(err)
		}
		_, _ = io.WriteString(entry, files[i+1]) // memory takes it all
	}
	_ = w.Close()
	return archive.String()
}

// SHA256 is a file's hash, in hex.
func SHA256(content string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(content))) }
