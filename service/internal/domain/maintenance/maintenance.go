// Package maintenance is what an operator does to a running service's data:
// backup, export, verify and reclaim. Restoring needs no service, and is
// dataroot's.
package maintenance

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"slices"

	"anteroom/projection"
	"anteroom/routeallow"
	"anteroom/service/api"
	"anteroom/service/internal/auth/identity"
	"anteroom/service/internal/domain/repository"
	"anteroom/service/internal/git/gitpack"
	"anteroom/service/internal/git/gitstore"
)

type operator struct{ set *repository.Set }

// Handlers serves the maintenance routes.
func Handlers(set *repository.Set) map[routeallow.Operation]routeallow.Handler[*identity.Caller] {
	o := operator{set}
	return map[routeallow.Operation]routeallow.Handler[*identity.Caller]{
		"maintenance.backup":  o.only(o.backup),
		"maintenance.export":  o.only(o.export),
		"maintenance.verify":  o.only(o.verify),
		"maintenance.reclaim": o.only(o.reclaim),
	}
}

// only holds even if a row of the route table is widened by mistake.
func (operator) only(serve func(*routeallow.Request) (projection.Response, error)) routeallow.Handler[*identity.Caller] {
	return func(q *routeallow.Request, caller *identity.Caller) (projection.Response, error) {
		if caller.Kind != routeallow.Operator {
			return projection.Response{}, projection.Fail(projection.Forbidden, "Only the operator may do this.")
		}
		return serve(q)
	}
}

func (o operator) backup(*routeallow.Request) (projection.Response, error) {
	return download("application/gzip", func(w io.Writer) error {
		manifest, err := o.set.Root.Backup(w)
		if err == nil {
			o.set.Log.Info("a backup was taken", "repositories", len(manifest.Repositories))
		}
		return err
	}), nil
}

func (o operator) export(q *routeallow.Request) (projection.Response, error) {
	r := o.set.Find(q.Param("tenant"), q.Param("repository"))
	if r == nil {
		return projection.Response{}, projection.Absent()
	}
	var refs map[string]gitstore.ID
	var head string
	err := r.View(func(tx *gitstore.Tx, s *repository.Snapshot) error {
		if refs, head = tx.Refs(), s.Layout.BranchRef(); refs[head].IsZero() {
			return projection.Fail(projection.InvalidRequest, "Nothing has been accepted in this repository, so there is no history to export.")
		}
		return nil
	})
	return download("application/x-git-bundle", func(w io.Writer) error {
		r.Log.Info("the repository is being exported")
		return gitpack.WriteBundle(q.Context(), w, r.Store, refs, head)
	}), err
}

// download gathers small writes, because a stream flushes each.
func download(contentType string, write func(io.Writer) error) projection.Response {
	return projection.Stream(contentType, func(w io.Writer) error {
		buffered := bufio.NewWriterSize(w, 256<<10)
		if err := write(buffered); err != nil {
			return err
		}
		return buffered.Flush()
	})
}

func (o operator) verify(q *routeallow.Request) (projection.Response, error) {
	all := api.Verification{OK: true, Repositories: []api.Verified{}}
	err := o.each(q, func(ctx context.Context, r *repository.Repository) {
		v := api.Verified{Tenant: r.Tenant.ID, Repository: r.ID}
		v.Problem = problem(r, verify(ctx, r, &v))
		all.OK, all.Repositories = all.OK && v.Problem == nil, append(all.Repositories, v)
	})
	return projection.JSON(http.StatusOK, all), err
}

func (o operator) reclaim(q *routeallow.Request) (projection.Response, error) {
	all := api.Reclamation{OK: true, Repositories: []api.Reclaimed{}}
	err := o.each(q, func(ctx context.Context, r *repository.Repository) {
		v := api.Reclaimed{Tenant: r.Tenant.ID, Repository: r.ID, BytesBefore: r.Files.Size()}
		v.Problem = problem(r, reclaim(ctx, r, &v))
		v.BytesAfter = r.Files.Size()
		all.OK, all.Repositories = all.OK && v.Problem == nil, append(all.Repositories, v)
	})
	return projection.JSON(http.StatusOK, all), err
}

// each visits the repositories that the query chooses, one at a time.
func (o operator) each(q *routeallow.Request, visit func(context.Context, *repository.Repository)) error {
	tenant, id := q.Query.Get("tenant"), q.Query.Get("repository")
	if tenant == "" && id != "" {
		return projection.Fail(projection.InvalidRequest, "A repository is named together with its tenant.").In("tenant")
	}
	chosen := slices.DeleteFunc(slices.Clone(o.set.All()), func(r *repository.Repository) bool {
		return tenant != "" && r.Tenant.ID != tenant || id != "" && r.ID != id
	})
	if tenant != "" && len(chosen) == 0 {
		return projection.Absent()
	}
	for _, r := range chosen {
		if visit(q.Context(), r); q.Context().Err() != nil {
			return q.Context().Err()
		}
	}
	return nil
}

// problem reports one repository's failure without failing the others.
func problem(r *repository.Repository, err error) *api.Fault {
	if err == nil {
		return nil
	}
	r.Log.Error("maintenance found a problem", "cause", err)
	known := repository.Classify(err)
	if known == nil {
		known = projection.Fail(projection.Internal, "The service's log has the cause.")
	}
	return repository.FaultOf(known)
}
