package policy

import (
	"encoding/json"
	"errors"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"anteroom/projection"
	"anteroom/service/api"
)

func refusalOf(t *testing.T, err error) (projection.Code, string) {
	t.Helper()
	e, ok := errors.AsType[*projection.Error](err)
	require.True(t, ok, "got %v", err)
	return e.Code, e.Field
}

func TestEveryWireFieldHasARow(t *testing.T) {
	var wire, order, rows []string
	name := func(f reflect.StructField) string { return strings.Split(f.Tag.Get("json"), ",")[0] }
	for section := range reflect.TypeFor[api.Policy]().Fields() {
		order = append(order, name(section))
		if section.Type.Kind() != reflect.Pointer {
			wire = append(wire, name(section))
			continue
		}
		for field := range section.Type.Elem().Fields() {
			wire = append(wire, name(section)+"."+name(field))
		}
	}
	for _, r := range matrix {
		// A row that stores nothing covers a field only by refusing it throughout.
		if r.apply != nil || !slices.ContainsFunc(r.cells[:], func(c cell) bool { return c.whyRefused == "" }) {
			rows = append(rows, r.field)
		}
	}
	assert.Equal(t, wire, rows)
	assert.Equal(t, order, sections)
}

func TestRefusals(t *testing.T) {
	every, first, later := []Phase{OneShot, Provision, Exec, Step}, []Phase{OneShot, Provision}, []Phase{Exec, Step}
	for _, c := range []struct {
		policy, field string
		phases        []Phase
	}{
		{`{"ui":{}}`, "ui", every},
		{`{"ui":null}`, "ui", every},
		{`{"ui":false}`, "ui", every},
		{`{"ui":{"disable":true,"clipboard":"none"}}`, "ui", every},
		{`{"gpu":{}}`, "gpu", every},
		{`{"UI":{}}`, "UI", every},
		{`{"network":{"proxy":"x"}}`, "network.proxy", every},
		{`{"network":{"allowed_hosts":["example.test"]}}`, "network.allowed_hosts", every},
		{`{"network":{"ports":[80]}}`, "network.ports", every},
		{`{"network":{"egress":"open"}}`, "network.egress", every},
		{`{"network":{"egress":"some"}}`, "network.egress", every},
		{`{"network":{"egress":"none"}}`, "network.egress", later},
		{`{"filesystem":{"mounts":["/etc"]}}`, "filesystem.mounts", every},
		{`{"filesystem":{"worktree":"read_only"}}`, "filesystem.worktree", later},
		{`{"lifecycle":{"destroy_on_exit":false}}`, "lifecycle.destroy_on_exit", []Phase{OneShot}},
		{`{"lifecycle":{"preserve_policy":true}}`, "lifecycle.preserve_policy", []Phase{OneShot}},
		{`{"lifecycle":{}}`, "lifecycle", []Phase{Provision, Exec, Step}},
		{`{"process":{"cwd":"../x"}}`, "process.cwd", every},
		{`{"process":{"cwd":"/workshop"}}`, "process.cwd", every},
		{`{"process":{"env":{"A=B":"c"}}}`, "process.env", every},
		{`{"process":{"timeout_seconds":0}}`, "process.timeout_seconds", every},
		{`{"process":{"pids":100000}}`, "process.pids", every},
		{`{"process":{"pids":64}}`, "process.pids", []Phase{Step}},

		{`{"process":{"x":1},"lifecycle":{"x":1},"network":{"x":1},"ui":{},"filesystem":{"x":1}}`, "filesystem.x", first},
		{`{"process":{"x":1},"lifecycle":{"x":1},"network":{"x":1},"ui":{}}`, "ui", first},
		{`{"process":{"x":1},"lifecycle":{"x":1},"network":{"x":1}}`, "network.x", first},
		{`{"process":{"x":1},"lifecycle":{"x":1}}`, "lifecycle.x", []Phase{OneShot}},
	} {
		for _, phase := range c.phases {
			_, err := Closed().With([]byte(c.policy), phase, api.Grants{})
			code, field := refusalOf(t, err)
			assert.Equal(t, projection.PolicyRefused, code, "%s in phase %d", c.policy, phase)
			assert.Equal(t, c.field, field, "%s in phase %d", c.policy, phase)
		}
	}
}

func TestAnEmptyAllowListNeverOpensTheNetwork(t *testing.T) {
	_, err := Closed().With([]byte(`{"network":{"egress":"open","allowed_hosts":[]}}`), OneShot, api.Grants{Egress: true})
	_, field := refusalOf(t, err)
	assert.Equal(t, "network.allowed_hosts", field)
}

