package marketplace

import (
	"anteroom/service/internal/domain/internal/repository"
)

// names are what clients call a project's marketplace and its plugin.
type names struct{ tenant, marketplace, plugin string }

func namesOf(r *repository.Repository, project string) names {
	return names{r.TenantID, r.TenantID + "-" + r.ID + "-" + project, project}
}
