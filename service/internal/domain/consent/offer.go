package consent

import (
	"context"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"anteroom/service/internal/auth/identity"
	"anteroom/service/internal/domain/grants"
)

// FewRepositories is how many a person takes in at a glance. Of more, none is ticked for them.
const FewRepositories = 5

const denied = "The person denied access."

// An Ask is what a client wants of a person.
type Ask struct {
	// Client is the name that it gives itself.
	Client  string
	OnlyMCP bool
	// Source and At say where and when a device asked.
	Source netip.Addr
	At     time.Time

	clientID, resource string
	scopes             []string
}

// newAsk names the client even beside an error. It copies what it keeps, or that would keep the whole request.
func (s *Service) newAsk(c client, parameters url.Values) (ask Ask, err error) {
	ask = Ask{Client: strings.Clone(c.name), clientID: strings.Clone(c.id), scopes: parseScope(parameters.Get("scope"))}
	ask.resource, ask.OnlyMCP, err = s.resource(parameters)
	return ask, err
}

// An Offer is what a person can tick for a client.
type Offer struct {
	Operations   []string
	Repositories []Repository
	// Unavailable names the repositories that have no project to offer now.
	Unavailable []string

	home string
}

// A Repository is one on offer.
type Repository struct {
	// Name is "tenant/repository".
	Name string
	grants.Offer
}

// Offer gives what the client asks for, as far as the person has it.
func (s *Service) Offer(ctx context.Context, person *identity.Caller, ask Ask) Offer {
	o, allowed := Offer{home: s.authority.Home(person)}, map[string]bool{}
	for _, offer := range s.grants.Offers(ctx, person) {
		r := Repository{offer.Tenant + "/" + offer.Repository, offer}
		if len(r.Projects) == 0 {
			o.Unavailable = append(o.Unavailable, r.Name)
		} else if slices.ContainsFunc(r.Operations, func(operation string) bool { return slices.Contains(ask.scopes, operation) }) {
			o.Repositories = append(o.Repositories, r)
			for _, operation := range r.Operations {
				allowed[operation] = true
			}
		}
	}
	o.Operations = slices.DeleteFunc(slices.Clone(ask.scopes), func(operation string) bool { return !allowed[operation] })
	return o
}

// Names lists the repositories.
func (o Offer) Names() (names []string) {
	for _, r := range o.Repositories {
		names = append(names, r.Name)
	}
	return names
}

// Defaults tick only repositories of the person's home. Any admin can add anybody to
// another tenant, and must not get its content to their agent by that.
func (o Offer) Defaults() Selection {
	ticked := Selection{Operations: o.Operations}
	for _, r := range o.Repositories {
		if r.Tenant == o.home {
			ticked.Repositories = append(ticked.Repositories, r.Name)
		}
		if len(r.Projects) <= identity.MaxProjects {
			for _, p := range r.Projects {
				ticked.Projects = append(ticked.Projects, r.Name+"/"+p.ID)
			}
		}
	}
	if len(ticked.Repositories) > FewRepositories {
		ticked.Repositories = nil
	}
	return ticked
}

// A Selection is what is ticked. A project is "tenant/repository/project", and counts only if its repository is ticked.
type Selection struct{ Operations, Repositories, Projects []string }

func (t Selection) parts() (parts []grants.Part, err error) {
	if n := len(t.Repositories); n == 0 || n > grants.MaxParts {
		return nil, invalid("Tick at least one repository, and at most %d.", grants.MaxParts)
	}
	for _, name := range t.Repositories {
		var part grants.Part
		part.Tenant, part.Repository, _ = strings.Cut(strings.Clone(name), "/")
		prefix := name + "/"
		for _, project := range t.Projects {
			if id, ok := strings.CutPrefix(project, prefix); ok {
				part.Projects = append(part.Projects, strings.Clone(id))
			}
		}
		if n := len(part.Projects); n == 0 || n > identity.MaxProjects {
			return nil, invalid("Tick 1 to %d projects of %.140s, or untick that repository.", identity.MaxProjects, name)
		}
		parts = append(parts, part)
	}
	return parts, nil
}

// An approval is a person's yes, which is not a grant yet.
type approval struct {
	person  *identity.Caller
	consent grants.Consent
}

func (s *Service) approve(ctx context.Context, person *identity.Caller, ask Ask, redirect string, ticked Selection) (*approval, error) {
	if len(ticked.Operations) == 0 || slices.ContainsFunc(ticked.Operations, func(o string) bool { return !slices.Contains(ask.scopes, o) }) {
		return nil, invalid("Tick what the program may do. It asks to %s.", strings.Join(ask.scopes, " and "))
	}
	parts, err := ticked.parts()
	if err != nil {
		return nil, err
	}
	operations := slices.DeleteFunc(Scopes(), func(o string) bool { return !slices.Contains(ticked.Operations, o) })
	c := grants.Consent{ClientID: ask.clientID, ClientName: ask.Client, Redirect: redirect, Parts: parts, Operations: operations}
	return &approval{person, c}, s.grants.Check(ctx, person, c)
}
