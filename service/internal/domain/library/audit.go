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

// A page ends with the entry that takes it past auditPageBytes, and a piece of an export past exportBytes.
const auditPageBytes, exportBytes = 2 << 20, 64 << 10

// Audit gives a page of the audit log: in the order "oldest" (the default) or "newest".
// A page of large entries is shorter than its limit.
func Audit(h *repository.Handle, order string, page api.Page) (log api.AuditLog, err error) {
	log.Entries = []api.AuditEntry{}
	if err := h.Check(access.ReadAudit, access.Target{}); err != nil {
		return log, err
	}
	if order != "" && order != "oldest" && order != "newest" {
		return log, projection.Fail(projection.InvalidRequest, "The order is oldest or newest.").In("order")
	}
	limit, beyond, err := paging.Small.ReadSeq(page)
	if err != nil {
		return log, err
	}
	err = repository.Of(h).Store.View(func(tx *gitstore.Tx) error {
		var size int64
		for u := range audit.Scan(tx, beyond, order == "newest") {
			if len(log.Entries) == limit || size > auditPageBytes {
				log.Next = paging.Cursor(beyond)
				break
			}
			if err := h.Job.Keep(u.Size); err != nil {
				return err
			}
			var entry api.AuditEntry
			if err := readEntry(h, u, func(line []byte) error { return json.Unmarshal(line, &entry) }); err != nil {
				return err
			}
			log.Entries, size, beyond = append(log.Entries, entry), size+u.Size, u.Key
		}
		return nil
	})
	return log, err
}

// ExportAudit writes the log, as far as it went at the start, as JSON lines, each with
// the bytes that were stored. It holds no transaction while it writes.
func ExportAudit(h *repository.Handle, w io.Writer) error {
	if err := h.Check(access.ReadAudit, access.Target{}); err != nil {
		return err
	}
	var (
		written, last  string
		total, largest int64
	)
	err := repository.Of(h).Store.View(func(tx *gitstore.Tx) error {
		return h.Job.Step(0, func() error {
			for u := range audit.Scan(tx, "", false) {
				last, total, largest = u.Key, total+u.Size+1, max(largest, u.Size+1)
			}
			return nil
		})
	})
	room := min(total, exportBytes+largest)
	if err == nil {
		err = h.Job.Reserve(room)
	}
	if err != nil {
		return err
	}
	for lines := make([]byte, 0, room); ; lines = lines[:0] {
		err := repository.Of(h).Store.View(func(tx *gitstore.Tx) error {
			for u := range audit.Scan(tx, written, false) {
				if u.Key > last || len(lines) > exportBytes {
					return nil
				}
				if err := readEntry(h, u, func(line []byte) error { lines = append(append(lines, line...), '\n'); return nil }); err != nil {
					return err
				}
				written = u.Key
			}
			last = written
			return nil
		})
		if err != nil {
			return err
		}
		if _, err := w.Write(lines); err != nil || written == last {
			return err
		}
		// An export can outlast its caller's access.
		if err := h.Check(access.ReadAudit, access.Target{}); err != nil {
			return err
		}
	}
}

func readEntry(h *repository.Handle, u audit.Unread, fn func(line []byte) error) error {
	return h.Job.Step(u.Memory(), func() error {
		line, err := u.JSON()
		if err != nil {
			return err
		}
		return fn(line)
	})
}
