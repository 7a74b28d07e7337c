package api

import "time"

// Side is one of the two versions of a changed file.
type Side string

// The sides.
const (
	// Before is the accepted version, which has what the proposal deletes.
	Before Side = "before"
	After  Side = "after"
)

// CreateComment comments on a proposal, on one of its files, or on a passage.
type CreateComment struct {
	// Body may be empty beside a suggestion.
	Body string `json:"body"`
	Path string `json:"path,omitempty"`
	Line int    `json:"line,omitempty"`
	// EndLine is the last of several lines.
	EndLine int `json:"end_line,omitempty"`
	// Side is by default after, and for a deleted file before.
	Side Side `json:"side,omitempty"`
	// Quote narrows the comment to some words of the file. It needs no line if it occurs once.
	Quote string `json:"quote,omitempty"`
	// Suggestion is the text to put in place of the lines, which an empty one deletes.
	Suggestion *string `json:"suggestion,omitempty"`
	// Head, if given, must be current, so that Line means what the writer saw.
	Head string `json:"head,omitempty"`
	// Review, if given, is the one whose files the lines are counted in. It is for people.
	Review  string `json:"review,omitempty"`
	ReplyTo string `json:"reply_to,omitempty"`
}

// UpdateComment changes what it names.
type UpdateComment struct {
	// Body is for the comment's own author.
	Body *string `json:"body,omitempty"`
	// Resolved is for the whole thread.
	Resolved *bool `json:"resolved,omitempty"`
}

// ApplySuggestion puts a comment's suggestion into the proposal.
type ApplySuggestion struct {
	// Head, if given, must be current.
	Head string `json:"head,omitempty"`
}

// Comment is plain text from a member or an agent.
type Comment struct {
	ID     string `json:"id"`
	Author Actor  `json:"author"`
	Body   string `json:"body"`
	// Current is where it belongs now. It is absent if that cannot be told.
	Current *CommentPlace `json:"current,omitempty"`
	// Quote is what the file said. It never comes from the comment's author.
	Quote string `json:"quote,omitempty"`
	// QuoteCut is set if the quote is only the start of a long passage.
	QuoteCut bool `json:"quote_cut,omitempty"`
	// Suggestion is the text to put in place of the quote, which an empty one deletes.
	Suggestion *string `json:"suggestion,omitempty"`
	// Withheld is set if the quote is left out: the caller may not read it, or it holds a credential.
	Withheld bool `json:"withheld,omitempty"`
	// Path, Line, EndLine and Side are as they were at Head, when it was written.
	Path      string    `json:"path,omitempty"`
	Line      int       `json:"line,omitempty"`
	EndLine   int       `json:"end_line,omitempty"`
	Side      Side      `json:"side,omitempty"`
	Head      string    `json:"head"`
	ReplyTo   string    `json:"reply_to,omitempty"`
	CreatedAt time.Time `json:"created_at"`
	EditedAt  time.Time `json:"edited_at,omitzero"`
	// Resolved is on the first comment of a thread.
	Resolved *Done `json:"resolved,omitempty"`
	// Applied has the head that the suggestion made.
	Applied *Done `json:"applied,omitempty"`
	// May has those of edit, resolve and apply that the caller may do.
	May Actions `json:"may,omitempty"`
}

// CommentPlace is where a comment's file and passage are in a later version.
type CommentPlace struct {
	Path string `json:"path"`
	// Side is after for a line of the proposal's file, and before for one of the accepted file.
	Side    Side `json:"side,omitempty"`
	Line    int  `json:"line,omitempty"`
	EndLine int  `json:"end_line,omitempty"`
	// Gone is set if the quoted text was changed or removed. Line, if any, is the nearest to where it was.
	Gone bool `json:"gone,omitempty"`
	// LinesChanged is set if anything in its lines differs, so that a suggestion no longer fits.
	LinesChanged bool `json:"lines_changed,omitempty"`
}

// Done says who did something, when, and at which head.
type Done struct {
	By   Actor     `json:"by"`
	At   time.Time `json:"at"`
	Head string    `json:"head"`
}

// CommentList is a page of comments, oldest first.
type CommentList struct {
	Comments []Comment `json:"comments"`
	Next     string    `json:"next,omitempty"`
}

// Feedback is what an author needs in order to answer a review.
type Feedback struct {
	State        State  `json:"state"`
	Head         string `json:"head"`
	NeedsChanges bool   `json:"needs_changes"`
	// ClosedReason says why it was rejected or withdrawn.
	ClosedReason string `json:"closed_reason,omitempty"`
	// ReviewedHead is the head that Decisions were made on.
	ReviewedHead string         `json:"reviewed_head,omitempty"`
	Decisions    []FileDecision `json:"decisions"`
	// Objections are each person's reject or needs_changes that still stands.
	Objections []Objection `json:"objections,omitempty"`
	Comments   []Comment   `json:"comments"`
}

// Objection is one person's reject or needs_changes on one file.
type Objection struct {
	Path     string   `json:"path"`
	By       string   `json:"by"`
	Decision Decision `json:"decision"`
}

// View marks an answer.
func (Comment) View() {}

// View marks an answer.
func (CommentList) View() {}

// View marks an answer.
func (Feedback) View() {}
