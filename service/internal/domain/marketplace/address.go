package marketplace

import "anteroom/service/internal/domain/internal/repository"

// Address is where a project's derived repository is, and what installers call its parts.
type Address struct {
	URL, Marketplace, Plugin string
	tenant                   string
}

// AddressOf does not say whether the project exists.
func AddressOf(h *repository.Handle, project string) Address {
	return addressOf(repository.Of(h), project)
}

func addressOf(r *repository.Repository, project string) Address {
	return Address{
		URL:         r.PublicURL + "/git/" + r.TenantID + "/" + r.ID + "/" + project + ".git",
		Marketplace: r.TenantID + "-" + r.ID + "-" + project, Plugin: project, tenant: r.TenantID,
	}
}
