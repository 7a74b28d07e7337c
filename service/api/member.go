package api

import "time"

// Member is a person or a service account in a tenant.
type Member struct {
	Subject string `json:"subject"`
	Role    string `json:"role"`
	// Service marks an account that holds agent tokens and never signs in.
	Service bool `json:"service"`
	// Listed marks somebody who is in the tenants file, and changes only there.
	Listed bool `json:"listed"`
	// AddedBy is the admin who added them. It is absent if the tenants file did.
	AddedBy string    `json:"added_by,omitempty"`
	AddedAt time.Time `json:"added_at"`
}

// MemberList is a page of members, in the order of their subjects.
type MemberList struct {
	Members []Member `json:"members"`
	Next    string   `json:"next,omitempty"`
}

// PutMember adds a member, or changes one's role.
type PutMember struct {
	// Role is reader, contributor or, for a person, reviewer.
	Role string `json:"role"`
	// Service says that the member is a service account. It cannot change.
	Service bool `json:"service,omitempty"`
}

// View marks an answer.
func (Member) View() {}

// View marks an answer.
func (MemberList) View() {}
