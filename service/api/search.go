package api

// SearchResult is one accepted file, with the passage that fits the query best.
type SearchResult struct {
	Path string `json:"path"`
	// Heading is that of the passage's section, if it is in one.
	Heading string `json:"heading"`
	// Snippet is plain text, and starts on Line.
	Snippet string `json:"snippet"`
	Line    int    `json:"line"`
	// Score orders the results of one query, and means nothing beyond it.
	Score float64 `json:"score"`
	// Recalled is as in a File.
	Recalled string `json:"recalled,omitempty"`
}

// SearchResults is a page of results, best first.
type SearchResults struct {
	Snapshot
	Results []SearchResult `json:"results"`
	// Total counts the results of all pages.
	Total int `json:"total"`
	// Partial is set when no file holds every word and quoted phrase, and these hold some words.
	Partial bool   `json:"partial"`
	Next    string `json:"next,omitempty"`
}

// View marks an answer.
func (SearchResults) View() {}
