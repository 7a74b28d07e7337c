package api

import "time"

// CreateComment comments on a proposal, on one of its files, or on a line.
type CreateComment struct {
	Body string `json:"body"`
	Path string `json:"path,omitempty"`
	Line int    `json:"line,omitempty"`
	// Head, if given, must be current, so that Line means what the writer saw.
	Head    string `json:"head,omitempty"`
	ReplyTo string `json:"reply_to,omitempty"`
}

// Comment is plain text from a member or an agent.
type Comment struct {
	ID        string    `json:"id"`
	Author    Actor     `json:"author"`
	Body      string    `json:"body"`
	Path      string    `json:"path,omitempty"`
	Line      int       `json:"line,omitempty"`
	Head      string    `json:"head"`
	ReplyTo   string    `json:"reply_to,omitempty"`
	CreatedAt time.Time `json:"created_at"`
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
