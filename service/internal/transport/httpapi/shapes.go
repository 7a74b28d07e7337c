package httpapi

import (
	"io"
	"net/http"
	"strconv"

	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/domain/history"
	"anteroom/service/internal/domain/inventory"
	"anteroom/service/internal/domain/library"
	"anteroom/service/internal/transport/request"
)

func withBody[T any](fn func(req, handle, T) (answer, error)) request.Within {
	return func(r req, h handle) (answer, error) {
		in, err := request.JSON[T](r)
		if err != nil {
			return answer{}, err
		}
		return fn(r, h, in)
	}
}

func paged(fn func(req, handle, api.Page) (answer, error)) request.Within {
	return func(r req, h handle) (answer, error) {
		page, err := request.Page(r)
		if err != nil {
			return answer{}, err
		}
		return fn(r, h, page)
	}
}

func document(d history.Download, err error) (answer, error) {
	if d.Large != nil {
		return projection.Download(d.Large, d.Large.Size, d.Large.ID.String()), err
	}
	return projection.Document(d.ContentType, d.Content, d.Blob), err
}

func acceptedFile(r req, h handle) (answer, error) {
	file, from, err := library.Open(h, r.Param("path"), r.Query.Get("revision"))
	if err == nil && r.Route.Method == http.MethodGet {
		inventory.CountRead(h, r.Param("path"))
	}
	response := projection.Download(&file, file.Size, file.ID.String())
	if from.Recall != nil {
		response = response.With(api.RecallHeader, from.Recall.ID)
	}
	return response.With(api.RevisionHeader, from.Revision).With(api.StaleHeader, strconv.FormatBool(from.Stale)), err
}

func exportAudit(_ req, h handle) (answer, error) {
	return projection.Stream("application/x-ndjson", func(w io.Writer) error { return library.ExportAudit(h, w) }), nil
}
