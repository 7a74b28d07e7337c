package web

import (
	"anteroom/service/api"
	"anteroom/service/internal/domain/library"
)

var auditPage = newPage("access", "audit")

func (v *pageRequest) audit(h handle) (answer, error) {
	log, err := library.Audit(h, "newest", api.Page{Cursor: v.Query.Get("cursor")})
	if err != nil {
		return answer{}, err
	}
	return v.show(auditPage, "Audit log", struct {
		Name, Export, Next string
		Entries            []api.AuditEntry
	}{nameOf(h), placeOf(h).API() + "/audit/export", more("/access/"+nameOf(h)+"/audit", log.Next), log.Entries})
}
