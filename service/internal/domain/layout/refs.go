package layout

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

const (
	heads       = "refs/heads/"
	sharedState = "context-room-state/"
	// A plain repository's own refs stay out of its list of branches.
	plainRefs = "refs/anteroom/"
	adoptions = plainRefs + "adopted/"
	decided   = plainRefs + "decided"

	maxSlug = 48
)

// BranchRef is the accepted branch's ref.
func (l *Layout) BranchRef() string { return heads + l.Branch }

// NewBranch makes a proposal's branch name, which nobody has had before.
func (l *Layout) NewBranch(project, title string, now time.Time) string {
	var unique [16]byte
	_, _ = rand.Read(unique[:]) // never fails
	return l.settings.ProposalPrefix + project + "/" + now.UTC().Format("20060102150405") + "-" + slug(title) + "-" + hex.EncodeToString(unique[:])
}

func slug(title string) string {
	words := strings.Fields(strings.Map(func(r rune) rune {
		switch {
		case 'a' <= r && r <= 'z', '0' <= r && r <= '9':
			return r
		case '\u0300' <= r && r <= '\u036f':
			return -1
		}
		return ' '
	}, norm.NFD.String(strings.ToLower(title))))
	if len(words) == 0 {
		return "change"
	}
	return shorten(strings.Join(words, "-"), maxSlug)
}

// ProposalRef is the ref of a proposal's branch.
func (*Layout) ProposalRef(branch string) string { return heads + branch }

// ProposalRefPrefix starts every proposal's ref.
func (l *Layout) ProposalRefPrefix() string { return heads + l.settings.ProposalPrefix }

// ParseProposalRef recognises a proposal's ref. Its name alone decides the project.
func (l *Layout) ParseProposalRef(ref string) (branch, project string, ok bool) {
	branch, isBranch := strings.CutPrefix(ref, heads)
	rest, prefixed := strings.CutPrefix(branch, l.settings.ProposalPrefix)
	project, name, _ := strings.Cut(rest, "/")
	if !isBranch || !prefixed || name == "" || branch == l.Branch || !IsProjectName(project) || !isBranchName(branch) {
		return "", "", false
	}
	// One prefix may lie inside another.
	for _, other := range []string{l.settings.AcceptancePrefix, l.settings.RejectionPrefix} {
		if len(other) > len(l.settings.ProposalPrefix) && strings.HasPrefix(branch, other) {
			return "", "", false
		}
	}
	return branch, project, true
}

// StateRef points at a proposal's head while it is open, and then at its marker.
func (l *Layout) StateRef(branch string) string {
	sum := sha256.Sum256([]byte(branch))
	return l.StateRefPrefix() + hex.EncodeToString(sum[:])
}

// IsStateRef reports whether ref is some proposal's state ref.
func (l *Layout) IsStateRef(ref string) bool {
	sum, ok := strings.CutPrefix(ref, l.StateRefPrefix())
	return ok && isHex(sum, 2*sha256.Size)
}

// ArchiveRef keeps the head, given in hex, of a rejected proposal.
func (l *Layout) ArchiveRef(branch, head string) string {
	return l.archivePrefix() + strings.TrimPrefix(branch, l.settings.ProposalPrefix) + "-" + shorten(head, 12)
}

// AcceptanceRef tells Context Room that an acceptance is settled. A plain
// repository has none.
func (l *Layout) AcceptanceRef(branch string) string {
	if !l.IsShared {
		return ""
	}
	return heads + l.settings.AcceptancePrefix + strings.TrimPrefix(branch, l.settings.ProposalPrefix)
}

// AdoptionRef holds the signed marker of an outside commit, given in hex, that people accepted whole.
func AdoptionRef(commit string) string { return adoptions + commit }

// LogRef holds the log that takes the place of decided proposals' refs. A Shared
// repository has none, as its format fixes those.
func (l *Layout) LogRef() string {
	if l.IsShared {
		return ""
	}
	return decided
}

// RefPrefixes start every ref that some layout tracks, and HEAD.
func RefPrefixes() []string { return []string{"HEAD", heads, plainRefs} }

// Tracks reports whether a ref means anything in this layout.
func (l *Layout) Tracks(ref string) bool {
	if ref == l.BranchRef() || l.IsStateRef(ref) || strings.HasPrefix(ref, l.archivePrefix()) || strings.HasPrefix(ref, adoptions) ||
		!l.IsShared && ref == decided || l.IsShared && strings.HasPrefix(ref, heads+l.settings.AcceptancePrefix) {
		return true
	}
	_, _, ok := l.ParseProposalRef(ref)
	return ok
}

// StateRefPrefix starts every state ref.
func (l *Layout) StateRefPrefix() string {
	if l.IsShared {
		return heads + sharedState
	}
	return plainRefs + "state/"
}

func (l *Layout) archivePrefix() string {
	if l.IsShared {
		return heads + l.settings.RejectionPrefix
	}
	return plainRefs + l.settings.RejectionPrefix
}

// isBranchName follows git check-ref-format, and also wants UTF-8 on one line.
func isBranchName(name string) bool {
	if len(name) > MaxPathBytes || !utf8.ValidString(name) || strings.ContainsFunc(name, breaksLine) ||
		strings.ContainsAny(name, ` ~^:?*[\`) || strings.Contains(name, "..") || strings.Contains(name, "@{") ||
		strings.HasPrefix(name, "-") || strings.HasSuffix(name, ".") {
		return false
	}
	for part := range strings.SplitSeq(name, "/") {
		if part == "" || part[0] == '.' || strings.HasSuffix(part, ".lock") {
			return false
		}
	}
	return true
}

func isHex(s string, digits int) bool {
	return len(s) == digits && strings.Trim(s, "0123456789abcdef") == ""
}
