package checkout

import (
	"cmp"
	"context"
	"io/fs"
	"path"
	"slices"
	"strings"

	"anteroom/service/api"
	"anteroom/service/internal/domain/layout"
)

const orNameIt = "; name it to send it"

// Why something stays behind. Each reads well after one name or several.
const (
	isOutside   = "outside the project"
	isHiddenNew = "hidden, or in a hidden folder" + orNameIt
	isLeftover  = "left behind by a system or a tool" + orNameIt
	isPrivate   = "the usual place for secrets" + orNameIt
	isSymlink   = "a symlink, which cannot be proposed"
	isSpecial   = "not a regular file"
	isSubmodule = "a Git submodule; name it to send its files"
	isWorkflow  = "for a CI system, which would run it before anyone has reviewed it"
	isOwnRecord = "a name that sync keeps for its own records"
	isRules     = "the rules are proposed by themselves, by naming that file"
)

// These are patterns of names in lower case.
var (
	leftovers = strings.Fields(`.ds_store ._* .appledouble __macosx .spotlight-v100 .trashes .fseventsd thumbs.db ehthumbs.db desktop.ini
		$recycle.bin *:zone.identifier .directory .nfs* *~ *.orig *.rej *.bak .*.sw[a-p] .#* #*# ~$* .~lock.*# .idea .vscode .hg .svn .cache node_modules
		__pycache__ *.py[co] venv .venv .tox .mypy_cache .pytest_cache .ruff_cache .ipynb_checkpoints .coverage`)
	private = strings.Fields(`.env .env.* .envrc .netrc .npmrc .pypirc .pgpass .git-credentials .ssh .aws .azure .gnupg .kube .docker
		.*secret* .*credential* .*token* .*_history`)
	samples = strings.Fields(`*.example *.sample *.template`)
)

func isNamedAs(name string, patterns []string) bool {
	name = strings.ToLower(name)
	return slices.ContainsFunc(patterns, func(pattern string) bool { ok, _ := path.Match(pattern, name); return ok })
}

// A walk finds the files below some places that are not accepted yet, and that a person would want to propose.
type walk struct {
	*search
	// wants says whether the project can have a file, or any in a folder that is named with its final slash.
	wants func(name string) bool

	places map[string]bool
	// leads has the folders above what is accepted or named. To leave one out as a whole would be untrue.
	leads map[string]bool
	// rules is nil until something is new. toLift are the places that it does not know of yet.
	rules  *ignores
	toLift []string

	files []string
	left  []api.Skipped
}

// A node is a file or a folder on the way.
type node struct {
	name    string
	kind    fs.FileMode
	inSkill bool
	// barred is why it stays behind, and unwanted why it does unless Git tracks it.
	barred, unwanted string
}

func (n node) label() string {
	if n.kind.IsDir() {
		return n.name + "/"
	}
	return n.name
}

// newFiles walks places, which count whatever their own names are.
func (s *search) newFiles(ctx context.Context, places []string, wants func(name string) bool) (files []string, left []api.Skipped, err error) {
	w := &walk{search: s, wants: wants, places: map[string]bool{}, leads: map[string]bool{}}
	defer func() { w.rules.close() }()
	for _, place := range places {
		w.places[place] = true
		w.lead(place)
	}
	for target := range s.known {
		w.lead(target)
	}
	// A place inside another comes later, so that what is lifted for it does not widen the other.
	rounds := make([][]string, layout.MaxPathDepth+2)
	for place := range w.places {
		outer := 0
		for folder := range layout.FoldersAbove("/" + place) {
			if place != "" && w.places[strings.TrimPrefix(folder, "/")] {
				outer++
			}
		}
		rounds[outer] = append(rounds[outer], place)
	}
	for _, round := range rounds {
		for level := w.start(round); len(level) > 0; {
			if level, err = w.descend(ctx, level); err != nil {
				return nil, nil, err
			}
		}
	}
	slices.Sort(w.files)
	return w.files, w.left, nil
}

// Unwanted returns the files and folders, other than those expected, that a proposal of the whole folder
// would leave behind. Each has its reason, without the advice to name it.
func (f *Folder) Unwanted(ctx context.Context, expected []string) (map[string]string, error) {
	s := f.search(Selection{})
	for _, name := range expected {
		s.known[name] = true
	}
	_, left, err := s.newFiles(ctx, []string{""}, func(string) bool { return true })
	reasons := map[string]string{}
	for _, skipped := range left {
		reasons[strings.TrimSuffix(skipped.Path, "/")] = strings.TrimSuffix(skipped.Reason, orNameIt)
	}
	return reasons, err
}

func (w *walk) lead(name string) {
	for folder := range layout.FoldersAbove(name) {
		w.leads[folder] = true
	}
}

func (w *walk) leave(name, reason string) {
	w.left = append(w.left, api.Skipped{Path: name, Reason: reason})
}

