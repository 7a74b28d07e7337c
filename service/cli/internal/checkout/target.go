package checkout

import (
	"crypto/sha1"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"anteroom/service/api"
	"anteroom/service/internal/domain/layout"
)

// SkillFolders are where agents look for a checkout's skills.
var SkillFolders = []string{".agents/skills/", ".claude/skills/"}

var reservedName = regexp.MustCompile(`(^|/)(\.anteroom|anteroom\.lock|antero~[0-9][^/]*)[. ]*(/|:|$)`)

// isReserved runs for every file, so it spares most names the pattern.
func isReserved(name string) bool {
	return strings.Contains(name, "antero") && reservedName.MatchString(name)
}

func isHex(text string, digits int) bool {
	for i := range len(text) {
		if c := text[i]; (c < '0' || c > '9') && (c < 'a' || c > 'f') {
			return false
		}
	}
	return len(text) == digits
}

func isObjectID(text string) bool { return isHex(text, 2*sha1.Size) }

// checkFile refuses a target that is unsafe, or wrong for the kind of file.
func checkFile(file api.InstallFile) error {
	if !fs.ValidPath(file.Path) {
		return fmt.Errorf("%q has no valid source", file.Target)
	}
	return checkTarget(file)
}

// checkTarget is checkFile for a file of which the path in the repository may not be known.
func checkTarget(file api.InstallFile) error {
	switch {
	case layout.CheckPath(file.Target) != nil:
		return fmt.Errorf("%q is not a safe place to write", file.Target)
	case file.Path != "" && !fs.ValidPath(file.Path) || !isObjectID(file.Blob):
		return fmt.Errorf("%q has no valid source", file.Target)
	case file.Kind == api.InstallDocument, file.Kind == api.InstallMapped,
		file.Kind == api.InstallSkill && skillOf(file.Target) != "",
		file.Kind == api.InstallInstruction && isMarkdown(file.Target):
		return nil
	}
	return fmt.Errorf("%q is no place for a file of the kind %q", file.Target, file.Kind)
}

// skipReason says why a well-formed file is not written, if it is not.
func (c Choices) skipReason(file api.InstallFile) string {
	switch {
	case isReserved(layout.Fold(file.Target)):
		return "sync keeps its own records under that name"
	case file.Kind == api.InstallDocument && layout.MayBeSettings(strings.TrimPrefix(file.Target, c.Docs+"/")):
		return "a hidden file could be a tool's settings, so only Markdown is installed there"
	}
	return ""
}

// CleanPath turns a place that the user typed into a path below the folder, or
// "" for the folder itself.
func CleanPath(typed string) (string, error) {
	clean := path.Clean(filepath.ToSlash(typed))
	if clean == "." {
		return "", nil
	}
	if layout.CheckPath(clean) != nil {
		return "", fmt.Errorf("%q is not a usable path inside the folder", typed)
	}
	return clean, nil
}

// skillOf returns the folder, with its final slash, of the skill that target is
// in, or "".
func skillOf(target string) string {
	for _, folder := range SkillFolders {
		rest, ok := strings.CutPrefix(target, folder)
		if name, _, nested := strings.Cut(rest, "/"); ok && nested {
			return folder + name + "/"
		}
	}
	return ""
}

func isMarkdown(name string) bool {
	extension := strings.ToLower(path.Ext(name))
	return extension == ".md" || extension == ".mdx"
}

// below reports whether name is one of places, or lies in one. "" holds everything.
func below(name string, places []string) bool {
	return slices.ContainsFunc(places, func(place string) bool {
		return place == "" || name == place || strings.HasPrefix(name, place+"/")
	})
}

func versionOf(file api.InstallFile) version {
	return version{blob: file.Blob, executable: file.Executable}
}
