package config

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"anteroom/config/names"
)

const tenantsVariable = prefix + "TENANTS_FILE"

// The defaults stop a runaway client, and no real team.
const (
	defaultRequestsPerSecond = 100_000
	defaultOpenProposals     = 10_000
	defaultStorageBytes      = 16 << 30
)

func (l *loader) tenants() {
	var v struct {
		Path string `env:"TENANTS_FILE"`
	}
	l.parse(&v)
	if v.Path == "" {
		l.fault(tenantsVariable, "is required; name the YAML or JSON file of tenants, which `anteroom init` writes")
		return
	}
	data, ok := l.file(tenantsVariable, v.Path)
	if !ok {
		return
	}
	document, ok := l.document(tenantsVariable, data)
	if !ok {
		return
	}
	m, ok := document.Mapping()
	if !ok {
		return
	}
	ids := seenNames{}
	for _, item := range m.Get("tenants").NonEmptyList("list at least one tenant") {
		l.config.Tenants = append(l.config.Tenants, l.tenant(item, ids))
	}
	m.RefuseUnknownKeys()
}

func (l *loader) tenant(v value, ids seenNames) (t Tenant) {
	m, ok := v.Mapping()
	if !ok {
		return t
	}
	t.ID = ids.id(m.Get("id"))
	subjects, repositories := seenNames{}, seenNames{}
	for _, item := range m.Get("members").List() {
		t.Members = append(t.Members, l.member(item, subjects))
	}
	t.RequireSecondPerson = m.Get("require_second_person").Boolean()
	t.Limits = limits(m.Get("limits"))
	t.Runs = l.runs(m.Get("runs"))
	for _, item := range m.Get("repositories").List() {
		t.Repositories = append(t.Repositories, l.repository(item, repositories))
	}
	m.RefuseUnknownKeys()
	return t
}

// seenNames maps each name of a list to the line that has it.
type seenNames map[string]int

func (u seenNames) add(v value, name string) {
	if line, taken := u[name]; taken {
		v.Fault("%q is a duplicate of line %d; each must be different", name, line)
		return
	}
	u[name] = v.Line
}

const idAdvice = "use up to 63 lowercase letters, digits and hyphens, not starting with a hyphen"

func (u seenNames) id(v value) string {
	id, ok := v.Required(idAdvice).Text()
	if ok && !names.IsID(id) {
		v.Fault("%q is not an id; %s", id, idAdvice)
	} else if ok {
		u.add(v, id)
	}
	return id
}

func (l *loader) member(v value, subjects seenNames) (member Member) {
	const roles = "use reader, contributor, reviewer or admin"
	m, ok := v.Mapping()
	if !ok {
		return member
	}
	subject := m.Get("subject").Required("give the name that the person signs in with")
	if member.Subject, ok = subject.Text(); ok {
		if err := names.CheckSubject(member.Subject); err != nil {
			subject.Fault("%v", err)
		}
		if folded := names.Fold(member.Subject); subjects[folded] != 0 && strings.Contains(folded, "@") {
			subject.Fault("%q is a duplicate of line %d, as capitals make no difference in an address; list each person once", member.Subject, subjects[folded])
		} else {
			subjects.add(subject, folded)
		}
	}
	role := m.Get("role").Required(roles)
	if name, ok := role.Text(); ok {
		if member.Role = ParseRole(name); member.Role == 0 {
			role.Fault("%q is not a role; %s", name, roles)
		}
	}
	same := func(admin string) bool {
		return admin == member.Subject || !l.config.ExactSubjects() && names.Fold(admin) == names.Fold(member.Subject)
	}
	if member.Role == Admin && member.Subject != "" && !slices.ContainsFunc(l.config.AdminSubjects, same) {
		role.Fault("%q is an admin but is not in %sADMIN_SUBJECTS; add it there, or lower the role", member.Subject, prefix)
	}
	m.RefuseUnknownKeys()
	return member
}

// ParseRole returns the role of that name, or zero.
func ParseRole(name string) Role { return Role(max(0, slices.Index(roleNames, name))) }

func limits(v value) Limits {
	limits := Limits{defaultRequestsPerSecond, defaultOpenProposals, defaultStorageBytes}
	m, ok := v.Mapping()
	if !ok {
		return limits
	}
	rate := m.Get("requests_per_second")
	if text, ok := rate.Text(); ok {
		n, err := strconv.ParseFloat(text, 64)
		if err != nil || math.IsNaN(n) || n <= 0 || n > 1e9 {
			rate.Fault("must be a number above 0 and at most 1000000000; remove it for the default")
		}
		limits.RequestsPerSecond = n
	}
	limits.OpenProposals = int(m.Get("open_proposals").Count(defaultOpenProposals))
	limits.StorageBytes = m.Get("storage_bytes").Count(defaultStorageBytes)
	m.RefuseUnknownKeys()
	return limits
}
