// Package httpapi is the JSON door. A handler decodes a request, makes one
// domain call and hands the view to projection; it holds no rule of its own.
package httpapi

import (
	"net/http"
	"strings"
	"time"

	"anteroom/projection"
	"anteroom/routeallow"
	"anteroom/service/api"
	"anteroom/service/internal/auth/identity"
	"anteroom/service/internal/domain/delivery"
	"anteroom/service/internal/domain/grant"
	"anteroom/service/internal/domain/install"
	"anteroom/service/internal/domain/library"
	"anteroom/service/internal/domain/proposal"
	"anteroom/service/internal/domain/repository"
	"anteroom/service/internal/domain/review"
	"anteroom/service/internal/domain/search"
	"anteroom/service/internal/transport/request"
)

type (
	req    = *routeallow.Request
	access = *repository.Access
	answer = projection.Response
)

// Handlers answers the rows of the members' API.
func Handlers(set *repository.Set, indexes *search.Indexes) request.Handlers {
	handlers := credentials(set)
	handlers["openapi"] = func(req, *identity.Caller) (answer, error) {
		return projection.Asset("application/json", []byte(api.OpenAPI)), nil
	}
	handlers["search"] = request.InRepository(set, paged(func(r req, a access, page api.Page) (answer, error) {
		return request.OK(indexes.Find(a, r.Query.Get("q"), r.Query.Get("project"), page))
	}))
	for _, group := range []map[routeallow.Operation]request.Within{tokens, accepted, proposals} {
		for operation, fn := range group {
			handlers[operation] = request.InRepository(set, fn)
		}
	}
	for operation, fn := range reviews {
		handlers[operation] = func(r req, caller *identity.Caller) (answer, error) {
			a, err := review.Locate(r.Context(), set, caller, r.Param("review"))
			if err != nil {
				return answer{}, err
			}
			return fn(r, a)
		}
	}
	return handlers
}

func credentials(set *repository.Set) request.Handlers {
	return request.Handlers{
		"me": func(_ req, caller *identity.Caller) (answer, error) { return request.OK(grant.Me(set, caller), nil) },
		"tokens.revoke_own": func(_ req, caller *identity.Caller) (answer, error) {
			return projection.Empty(), set.Authority.Revoke(caller.TokenID, caller.ExpiresAt)
		},
		"tokens.revoke_any": func(r req, _ *identity.Caller) (answer, error) {
			in, err := request.JSON[api.Revoke](r)
			if err == nil {
				err = set.Authority.Revoke(in.ID, time.Time{})
			}
			return projection.Empty(), err
		},
	}
}

var tokens = map[routeallow.Operation]request.Within{
	"tokens.list": paged(func(_ req, a access, page api.Page) (answer, error) { return request.OK(grant.List(a, page)) }),
	"tokens.create": withBody(func(_ req, a access, in api.CreateToken) (answer, error) {
		return request.Created(grant.Create(a, in))
	}),
	"tokens.revoke": func(r req, a access) (answer, error) { return projection.Empty(), grant.Revoke(a, r.Param("token")) },
}

var accepted = map[routeallow.Operation]request.Within{
	"repository.get": func(_ req, a access) (answer, error) { return request.OK(library.Repository(a), nil) },
	"repository.refresh": withBody(func(r req, a access, _ struct{}) (answer, error) {
		err := delivery.Refresh(r.Context(), a)
		return request.OK(library.Repository(a), err)
	}),
	"repository.confirm_rewrite": withBody(func(r req, a access, in api.ConfirmRewrite) (answer, error) {
		err := delivery.ConfirmRewrite(r.Context(), a, in)
		return request.OK(library.Repository(a), err)
	}),
	"projects.list": paged(func(_ req, a access, page api.Page) (answer, error) { return request.OK(library.Projects(a, page)) }),
	"files.list": paged(func(r req, a access, page api.Page) (answer, error) {
		return request.OK(library.Files(a, library.Filter{Project: r.Query.Get("project"), Revision: r.Query.Get("revision")}, page))
	}),
	"files.get":  acceptedFile,
	"files.head": acceptedFile,
	"files.install": func(r req, a access) (answer, error) {
		return request.OK(install.Plan(a, strings.FieldsFunc(r.Query.Get("projects"), func(c rune) bool { return c == ',' })))
	},
	"history.list": paged(func(r req, a access, page api.Page) (answer, error) {
		return request.OK(library.History(r.Context(), a, r.Query.Get("path"), page))
	}),
	"events.list": paged(func(r req, a access, page api.Page) (answer, error) {
		wait, err := request.Number(r, "wait")
		if err != nil {
			return answer{}, err
		}
		return request.OK(library.Events(r.Context(), a, page, time.Duration(wait)*time.Second))
	}),
	"audit.list": paged(func(r req, a access, page api.Page) (answer, error) {
		return request.OK(library.Audit(a, r.Query.Get("order"), page))
	}),
	"audit.export": exportAudit,
}

