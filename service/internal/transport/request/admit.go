package request

import (
	"bytes"
	"io"

	"anteroom/projection"
	"anteroom/routeallow"
	"anteroom/service/internal/auth/identity"
	"anteroom/service/internal/domain/quota"
	"anteroom/service/internal/domain/registry"
)

// bodyCopies is how many times its size a body takes, from decoding it to storing what it holds.
const bodyCopies = 4

// Admit counts each request of a person or an agent as a tenant's, from its body to its answer.
func Admit(repositories registry.Opener, handlers Handlers) Handlers {
	admitted := Handlers{}
	for operation, handler := range handlers {
		admitted[operation] = func(r *routeallow.Request, caller *identity.Caller) (projection.Response, error) {
			visit, err := repositories.Enter(r.Context(), caller, r.Param("tenant"), r.Param("review"))
			if err != nil {
				return projection.Response{}, err
			}
			if visit == nil {
				return handler(r, caller)
			}
			if caller.HasParts() {
				r.HTTP = r.HTTP.WithContext(visit.Movable())
			}
			return serve(visit, r, caller, handler)
		}
	}
	return admitted
}

func serve(visit *quota.Visit, r *routeallow.Request, caller *identity.Caller, handler Handler) (projection.Response, error) {
	if r.Route.Reads {
		if err := visit.AwaitTurn(r.Context()); err != nil {
			return projection.Response{}, err
		}
	}
	if r.HTTP.ContentLength != 0 {
		r.HTTP.Body = &upload{ReadCloser: r.HTTP.Body, request: r, visit: visit}
	}
	response, err := handler(r, caller)
	if u, ok := r.HTTP.Body.(*upload); ok && u.err != nil {
		err = u.err // it says more than what a form's parser makes of it
	}
	if err != nil {
		visit.Finish()
	}
	return response.Via(visit), err
}

// An upload is received when it is first read, so that a request that is refused sooner costs nothing.
type upload struct {
	io.ReadCloser
	request *routeallow.Request
	visit   *quota.Visit

	rest *bytes.Buffer
	err  error
}

func (u *upload) Read(p []byte) (int, error) {
	if err := u.receive(); err != nil {
		return 0, err
	}
	return u.rest.Read(p)
}

// take returns the whole body, and forgets it so that it can be freed once it is decoded.
func (u *upload) take() ([]byte, error) {
	err := u.receive()
	content := u.rest.Bytes()
	u.rest = &bytes.Buffer{}
	return content, err
}

func (u *upload) receive() error {
	if u.rest == nil {
		size := u.request.HTTP.ContentLength
		if size < 0 {
			size = u.request.Route.MaxBody
		}
		var content []byte
		content, u.err = u.visit.Receive(clientReader{u.ReadCloser, u.request.Route}, size, bodyCopies)
		u.rest = bytes.NewBuffer(content)
	}
	return u.err
}
