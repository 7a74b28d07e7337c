package stored

import "anteroom/service/api"

// Opaque describes one side of a file that is not text. An archive's entries are only
// counted: they can be a thousand times the rest, and the file itself still has them.
type Opaque struct {
	Kind       string `json:"kind"`
	MediaType  string `json:"media_type"`
	Size       int64  `json:"size"`
	SHA256     string `json:"sha256"`
	Picture    bool   `json:"picture,omitzero"`
	Legible    bool   `json:"legible,omitzero"`
	Runs       string `json:"runs,omitempty"`
	Misnamed   bool   `json:"misnamed,omitzero"`
	Archive    bool   `json:"archive,omitzero"`
	Entries    int    `json:"entries,omitzero"`
	Incomplete string `json:"incomplete,omitempty"`
}

// OpaqueOf returns what is stored of a description, and nil for nil.
func OpaqueOf(d *api.Opaque) *Opaque {
	if d == nil {
		return nil
	}
	o := &Opaque{Kind: d.Kind, MediaType: d.MediaType, Size: d.Size, SHA256: d.SHA256, Picture: d.Picture, Legible: d.Legible, Runs: d.Runs, Misnamed: d.Misnamed}
	if d.Archive != nil {
		o.Archive, o.Entries, o.Incomplete = true, len(d.Archive.Entries), d.Archive.Incomplete
	}
	return o
}

// Wire gives the description with all its entries omitted, and nil for nil.
func (o *Opaque) Wire() *api.Opaque {
	if o == nil {
		return nil
	}
	d := &api.Opaque{Kind: o.Kind, MediaType: o.MediaType, Size: o.Size, SHA256: o.SHA256, Picture: o.Picture, Legible: o.Legible, Runs: o.Runs, Misnamed: o.Misnamed}
	if o.Archive {
		d.Archive = &api.Archive{Entries: []api.ArchiveEntry{}, EntriesOmitted: o.Entries, Incomplete: o.Incomplete}
	}
	return d
}

// OpaqueBytes is about what a file's descriptions take, in memory or as JSON.
func (f ChangedFile) OpaqueBytes() int64 {
	if f.OpaqueBefore == nil && f.OpaqueAfter == nil {
		return 0
	}
	return 600
}
