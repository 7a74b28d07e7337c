package api

import "time"

// CreateRecall takes one version of an accepted file or folder away from agents.
type CreateRecall struct {
	// Path is a file or a folder, with or without a final slash.
	Path   string `json:"path"`
	Reason string `json:"reason"`
	// Revision is an accepted revision that has that version. By default it is the newest.
	Revision string `json:"revision,omitempty"`
	// DryRun only says which version that is. The answer has an id if it is recalled already.
	DryRun bool `json:"dry_run,omitempty"`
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
	// Brought says which version this is. Only people get it.
	Brought *Brought `json:"brought,omitempty"`
}

// Brought is the accepted change that gave a path a version.
type Brought struct {
	Commit string    `json:"commit"`
	Title  string    `json:"title"`
	Time   time.Time `json:"time"`
	// Replaced is the last revision with the version before, if the path had one.
	Replaced string `json:"replaced,omitempty"`
	// Reverts is set if the change undid the one before it. The bad version is then likely that of Replaced.
	Reverts bool `json:"reverts,omitempty"`
}

// RecallNotice is what a plan says of a recall.
type RecallNotice struct {
	ID     string `json:"id"`
	Path   string `json:"path"`
	Reason string `json:"reason"`
}

// RecalledFile is a file that a plan would have, had it not been recalled.
type RecalledFile struct {
	InstallFile
	// Recall is the id of one of the plan's recalls.
	Recall string `json:"recall"`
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
