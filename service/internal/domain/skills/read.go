package skills

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"anteroom/service/internal/auth/access"
	"anteroom/service/internal/auth/pathset"
	"anteroom/service/internal/domain/history"
	"anteroom/service/internal/domain/layout"
	"anteroom/service/internal/domain/recall"
	"anteroom/service/internal/domain/rules"
	"anteroom/service/internal/git/gitstore"
	"anteroom/service/internal/text/frontmatter"
)

const (
	// maxExamined bounds the files of one skill that are read, and maxExaminedBytes those of one page.
	maxExamined      = 2000
	maxExaminedBytes = 64 << 20
	maxExecutes      = 50
	// maxDescription is the most that clients take, in characters.
	maxDescription = 1024
	// skillBytes is about the memory of a description at its largest, and fileBytes that of a file in a list.
	skillBytes = 128 << 10
	fileBytes  = layout.MaxPathBytes + 64
)

// A reader fills in what a skill's own files tell.
type reader struct {
	tx       *gitstore.Tx
	accepted *history.Snapshot
	readable pathset.Set
	// left is how many bytes the page may still read.
	left *int64
}

type file struct {
	path string
	gitstore.Version
}

func (r *reader) fill(s *Skill) error {
	files, err := r.list(s)
	if err != nil {
		return err
	}
	matcher, matched := r.accepted.Rules.Matcher(), map[*rules.Match]bool{}
	for _, f := range files {
		reasons, err := r.executes(s, f)
		if err != nil {
			return err
		}
		if m := matcher.For(f.path, reasons != nil); !matched[m] {
			matched[m], s.Owners = true, access.WithNames(s.Owners, m.Owners)
		}
		if reasons != nil && len(s.Executes) == maxExecutes {
			s.MoreExecutes++
		} else if reasons != nil {
			s.Executes = append(s.Executes, Execution{f.path, reasons})
		}
	}
	return cmp.Or(r.readDescription(s), r.readOrigin(s))
}

// list returns the files that are to be examined, counts all, and finds a recall of any.
func (r *reader) list(s *Skill) (files []file, err error) {
	folder, err := r.tx.Lookup(r.accepted.Tree, s.Folder)
	if err != nil || folder.Mode != gitstore.Folder {
		return nil, err // it has been deleted meanwhile
	}
	recalled, err := recall.In(r.tx, r.accepted.Tree)
	if err != nil {
		return nil, err
	}
	if err := r.tx.Hold(maxExamined * fileBytes); err != nil {
		return nil, err
	}
	id := recalled.Of(s.Folder)
	err = r.tx.Step(0, func() error {
		return r.tx.Walk(folder.ID, "", func(string) bool { return true }, func(name string, v gitstore.Version) error {
			if name = s.Folder + "/" + name; !v.IsFile() || !r.readable.Contains(name) {
				return nil
			}
			if s.Files, id = s.Files+1, cmp.Or(id, recalled.Of(name)); len(files) == maxExamined {
				s.Unexamined++
			} else {
				files = append(files, file{name, v})
			}
			return r.tx.Job().Err()
		})
	})
	if err != nil {
		return nil, err
	}
	record, err := recall.Load(r.tx, id)
	if record != nil {
		s.Recall = new(record.Notice())
	}
	return files, err
}

func (r *reader) executes(s *Skill, f file) (reasons []string, err error) {
	size, err := history.Size(r.tx, f.Version)
	if err != nil {
		return nil, err
	}
	if size > min(*r.left, layout.MaxFileBytes) {
		s.Unexamined++
		return nil, nil
	}
	*r.left -= size
	return history.Executes(r.tx, r.accepted.Layout, f.path, f.Version)
}

// examine gives fn a file of at most that size, and reports whether there is any.
func (r *reader) examine(name string, most int64, memory func(int64) int64, fn func([]byte)) (exists bool, err error) {
	v, err := r.tx.Lookup(r.accepted.Tree, name)
	if err != nil || !v.IsFile() || !r.readable.Contains(name) {
		return false, err
	}
	if size, err := history.Size(r.tx, v); err != nil || size > most {
		return true, err
	}
	return true, history.Examine(r.tx, memory, []gitstore.Version{v}, func(contents [][]byte) error {
		fn(contents[0])
		return nil
	})
}

func (r *reader) readDescription(s *Skill) error {
	_, err := r.examine(s.Folder+"/"+layout.SkillFile, layout.MaxTextBytes, frontmatter.Memory, func(content []byte) {
		block, _ := frontmatter.Find(content)
		fields, _ := block.Parse() // the review has said what is wrong with it
		field, _ := fields.Get("description")
		text, _ := field.Text()
		s.Description = fmt.Sprintf("%.*s", maxDescription, strings.TrimSpace(text))
	})
	return err
}

// readOrigin takes the nearest one, as a whole folder of skills can be copied at once.
func (r *reader) readOrigin(s *Skill) error {
	folders := slices.Collect(layout.FoldersAbove(s.Folder + "/"))
	for _, folder := range slices.Backward(append([]string{""}, folders...)) {
		o := &Origin{File: path.Join(folder, layout.OriginFile), Problem: "the file is too large"}
		exists, err := r.examine(o.File, layout.MaxOriginBytes, func(size int64) int64 { return 8 * size }, func(content []byte) {
			var fault error
			if o.Origin, fault = layout.ParseOrigin(content); fault != nil {
				o.Problem = fault.Error()
			} else {
				o.Problem = ""
			}
		})
		if exists || err != nil {
			s.Origin = o
			return err
		}
	}
	return nil
}
