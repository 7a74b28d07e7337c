package operator

import (
	"anteroom/service/internal/auth/identity"
	"anteroom/service/internal/domain/reload"
	"anteroom/service/internal/transport/request"
)

// ReloadHandlers answers the rows about the tenants file.
func ReloadHandlers(s *reload.Service) request.Handlers {
	return request.Handlers{
		"maintenance.reload":         func(_ req, caller *identity.Caller) (answer, error) { return request.OK(s.Reload(caller)) },
		"maintenance.preview_reload": func(_ req, caller *identity.Caller) (answer, error) { return request.OK(s.Preview(caller)) },
	}
}
