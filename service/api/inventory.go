package api

import "time"

// Installation is what one checkout was last seen to hold.
type Installation struct {
	Subject string `json:"subject"`
	// Token is the id of the agent's token, and TokenName what its owner called it.
	Token     string `json:"token"`
	TokenName string `json:"token_name,omitempty"`
	// Checkout is a random name that tells one token's checkouts apart. Not every client has one.
	Checkout string   `json:"checkout,omitempty"`
	Projects []string `json:"projects"`
	// Only names the skills that were chosen, if not all were.
	Only     []string `json:"only,omitempty"`
	Revision string   `json:"revision"`
	// Pinned is set if the checkout stays at its revision, through --revision or --frozen.
	Pinned bool `json:"pinned"`
	// Behind is set if the newest revision would change any of its files.
	Behind bool      `json:"behind"`
	SeenAt time.Time `json:"seen_at"`
}

// InstallationList is a page of checkouts.
type InstallationList struct {
	Installs []Installation `json:"installs"`
	Next     string         `json:"next,omitempty"`
}

// View marks an answer.
func (InstallationList) View() {}
