package api

// PreviewRules asks what a rules file would do. It stores nothing.
type PreviewRules struct {
	Content string `json:"content"`
}

// RulesPreview is who would own what under a rules file, by the accepted files and the
// tenant's members. With Errors, the other lists are empty.
type RulesPreview struct {
	Snapshot
	// Errors keep the file from being proposed. Warnings do not.
	Errors       []RulesNote `json:"errors"`
	Warnings     []RulesNote `json:"warnings"`
	MoreWarnings int         `json:"more_warnings,omitempty"`
	// Files is how many accepted files were counted. Partial is set if there are more.
	Files   int  `json:"files"`
	Partial bool `json:"partial,omitempty"`
	// Unexamined counts the files that were taken as executable without being read.
	Unexamined int           `json:"unexamined,omitempty"`
	Rules      []RulePreview `json:"rules"`
	// Changes compare with the accepted rules. MoreChanges counts the paths that they have no room for.
	Changes     []RequirementChange `json:"changes"`
	MoreChanges int                 `json:"more_changes,omitempty"`
	// Unowned are the outermost folders, and the single files, that no owner has.
	Unowned []CountedPath `json:"unowned"`
	// UnownedFiles counts all such files, and UnlistedFiles those that the list has no room for.
	UnownedFiles  int `json:"unowned_files"`
	UnlistedFiles int `json:"unlisted_files,omitempty"`
	// Projects are those that the file declares, and those that it would remove.
	Projects []ProjectPreview `json:"projects"`
}

// RulesNote is about one line of a rules file, or without a line about all of it.
type RulesNote struct {
	Line    int    `json:"line,omitempty"`
	Message string `json:"message"`
}

// RulePreview is one rule.
type RulePreview struct {
	Line int `json:"line"`
	// Paths has "" for the whole repository.
	Paths          []string `json:"paths"`
	OnlyExecutable bool     `json:"only_executable,omitempty"`
	Owners         []string `json:"owners,omitempty"`
	// People are the first of the members whom Owners stand for, and MorePeople counts the rest.
	People     []string `json:"people,omitempty"`
	MorePeople int      `json:"more_people,omitempty"`
	Approvals  int      `json:"approvals"`
	Checks     []string `json:"checks,omitempty"`
	// Files is how many accepted files it applies to.
	Files int `json:"files"`
}

// Requirement is what a change to a file needs before it is accepted.
type Requirement struct {
	Needs     []Need   `json:"needs"`
	MoreNeeds int      `json:"more_needs,omitempty"`
	Checks    []string `json:"checks,omitempty"`
}

// RequirementChange is some paths whose files would need something else than they do.
// A path below them that differs has an entry of its own.
type RequirementChange struct {
	Paths []string `json:"paths"`
	// Only is "executable" or "other" if it is about only those of their files.
	Only   string      `json:"only,omitempty"`
	Files  int         `json:"files"`
	Before Requirement `json:"before"`
	After  Requirement `json:"after"`
	// Gained are the first of the people whose accept would begin to count, and Lost of those whose accept would no longer.
	Gained     []string `json:"gained,omitempty"`
	MoreGained int      `json:"more_gained,omitempty"`
	Lost       []string `json:"lost,omitempty"`
	MoreLost   int      `json:"more_lost,omitempty"`
}

// The kinds of file that a rule tells apart.
const (
	OnlyExecutable = "executable"
	OnlyOther      = "other"
)

// CountedPath is a file, or a folder with its final slash, and how many files it stands for.
type CountedPath struct {
	Path  string `json:"path"`
	Files int    `json:"files"`
}

// ProjectPreview is a project of a rules file.
type ProjectPreview struct {
	ID string `json:"id"`
	// Status compares with the accepted rules, and is absent for a project that stays as it is.
	Status  Status           `json:"status,omitempty"`
	Paths   []string         `json:"paths"`
	Install []InstallPreview `json:"install"`
}

// InstallPreview says where a checkout gets a file or a folder.
type InstallPreview struct {
	Path    string   `json:"path"`
	Targets []string `json:"targets"`
}

// View marks an answer.
func (RulesPreview) View() {}
