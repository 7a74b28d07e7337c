package mcp

import (
	"net/url"
	"strings"

	"anteroom/projection"
)

// A reference is what an argument names, and the repository if it names that too.
type reference struct{ repository, name, revision string }

// documentAt reads a path, or the address of a file or folder: in the Library, in the API, or as a resource.
func (c *call) documentAt(given string) (reference, error) {
	if rest, ok := strings.CutPrefix(given, resourcePrefix); ok {
		escaped, query, _ := strings.Cut(rest, "?")
		values, _ := url.ParseQuery(query) // what cannot be read names nothing
		path, err := url.PathUnescape(escaped)
		if err != nil {
			return reference{}, projection.Absent()
		}
		return reference{repository: values.Get("repository"), name: path}, nil
	}
	u, err := c.addressIn(given)
	if u == nil {
		return reference{name: given}, err
	}
	repository, rest := repositoryIn(u.Path)
	switch kind, path, _ := strings.Cut(rest, "/"); {
	case repository == "":
	case kind == "files" || kind == "":
		return reference{repository, path, u.Query().Get("revision")}, nil
	case kind == "skill" && u.Query().Has("path"):
		return reference{repository: repository, name: strings.TrimSuffix(u.Query().Get("path"), "/") + "/SKILL.md"}, nil
	}
	return reference{}, projection.Fail(projection.InvalidRequest, "That address is not a file's or a folder's. A review's goes in proposal.")
}

// proposalAt reads the id or the address of a proposal or of a review.
func (c *call) proposalAt(given string) (reference, error) {
	given = strings.TrimSpace(given)
	if strings.HasPrefix(given, "/") {
		given = c.PublicURL + given
	}
	u, err := c.addressIn(given)
	if u == nil {
		return reference{name: given}, err
	}
	repository, rest := repositoryIn(u.Path)
	if names := strings.Split(rest, "/"); len(names) > 1 && (names[0] == "reviews" || names[0] == "proposals") {
		return reference{repository: repository, name: names[1]}, nil
	}
	return reference{}, projection.Fail(projection.InvalidRequest, "That address is not a review's or a proposal's.").In("proposal")
}

// addressIn gives nil for what is no address.
func (c *call) addressIn(given string) (*url.URL, error) {
	if !strings.HasPrefix(given, "https://") && !strings.HasPrefix(given, "http://") {
		return nil, nil
	}
	u, err := url.Parse(strings.TrimSpace(given))
	if err != nil || !strings.EqualFold(u.Scheme+"://"+u.Host, c.PublicURL) {
		return nil, projection.Fail(projection.InvalidRequest, "That is not an address of this service, which is %s.", c.PublicURL)
	}
	return u, nil
}

// repositoryIn returns the repository that the path of a page or of the API names, if any, and what follows.
func repositoryIn(path string) (repository, rest string) {
	rest = strings.TrimPrefix(strings.TrimPrefix(path, "/api/v1"), "/")
	switch names := strings.Split(rest, "/"); {
	case len(names) > 2 && names[0] == "library":
		return names[1] + "/" + names[2], strings.Join(names[3:], "/")
	case len(names) > 3 && names[0] == "tenants" && names[2] == "repositories":
		return names[1] + "/" + names[3], strings.Join(names[4:], "/")
	}
	return "", rest
}
