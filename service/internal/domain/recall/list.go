package recall

import (
	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/auth/access"
	"anteroom/service/internal/domain/history"
	"anteroom/service/internal/domain/internal/repository"
	"anteroom/service/internal/domain/paging"
	"anteroom/service/internal/git/gitstore"
)

// viewBytes is about the memory of an answer's recall, at its largest.
const viewBytes = 4 << 10

// List gives the recalls of what the caller sees, the newest first.
func List(h *repository.Handle, page api.Page) (api.RecallList, error) {
	list := api.RecallList{Recalls: []api.Recall{}}
	if err := h.Check(access.Read, access.Target{}); err != nil {
		return list, err
	}
	limit, before, err := paging.Small.Read(page)
	if err != nil {
		return list, err
	}
	err = repository.View(h, func(tx *gitstore.Tx, s *history.Snapshot) error {
		if before != "" {
			if r, err := Seen(tx, h, s, before); err != nil {
				return err
			} else if r == nil {
				return paging.BadCursor()
			}
		}
		readable := h.Readable(s.Layout)
		return tx.Step(0, func() error {
			for _, value := range tx.ScanBack(gitstore.Bucket(records), "", before) {
				r, err := records.Decode(value)
				if err != nil {
					return err
				} else if !h.SeesAllProjects() && !r.Concerns(readable) {
					continue
				}
				if len(list.Recalls) == limit {
					list.Next = paging.Cursor(list.Recalls[limit-1].ID)
					break
				}
				view, err := r.view(tx, s, h.SeesAllProjects())
				if err != nil {
					return err
				}
				list.Recalls = append(list.Recalls, view)
			}
			return h.Job.Keep(int64(len(list.Recalls)) * viewBytes)
		})
	})
	return list, err
}

// Get returns one recall.
func Get(h *repository.Handle, id string) (view api.Recall, err error) {
	if err := h.Check(access.Read, access.Target{}); err != nil {
		return view, err
	}
	err = repository.View(h, func(tx *gitstore.Tx, s *history.Snapshot) error {
		r, err := Seen(tx, h, s, id)
		if err != nil {
			return err
		} else if r == nil {
			return projection.Absent()
		}
		view, err = r.view(tx, s, h.SeesAllProjects())
		return err
	})
	return view, err
}

// Seen returns a recall, or nil unless it exists for the caller.
func Seen(tx *gitstore.Tx, h *repository.Handle, s *history.Snapshot, id string) (*Record, error) {
	r, err := Load(tx, id)
	if r == nil || !h.SeesAllProjects() && !r.Concerns(h.Readable(s.Layout)) {
		return nil, err
	}
	return r, nil
}
