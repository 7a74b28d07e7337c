package marketplace

import (
	"encoding/json"
	"fmt"
	"slices"

	"anteroom/service/internal/git/gitstore"
)

// LeftOutFile lists, at the top of a derived repository, what that lacks of its project.
const LeftOutFile = "ANTEROOM-LEFT-OUT.txt"

// write makes the arrangement's tree by changing another, so only folders that differ
// are written. It counts the files, and uses the arrangement up.
func (a *arrangement) write(tx *gitstore.Tx, before gitstore.ID, n Address) (tree gitstore.ID, files int, err error) {
	for at, content := range a.ownFiles(n) {
		id, err := tx.PutBlob(content)
		if err != nil {
			return tree, 0, err
		}
		a.files[at] = gitstore.Version{Mode: gitstore.Regular, ID: id}
	}
	edits, files := a.files, len(a.files)
	err = tx.Walk(before, "", func(string) bool { return true }, func(at string, v gitstore.Version) error {
		if now, stays := edits[at]; !stays {
			edits[at] = gitstore.Version{}
		} else if now == v {
			delete(edits, at)
		}
		return nil
	})
	if err != nil || len(edits) == 0 {
		return before, files, err
	}
	tree, err = tx.Edit(before, edits)
	return tree, files, err
}

// ownFiles are those that nobody accepted. Codex and skills read Claude Code's manifests. They
// have no version, so that the commit is the version, and every change is an update.
func (a *arrangement) ownFiles(n Address) map[string][]byte {
	type object = map[string]any
	description := "The accepted skills, subagents and commands of " + n.Plugin
	files := map[string][]byte{
		".claude-plugin/marketplace.json": indented(object{
			"name": n.Marketplace, "owner": object{"name": n.tenant}, "description": description,
			"plugins": []object{{"name": n.Plugin, "source": "./" + pluginsFolder + "/" + n.Plugin, "description": description}},
		}),
		pluginFolder(n.Plugin) + ".claude-plugin/plugin.json": indented(object{"name": n.Plugin, "description": description, "author": object{"name": n.tenant}}),
	}
	if o := firstOf(slices.Concat(a.lacking, a.refused)); o.Total > 0 {
		text := []byte("Anteroom leaves these accepted files out of this repository.\n\n")
		for _, s := range o.First {
			text = fmt.Appendf(text, "%.300q: %.600s\n", s.Path, s.Reason)
		}
		if more := o.Total - len(o.First); more > 0 {
			text = fmt.Appendf(text, "And %d more.\n", more)
		}
		files[LeftOutFile] = text
	}
	return files
}

func indented(value any) []byte {
	content, _ := json.MarshalIndent(value, "", "  ") // maps of strings
	return append(content, '\n')
}
