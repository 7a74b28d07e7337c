package checkout

import (
	"crypto/sha1"
	"errors"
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

const formatVersion = 1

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

// Choices are what the user asked for. The lock keeps them for the next sync.
type Choices struct {
	Projects []string `json:"projects"`
	// Docs is the folder that documents go below; "" is the top.
	Docs string `json:"docs,omitempty"`
	// Skip lists files and folders that are left out.
	Skip []string `json:"skip,omitempty"`
}

// Equal reports whether two sets of choices are the same.
func (c Choices) Equal(other Choices) bool {
	return c.Docs == other.Docs && slices.Equal(c.Projects, other.Projects) && slices.Equal(c.Skip, other.Skip)
}

// Lock pins a folder's files. It holds no address, so a checkout can never say
// where a token is sent.
type Lock struct {
	Version    int    `json:"version"`
	Tenant     string `json:"tenant"`
	Repository string `json:"repository"`
	Revision   string `json:"revision"`
	Choices
	Files []api.InstallFile `json:"files"`
}

// Equal reports whether two locks pin the same files in the same way, at whatever revision.
func (l *Lock) Equal(other *Lock) bool {
	return l.Tenant == other.Tenant && l.Repository == other.Repository && l.Choices.Equal(other.Choices) && slices.Equal(l.Files, other.Files)
}

// NewLock applies the user's choices to the service's plan. A plan with an unsafe path
// is refused whole. Files that skipReason objects to are left out, and returned.
func NewLock(tenant, repository string, choices Choices, plan api.Install) (*Lock, []api.Skipped, error) {
	choices.Projects = plan.Projects
	lock := &Lock{formatVersion, tenant, repository, plan.Revision, choices, make([]api.InstallFile, 0, len(plan.Files))}
	skipped := slices.Clone(plan.Skipped)
	for _, file := range plan.Files {
		if err := checkFile(file); err != nil {
			return nil, nil, fmt.Errorf("the service's plan is refused: %w", err)
		}
		if file.Kind == api.InstallDocument && choices.Docs != "" {
			file.Target = path.Join(choices.Docs, file.Target)
		}
		if path.Base(file.Target) == ".gitkeep" || below(file.Target, choices.Skip) {
			continue
		}
		if reason := lock.skipReason(file); reason != "" {
			skipped = append(skipped, api.Skipped{Path: file.Path, Reason: reason})
		} else {
			lock.Files = append(lock.Files, file)
		}
	}
	slices.SortFunc(lock.Files, func(a, b api.InstallFile) int { return strings.Compare(a.Target, b.Target) })
	if err := lock.check(); err != nil {
		return nil, nil, fmt.Errorf("the service's plan is refused: %w", err)
	}
	return lock, skipped, nil
}

// LockIn reads the lock in dir. It returns nil if there is none, or no dir.
func LockIn(dir string) (*Lock, error) {
	f, err := Open(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer f.Close()
	return f.Lock()
}

// Lock reads the folder's lock. It returns nil if there is none.
func (f *Folder) Lock() (*Lock, error) {
	lock, _, err := f.readLock()
	return lock, err
}

type parsedLock struct {
	blob string
	lock Lock
}

func (f *Folder) readLock() (*Lock, version, error) {
	content, found, err := f.read(LockName, maxRecordBytes)
	if err != nil {
		return nil, found, &RecordError{LockName, err}
	} else if content == nil {
		return nil, found, nil
	}
	if parsed := f.parsed.Load(); parsed != nil && parsed.blob == found.blob {
		return new(parsed.lock), found, nil
	}
	var lock Lock
	if err := decodeRecord(LockName, content, &lock); err != nil {
		return nil, found, &RecordError{LockName, err}
	}
	// The list of CI systems grows. Such a file stays where it is, and is no longer ours.
	lock.Files = slices.DeleteFunc(lock.Files, func(file api.InstallFile) bool { return layout.IsWorkflow(file.Target) })
	if err := lock.check(); err != nil {
		return nil, found, &RecordError{LockName, fmt.Errorf("%s is refused: %w", LockName, err)}
	}
	f.parsed.Store(&parsedLock{found.blob, lock})
	return &lock, found, nil
}

func (l *Lock) check() error {
	switch {
	case l.Version != formatVersion:
		return fmt.Errorf("this release reads version %d, not %d", formatVersion, l.Version)
	case !isObjectID(l.Revision):
		return errors.New("its revision is not a commit id")
	}
	targets := make(map[string]string, len(l.Files))
	for _, file := range l.Files {
		if err := checkFile(file); err != nil {
			return err
		}
		if reason := l.skipReason(file); reason != "" {
			return fmt.Errorf("%q: %s", file.Target, reason)
		}
		folded := layout.Fold(file.Target)
		if other, taken := targets[folded]; taken {
			return fmt.Errorf("%q and %q are one file on some systems", other, file.Target)
		}
		targets[folded] = file.Target
	}
	return nil
}

// checkFile refuses a target that is unsafe, or wrong for the kind of file.
func checkFile(file api.InstallFile) error {
	switch {
	case layout.CheckPath(file.Target) != nil:
		return fmt.Errorf("%q is not a safe place to write", file.Target)
	case !fs.ValidPath(file.Path) || !isObjectID(file.Blob):
		return fmt.Errorf("%q has no valid source", file.Target)
	case file.Kind == api.InstallDocument, file.Kind == api.InstallMapped,
		file.Kind == api.InstallSkill && skillOf(file.Target) != "",
		file.Kind == api.InstallInstruction && isMarkdown(file.Target):
		return nil
	}
	return fmt.Errorf("%q is no place for a file of the kind %q", file.Target, file.Kind)
}

// skipReason says why a well-formed file is not written, if it is not.
func (l *Lock) skipReason(file api.InstallFile) string {
	switch {
	case isReserved(layout.Fold(file.Target)):
		return "sync keeps its own records under that name"
	case file.Kind == api.InstallDocument && layout.MayBeSettings(strings.TrimPrefix(file.Target, l.Docs+"/")):
		return "a hidden file could be a tool's settings, so only Markdown is installed there"
	case !filepath.IsLocal(filepath.FromSlash(file.Target)):
		return "this system has no such file name"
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
