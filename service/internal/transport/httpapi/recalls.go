package httpapi

import (
	"anteroom/routeallow"
	"anteroom/service/api"
	"anteroom/service/internal/domain/recall"
	"anteroom/service/internal/transport/request"
)

var recalls = map[routeallow.Operation]request.Within{
	"recalls.create": withBody(func(_ req, h handle, in api.CreateRecall) (answer, error) {
		r, created, err := recall.Create(h, in)
		return createdIf(created, r, err)
	}),
	"recalls.list": paged(func(_ req, h handle, page api.Page) (answer, error) { return request.OK(recall.List(h, page)) }),
	"recalls.get":  func(r req, h handle) (answer, error) { return request.OK(recall.Get(h, r.Param("recall"))) },
}
