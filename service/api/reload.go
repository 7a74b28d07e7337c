package api

// FileState says how the tenants file, with the files that it names, stands to what is running.
type FileState string

// The states of the tenants file.
const (
	FileCurrent FileState = "current"
	// FileDiffers means that a reload would change something.
	FileDiffers FileState = "differs"
	// FileRefused means that a reload would be refused: the file has faults, or needs a restart.
	FileRefused FileState = "refused"
	// FileUnreadable means that the confined service may not read it, and so cannot tell.
	FileUnreadable FileState = "unreadable"
)

// SettingChange is one difference in meaning between two tenants files.
type SettingChange struct {
	Tenant string `json:"tenant"`
	// Repository is absent for a change to the tenant itself.
	Repository string `json:"repository,omitempty"`
	Change     string `json:"change"`
}

// SettingFault is one reason why a tenants file is not put in force.
type SettingFault struct {
	Where   string `json:"where"`
	Problem string `json:"problem"`
}

// Reload is what a reload has changed.
type Reload struct {
	Changes []SettingChange `json:"changes"`
	// Running is a digest of the tenants and credentials that are in force.
	Running string `json:"running"`
}

// ReloadPreview is what a reload would do.
type ReloadPreview struct {
	State   FileState       `json:"state"`
	Changes []SettingChange `json:"changes"`
	Faults  []SettingFault  `json:"faults"`
	// Running is a digest of the tenants and credentials that are in force.
	Running string `json:"running"`
}

// View marks an answer.
func (Reload) View() {}

// View marks an answer.
func (ReloadPreview) View() {}