var proposals = map[routeallow.Operation]request.Within{
	"proposals.create": withBody(func(r req, a access, in api.CreateProposal) (answer, error) {
		p, resumed, err := proposal.Create(r.Context(), a, in, r.HTTP.Header.Get("Idempotency-Key"))
		return createdIf(!resumed, p, err)
	}),
	"proposals.list": paged(func(r req, a access, page api.Page) (answer, error) {
		return request.OK(proposal.List(a, proposal.Filter{State: r.Query.Get("state"), Project: r.Query.Get("project")}, page))
	}),
	"proposals.revert": withBody(func(r req, a access, in api.Revert) (answer, error) {
		return request.Created(proposal.Revert(r.Context(), a, in))
	}),
	"proposals.get": func(r req, a access) (answer, error) { return request.OK(proposal.Get(a, r.Param("proposal"))) },
	"proposals.update": withBody(func(r req, a access, in api.UpdateProposal) (answer, error) {
		return request.OK(proposal.Update(r.Context(), a, r.Param("proposal"), in))
	}),
	"proposals.withdraw": withBody(func(r req, a access, in api.Withdraw) (answer, error) {
		return request.OK(proposal.Withdraw(r.Context(), a, r.Param("proposal"), in))
	}),
	"proposals.file": func(r req, a access) (answer, error) {
		return document(proposal.File(a, r.Param("proposal"), r.Param("path")))
	},
	"comments.list": paged(func(r req, a access, page api.Page) (answer, error) {
		return request.OK(proposal.Comments(a, r.Param("proposal"), page))
	}),
	"comments.create": withBody(func(r req, a access, in api.CreateComment) (answer, error) {
		return request.Created(proposal.Comment(a, r.Param("proposal"), in))
	}),
	"proposals.feedback": func(r req, a access) (answer, error) { return request.OK(review.Feedback(a, r.Param("proposal"))) },
	"proposals.receipt":  func(r req, a access) (answer, error) { return request.OK(review.Receipt(a, r.Param("proposal"))) },
	"reviews.open": withBody(func(r req, a access, in api.OpenReview) (answer, error) {
		rv, fresh, err := review.Open(r.Context(), a, r.Param("proposal"), in)
		return createdIf(fresh, rv, err)
	}),
}

var reviews = map[routeallow.Operation]request.Within{
	"reviews.get": func(r req, a access) (answer, error) { return request.OK(review.Get(a, r.Param("review"))) },
	"reviews.file": func(r req, a access) (answer, error) {
		return document(review.File(a, r.Param("review"), r.Param("path"), r.Query.Get("side")))
	},
	"reviews.decide": withBody(func(r req, a access, in api.Decide) (answer, error) {
		return request.OK(review.Decide(r.Context(), a, r.Param("review"), in))
	}),
	"reviews.challenge": withBody(func(r req, a access, in api.CreateChallenge) (answer, error) {
		return request.Created(review.Challenge(a, r.Param("review"), in))
	}),
	"reviews.accept": conclude(api.Accept),
	"reviews.reject": conclude(api.Reject),
}

func conclude(action api.Decision) request.Within {
	return withBody(func(r req, a access, in api.Confirm) (answer, error) {
		return request.OK(review.Conclude(r.Context(), a, r.Param("review"), action, in))
	})
}

func createdIf(created bool, view projection.View, err error) (answer, error) {
	if created {
		return request.Created(view, err)
	}
	return projection.JSON(http.StatusOK, view), err
}