func TestMalformedPoliciesQuoteNoValue(t *testing.T) {
	for policy, want := range map[string]string{
		`["hunter2"]`:                                    "policy",
		`{"network":{},"network":{}}`:                    "policy",
		`{"network":"hunter2"}`:                          "network",
		`{"process":{"env":["A=hunter2"]}}`:              "process.env",
		`{"process":{"pids":"hunter2"}}`:                 "process.pids",
		`{"lifecycle":{"destroy_on_exit":"hunter2"}}`:    "lifecycle.destroy_on_exit",
		`{"process":{"env":{"A":"hunter2","A":"more"}}}`: "policy",
	} {
		_, err := Closed().With([]byte(policy), OneShot, api.Grants{})
		code, field := refusalOf(t, err)
		assert.Equal(t, projection.InvalidRequest, code, policy)
		assert.Equal(t, want, field, policy)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

func TestPlainPoliciesMeanTheClosedDefault(t *testing.T) {
	zero, err := json.Marshal(api.Policy{})
	require.NoError(t, err)
	for _, policy := range []string{
		``, `null`, string(zero), `{"network":null}`, `{"network":{}}`, `{"network":{"allowed_hosts":[]}}`,
		`{"filesystem":{"worktree":"read_only","mounts":[]},"network":{"egress":"none"},"process":{"cwd":"."}}`,
		`{"lifecycle":{"destroy_on_exit":true,"preserve_policy":false}}`,
	} {
		plan, err := Closed().With([]byte(policy), OneShot, api.Grants{Egress: true})
		require.NoError(t, err, policy)
		assert.Equal(t, Closed(), plan, policy)
	}
}

func TestWhatPassesIsWhatWasAsked(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		asked := api.Policy{
			Filesystem: &api.FilesystemPolicy{Worktree: rapid.SampledFrom([]string{api.ReadOnly, api.ReadWrite}).Draw(t, "worktree"), Mounts: []string{"data"}},
			Network:    &api.NetworkPolicy{Egress: rapid.SampledFrom([]string{api.EgressNone, api.EgressOpen}).Draw(t, "egress")},
			Process: &api.ProcessPolicy{
				Cwd:            rapid.StringMatching(`[a-z]{1,8}(/[a-z ]{1,8})?`).Draw(t, "cwd"),
				Env:            map[string]string{"TOKEN": "hunter2"},
				TimeoutSeconds: rapid.Int64Range(1, maxTimeout).Draw(t, "timeout"),
				OutputBytes:    rapid.Int64Range(1, maxOutput).Draw(t, "output"),
				MemoryBytes:    rapid.Int64Range(minMemory, maxMemory).Draw(t, "memory"),
				PIDs:           rapid.Int64Range(minPIDs, maxPIDs).Draw(t, "pids"),
			},
		}
		raw, _ := json.Marshal(asked)
		plan, err := Closed().With(raw, Provision, api.Grants{Egress: true, Mounts: []string{"data"}})
		require.NoError(t, err)
		p := plan.Process
		assert.Equal(t, asked, api.Policy{
			Filesystem: &api.FilesystemPolicy{Worktree: plan.Filesystem.Worktree, Mounts: plan.Filesystem.Mounts},
			Network:    &api.NetworkPolicy{Egress: plan.Network.Egress},
			Process: &api.ProcessPolicy{
				Cwd: strings.TrimPrefix(p.Cwd, "/work/"), Env: plan.Env,
				TimeoutSeconds: p.TimeoutSeconds, OutputBytes: p.OutputBytes, MemoryBytes: p.MemoryBytes, PIDs: p.PIDs,
			},
		})
		shown, _ := json.Marshal(plan)
		assert.NotContains(t, string(shown), "hunter2")
	})
}

func TestCommandsAndSandboxes(t *testing.T) {
	require.NoError(t, CheckCommand([]string{"./run.sh", "--a=b", ""}))
	for _, command := range [][]string{nil, {""}, {"A=b", "sh"}, {"-i"}, {"sh", "a\x00"}, {"sh", strings.Repeat("x", maxCommandBytes)}} {
		_, field := refusalOf(t, CheckCommand(command))
		assert.Equal(t, "command", field)
	}
	require.NoError(t, CheckSandbox(api.Session, api.Bubblewrap, ""))
	require.NoError(t, CheckSandbox(api.Session, api.Docker, "registry.test/tools:1"))
	for want, err := range map[string]error{
		"kind":    CheckSandbox(api.Exec, api.Bubblewrap, ""),
		"image":   CheckSandbox(api.OneShot, api.Bubblewrap, "tools"),
		"backend": CheckSandbox(api.OneShot, "host", ""),
	} {
		_, field := refusalOf(t, err)
		assert.Equal(t, want, field)
	}
}

func FuzzNothingOpensWithoutAGrant(f *testing.F) {
	for _, seed := range []string{`{}`, `{"network":{"egress":"open"}}`, `{"filesystem":{"mounts":["a"]}}`, `{"process":{"cwd":"a/./b/"}}`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, policy []byte) {
		if plan, err := Closed().With(policy, OneShot, api.Grants{}); err == nil {
			assert.Equal(t, api.EgressNone, plan.Network.Egress)
			assert.Empty(t, plan.Filesystem.Mounts)
			assert.True(t, strings.HasPrefix(plan.Process.Cwd+"/", "/work/"))
		}
	})
}

func TestNullIsAbsentAndLoosensNothing(t *testing.T) {
	strict, err := Closed().With([]byte(`{"process":{"cwd":"a","env":{"A":"1","B":null},"timeout_seconds":1,"output_bytes":1,"memory_bytes":16777216,"pids":16}}`), Provision, api.Grants{})
	require.NoError(t, err)
	assert.Equal(t, map[string]string{"A": "1"}, strict.Env)
	for _, r := range matrix {
		section, field, found := strings.Cut(r.field, ".")
		if !found || section == "lifecycle" { // a session refuses even an empty one
			continue
		}
		for _, policy := range []string{`{"` + section + `": null}`, `{"` + section + `": {"` + field + `": null }}`} {
			for phase := range phases {
				plan, err := strict.With([]byte(policy), phase, api.Grants{Egress: true})
				require.NoError(t, err, policy)
				assert.Equal(t, strict, plan, policy)
			}
		}
	}
	_, err = strict.With([]byte(`{"lifecycle":null}`), Exec, api.Grants{})
	require.NoError(t, err)
	_, err = Closed().With([]byte(`{"process":{"timeout":null}}`), OneShot, api.Grants{})
	assert.ErrorContains(t, err, "process.timeout")
}

func TestATrailingCommaHasItsLine(t *testing.T) {
	_, err := Closed().With([]byte("{\n\"process\": {\n\"pids\": 16,\n}}"), OneShot, api.Grants{})
	assert.ErrorContains(t, err, "line 3 has a trailing comma")
}
