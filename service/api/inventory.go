package api

import "time"

// Installation is what one checkout was last seen to hold.
type Installation struct {
	Subject string `json:"subject"`
	// Token is the id of the agent's token, and TokenName what its owner called it.
	Token     string `json:"token"`
	TokenName string `json:"token_name,omitempty"`
	// TokenState is not active once the token has ended. The checkout still has its files.
	TokenState TokenState `json:"token_state"`
	// Checkout is a random name that tells one token's checkouts apart. Not every client has one.
	Checkout string   `json:"checkout,omitempty"`
	Projects []string `json:"projects"`
	// Only names the skills that were chosen, if not all were.
	Only     []string `json:"only,omitempty"`
	Revision string   `json:"revision"`
	// Pinned is set if the checkout stays at its revision, through --revision or --frozen.
	Pinned bool `json:"pinned"`
	// Behind is set if the newest revision would change any of its files.
	Behind bool `json:"behind"`
	// Unsure is set if it may or may not have the path that was asked about, as its plan cannot
	// be made again: its project or its revision is gone.
	Unsure bool      `json:"unsure,omitempty"`
	SeenAt time.Time `json:"seen_at"`
}

// InstallationFilter narrows a list of checkouts. All that is set must hold.
type InstallationFilter struct {
	Behind bool
	// Recall is the id of a recall: those that still have that version.
	Recall string
	// Path is a file or a folder of the repository: those that have any version of it.
	Path string
}

// InstallationList is a page of checkouts, in order of their members.
type InstallationList struct {
	Installs []Installation `json:"installs"`
	// Total counts all pages.
	Total int `json:"total"`
	// ForgotAt is when a checkout was last dropped for lack of room. If set, the list may lack some.
	ForgotAt time.Time `json:"forgot_at,omitzero"`
	Next     string    `json:"next,omitempty"`
}

// View marks an answer.
func (InstallationList) View() {}

// The orders of a UsageList.
const (
	ByPath  = "path"
	ByReads = "reads"
)

// UsageFilter says which reads are meant.
type UsageFilter struct {
	// Days is how far back, with today: 1 to 90, and by default 30.
	Days int
	// Path is a file or a folder. By default, all.
	Path string
	// Unread lists the accepted files that no agent read instead.
	Unread bool
	// Order is ByPath, the default, or ByReads for the most read first.
	Order string
}

// PathUsage is how often agents read one file.
type PathUsage struct {
	Path  string `json:"path"`
	Reads int64  `json:"reads"`
	// Days has those with any, the oldest first.
	Days []DayUsage `json:"days"`
}

// DayUsage is one day's reads. A day is in UTC, and written as 2006-01-02.
type DayUsage struct {
	Day   string `json:"day"`
	Reads int64  `json:"reads"`
}

// UsageList is a page of what agents read through the API and MCP. What a sync downloads is
// no read, and what they read in a checkout is not known.
type UsageList struct {
	// From and To are the period's first and last day.
	From string `json:"from"`
	To   string `json:"to"`
	// FirstCounted is the day of the first read that was ever counted here. Nothing is known of those before.
	FirstCounted string      `json:"first_counted,omitempty"`
	Usage        []PathUsage `json:"usage"`
	// Uncounted are the period's reads for which there was no room. With any, a file may wrongly seem unread.
	Uncounted int64  `json:"uncounted,omitempty"`
	Next      string `json:"next,omitempty"`
}

// View marks an answer.
func (UsageList) View() {}
