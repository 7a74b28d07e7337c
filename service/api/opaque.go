package api

// Opaque describes one version of a file that is not text, or is too large to be read as text.
type Opaque struct {
	// Kind is what its bytes say that it is, in words, such as "ZIP archive".
	Kind      string `json:"kind"`
	MediaType string `json:"media_type"`
	Size      int64  `json:"size"`
	SHA256    string `json:"sha256"`
	// Picture marks a whole picture that a page shows, and that is nothing else.
	Picture bool `json:"picture,omitempty"`
	// Legible marks UTF-8 text with a few NUL bytes, which a page still shows.
	Legible bool `json:"legible,omitempty"`
	// Runs says why it counts as a program, such as "it holds macros".
	Runs string `json:"runs,omitempty"`
	// Misnamed is set if its name's extension stands for something else.
	Misnamed bool     `json:"misnamed,omitempty"`
	Archive  *Archive `json:"archive,omitempty"`
}

// Archive is what a file holds. Archives inside it are not opened.
type Archive struct {
	// Entries are in the archive's own order, and EntriesOmitted counts those that an answer had no room for.
	Entries        []ArchiveEntry `json:"entries"`
	EntriesOmitted int            `json:"entries_omitted,omitempty"`
	// Incomplete says why not all of it was examined, such as "it is encrypted".
	Incomplete string `json:"incomplete,omitempty"`
}

// ArchiveEntry is one file or link in an archive. A folder is listed only if it has a mark.
type ArchiveEntry struct {
	Name string `json:"name"`
	Size int64  `json:"size"`
	// SHA256 is absent if the content was not read to its end.
	SHA256 string `json:"sha256,omitempty"`
	// Link is where a link leads.
	Link  string      `json:"link,omitempty"`
	Marks []EntryMark `json:"marks,omitempty"`
	// Change is set where both sides of a change are archives: added or modified in the
	// later one, and deleted in the earlier one.
	Change Status `json:"change,omitempty"`
}

// EntryMark is something about an archive's entry that a reviewer should know.
type EntryMark string

// The marks.
const (
	EntryExecutable EntryMark = "executable"
	EntryProgram    EntryMark = "program"
	EntryScript     EntryMark = "script"
	EntryMacros     EntryMark = "macros"
	EntryLink       EntryMark = "link"
	// EntryOutside has a name, or is a link, that leads out of the folder that it is unpacked in.
	EntryOutside EntryMark = "outside"
	// EntrySpecial is a device or a pipe.
	EntrySpecial EntryMark = "special"
	// EntryRepeated has the name of an earlier entry, which unpacking replaces.
	EntryRepeated  EntryMark = "repeated"
	EntryArchive   EntryMark = "archive"
	EntryEncrypted EntryMark = "encrypted"
	// EntryUnread is damaged, or past the limit on unpacking.
	EntryUnread EntryMark = "unread"
)
