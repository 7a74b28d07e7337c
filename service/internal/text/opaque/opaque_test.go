package opaque_test

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"image"
	"image/gif"
	"image/jpeg"
	"image/png"
	"io"
	"io/fs"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"anteroom/service/api"
	"anteroom/service/internal/testkit/memorytest"
	"anteroom/service/internal/text/opaque"
)

type entry struct {
	name, content string
	mode          fs.FileMode
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func written(write func(io.Writer) error) string {
	var b strings.Builder
	must(0, write(&b))
	return b.String()
}

func zipOf(entries ...entry) string {
	return written(func(to io.Writer) error {
		w := zip.NewWriter(to)
		for _, e := range entries {
			h := &zip.FileHeader{Name: e.name}
			if h.SetMode(e.mode | 0o644); len(e.content) > 100 {
				h.Method = zip.Deflate
			}
			must(io.WriteString(must(w.CreateHeader(h)), e.content))
		}
		return w.Close()
	})
}

func tarOf(entries ...entry) string {
	return written(func(to io.Writer) error {
		w := tar.NewWriter(to)
		for _, e := range entries {
			h := &tar.Header{Name: e.name, Mode: int64(e.mode.Perm() | 0o644), Size: int64(len(e.content))}
			if e.mode&fs.ModeSymlink != 0 {
				h.Typeflag, h.Linkname, h.Size, e.content = tar.TypeSymlink, e.content, 0, ""
			}
			must(0, w.WriteHeader(h))
			must(io.WriteString(w, e.content))
		}
		return w.Close()
	})
}

func gzipOf(content string) string {
	return written(func(to io.Writer) error {
		w := gzip.NewWriter(to)
		must(io.WriteString(w, content))
		return w.Close()
	})
}

var (
	square  = image.NewGray(image.Rect(0, 0, 20, 20))
	pngFile = written(func(w io.Writer) error { return png.Encode(w, square) })
	jpgFile = written(func(w io.Writer) error { return jpeg.Encode(w, square, nil) })
	gifFile = written(func(w io.Writer) error { return gif.Encode(w, square, nil) })
	elfFile = "\x7fELF\x02\x01\x01" + strings.Repeat("\x00", 9) + "\x02\x00" + strings.Repeat("\x00", 50)
	note    = entry{name: "note.txt", content: "hello"}

	packers = map[string]func(...entry) string{"a.zip": zipOf, "a.tar": tarOf, "a.tgz": func(e ...entry) string { return gzipOf(tarOf(e...)) }}
)

const (
	webpFile = "RIFF\x0c\x00\x00\x00WEBPVP8 \x00\x00\x00\x00"
	oleFile  = "\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1\x00"
	code     = "it is code"
)

var samples = []struct {
	name, content, kind, runs string
	picture, misnamed         bool
}{
	{name: "a.png", content: pngFile, kind: "PNG picture", picture: true},
	{name: "a.JPG", content: jpgFile + "\n", kind: "JPEG picture", picture: true},
	{name: "a.gif", content: gifFile, kind: "GIF picture", picture: true},
	{name: "a.webp", content: webpFile, kind: "WebP picture", picture: true},
	{name: "a.jpg", content: pngFile, kind: "PNG picture", picture: true, misnamed: true},
	{name: "a.dat", content: pngFile, kind: "PNG picture"},
	{name: "a.png", content: pngFile[:40], kind: "damaged PNG picture"},
	{name: "a.jpg", content: jpgFile + "more", kind: "JPEG picture with 4 more bytes after its end"},
	{name: "a.png", content: pngFile + zipOf(note), kind: "PNG picture with appended ZIP archive"},
	{name: "a.gif", content: gifFile + zipOf(entry{name: "a.sh"}), kind: "GIF picture with appended ZIP archive", runs: "it holds programs or scripts"},
	{name: "a.webp", content: webpFile + elfFile, kind: "WebP picture with appended ELF program", runs: "something that may run is appended to it"},
	{name: "a.ttf", content: "\x00\x01\x00\x00\x00\x0c\x00\x80\x00\x03\x00\x40OS/2" + strings.Repeat("\x00", 200), kind: "TrueType font"},
	{name: "a.pdf", content: "%PDF-1.7\n\xe2\xe3", kind: "PDF document"},
	{name: "a.pdf", content: "%PDF-1.7\n\xe2\xe3/S /JavaScript", kind: "PDF document", runs: "it holds JavaScript or starts a program"},
	{name: "a.pdf", content: elfFile, kind: "ELF program", runs: code, misnamed: true},
	{name: "a.csv", content: elfFile, kind: "ELF program", runs: code, misnamed: true},
	{name: "a.so", content: strings.Replace(elfFile, "\x02\x00", "\x03\x00", 1), kind: "ELF program or shared library", runs: code},
	{name: "tool", content: "\xcf\xfa\xed\xfe\x07\x00\x00\x01", kind: "Mach-O program or library", runs: code},
	{name: "a.exe", content: "MZ\x90\x00", kind: "Windows program or library", runs: code},
	{name: "a.wasm", content: "\x00asm\x01\x00\x00\x00", kind: "WebAssembly module", runs: code},
	{name: "A.class", content: "\xca\xfe\xba\xbe\x00\x00\x00\x41", kind: "Java class", runs: code},
	{name: "a.pyc", content: "\xa7\r\r\n" + strings.Repeat("\x00", 12) + "\xe3\x00", kind: "Python bytecode", runs: code},
	{name: "a.pkl", content: "\x80\x04N.", kind: "Python pickle", runs: code},
	{name: "setup", content: "#!/bin/sh\nexit\n\x00\x01", kind: "script with binary data", runs: code},
	{name: "a.jar", content: zipOf(entry{name: "META-INF/MANIFEST.MF"}), kind: "Java archive", runs: code},
	{name: "a.whl", content: zipOf(entry{name: "a-1.dist-info/WHEEL"}), kind: "Python wheel", runs: code},
	{name: "a.docx", content: zipOf(entry{name: "word/document.xml"}), kind: "Word document"},
	{name: "a.docx", content: zipOf(entry{name: "word/document.xml"}, entry{name: "word/vbaProject.bin"}), kind: "Word document", runs: "it holds macros"},
	{name: "a.doc", content: oleFile, kind: "Office file of the older kind"},
	{name: "a.doc", content: oleFile + strings.Join(strings.Split("_VBA_PROJECT\x00", ""), "\x00"), kind: "Office file of the older kind", runs: "it holds macros"},
	{name: "a.skill", content: zipOf(entry{name: "a/SKILL.md"}), kind: "ZIP archive of a skill"},
	{name: "a.tar", content: tarOf(note), kind: "tar archive"},
	{name: "a.pdf", content: tarOf(entry{name: "%PDF-1.sh"}), kind: "tar archive", runs: "it holds programs or scripts", misnamed: true},
	{name: "a.tar.gz", content: gzipOf(tarOf(note)), kind: "gzip-compressed tar archive"},
	{name: "a.json.gz", content: gzipOf("{}"), kind: "gzip-compressed file"},
	{name: "a.gz", content: gzipOf(elfFile), kind: "gzip-compressed file", runs: "it holds programs or scripts"},
	{name: "a.7z", content: "7z\xbc\xaf\x27\x1c\x00", kind: "7-Zip archive", runs: "it may hold programs, as archives of this kind are not opened"},
	{name: "a.csv", content: "caf\xe9,1\n", kind: "text that is not UTF-8"},
	{name: "a.ps1", content: "\xff\xfel\x00s\x00", kind: "text that is not UTF-8", runs: "it has the name of a script"},
	{name: "a.csv", content: "a,b\x00\n", kind: "text with NUL bytes"},
	{name: "a.bin", content: "\x01\x00\x02", kind: "binary data"},
	{name: "a.txt", content: "MZ is how it starts", kind: "text"},
}

func TestAFileIsKnownByItsBytes(t *testing.T) {
	t.Parallel()
	for _, s := range samples {
		d := opaque.Describe(s.name, []byte(s.content))
		assert.Equal(t, []any{s.kind, s.runs, s.picture, s.misnamed}, []any{d.Kind, d.Runs, d.Picture, d.Misnamed}, "%s, a %s", s.name, s.kind)
	}
}

func listed(a *api.Archive) (lines []string) {
	for _, e := range a.Entries {
		lines = append(lines, strings.Join(strings.Fields(fmt.Sprintln(e.Change, e.Name, e.Link, strings.Trim(fmt.Sprint(e.Marks), "[]"))), " "))
	}
	return lines
}

func TestEntriesAreMarked(t *testing.T) {
	t.Parallel()
	for name, pack := range packers {
		a := opaque.Describe(name, []byte(pack(
			note, entry{"run", "ls", 0o755}, entry{"a.py", "", 0}, entry{"b", "#!/bin/sh", 0}, entry{"c.txt", elfFile, 0},
			entry{"in/link", "../note.txt", fs.ModeSymlink}, entry{"out", "../x", fs.ModeSymlink},
			entry{name: "a/../../x"}, entry{name: "/x"}, entry{name: `..\y`}, entry{name: `C:\x`}, entry{name: "./note.txt"},
			entry{"inner", zipOf(entry{name: "hidden.sh"}), 0},
		))).Archive
		assert.Equal(t, []string{
			"note.txt", "run executable", "a.py script", "b script", "c.txt program", "in/link ../note.txt link", "out ../x link outside",
			"a/../../x outside", "/x outside", `..\y outside`, `C:\x outside`, "./note.txt repeated", "inner archive",
		}, listed(a), name)
		assert.Empty(t, a.Incomplete, name)
	}
}

func TestWhatWasNotLookedThroughMayRun(t *testing.T) {
	t.Parallel()
	bomb := entry{name: "zeros", content: strings.Repeat("\x00", 2<<20)}
	locked := []byte(zipOf(note))
	locked[bytes.Index(locked, []byte("PK\x01\x02"))+8] |= 1
	for why, archives := range map[string][]string{
		"it is damaged":                        {zipOf(note)[:50], strings.Replace(zipOf(note), "hello", "jello", 1), tarOf(note)[:514], gzipOf(tarOf(note)) + zipOf(note)},
		"it is encrypted":                      {string(locked)},
		"it unpacks to more than is examined":  {zipOf(bomb), gzipOf(tarOf(bomb)), gzipOf(bomb.content), gzipOf(tarOf(note) + bomb.content)},
		"it has data that belongs to no entry": {zipOf(entry{name: "a.sh"}) + zipOf(note), tarOf(note) + tarOf(entry{name: "a.sh"})},
		"it has more than 2000 entries": {
			zipOf(slices.Repeat([]entry{note}, opaque.MaxEntries+1)...), zipOf(slices.Repeat([]entry{note}, 20_001)...),
			tarOf(slices.Repeat([]entry{note}, opaque.MaxEntries+1)...),
		},
	} {
		for i, content := range archives {
			d := opaque.Describe("a", []byte(content))
			assert.Equal(t, why, d.Archive.Incomplete, i)
			assert.Equal(t, "it may hold programs, as "+why, d.Runs, i)
			assert.LessOrEqual(t, len(d.Archive.Entries), opaque.MaxEntries)
		}
	}
	full := opaque.Describe("a", []byte(zipOf(slices.Repeat([]entry{note}, opaque.MaxEntries)...)))
	assert.Empty(t, full.Runs)
}

func TestALongNameKeepsItsEnds(t *testing.T) {
	t.Parallel()
	e := opaque.Describe("a", []byte(zipOf(entry{name: "a" + strings.Repeat("é", 5000) + "\xff.sh"}))).Archive.Entries[0]
	assert.Regexp(t, `^aé+\??…\??é+\?\.sh$`, e.Name)
	assert.LessOrEqual(t, len(e.Name), opaque.MaxNameBytes)
}

func TestCompareNamesWhatChanged(t *testing.T) {
	t.Parallel()
	old := opaque.Describe("a", []byte(zipOf(note, entry{"b", "1", 0}, entry{"c", "", 0}, entry{"gone", "", 0})))
	now := opaque.Describe("a", []byte(tarOf(note, entry{"b", "2", 0}, entry{"c", "", 0o755}, entry{"new", "", 0})))
	before, after := opaque.Compare(&old, &now)
	assert.Equal(t, []string{"note.txt", "b", "c", "deleted gone"}, listed(before.Archive))
	assert.Equal(t, []string{"note.txt", "modified b", "modified c executable", "added new"}, listed(after.Archive))
	assert.Equal(t, []string{"note.txt", "b", "c", "gone"}, listed(old.Archive), "a cached description stays as it is")

	short := opaque.Abridge(after, 3).Archive
	assert.Equal(t, []string{"modified c executable", "modified b", "added new"}, listed(short))
	assert.Equal(t, 1, short.EntriesOmitted)

	now.Archive.Incomplete = "it is damaged"
	before, _ = opaque.Compare(&old, &now)
	assert.Equal(t, listed(old.Archive), listed(before.Archive), "what a cut list lacks may still be there")
}

func TestAnArchiveListsWhatWasPacked(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		files := rapid.MapOfN(rapid.StringMatching(`[a-z]{1,8}(/[a-zé ]{1,8})?`), rapid.SliceOfN(rapid.Byte(), 0, 80), 1, 6).Draw(t, "files")
		var entries []entry
		for name, content := range files {
			entries = append(entries, entry{name: "top/" + name, content: string(content)})
		}
		name := rapid.SampledFrom([]string{"a.zip", "a.tar", "a.tgz"}).Draw(t, "format")
		a := opaque.Describe(name, []byte(packers[name](entries...))).Archive
		require.Empty(t, a.Incomplete)
		require.Len(t, a.Entries, len(entries))
		for i, e := range entries {
			require.Equal(t, fmt.Sprintf("%s %d %x", e.name, len(e.content), sha256.Sum256([]byte(e.content))),
				fmt.Sprintf("%s %d %s", a.Entries[i].Name, a.Entries[i].Size, a.Entries[i].SHA256))
		}
	})
}

