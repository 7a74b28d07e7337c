package githttp

import (
	"bytes"
	"compress/gzip"
	"io"
	"strings"

	"anteroom/projection"
	"anteroom/routeallow"
	"anteroom/service/internal/domain/registry"
	"anteroom/service/internal/transport/request"
)

// idBytes is what an id takes in a list that has grown by doubling.
const idBytes = 2 * 20

func read(r *routeallow.Request, h *registry.Handle) (in *fetchRequest, err error) {
	body, err := request.Body(r)
	if err != nil {
		return nil, err
	}
	encoding, size := strings.ToLower(r.HTTP.Header.Get("Content-Encoding")), int64(len(body))
	if encoding != "" {
		size = r.Route.MaxBody
	}
	err = h.Job.Step(4*size, func() error {
		if body, err = inflate(body, encoding, r.Route.MaxBody); err == nil {
			in, err = parse(body)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return in, h.Job.Keep(int64(len(in.Wants)+len(in.Shallows)+len(in.Haves)) * idBytes)
}

func inflate(body []byte, encoding string, limit int64) ([]byte, error) {
	switch encoding {
	case "", "identity":
		return body, nil
	case "gzip", "x-gzip":
	default:
		return nil, projection.Fail(projection.InvalidRequest, "A body is sent as it is or with gzip, not with %.20q.", encoding)
	}
	z, err := gzip.NewReader(bytes.NewReader(body))
	if err == nil {
		body, err = io.ReadAll(io.LimitReader(z, limit+1))
	}
	switch {
	case err != nil:
		return nil, projection.Fail(projection.InvalidRequest, "The body is not valid gzip.")
	case int64(len(body)) > limit:
		return nil, routeallow.BodyTooLarge(limit)
	}
	return body, nil
}
