package httpapi

import (
	"io"
	"strconv"

	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/domain/library"
	"anteroom/service/internal/domain/repository"
	"anteroom/service/internal/transport/request"
)

func withBody[T any](fn func(req, access, T) (answer, error)) request.Within {
	return func(r req, a access) (answer, error) {
		in, err := request.JSON[T](r)
		if err != nil {
			return answer{}, err
		}
		return fn(r, a, in)
	}
}

func paged(fn func(req, access, api.Page) (answer, error)) request.Within {
	return func(r req, a access) (answer, error) {
		page, err := request.Page(r)
		if err != nil {
			return answer{}, err
		}
		return fn(r, a, page)
	}
}

func document(d repository.Document, err error) (answer, error) {
	return projection.Document(d.ContentType, d.Content, d.Blob), err
}

func acceptedFile(r req, a access) (answer, error) {
	d, err := library.File(a, r.Param("path"), r.Query.Get("revision"))
	response, err := document(d.Document, err)
	return response.With(api.RevisionHeader, d.Revision).With(api.StaleHeader, strconv.FormatBool(d.Stale)), err
}

func exportAudit(_ req, a access) (answer, error) {
	return projection.Stream("application/x-ndjson", func(w io.Writer) error { return library.ExportAudit(a, w) }), nil
}
