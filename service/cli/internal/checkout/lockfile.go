package checkout

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"anteroom/config/names"
	"anteroom/service/api"
	"anteroom/service/internal/domain/layout"
)

const lockVersion = 2

// lockRecord is the lock's file. In version 1 it was a single source, with a list of its files.
type lockRecord struct {
	Version int             `json:"version"`
	Sources []*sourceRecord `json:"sources"`
}

type sourceRecord struct {
	Tenant     string   `json:"tenant"`
	Repository string   `json:"repository"`
	Revision   string   `json:"revision"`
	Pinned     bool     `json:"pinned"`
	Projects   []string `json:"projects"`
	Only       []string `json:"only"`
	Docs       string   `json:"docs"`
	Skip       []string `json:"skip"`
	Taken      []string `json:"taken"`
	// Skills are by name or, where the skill folders do not all have the same, by folder.
	Skills map[string]*string `json:"skills"`
	Files  map[string]*string `json:"files"`
	// CRLF has notes of line ends, by digest.
	CRLF map[string]string `json:"crlf"`
}

type firstLockRecord struct {
	Version    int               `json:"version"`
	Tenant     string            `json:"tenant"`
	Repository string            `json:"repository"`
	Revision   string            `json:"revision"`
	Projects   []string          `json:"projects"`
	Docs       string            `json:"docs"`
	Skip       []string          `json:"skip"`
	Files      []api.InstallFile `json:"files"`
}

func parseLock(content []byte) (*Lock, error) {
	text, err := textOf(LockName, content)
	if err != nil {
		return nil, err
	} else if hasMarkers(text) {
		return parseConflict(text)
	}
	lock, err := decodeLock(text)
	if err == nil && lock.hasTwice() {
		return mend(lock, nil, nil), nil
	}
	return lock, err
}

func decodeLock(text []byte) (*Lock, error) {
	var record lockRecord
	fault := decodeRecord(LockName, text, &record)
	if fault != nil {
		var head struct {
			Version int `json:"version"`
		}
		// What is wrong depends on the version, unless not even that can be read.
		if err := json.Unmarshal(text, &head); err != nil {
			return nil, explainJSON(LockName, text, err)
		}
		record.Version = head.Version
	}
	var (
		lock *Lock
		err  error
	)
	switch record.Version {
	case 0:
		return nil, cmp.Or(fault, fmt.Errorf(`%s is damaged: it has no "version"`, LockName))
	case 1:
		var first firstLockRecord
		if err := decodeRecord(LockName, text, &first); err != nil {
			return nil, err
		}
		lock, err = first.lock()
	case lockVersion:
		if fault != nil {
			return nil, fault
		}
		lock, err = record.lock()
	default:
		err = fmt.Errorf("this release reads versions 1 and %d, not %d", lockVersion, record.Version)
	}
	if err != nil {
		return nil, fmt.Errorf("%s is refused: %w", LockName, err)
	}
	return lock, nil
}

func (r firstLockRecord) lock() (*Lock, error) {
	s := &Source{Tenant: r.Tenant, Repository: r.Repository, Revision: r.Revision, Choices: Choices{Projects: r.Projects, Docs: r.Docs, Skip: r.Skip}.Sorted()}
	// The list of CI systems grows. Such a file stays where it is, and is no longer ours.
	s.Files = slices.DeleteFunc(r.Files, func(file api.InstallFile) bool { return layout.IsWorkflow(file.Target) })
	slices.SortFunc(s.Files, byTarget)
	s.digests = digestsOf(s.Files)
	return &Lock{Version: 1, Sources: []*Source{s}}, cmp.Or(s.checkChoices(), s.checkFiles())
}

func (r lockRecord) lock() (*Lock, error) {
	lock := &Lock{Version: lockVersion}
	for i, record := range r.Sources {
		if record == nil {
			continue
		}
		s, err := record.source()
		if err != nil {
			return nil, fmt.Errorf("source %d: %w", i+1, err)
		}
		lock.Sources = append(lock.Sources, s)
	}
	slices.SortStableFunc(lock.Sources, byName)
	if lock.Sources == nil {
		return nil, errors.New(`it has no "sources"; to start anew, delete it`)
	}
	return lock, nil
}

func byName(a, b *Source) int { return strings.Compare(a.Name(), b.Name()) }

