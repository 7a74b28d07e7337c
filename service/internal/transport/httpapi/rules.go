package httpapi

import (
	"anteroom/routeallow"
	"anteroom/service/api"
	"anteroom/service/internal/domain/ownership"
	"anteroom/service/internal/transport/request"
)

var rules = map[routeallow.Operation]request.Within{
	"rules.preview": withBody(func(_ req, h handle, in api.PreviewRules) (answer, error) {
		return request.OK(ownership.Preview(h, in))
	}),
}
