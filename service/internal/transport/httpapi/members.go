package httpapi

import (
	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/auth/identity"
	"anteroom/service/internal/domain/members"
	"anteroom/service/internal/transport/request"
)

// MemberHandlers answers the rows about a tenant's members.
func MemberHandlers(s *members.Service) request.Handlers {
	return request.Handlers{
		"members.list": func(r req, caller *identity.Caller) (answer, error) {
			page, err := request.Page(r)
			if err != nil {
				return answer{}, err
			}
			return request.OK(s.List(caller, r.Param("tenant"), page))
		},
		"members.put": func(r req, caller *identity.Caller) (answer, error) {
			in, err := request.JSON[api.PutMember](r)
			if err != nil {
				return answer{}, err
			}
			return request.OK(s.Put(caller, r.Param("tenant"), r.Param("subject"), in))
		},
		"members.remove": func(r req, caller *identity.Caller) (answer, error) {
			return projection.Empty(), s.Remove(caller, r.Param("tenant"), r.Param("subject"))
		},
	}
}