func (r *sourceRecord) source() (*Source, error) {
	s := &Source{
		Tenant: r.Tenant, Repository: r.Repository, Revision: r.Revision, Pinned: r.Pinned,
		Choices: Choices{r.Projects, r.Only, r.Docs, r.Skip}.Sorted(), Taken: sortedSet(r.Taken), digests: make(map[string]digest, len(r.Files)),
	}
	if err := cmp.Or(s.checkChoices(), s.checkFiles()); err != nil {
		return nil, err
	}
	for id, note := range r.CRLF {
		if !isObjectID(id) || !validNote.MatchString(note) {
			return nil, fmt.Errorf(`"crlf" has no valid note for %q`, id)
		}
	}
	s.crlf = r.CRLF
	var entries []string
	add := func(entry string, text *string) error {
		name := strings.TrimSuffix(entry, "/")
		if text == nil || layout.IsWorkflow(name) { // as in version 1
			return nil
		}
		d, ok := parseDigest(*text, isSkillEntry(entry))
		switch {
		case layout.CheckPath(name) != nil || isReserved(layout.Fold(name)):
			return fmt.Errorf("%q is not a safe place to write", name)
		case entryOf(entry) != entry:
			return fmt.Errorf(`%q is inside a skill, which has one line, under "skills"`, name)
		case !ok:
			return fmt.Errorf("%q has no valid digest", name)
		}
		s.digests[entry], entries = d, append(entries, name)
		return nil
	}
	for _, target := range slices.Sorted(maps.Keys(r.Files)) {
		if isSkillEntry(target) {
			return nil, fmt.Errorf("%q is not a file's name", target)
		} else if err := add(target, r.Files[target]); err != nil {
			return nil, err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(r.Skills)) {
		folders := []string{name + "/"}
		if !strings.Contains(name, "/") {
			folders = foldersOf(name)
		}
		for _, folder := range folders {
			if skillOf(folder) != folder {
				return nil, fmt.Errorf("%q is not a skill's name or folder", name)
			} else if err := add(folder, r.Skills[name]); err != nil {
				return nil, err
			}
		}
	}
	return s, checkDistinct(entries)
}

// foldersOf lists where agents look for a skill, each with its final slash.
func foldersOf(skill string) (folders []string) {
	for _, folder := range SkillFolders {
		folders = append(folders, folder+skill+"/")
	}
	return folders
}

func (s *Source) checkChoices() error {
	for _, id := range [][2]string{{"tenant", s.Tenant}, {"repository", s.Repository}} {
		if !names.IsID(id[1]) {
			return fmt.Errorf("%q is %q, and not an id of lowercase letters, digits and dashes", id[0], id[1])
		}
	}
	// The service gets these lists joined by commas.
	for _, name := range slices.Concat(s.Projects, s.Only) {
		if name == "" || strings.ContainsAny(name, "/,") {
			return fmt.Errorf(`"projects" or "only" has %q, and a name is not empty and holds no slash or comma`, name)
		}
	}
	if clean, err := CleanPath(s.Docs); err != nil || clean != s.Docs {
		return fmt.Errorf(`"docs" has %q, which is not a plain path inside the folder`, s.Docs)
	}
	for _, place := range s.Skip {
		if clean, err := CleanPath(place); err != nil || clean != place || place == "" {
			return fmt.Errorf(`"skip" has %q, which is not a plain path inside the folder`, place)
		}
	}
	return nil
}

func (d digest) String() string { return strings.TrimSuffix(d.content+"+"+d.modes, "+") }

func parseDigest(text string, ofSkill bool) (d digest, ok bool) {
	d.content, d.modes, ok = strings.Cut(text, "+")
	hash, executable := strings.CutPrefix(d.modes, "x")
	if ofSkill {
		return d, isHex(d.content, skillDigits) && (!ok || executable && isHex(hash, modesDigits))
	}
	return d, isObjectID(d.content) && (!ok || d.modes == "x")
}

// encode writes a line for each thing that can change by itself, in a fixed order.
func (l *Lock) encode() []byte {
	text := fmt.Appendf(nil, "{\n  \"version\": %d,\n  \"sources\": [", lockVersion)
	for i, s := range l.Sources {
		if i > 0 {
			text = append(text, ',')
		}
		text = s.appendTo(text, s.crlf)
	}
	return append(text, "\n  ]\n}\n"...)
}

func (s *Source) appendTo(text []byte, notes map[string]string) []byte {
	quote := func(value string) { text, _ = jsontext.AppendQuote(text, value) } // all were checked to be UTF-8
	field := func(name string) { text = fmt.Appendf(text, ",\n      %q: ", name) }
	word := func(name, value string) {
		if value != "" {
			field(name)
			quote(value)
		}
	}
	list := func(name string, values []string) {
		if len(values) == 0 {
			return
		}
		field(name)
		before := "["
		for _, value := range values {
			text, before = append(text, before...), ", "
			quote(value)
		}
		text = append(text, ']')
	}
	lines := func(name string, digests map[string]digest) {
		if len(digests) == 0 {
			return
		}
		field(name)
		before := "{\n        "
		for _, key := range slices.Sorted(maps.Keys(digests)) {
			text, before = append(text, before...), ",\n        "
			quote(key)
			text = append(text, ": "...)
			quote(digests[key].String())
		}
		text = append(text, "\n      }"...)
	}
	text = append(text, "\n    {\n      \"tenant\": "...)
	quote(s.Tenant)
	word("repository", s.Repository)
	if word("revision", s.Revision); s.Pinned {
		field("pinned")
		text = append(text, "true"...)
	}
	list("projects", s.Projects)
	list("only", s.Only)
	word("docs", s.Docs)
	list("skip", s.Skip)
	list("taken", s.Taken)
	skills, files := s.lines()
	lines("skills", skills)
	lines("files", files)
	crlf := make(map[string]digest, len(notes))
	for id, note := range notes {
		crlf[id] = digest{content: note}
	}
	lines("crlf", crlf)
	return append(text, "\n    }"...)
}

func (s *Source) lines() (skills, files map[string]digest) {
	skills, files = map[string]digest{}, make(map[string]digest, len(s.digests))
	for entry, d := range s.digests {
		name := strings.TrimSuffix(placeOf(entry), "/")
		switch {
		case !isSkillEntry(entry):
			files[entry] = d
		case slices.ContainsFunc(foldersOf(name), func(folder string) bool { return s.digests[folder] != d }):
			skills[strings.TrimSuffix(entry, "/")] = d
		default:
			skills[name] = d
		}
	}
	return skills, files
}
