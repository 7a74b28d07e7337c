package httpapi

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/coder/websocket"
	"github.com/go-json-experiment/json"
	jsonv1 "github.com/go-json-experiment/json/v1"

	"anteroom/projection"
	"anteroom/routeallow"
	"anteroom/service/api"
	"anteroom/service/internal/auth/identity"
	"anteroom/service/internal/domain/registry"
	"anteroom/service/internal/domain/runs"
	"anteroom/service/internal/transport/request"
)

// maxViewerMessage holds the most input that is taken, even if all of it is escaped.
const maxViewerMessage = 16 * api.MaxTerminalInput

// RunHandlers answers the rows of runs, sessions and runners.
func RunHandlers(repositories registry.Opener, s *runs.Service) request.Handlers {
	step := func(verb api.Verb) request.Within {
		return withBody(func(r req, h handle, in api.SessionStep) (answer, error) {
			return request.OK(s.Step(r.Context(), h, r.Param("run"), verb, in))
		})
	}
	handlers := request.Handlers{
		"runners.lease": func(_ req, runner *identity.Caller) (answer, error) {
			return upgrade(api.MaxLeaseMessage, func(socket runs.Socket) { s.Serve(runner, socket) }), nil
		},
	}
	for operation, fn := range map[routeallow.Operation]request.Within{
		"runners.list": func(_ req, h handle) (answer, error) { return request.OK(s.Runners(h)) },
		"runs.create": withBody(func(r req, h handle, in api.CreateRun) (answer, error) {
			return request.Created(s.Request(h, r.Param("proposal"), in, r.HTTP.Header.Get("Idempotency-Key")))
		}),
		"runs.list": paged(func(r req, h handle, page api.Page) (answer, error) {
			return request.OK(s.List(h, r.Param("proposal"), r.Query.Get("head"), page))
		}),
		"runs.get": func(r req, h handle) (answer, error) {
			wait, err := request.Number(r, "wait")
			if err != nil {
				return answer{}, err
			}
			return request.OK(s.Get(r.Context(), h, r.Param("run"), time.Duration(wait)*time.Second))
		},
		"runs.terminal": func(r req, h handle) (answer, error) {
			watch, err := s.Watch(r.Context(), h, r.Param("run"))
			return upgrade(maxViewerMessage, watch), err
		},
		"runs.challenge": withBody(func(r req, h handle, _ struct{}) (answer, error) {
			return request.Created(s.Challenge(h, r.Param("run")))
		}),
		"runs.approve": withBody(func(r req, h handle, in api.ApproveRun) (answer, error) {
			return request.OK(s.Approve(h, r.Param("run"), in))
		}),
		"runs.decline": withBody(func(r req, h handle, in api.DeclineRun) (answer, error) {
			return request.OK(s.Decline(h, r.Param("run"), in))
		}),
		"runs.kill": withBody(func(r req, h handle, _ struct{}) (answer, error) {
			return request.OK(s.Kill(r.Context(), h, r.Param("run")))
		}),
		"runs.restart": withBody(func(r req, h handle, _ struct{}) (answer, error) {
			return request.Created(s.Restart(r.Context(), h, r.Param("run")))
		}),
		"sessions.start":       step(api.VerbStart),
		"sessions.stop":        step(api.VerbStop),
		"sessions.deprovision": step(api.VerbRelease),
		"sessions.exec": withBody(func(r req, h handle, in api.CreateExec) (answer, error) {
			return request.Created(s.Exec(h, r.Param("run"), in, r.HTTP.Header.Get("Idempotency-Key")))
		}),
		"sessions.changes": withBody(func(r req, h handle, in api.CollectFiles) (answer, error) {
			return request.OK(s.Changes(r.Context(), h, r.Param("run"), in))
		}),
		"sessions.collect": withBody(func(r req, h handle, in api.CollectFiles) (answer, error) {
			return request.OK(s.Collect(r.Context(), h, r.Param("run"), in))
		}),
	} {
		handlers[operation] = request.InRepository(repositories, fn)
	}
	return handlers
}

// upgrade answers with a WebSocket. Identity has already held a cookie to our own origin.
func upgrade(maxMessage int64, serve func(runs.Socket)) answer {
	return projection.Delegate(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		conn, err := websocket.Accept(w, r, nil)
		if err != nil {
			return // Accept has answered
		}
		defer conn.Close(websocket.StatusNormalClosure, "")
		conn.SetReadLimit(maxMessage)
		serve(socket{conn})
	}))
}

type socket struct{ *websocket.Conn }

func (s socket) Receive(ctx context.Context, message any) error {
	_, text, err := s.Read(ctx)
	if err != nil {
		return err
	}
	return request.Decode(text, message)
}

func (s socket) Send(ctx context.Context, message projection.View) error {
	w, err := s.Writer(ctx, websocket.MessageText)
	if err != nil {
		return err
	}
	return errors.Join(json.MarshalWrite(w, message, jsonv1.DefaultOptionsV1()), w.Close())
}
