package access

// Unfit completes "the subject ..." for one whom a rule would name as an owner in vain, or is "".
func (q *Quorum) Unfit(subject string) string {
	switch m := q.members.Member(q.tenant, subject); {
	case CanOwn(m):
		return ""
	case m.Role == 0:
		return "is not a member"
	case m.Service:
		return "is a service account"
	}
	return "is only a reader"
}
