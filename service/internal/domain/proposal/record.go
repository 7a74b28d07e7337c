// Package proposal is the life of a change up to its final decision: drafting,
// publishing, updating, commenting and withdrawing, and reading the proposals
// that other writers push.
//
// A [Record] holds a proposal as the difference between its base and its head.
// Whether that conflicts, or is still allowed, depends on the accepted revision,
// so it is worked out when asked ([Land], [Record.Check]) and never stored: an
// acceptance costs nothing for the proposals that stay open.
package proposal

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"
	"time"

	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/domain/repository"
	"anteroom/service/internal/git/gitstore"
)

// IDLength is the length of a proposal's id.
const IDLength = 20

const (
	records  gitstore.Table[Record] = "proposal.records"
	lists    gitstore.Bucket        = "proposal.lists"    // list, creation time and id → entry
	tasks    gitstore.Bucket        = "proposal.tasks"    // author, project, task key → id
	counters gitstore.Bucket        = "proposal.counters" // one of the two below

	openCount  = "open"
	draftBytes = "draft_bytes"

	listAll  = "all"
	listOpen = "open"
)

// Record is a stored proposal.
type Record struct {
	ID     string `json:"id"`
	Branch string `json:"branch"`
	// State is never api.Conflicted.
	State       api.State `json:"state"`
	Project     string    `json:"project"`
	Title       string    `json:"title"`
	Description string    `json:"description,omitempty"`
	Task        string    `json:"task,omitempty"`
	Author      api.Actor `json:"author"`
	// CoAuthors are the others who made one of its heads.
	CoAuthors []string `json:"co_authors,omitempty"`
	// ByAgent holds the head to an agent's narrower scope.
	ByAgent bool `json:"by_agent,omitempty"`

	Head string `json:"head"`
	Base string `json:"base"`
	// HeadBy made the head, at UpdatedAt.
	HeadBy string `json:"head_by"`
	// Changes lead from Base to Head, in path order. Files present them.
	Changes        []gitstore.Change `json:"changes"`
	Files          []api.ChangedFile `json:"files"`
	CreatesProject bool              `json:"creates_project,omitempty"`
	Rebased        bool              `json:"rebased,omitempty"`
	// Resolved has, for a conflict that the author has settled, the accepted
	// version that they settled it against.
	Resolved map[string]gitstore.Version `json:"resolved,omitempty"`
	// Flaw is what is wrong with another writer's head, whatever is accepted.
	Flaw *api.Fault `json:"flaw,omitempty"`

	// Generation numbers its reviews.
	Generation   uint64 `json:"generation,omitempty"`
	NeedsChanges bool   `json:"needs_changes,omitempty"`
	// DraftBytes is the size of its worktree.
	DraftBytes int64 `json:"draft_bytes,omitempty"`

	CreatedAt    time.Time  `json:"created_at"`
	UpdatedAt    time.Time  `json:"updated_at"`
	Commit       string     `json:"commit,omitempty"`
	ClosedBy     *api.Actor `json:"closed_by,omitempty"`
	ClosedReason string     `json:"closed_reason,omitempty"`
	// Vanished marks a proposal that closed only because its branch is gone.
	Vanished bool `json:"vanished,omitempty"`
}

// ID names the proposal of a branch. Every instance on one remote agrees on it.
func ID(r *repository.Repository, branch string) string {
	sum := sha256.Sum256([]byte(r.Tag + branch))
	return hex.EncodeToString(sum[:IDLength/2])
}

// Load returns a proposal that the caller may know of.
func Load(tx *gitstore.Tx, a *repository.Access, id string) (*Record, error) {
	rec, err := Lookup(tx, id)
	if err == nil && (rec == nil || !a.SeesProject(rec.Project)) {
		return nil, projection.Absent()
	}
	return rec, err
}

// Lookup returns a proposal, or nil, for the service's own work.
func Lookup(tx *gitstore.Tx, id string) (*Record, error) { return records.Get(tx, id) }

// Next returns a copy to change. Its slices are shared: replace them whole.
func (rec *Record) Next() *Record {
	next := *rec
	return &next
}

