// Package httpapi is the JSON transport. A handler decodes a request, makes one
// domain call and hands the view to projection; it holds no rule of its own.
package httpapi

import (
	"net/http"
	"time"

	"anteroom/projection"
	"anteroom/routeallow"
	"anteroom/service/api"
	"anteroom/service/internal/auth/identity"
	"anteroom/service/internal/domain/delivery"
	"anteroom/service/internal/domain/library"
	"anteroom/service/internal/domain/maintenance"
	"anteroom/service/internal/domain/proposal"
	"anteroom/service/internal/domain/registry"
	"anteroom/service/internal/domain/review"
	"anteroom/service/internal/domain/search"
	"anteroom/service/internal/domain/tokens"
	"anteroom/service/internal/transport/request"
)

type (
	req    = *routeallow.Request
	handle = *registry.Handle
	answer = projection.Response
)

// Handlers answers the rows of the members' API.
func Handlers(repositories registry.Opener, t *tokens.Service, indexes *search.Indexes) request.Handlers {
	handlers := credentials(repositories, t)
	handlers["openapi"] = func(req, *identity.Caller) (answer, error) {
		return projection.Asset("application/json", []byte(api.OpenAPI)), nil
	}
	handlers["search"] = request.InRepository(repositories, paged(func(r req, h handle, page api.Page) (answer, error) {
		return request.OK(indexes.Find(h, r.Query.Get("q"), r.Query.Get("project"), page))
	}))
	for _, group := range []map[routeallow.Operation]request.Within{accepted, installs, inventories, proposals, recalls, rules} {
		for operation, fn := range group {
			handlers[operation] = request.InRepository(repositories, fn)
		}
	}
	for operation, fn := range reviews {
		handlers[operation] = func(r req, caller *identity.Caller) (answer, error) {
			h, err := repositories.OpenReview(r.Context(), caller, r.Param("review"))
			if err != nil {
				return answer{}, err
			}
			return fn(r, h)
		}
	}
	return handlers
}

func credentials(repositories registry.Opener, t *tokens.Service) request.Handlers {
	return request.Handlers{
		"me":                func(_ req, caller *identity.Caller) (answer, error) { return request.OK(t.Me(caller), nil) },
		"tokens.revoke_own": func(_ req, caller *identity.Caller) (answer, error) { return projection.Empty(), t.RevokeOwn(caller) },
		"tokens.list": request.InRepository(repositories, paged(func(r req, h handle, page api.Page) (answer, error) {
			return request.OK(t.List(h, r.Query.Get("kind"), page))
		})),
		"tokens.create": request.InRepository(repositories, withBody(func(_ req, h handle, in api.CreateToken) (answer, error) {
			return request.Created(t.Create(h, in))
		})),
		"tokens.revoke": request.InRepository(repositories, func(r req, h handle) (answer, error) {
			return projection.Empty(), t.Revoke(h, r.Param("token"))
		}),
	}
}

var accepted = map[routeallow.Operation]request.Within{
	"repository.get": func(_ req, h handle) (answer, error) { return request.OK(library.Repository(h), nil) },
	"repository.refresh": withBody(func(r req, h handle, _ struct{}) (answer, error) {
		err := delivery.Refresh(r.Context(), h)
		return request.OK(library.Repository(h), err)
	}),
	"repository.confirm_rewrite": withBody(func(r req, h handle, in api.ConfirmRewrite) (answer, error) {
		err := delivery.ConfirmRewrite(r.Context(), h, in)
		return request.OK(library.Repository(h), err)
	}),
	"repository.signing_key": func(_ req, h handle) (answer, error) { return request.OK(library.SigningKey(h)) },
	"projects.list":          paged(func(_ req, h handle, page api.Page) (answer, error) { return request.OK(library.Projects(h, page)) }),
	"files.list": paged(func(r req, h handle, page api.Page) (answer, error) {
		return request.OK(library.Files(h, library.Filter{Project: r.Query.Get("project"), Revision: r.Query.Get("revision")}, page))
	}),
	"files.get":  acceptedFile,
	"files.head": acceptedFile,
	"changes.list": paged(func(r req, h handle, page api.Page) (answer, error) {
		return request.OK(library.Changes(r.Context(), h, library.Filter{Project: r.Query.Get("project"), Revision: r.Query.Get("revision")}, page))
	}),
	"history.list": paged(func(r req, h handle, page api.Page) (answer, error) {
		follow, err := request.Flag(r, "follow")
		if err != nil {
			return answer{}, err
		} else if follow {
			return request.OK(library.FollowHistory(r.Context(), h, r.Query.Get("path"), page))
		}
		return request.OK(library.History(r.Context(), h, r.Query.Get("path"), page))
	}),
	"events.list": paged(func(r req, h handle, page api.Page) (answer, error) {
		wait, err := request.Number(r, "wait")
		if err != nil {
			return answer{}, err
		}
		return request.OK(library.Events(r.Context(), h, page, time.Duration(wait)*time.Second))
	}),
	"audit.list": paged(func(r req, h handle, page api.Page) (answer, error) {
		q := r.Query
		return request.OK(library.Audit(h, api.AuditFilter{
			Order: q.Get("order"), Actor: q.Get("actor"), Kind: q.Get("kind"), Path: q.Get("path"),
			Proposal: q.Get("proposal"), Token: q.Get("token"), Since: q.Get("since"), Until: q.Get("until"),
		}, page))
	}),
	"audit.export": exportAudit,
}

