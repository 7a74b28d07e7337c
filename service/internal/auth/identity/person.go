package identity

import (
	"cmp"
	"time"

	"anteroom/projection"
)

// person returns a subject as its first tenant spells it, if it may sign in. linked is
// when its link was made, or zero without one.
func (a *Authority) person(subject string, linked time.Time) (string, error) {
	members, spelled, service := a.Directory.Load(), "", false
	for _, tenant := range members.TenantsOf(subject) {
		switch m := members.Member(tenant.ID, subject); {
		case a.config.ExactSubjects() && m.Subject != subject:
		case m.Service:
			service = true
		case !linked.IsZero() && members.MemberSince(tenant.ID, subject, linked).Role == 0:
			// The sign-in would be newer than the removal, and so open that tenant again.
			return "", errLink()
		default:
			spelled = cmp.Or(spelled, m.Subject)
		}
	}
	switch {
	case spelled != "":
		return spelled, nil
	case service:
		return "", projection.Fail(projection.Forbidden, "%s is a service account, which never signs in. Sign in as yourself.", subject)
	}
	return "", projection.Fail(projection.Forbidden, "%s is a member of no team here. A team's admin can add you to its members.", subject)
}
