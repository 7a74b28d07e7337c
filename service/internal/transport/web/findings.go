package web

import (
	"cmp"
	"slices"

	"anteroom/service/api"
)

// A findingList is a file's findings as a page shows them: the existing ones folded away.
type findingList struct{ New, Existing []api.Finding }

func listFindings(all []api.Finding) (list findingList) {
	for _, f := range all {
		if f.Existing {
			list.Existing = append(list.Existing, f)
		} else {
			list.New = append(list.New, f)
		}
	}
	return list
}

// A page lists pageFindings of findings, and links to the rest. A file with no more
// than fewFindings always has its own, so that no flood in others hides them.
const (
	pageFindings = 1 << 20
	fewFindings  = 1 << 10
)

// findingsBytes is about the HTML of some findings, before escaping.
func findingsBytes(all []api.Finding) (bytes int) {
	for _, f := range all {
		bytes += 150 + len(f.Message)
	}
	return bytes
}

// The summary shows this many grants unfolded and folded, and names this many files for each.
const (
	grantsShown  = 8
	grantsFolded = 500
	grantFiles   = 3
)

// grantOrder puts first what runs with nobody asking.
var grantOrder = []string{
	"plugin", "skill_hooks", "mcp_server", "skill_command", "restriction_removed", "skill_allowed_tools",
	"permission", "file_import", "client_setting", "program", "script", "new_executable",
}

// A grant is one thing that a change lets a client do, and the files that say so.
type grant struct {
	code, Message string
	Files         []link
	More          int
	lastFile      *fileView
}

type grantSummary struct {
	First, Rest []*grant
	LeftOut     int
}

// Executes sums up what the change lets an agent's client run or permit that it could not before. It is nil if nothing.
func (r *reviewView) Executes() *grantSummary {
	var grants []*grant
	byMessage := map[string]*grant{}
	for _, file := range r.Files {
		place := link{file.Path, "#" + file.Anchor}
		if !file.Shown {
			place.URL = r.URL + place.URL
		}
		for _, f := range file.Listed.New {
			if !f.Executes {
				continue
			}
			if byMessage[f.Message] == nil {
				byMessage[f.Message] = &grant{code: f.Code, Message: f.Message}
				grants = append(grants, byMessage[f.Message])
			}
			byMessage[f.Message].add(file, place)
		}
	}
	if grants == nil {
		return nil
	}
	slices.SortStableFunc(grants, func(a, b *grant) int {
		return cmp.Compare(slices.Index(grantOrder, a.code), slices.Index(grantOrder, b.code))
	})
	// Each kind is shown before any kind is shown twice.
	summary, seen, spare := &grantSummary{}, "", grantsShown-len(slices.CompactFunc(slices.Clone(grants), sameKind))
	for _, g := range grants {
		if g.code == seen {
			spare--
		}
		switch {
		case g.code != seen || spare >= 0:
			summary.First = append(summary.First, g)
		case len(summary.Rest) < grantsFolded:
			summary.Rest = append(summary.Rest, g)
		default:
			summary.LeftOut++
		}
		seen = g.code
	}
	return summary
}

func sameKind(a, b *grant) bool { return a.code == b.code }

func (g *grant) add(file *fileView, place link) {
	switch {
	case g.lastFile == file:
	case len(g.Files) < grantFiles:
		g.Files = append(g.Files, place)
	default:
		g.More++
	}
	g.lastFile = file
}
