package library

import (
	"encoding/json"
	"io"

	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/auth/access"
	"anteroom/service/internal/domain/audit"
	"anteroom/service/internal/domain/internal/repository"
	"anteroom/service/internal/domain/paging"
	"anteroom/service/internal/git/gitstore"
)

// Audit gives a page of the audit log: in the order "oldest" (the default) or "newest".
func Audit(h *repository.Handle, order string, page api.Page) (log api.AuditLog, err error) {
	log.Entries = []api.AuditEntry{}
	log.Next, err = auditLines(h, order, page, func(line []byte) error {
		log.Entries = append(log.Entries, api.AuditEntry{})
		return json.Unmarshal(line, &log.Entries[len(log.Entries)-1])
	})
	return log, err
}

// ExportAudit writes the whole log as JSON lines, each with the bytes that were
// stored. It holds no transaction while it writes.
func ExportAudit(h *repository.Handle, w io.Writer) error {
	for page := (api.Page{Limit: paging.Small.Most}); ; {
		var lines []byte
		next, err := auditLines(h, "", page, func(line []byte) error {
			lines = append(append(lines, line...), '\n')
			return nil
		})
		if err != nil {
			return err
		}
		if _, err := w.Write(lines); err != nil || next == "" {
			return err
		}
		page.Cursor = next
	}
}

func auditLines(h *repository.Handle, order string, page api.Page, visit func(line []byte) error) (next string, err error) {
	if err := h.Check(access.ReadAudit, access.Target{}); err != nil {
		return "", err
	}
	if order != "" && order != "oldest" && order != "newest" {
		return "", projection.Fail(projection.InvalidRequest, "The order is oldest or newest.").In("order")
	}
	left, beyond, err := paging.Small.ReadSeq(page)
	if err != nil {
		return "", err
	}
	err = repository.Of(h).Store.View(func(tx *gitstore.Tx) error {
		for line, err := range audit.Lines(tx, beyond, order == "newest") {
			if err != nil {
				return err
			}
			if left == 0 {
				next = paging.Cursor(beyond)
				break
			}
			if err := visit(line.JSON); err != nil {
				return err
			}
			left, beyond = left-1, gitstore.SeqKey(line.Seq)
		}
		return nil
	})
	return next, err
}
