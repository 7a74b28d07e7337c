package api

// TopFolder is the folder that holds all of a review's files.
const TopFolder = "./"

// DecideFolder decides the rest of a folder, with all that is below it.
type DecideFolder struct {
	Folder   string   `json:"folder"`
	Decision Decision `json:"decision"`
}

// FolderRest is a folder's files that the caller has not decided.
type FolderRest struct {
	// Folder ends in a slash.
	Folder string `json:"folder"`
	// Files are decided at once, and Left only one by one.
	Files []string   `json:"files"`
	Left  []LeftFile `json:"left"`
}

// LeftFile is a file that is not decided with its folder.
type LeftFile struct {
	Path   string     `json:"path"`
	Reason LeftReason `json:"reason"`
}

// LeftReason is why a file is not decided with its folder.
type LeftReason string

// The reasons. A file has the first that applies.
const (
	// LeftNotYours is a file that the caller may not decide.
	LeftNotYours LeftReason = "not_yours"
	LeftError    LeftReason = "error"
	// LeftExecutes is a script or a program, or has a finding that executes, or was not examined.
	LeftExecutes LeftReason = "executes"
	// LeftWarning is also a file that is revealed.
	LeftWarning LeftReason = "warning"
	// LeftObjection is a file to which somebody's objection stands.
	LeftObjection LeftReason = "objection"
)

// FolderDecided is what a decision on a folder did, and the review after it.
type FolderDecided struct {
	FolderRest
	Review Review `json:"review"`
}

// View marks an answer.
func (FolderRest) View() {}

// View marks an answer.
func (FolderDecided) View() {}
