package config

import (
	"encoding/json"

	"go.yaml.in/yaml/v3"
)

const maxChecks = 16

// Runs is what a tenant's runs may ask for, and the checks that run automatically.
type Runs struct {
	// Egress lets a policy ask for an open network.
	Egress bool
	// Mounts are the names that a policy may ask for. Only a runner knows their paths.
	Mounts []string
	Checks []Check
}

// Check is a command that runs on every published head. The service checks its
// command, back end and policy at start-up, as it would a request's.
type Check struct {
	// Where is its place in the tenants file, for a Fault.
	Where          string
	Name           string
	Command        []string
	Backend, Image string
	// Policy is JSON, or empty. It may hold values of the environment.
	Policy Secret
}

func (l *loader) runs(v value) (runs Runs) {
	m, ok := v.Mapping()
	if !ok {
		return runs
	}
	runs.Egress = m.Get("allow_egress").Boolean()
	mounts, names := seenNames{}, seenNames{}
	for _, item := range m.Get("mounts").List() {
		runs.Mounts = append(runs.Mounts, mounts.id(item))
	}
	checks := m.Get("checks")
	for _, item := range checks.List() {
		runs.Checks = append(runs.Checks, check(item, names))
	}
	if len(runs.Checks) > maxChecks {
		checks.Fault("lists more than %d checks; let one script run several", maxChecks)
	}
	if len(runs.Checks) > 0 && !l.config.RunnerSecret.IsSet() {
		checks.Fault("would never run, because execution is off; set %sRUNNER_SECRET_FILE, or remove them", prefix)
	}
	m.RefuseUnknownKeys()
	return runs
}

func check(v value, names seenNames) (c Check) {
	m, ok := v.Mapping()
	if !ok {
		return c
	}
	c.Where, c.Name = v.Where(), names.id(m.Get("name"))
	for _, word := range m.Get("command").NonEmptyList("list the program and its arguments, such as [sh, check.sh]") {
		// Not text, which would trim it: an argument may be blank.
		if word.Node.Kind != yaml.ScalarNode {
			word.Fault("must be one word of the command; put it in quotes")
		}
		c.Command = append(c.Command, word.Node.Value)
	}
	c.Backend, _ = m.Get("backend").Required("use bubblewrap or docker").Text()
	image := m.Get("image")
	if c.Backend == "docker" {
		image.Required("name one of the runner's images")
	}
	c.Image, _ = image.Text()
	if policy := m.Get("policy"); policy.Is(yaml.MappingNode, "keys with values") {
		text, err := json.Marshal(asJSON(policy))
		if err != nil {
			policy.Fault("holds a number that JSON does not have")
		}
		c.Policy = NewSecret(string(text))
	}
	m.RefuseUnknownKeys()
	return c
}

// asJSON converts a value for json.Marshal. A date stays the text that was written.
func asJSON(v value) (decoded any) {
	switch v.Node.Kind {
	case yaml.MappingNode:
		m, ok := v.Mapping()
		if !ok {
			return nil
		}
		object := map[string]any{}
		for _, key := range m.Keys {
			object[key] = asJSON(m.Get(key))
		}
		return object
	case yaml.SequenceNode:
		list := []any{}
		for _, item := range v.List() {
			list = append(list, asJSON(item))
		}
		return list
	}
	if v.Node.Tag == "!!timestamp" || v.Node.Decode(&decoded) != nil {
		return v.Node.Value
	}
	return decoded
}
