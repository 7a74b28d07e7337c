package layout

// OriginFile lies at the top of a folder that was copied from somebody else's repository.
const OriginFile = "anteroom-origin.json"

// Origin says where a folder was copied from. It is accepted content like any other,
// so it is a claim that reviewers saw, and nothing that the service checked.
type Origin struct {
	// URL holds no password or token.
	URL string `json:"url"`
	// Folder is in that repository, and empty for all of it.
	Folder string `json:"folder"`
	// Ref is the branch or tag that updates follow, and empty for the default branch.
	Ref    string `json:"ref,omitempty"`
	Commit string `json:"commit"`
}