// Save describes replacing a record, which may be nil, and its index entries.
func Save(before, after *Record) []gitstore.Write {
	writes := []gitstore.Write{records.Put(after.ID, after)}
	was, now := before.entries(), after.entries()
	for key := range was {
		if _, kept := now[key]; !kept {
			writes = append(writes, gitstore.Write{Bucket: key.bucket, Key: key.key})
		}
	}
	for key, value := range now {
		if was[key] != value {
			writes = append(writes, gitstore.Write{Bucket: key.bucket, Key: key.key, Value: []byte(value)})
		}
	}
	wasOpen, wasBytes := before.usage()
	open, bytes := after.usage()
	if open != wasOpen {
		writes = append(writes, gitstore.Write{Bucket: counters, Key: openCount, Add: open - wasOpen})
	}
	if bytes != wasBytes {
		writes = append(writes, gitstore.Write{Bucket: counters, Key: draftBytes, Add: bytes - wasBytes})
	}
	return writes
}

type indexKey struct {
	bucket gitstore.Bucket
	key    string
}

func (rec *Record) entries() map[indexKey]string {
	if rec == nil {
		return nil
	}
	order := gitstore.SeqKey(uint64(rec.CreatedAt.UnixNano())) + rec.ID
	entries := map[indexKey]string{{lists, gitstore.Key(listAll, order)}: rec.Project}
	if !rec.State.Open() {
		entries[indexKey{lists, gitstore.Key(string(rec.State), order)}] = rec.Project
		return entries
	}
	entries[indexKey{lists, gitstore.Key(listOpen, order)}] = gitstore.Key(rec.Project, string(rec.State), rec.Head)
	if rec.Task != "" && !rec.Author.External {
		entries[indexKey{tasks, gitstore.Key(rec.Author.Subject, rec.Project, rec.Task)}] = rec.ID
	}
	return entries
}

// An entry lets a list skip a proposal without reading it. Only the open list
// has state and head.
type entry struct {
	id, project, head string
	state             api.State
}

func readEntry(key string, value []byte) entry {
	project, rest, _ := strings.Cut(string(value), "\x00")
	state, head, _ := strings.Cut(rest, "\x00")
	return entry{key[len(key)-IDLength:], project, head, api.State(state)}
}

func (rec *Record) usage() (open, bytes int64) {
	if rec == nil || !rec.State.Open() {
		return 0, 0
	}
	return 1, rec.DraftBytes
}

// WrittenBy reports whether a member, or their agent, made any of its heads.
func (rec *Record) WrittenBy(subject string) bool {
	return strings.EqualFold(rec.Author.Subject, subject) ||
		slices.ContainsFunc(rec.CoAuthors, func(other string) bool { return strings.EqualFold(other, subject) })
}

func (rec *Record) addAuthor(subject string) {
	if !rec.WrittenBy(subject) {
		rec.CoAuthors = append(slices.Clone(rec.CoAuthors), subject)
	}
}

func (rec *Record) ownedBy(a *repository.Access) bool {
	return !rec.Author.External && rec.Author.Subject == a.Caller.Subject
}

// Event is an audit entry about the proposal as it stands.
func (rec *Record) Event(kind string, actor api.Actor) api.AuditEntry {
	return api.AuditEntry{Event: api.Event{
		Kind: kind, Actor: actor, Proposal: rec.ID, Project: rec.Project, Title: rec.Title, Head: rec.Head, Commit: rec.Commit,
	}}
}

// NeedOpen refuses a proposal that has had its decision.
func (rec *Record) NeedOpen() error {
	if !rec.State.Open() {
		return projection.Fail(projection.ProposalClosed, "The proposal is already %s.", rec.State)
	}
	return nil
}

// NeedHead refuses a head that is not the current one.
func (rec *Record) NeedHead(head string) error {
	if _, ok := gitstore.ParseID(head); !ok {
		return projection.Fail(projection.InvalidRequest, "Give the proposal's head, as 40 lowercase hex digits.").In("head")
	}
	if head != rec.Head {
		return projection.Fail(projection.ProposalStale, "The proposal's head is now %s. Read it again first.", rec.Head).In("head")
	}
	return nil
}