// start takes the places that are files, and returns those that are folders.
func (w *walk) start(places []string) (folders []node) {
	w.toLift = nil
	for _, place := range places {
		info, err := w.lstat(cmp.Or(place, "."))
		if w.known[place] || info == nil && err == nil {
			continue
		}
		if err != nil {
			w.cannotRead(place, "", err)
			continue
		}
		switch n := (node{name: place, kind: info.Mode().Type(), inSkill: w.isInSkill(place)}); {
		case w.isForeign(n.label()):
		case place != "" && !w.wants(n.label()):
			w.leave(n.label(), isOutside)
		case info.IsDir():
			folders, w.toLift = append(folders, n), append(w.toLift, place)
		default:
			w.files = append(w.files, place)
		}
	}
	return folders
}

func (w *walk) isInSkill(place string) bool {
	for folder := range layout.FoldersAbove("./" + place) {
		if info, _ := w.lstat(path.Join(folder, layout.SkillFile)); info != nil {
			return true
		}
	}
	return skillOf(place+"/") != ""
}

// descend reads folders of one depth, so that Git is asked once about all that is in them. It returns those to enter.
func (w *walk) descend(ctx context.Context, folders []node) (next []node, err error) {
	var nodes []node
	for _, folder := range folders {
		nodes = append(nodes, w.children(ctx, folder)...)
	}
	if err := cmp.Or(ctx.Err(), w.askGit(ctx, nodes)); err != nil {
		return nil, err
	}
	for _, n := range nodes {
		reason := n.barred
		if reason == "" && n.unwanted != "" && w.gitMode(ctx, n.name) == "" {
			reason = n.unwanted
		}
		switch {
		case n.kind.IsDir() && (reason == "" || w.leads[n.name]):
			next = append(next, n)
		case reason != "":
			w.leave(n.label(), reason)
		default:
			w.files = append(w.files, n.name)
		}
	}
	return next, nil
}

// children lists what is new in a folder, with what its name and kind say against it.
func (w *walk) children(ctx context.Context, folder node) (nodes []node) {
	entries, err := fs.ReadDir(w.root.FS(), cmp.Or(folder.name, "."))
	if err != nil {
		w.cannotRead(folder.label(), "", err)
	}
	folder.inSkill = folder.inSkill || slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == layout.SkillFile })
	if folder.unwanted == isHiddenNew && w.known[path.Join(folder.name, layout.SkillFile)] {
		folder.unwanted = "" // an accepted skill stays whole, wherever it lies
	}
	for _, entry := range entries {
		n, base := folder, entry.Name()
		n.name, n.kind = path.Join(folder.name, base), entry.Type()
		isSecret := isNamedAs(base, private) && !isNamedAs(base, samples)
		switch {
		case w.places[n.name], w.known[n.name] && !entry.IsDir(), w.isForeign(n.label()), base == ".git", n.name == LockName:
			continue
		case n.name == privateFolder:
			if info, _ := w.lstat(layout.RulesFile); info != nil && !w.known[layout.RulesFile] && !w.places[layout.RulesFile] {
				w.leave(layout.RulesFile, isRules)
			}
			continue
		case !w.wants(n.label()):
			n.barred = isOutside
		case n.kind&fs.ModeSymlink != 0:
			n.barred = isSymlink
		case !entry.IsDir() && !n.kind.IsRegular():
			n.barred = isSpecial
		case base == ".gitmodules":
			n.barred = "a list of submodules, which cannot be proposed"
		case entry.IsDir() && w.gitMode(ctx, n.name) == gitSubmodule:
			n.barred = isSubmodule
		case layout.IsWorkflow(n.name):
			n.barred = isWorkflow
		case base == privateFolder || base == LockName:
			n.barred = isOwnRecord
		case isNamedAs(base, leftovers):
			n.unwanted = isLeftover
		case isSecret && !n.inSkill:
			n.barred = isPrivate // a private repository may track what the whole company must not read
		case isSecret:
			n.unwanted = isPrivate
		case base[0] == '.' && !n.inSkill:
			n.unwanted = isHiddenNew
		}
		nodes = append(nodes, n)
	}
	return nodes
}

// askGit marks the nodes that Git ignores.
func (w *walk) askGit(ctx context.Context, nodes []node) (err error) {
	var open []*node
	for i := range nodes {
		// A folder that leads somewhere is entered anyway, and Git then judges each name in it.
		if n := &nodes[i]; n.barred == "" && n.unwanted == "" && (n.kind.IsDir() && !w.leads[n.name] || !n.kind.IsDir() && w.gitMode(ctx, n.name) == "") {
			open = append(open, n)
		}
	}
	if len(open) == 0 {
		return nil
	}
	if w.rules == nil {
		if w.rules, err = w.readIgnores(ctx); err != nil {
			return err
		}
	}
	if err := w.rules.lift(ctx, w.toLift); err != nil {
		return err
	}
	w.toLift = nil
	verdicts, err := w.rules.ask(ctx, mapped(open, (*node).label))
	for i, v := range verdicts {
		if v.ignoreRule != nil {
			open[i].unwanted = "ignored by " + v.file + orNameIt
		}
	}
	return err
}
