package checkout

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"anteroom/service/api"
)

// asideFolder keeps what a person wrote in a recalled file or skill. Nothing ever empties it.
const asideFolder = privateFolder + "/recalled"

// TakenOut is a file that a sync took out because of a recall, or that a check would.
type TakenOut struct {
	Target string           `json:"target"`
	Recall api.RecallNotice `json:"recall"`
	// Edited is set for an edited copy and for the person's own file. MovedTo is where that is now.
	Edited  bool   `json:"edited,omitempty"`
	MovedTo string `json:"moved_to,omitempty"`
	// Error says why it is still there.
	Error string `json:"error,omitempty"`
}

// takeOut removes the copies, and moves aside whatever could not be had again. One that fails stops no other.
func (r *run) takeOut(s *state, copies map[string]copyOf, served map[string]string) {
	skills := map[string]copyOf{}
	for _, target := range skillFilesFirst(copies) {
		c := copies[target]
		found, err := r.versionAt(target)
		if link, place := r.links.behind(r.Folder, target, err); link != "" && s.lock.Holder(place) == nil && copies[place].ID == "" {
			r.tellIfStillThere(target, c, err)
		}
		if _, notOurs := errors.AsType[*blockedPathError](err); notOurs || served[target] != "" && found.has(served[target]) {
			continue
		}
		if c.whole {
			skills[skillOf(target)] = c
		}
		if err == nil && found.blob == "" || r.takeOutFile(target, c, found) {
			r.forget(s, target)
		}
	}
	for skill, c := range skills {
		var own []string
		_ = fs.WalkDir(r.root.FS(), path.Clean(skill), func(name string, e fs.DirEntry, err error) error {
			_, synced := s.origins[name]
			if _, isCopy := copies[name]; err == nil && !e.IsDir() && !synced && !isCopy && strings.HasPrefix(name, skill) {
				own = append(own, name)
			}
			return nil // it may be gone by now
		})
		for _, name := range own {
			if found, _ := r.versionAt(name); served[name] == "" || !found.has(served[name]) {
				r.takeOutFile(name, copyOf{RecallNotice: c.RecallNotice}, found)
			}
		}
	}
}

// tellIfStillThere reports a copy that agents read through a link, behind which sync changes nothing.
func (r *run) tellIfStillThere(target string, c copyOf, obstacle error) {
	if _, err := os.Stat(filepath.Join(r.root.Name(), target)); err != nil {
		return
	}
	if r.stuck = true; r.Recalled != nil {
		r.Recalled(TakenOut{Target: target, Recall: c.RecallNotice, Error: obstacle.Error()})
	}
}

// forget keeps a file's absence from passing for the person's deletion.
func (r *run) forget(s *state, target string) {
	if r.held {
		delete(s.origins, target)
		delete(r.came, target)
	}
}

func (r *run) takeOutFile(target string, c copyOf, found version) (done bool) {
	out := TakenOut{Target: target, Recall: c.RecallNotice, Edited: c.blob == "" || !found.has(c.blob)}
	var err error
	if r.held && !out.Edited {
		err = r.remove(target, found)
		out.Edited = errors.Is(err, errChanged)
	}
	if r.held && out.Edited {
		out.MovedTo, err = r.moveAside(target, c.ID)
	}
	if err != nil {
		out.Error, r.stuck = err.Error(), true
	} else if r.held {
		r.Changed(target)
	}
	if r.Recalled != nil {
		r.Recalled(out)
	}
	return err == nil
}

// moveAside renames a file so that no client takes it for a skill, for instructions or for settings.
func (f *Folder) moveAside(target, recall string) (string, error) {
	if !isHex(recall, len(recall)) || recall == "" {
		recall = hashOf([]byte(recall))[:20]
	}
	start := asideFolder + "/" + recall + strings.ReplaceAll("/"+target, "/.", "/_")
	c := cursor{top: f.root}
	defer c.close()
	if _, err := c.enter(path.Dir(start)+"/", true); err != nil {
		return "", err
	}
	name := start + ".recalled"
	for n := 2; ; n++ {
		if _, err := f.root.Lstat(name); errors.Is(err, fs.ErrNotExist) {
			break
		} else if err != nil {
			return "", err
		}
		name = fmt.Sprintf("%s.%d.recalled", start, n)
	}
	if err := f.root.Rename(target, name); err != nil {
		return "", err
	}
	f.removeEmpty(path.Dir(target))
	return f.root.real(name), nil
}