// Whatever the bytes, the answer is within its limits, and nothing unexamined passes for harmless.
func FuzzDescribe(f *testing.F) {
	for _, s := range samples {
		f.Add(s.name, []byte(s.content))
	}
	f.Fuzz(func(t *testing.T, name string, content []byte) {
		d := opaque.Describe(name, content)
		require.Equal(t, fmt.Sprintf("%d %x", len(content), sha256.Sum256(content)), fmt.Sprint(d.Size, " ", d.SHA256))
		require.NotEmpty(t, d.Kind)
		require.False(t, d.Picture && (d.Runs != "" || d.Archive != nil))
		if d.Archive == nil {
			return
		}
		require.LessOrEqual(t, len(d.Archive.Entries), opaque.MaxEntries)
		require.True(t, d.Archive.Incomplete == "" || d.Runs != "")
		for _, e := range d.Archive.Entries {
			require.True(t, utf8.ValidString(e.Name+e.Link) && max(len(e.Name), len(e.Link)) <= opaque.MaxNameBytes)
			require.True(t, e.SHA256 != "" || d.Runs != "")
		}
	})
}

func TestAnLFSPointerIsRecognised(t *testing.T) {
	t.Parallel()
	pointer := "version https://git-lfs.github.com/spec/v1\noid sha256:" + strings.Repeat("4d", 32) + "\nsize 12345\n"
	for content, is := range map[string]bool{
		pointer: true, strings.ReplaceAll(pointer, "\n", "\r\n"): true, "\ufeff" + pointer: true,
		"A pointer looks like this:\n" + pointer: false, pointer + "and more\n": false, pointer[:43]: false, "": false,
	} {
		assert.Equal(t, is, opaque.IsLFSPointer([]byte(content)), "%q", content)
	}
}

func BenchmarkMemory(b *testing.B) {
	named := func(count, length int) []entry {
		return slices.Repeat([]entry{{name: strings.Repeat("n", length)}}, count)
	}
	for name, content := range map[string]func() string{
		"largest directory": func() string { return zipOf(named(20_000, 350)...) },
		"long names":        func() string { return zipOf(named(125, 65_000)...) },
		"short names":       func() string { return zipOf(named(opaque.MaxEntries, 1)...) },
		"packed names":      func() string { return gzipOf(tarOf(named(opaque.MaxEntries, 99)...)) },
		"one packed name":   func() string { return gzipOf(tarOf(named(1, 300_000)...)) },
		"bomb":              func() string { return gzipOf(strings.Repeat("\x00", 80<<20)) },
	} {
		b.Run(name, func(b *testing.B) {
			file := []byte(content())
			memorytest.Report(b, int64(len(file)), opaque.Memory(int64(len(file))), func() { opaque.Describe("a", file) })
		})
	}
}
