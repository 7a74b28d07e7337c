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
	m, ok := v.mapping()
	if !ok {
		return runs
	}
	runs.Egress = m.get("allow_egress").boolean()
	mounts, names := seenNames{}, seenNames{}
	for _, item := range m.get("mounts").list() {
		runs.Mounts = append(runs.Mounts, mounts.id(item))
	}
	checks := m.get("checks")
	for _, item := range checks.list() {
		runs.Checks = append(runs.Checks, check(item, names))
	}
	if len(runs.Checks) > maxChecks {
		checks.fault("lists more than %d checks; let one script run several", maxChecks)
	}
	if len(runs.Checks) > 0 && !l.config.RunnerSecret.IsSet() {
		checks.fault("would never run, because execution is off; set %sRUNNER_SECRET_FILE, or remove them", prefix)
	}
	m.refuseUnknownKeys()
	return runs
}

func check(v value, names seenNames) (c Check) {
	m, ok := v.mapping()
	if !ok {
		return c
	}
	c.Where, c.Name = v.where(), names.id(m.get("name"))
	for _, word := range m.get("command").nonEmptyList("list the program and its arguments, such as [sh, check.sh]") {
		// Not text, which would trim it: an argument may be blank.
		if word.node.Kind != yaml.ScalarNode {
			word.fault("must be one word of the command; put it in quotes")
		}
		c.Command = append(c.Command, word.node.Value)
	}
	c.Backend, _ = m.get("backend").required("use bubblewrap or docker").text()
	image := m.get("image")
	if c.Backend == "docker" {
		image.required("name one of the runner's images")
	}
	c.Image, _ = image.text()
	if policy := m.get("policy"); policy.is(yaml.MappingNode, "keys with values") {
		text, err := json.Marshal(policy.asJSON())
		if err != nil {
			policy.fault("holds a number that JSON does not have")
		}
		c.Policy = NewSecret(string(text))
	}
	m.refuseUnknownKeys()
	return c
}

// asJSON converts a value for json.Marshal. A date stays the text that was written.
func (v value) asJSON() (decoded any) {
	switch v.node.Kind {
	case yaml.MappingNode:
		m, ok := v.mapping()
		if !ok {
			return nil
		}
		object := map[string]any{}
		for key, field := range m.values {
			object[key] = field.asJSON()
		}
		return object
	case yaml.SequenceNode:
		list := []any{}
		for _, item := range v.list() {
			list = append(list, item.asJSON())
		}
		return list
	}
	if v.node.Tag == "!!timestamp" || v.node.Decode(&decoded) != nil {
		return v.node.Value
	}
	return decoded
}
