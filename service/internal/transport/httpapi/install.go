package httpapi

import (
	"io"
	"strings"

	"anteroom/projection"
	"anteroom/routeallow"
	"anteroom/service/api"
	"anteroom/service/internal/domain/install"
	"anteroom/service/internal/domain/library"
	"anteroom/service/internal/transport/request"
)

const bytesType = "application/octet-stream"

var installs = map[routeallow.Operation]request.Within{
	"files.install": func(r req, h handle) (answer, error) {
		return projection.Stream("application/json", func(w io.Writer) error { return install.WritePlan(r.Context(), h, selection(r), w) }), nil
	},
	"files.outline": func(r req, h handle) (answer, error) {
		pinned, err := request.Flag(r, "pinned")
		if err != nil {
			return answer{}, err
		}
		return request.OK(install.Outline(h, selection(r), install.Checkout{Name: r.Query.Get("checkout"), Holds: r.Query.Get("holds"), Pinned: pinned}))
	},
	"files.parts": withBody(func(r req, h handle, in api.DownloadParts) (answer, error) {
		return projection.Stream(bytesType, func(w io.Writer) error { return install.WriteParts(r.Context(), h, selection(r), in, w) }), nil
	}),
	"files.download": withBody(func(r req, h handle, in api.Download) (answer, error) {
		return projection.Stream(bytesType, func(w io.Writer) error { return library.Download(r.Context(), h, r.Query.Get("revision"), in, w) }), nil
	}),
}

func selection(r req) install.Selection {
	list := func(name string) []string {
		return strings.FieldsFunc(r.Query.Get(name), func(c rune) bool { return c == ',' })
	}
	return install.Selection{Projects: list("projects"), Only: list("only"), Revision: r.Query.Get("revision")}
}
