package api

// The kinds of file that a checkout installs.
const (
	InstallDocument    = "document"
	InstallSkill       = "skill"
	InstallInstruction = "instruction"
	// InstallMapped is any file at a place that the repository's rules name.
	InstallMapped = "mapped"
)

// InstallFile puts one accepted file at one place in a checkout. A skill's file
// appears once for each folder that agents look in.
type InstallFile struct {
	// Target is relative to the checkout. A client must check it before writing.
	Target string `json:"target"`
	File
	Kind string `json:"kind"`
	// Project is what a proposal that changes the file has to name.
	Project string `json:"project"`
}

// Skipped is an accepted file, or a skill's folder, that is not installed.
type Skipped struct {
	Path   string `json:"path"`
	Reason string `json:"reason"`
}

// Choice says which skills were asked for. It is empty if all were.
type Choice struct {
	// Only has their names, in order.
	Only []string `json:"only,omitempty"`
	// NoSuchSkills are those of Only that are no skill of these projects at this revision.
	NoSuchSkills []string `json:"no_such_skills,omitempty"`
	// Skills then has the first 100 names that there are, and MoreSkills counts the rest.
	Skills     []string `json:"skills,omitempty"`
	MoreSkills int      `json:"more_skills,omitempty"`
}

// Install is all that a checkout of some projects holds at one revision. It
// comes whole, so that a client can tell what is no longer in it.
type Install struct {
	Snapshot
	Projects []string `json:"projects"`
	Choice
	Files   []InstallFile `json:"files"`
	Skipped []Skipped     `json:"skipped"`
	// Recalled are left out of Files, and Recalls say why.
	Recalled []RecalledFile `json:"recalled,omitempty"`
	Recalls  []RecallNotice `json:"recalls,omitempty"`
}

// View marks an answer.
func (Install) View() {}

// InstallOutline is an Install without its lists. Those come in parts, so that a
// client fetches only what it lacks, and can go on after an interruption.
type InstallOutline struct {
	Snapshot
	Projects []string `json:"projects"`
	Choice
	// Plan is a digest of the whole plan. It is the same at two revisions that install the same.
	Plan string `json:"plan"`
	// Parts has the SHA-256 of each part's bytes, in hex and in order.
	Parts []string `json:"parts"`
	// Recalls are those that took files out of this plan.
	Recalls []RecallNotice `json:"recalls,omitempty"`
}

// View marks an answer.
func (InstallOutline) View() {}

// InstallPart is a run of an Install's lists.
type InstallPart struct {
	Files    []InstallFile  `json:"files,omitempty"`
	Skipped  []Skipped      `json:"skipped,omitempty"`
	Recalled []RecalledFile `json:"recalled,omitempty"`
}

// DownloadParts asks for parts of an outline. They come as the files of a Download
// do, each a JSON object with some of an Install's files, skipped or recalled.
type DownloadParts struct {
	Parts []string `json:"parts"`
}

// Download asks for accepted files. The answer has, for each in order, a line with
// the number of bytes that follow, and then those bytes.
type Download struct {
	Paths []string `json:"paths"`
	// Offset leaves out that many bytes of the first file, or all if it has fewer.
	Offset int64 `json:"offset,omitempty"`
}