var proposals = map[routeallow.Operation]request.Within{
	"proposals.create": withBody(func(r req, h handle, in api.CreateProposal) (answer, error) {
		p, resumed, err := proposal.Create(r.Context(), h, in, r.HTTP.Header.Get("Idempotency-Key"))
		return createdIf(!resumed, p, err)
	}),
	"proposals.check_create": withBody(func(r req, h handle, in api.CreateProposal) (answer, error) {
		return request.OK(proposal.CheckCreate(r.Context(), h, in, r.HTTP.Header.Get("Idempotency-Key")))
	}),
	"proposals.check_update": withBody(func(r req, h handle, in api.UpdateProposal) (answer, error) {
		return request.OK(proposal.CheckUpdate(r.Context(), h, r.Param("proposal"), in))
	}),
	"proposals.list": paged(func(r req, h handle, page api.Page) (answer, error) {
		return request.OK(proposal.List(h, proposal.Filter{State: r.Query.Get("state"), Project: r.Query.Get("project")}, page))
	}),
	"proposals.revert": withBody(func(r req, h handle, in api.Revert) (answer, error) {
		return request.Created(proposal.Revert(r.Context(), h, in))
	}),
	"proposals.check_revert": withBody(func(r req, h handle, in api.Revert) (answer, error) {
		return request.OK(proposal.CheckRevert(r.Context(), h, in))
	}),
	"proposals.get": func(r req, h handle) (answer, error) { return request.OK(proposal.Get(h, r.Param("proposal"))) },
	"proposals.update": withBody(func(r req, h handle, in api.UpdateProposal) (answer, error) {
		return request.OK(proposal.Update(r.Context(), h, r.Param("proposal"), in))
	}),
	"proposals.purge": withBody(func(r req, h handle, _ struct{}) (answer, error) {
		return request.OK(maintenance.Purge(r.Context(), h, r.Param("proposal")))
	}),
	"proposals.withdraw": withBody(func(r req, h handle, in api.Withdraw) (answer, error) {
		return request.OK(proposal.Withdraw(r.Context(), h, r.Param("proposal"), in))
	}),
	"proposals.file": func(r req, h handle) (answer, error) {
		return document(proposal.File(h, r.Param("proposal"), r.Param("path")))
	},
	"comments.list": paged(func(r req, h handle, page api.Page) (answer, error) {
		return request.OK(proposal.CommentsIn(h, r.Param("proposal"), r.Query.Get("review"), page))
	}),
	"comments.create": withBody(func(r req, h handle, in api.CreateComment) (answer, error) {
		return request.Created(proposal.Comment(h, r.Param("proposal"), in))
	}),
	"comments.update": withBody(func(r req, h handle, in api.UpdateComment) (answer, error) {
		return request.OK(proposal.UpdateComment(h, r.Param("proposal"), r.Param("comment"), in))
	}),
	"comments.apply": withBody(func(r req, h handle, in api.ApplySuggestion) (answer, error) {
		return request.OK(proposal.ApplySuggestion(r.Context(), h, r.Param("proposal"), r.Param("comment"), in))
	}),
	"proposals.feedback": func(r req, h handle) (answer, error) { return request.OK(review.Feedback(h, r.Param("proposal"))) },
	"proposals.receipt":  func(r req, h handle) (answer, error) { return request.OK(review.Receipt(h, r.Param("proposal"))) },
	"reviews.open": withBody(func(r req, h handle, in api.OpenReview) (answer, error) {
		rv, fresh, err := review.Open(r.Context(), h, r.Param("proposal"), in)
		return createdIf(fresh, rv, err)
	}),
}

var reviews = map[routeallow.Operation]request.Within{
	"reviews.get": func(r req, h handle) (answer, error) { return request.OK(review.Get(h, r.Param("review"))) },
	"reviews.file": func(r req, h handle) (answer, error) {
		return document(review.File(h, r.Param("review"), r.Param("path"), r.Query.Get("side")))
	},
	"reviews.decide": withBody(func(r req, h handle, in api.Decide) (answer, error) {
		return request.OK(review.Decide(r.Context(), h, r.Param("review"), in))
	}),
	"reviews.folder": func(r req, h handle) (answer, error) {
		return request.OK(review.Folder(h, r.Param("review"), r.Query.Get("folder")))
	},
	"reviews.decide_folder": withBody(func(r req, h handle, in api.DecideFolder) (answer, error) {
		return request.OK(review.DecideFolder(r.Context(), h, r.Param("review"), in))
	}),
	"reviews.dismiss": withBody(func(r req, h handle, in api.Dismiss) (answer, error) {
		return request.OK(review.Dismiss(r.Context(), h, r.Param("review"), in))
	}),
	"reviews.challenge": withBody(func(r req, h handle, in api.CreateChallenge) (answer, error) {
		return request.Created(review.Challenge(h, r.Param("review"), in))
	}),
	"reviews.accept": conclude(api.Accept),
	"reviews.reject": conclude(api.Reject),
}

func conclude(action api.Decision) request.Within {
	return withBody(func(r req, h handle, in api.Confirm) (answer, error) {
		return request.OK(review.Conclude(r.Context(), h, r.Param("review"), action, in))
	})
}

func createdIf(created bool, view projection.View, err error) (answer, error) {
	if created {
		return request.Created(view, err)
	}
	return projection.JSON(http.StatusOK, view), err
}
