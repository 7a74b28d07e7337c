package findings

import (
	"slices"
	"strings"

	"anteroom/service/internal/text/markdown"
)

func (c *checker) link(l markdown.Link) {
	if l.Title != "" {
		c.add("hidden_text", Note, l.Line, "Rendering shows this link's title only under the pointer: %s.", excerpt(l.Title))
	}
	name, _, local := markdown.Resolve(c.Path, l.Target)
	scheme, _, _ := strings.Cut(strings.ToLower(strings.TrimSpace(l.Target)), ":")
	switch {
	case !local && (scheme == "javascript" || scheme == "vbscript" || scheme == "data" && !l.Image):
		c.add("hidden_markup", Warning, l.Line, "This link carries code or content in place of an address: %s.", excerpt(l.Target))
	case !local || name == "" || name == c.Path:
	case name == ".." || strings.HasPrefix(name, "../"):
		c.add("broken_link", Warning, l.Line, "The link to %s leads out of the repository.", excerpt(l.Target))
	case c.env.Exists != nil && !c.env.Exists(name):
		c.add("broken_link", Warning, l.Line, "The link to %s is broken: there is no %s.", excerpt(l.Target), excerpt(name))
	}
}

// changedLinkTargets reports links whose text is the same and whose target changed.
func (c *checker) changedLinkTargets(links []markdown.Link) {
	if len(links) == 0 || markdown.Plain(c.Before) {
		return
	}
	doc, err := markdown.Parse(c.Before)
	if err != nil {
		return // the diff is then shown as source, targets included
	}
	type pair struct{ text, target string }
	surplus := map[pair]int{} // how many more there were than there are
	before := doc.Survey().Links
	for _, l := range before {
		surplus[pair{l.Text, l.Target}]++
	}
	for _, l := range links {
		surplus[pair{l.Text, l.Target}]--
	}
	gone := map[string][]string{}
	for _, l := range slices.Backward(before) {
		if p := (pair{l.Text, l.Target}); surplus[p] > 0 {
			surplus[p]--
			gone[l.Text] = append(gone[l.Text], l.Target)
		}
	}
	for _, l := range links {
		if p, old := (pair{l.Text, l.Target}), gone[l.Text]; surplus[p] < 0 && len(old) > 0 {
			surplus[p]++
			gone[l.Text] = old[:len(old)-1]
			c.add("link_target_changed", Warning, l.Line, "The link %s now leads to %s; it led to %s.",
				excerpt(l.Text), excerpt(l.Target), excerpt(old[len(old)-1]))
		}
	}
}
