package web

import (
	"net/http"
	"strings"
	"time"

	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/domain/library"
)

var auditPage = newPage("access", "audit")

// usualKinds are suggested. The field takes any kind.
var usualKinds = []string{
	api.EventPublished, api.EventCommented, "decided", api.EventChangesRequested, api.EventAccepted, api.EventRejected, api.EventWithdrawn,
	api.EventRecalled, "external_change", "refused", "token_created", "token_revoked", "member_added", "member_changed", "member_removed",
}

type auditView struct {
	Place               place
	Name, Address, Next string
	Filter              api.AuditFilter
	Filtered            bool
	Kinds               []string
	Entries             []auditRow
	Problem             *projection.Problem
}

type auditRow struct {
	api.AuditEntry
	IsRevision, HasReview bool
}

// Remark is the detail, without the token's id that it may begin with.
func (r auditRow) Remark() string {
	return strings.TrimSpace(strings.TrimPrefix(r.Detail, r.Token))
}

func (v *pageRequest) audit(h handle) (answer, error) {
	typed := func(name string) string { return strings.TrimSpace(v.Query.Get(name)) }
	f := api.AuditFilter{
		Actor: typed("actor"), Kind: strings.ReplaceAll(strings.ToLower(typed("kind")), " ", "_"), Path: typed("path"),
		Proposal: typed("proposal"), Token: typed("token"), Since: typed("since"), Until: typed("until"),
	}
	s := auditView{Place: placeOf(h), Name: nameOf(h), Address: "/access/" + nameOf(h) + "/audit", Filter: f, Filtered: f != api.AuditFilter{}, Kinds: usualKinds}
	f.Order = "newest"
	log, err := library.Audit(h, f, api.Page{Limit: 50, Cursor: v.Query.Get("cursor")})
	if projection.CodeOf(err) == projection.InvalidRequest {
		s.Problem = v.problem(err)
		return v.showAs(http.StatusBadRequest, auditPage, "Audit log", s)
	} else if err != nil {
		return answer{}, err
	}
	viewable, err := library.Viewable(h, log.Entries)
	if err != nil {
		return answer{}, err
	}
	for _, e := range log.Entries {
		s.Entries = append(s.Entries, auditRow{e, viewable[e.Commit], viewable[e.Proposal]})
	}
	s.Next = more(s.Address, log.Next, s.Filter.Query()...)
	return v.show(auditPage, "Audit log", s)
}

// IsDay reports whether a field for dates would keep a value.
func (auditView) IsDay(value string) bool {
	_, err := time.Parse(time.DateOnly, value)
	return err == nil || value == ""
}
