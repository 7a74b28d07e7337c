package api

import "time"

// CreateRecall takes one version of an accepted file or folder away from agents.
type CreateRecall struct {
	// Path is a file or a folder, with or without a final slash.
	Path   string `json:"path"`
	Reason string `json:"reason"`
	// Revision is an accepted revision that has that version. By default it is the newest.
	Revision string `json:"revision,omitempty"`
}

// Recall is one version of a file or folder that is served to no agent, at any revision.
type Recall struct {
	ID string `json:"id"`
	// Path has no final slash.
	Path   string `json:"path"`
	Folder bool   `json:"folder"`
	// Version is Git's id of the file's or the folder's content.
	Version  string    `json:"version"`
	Revision string    `json:"revision"`
	Reason   string    `json:"reason"`
	By       string    `json:"by"`
	At       time.Time `json:"at"`
	// Current is set while the newest revision has that version.
	Current bool `json:"current"`
}

// View marks an answer.
func (Recall) View() {}

// RecallList is a page of recalls, the newest first.
type RecallList struct {
	Recalls []Recall `json:"recalls"`
	Next    string   `json:"next,omitempty"`
}

// View marks an answer.
func (RecallList) View() {}
