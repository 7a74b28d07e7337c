package config

import (
	"testing"

	"github.com/caarlos0/env/v11"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func loadOIDC(variables ...string) (*OIDC, Faults) {
	for i := range variables {
		variables[i] = prefix + "OIDC_" + variables[i]
	}
	l := &loader{config: &Config{}, environ: env.ToMap(variables)}
	l.oidc()
	l.unknownVariables()
	return l.config.OIDC, l.faults
}

func TestOIDC(t *testing.T) {
	off, faults := loadOIDC("ISSUER=", "CLIENT_ID=")
	assert.Nil(t, off)
	assert.Empty(t, faults)

	o, faults := loadOIDC("ISSUER=https://id.example.test/realm/", "CLIENT_ID=anteroom", "CLIENT_SECRET=hush\r")
	require.Empty(t, faults)
	assert.Equal(t, "https://id.example.test/realm/", o.Issuer)
	assert.Equal(t, "hush", o.ClientSecret.Reveal())
	assert.Equal(t, ClaimEmail, o.SubjectClaim)
	assert.Equal(t, "id.example.test", o.Name)
}

func TestTrustedDomains(t *testing.T) {
	load := func(domains string) (*OIDC, Faults) {
		return loadOIDC("ISSUER=https://login.microsoftonline.com/0a1b2c3d-0000-4000-8000-123456789abc/v2.0", "CLIENT_ID=anteroom", "TRUSTED_DOMAINS="+domains)
	}
	o, faults := load(" Example.TEST, eu.example.test,xn--bcher-kva.test,\r")
	require.Empty(t, faults)
	assert.Equal(t, []string{"example.test", "eu.example.test", "xn--bcher-kva.test"}, o.TrustedDomains)

	for domains, problem := range map[string]string{
		"*": "pattern", "*.example.test": "pattern", "a.test,.example.test": "entry 2 is a pattern", ",": "no domain",
		"@example.test": "not a domain", "ada@example.test": "not a domain", "https://example.test": "not a domain",
		"a.test b.test": "not a domain", "example.test.": "not a domain", "\u212Aelvin.test": "not a domain",
	} {
		if _, faults := load(domains); assert.Len(t, faults, 1, domains) {
			assert.Contains(t, faults[0].Problem, problem, domains)
		}
	}
}

func TestPublicIssuersNeedNoTrust(t *testing.T) {
	for _, issuer := range []string{"https://accounts.google.com", "https://login.microsoftonline.com/" + entraPersonal + "/v2.0"} {
		_, faults := loadOIDC("ISSUER="+issuer, "CLIENT_ID=anteroom")
		assert.Empty(t, faults, issuer)
	}
}

func TestOIDCFaults(t *testing.T) {
	const issuer, client = "ISSUER=https://id.example.test", "CLIENT_ID=anteroom"
	const entra, trusted = "ISSUER=https://login.microsoftonline.com/", "TRUSTED_DOMAINS=example.test"
	for _, c := range []struct {
		at        string
		variables []string
	}{
		{"ISSUER", []string{client}},
		{"ISSUER", []string{"CLIENT_SECRET=hush"}},
		{"ISSUER", []string{"ISSUER=http://id.example.test", client}},
		{"ISSUER", []string{"ISSUER=id.example.test", client}},
		{"CLIENT_ID", []string{issuer}},
		{"SUBJECT_CLAIM", []string{issuer, client, "SUBJECT_CLAIM=preferred_username"}},
		{"ISSUER", []string{"TRUSTED_DOMAINS=example.test"}},
		{"ISSUER", []string{entra + "common/v2.0", client}},
		{"ISSUER", []string{entra + "organizations/v2.0", client, trusted}},
		{"ISSUER", []string{entra + "{tenantid}/v2.0", client, trusted}},
		{"ISSUER", []string{entra + "example.test/v2.0", client}},
		{"TRUSTED_DOMAINS", []string{entra + entraPersonal + "/v2.0", client, trusted}},
		{"TRUSTED_DOMAINS", []string{"ISSUER=https://accounts.google.com", client, trusted}},
		{"TRUSTED_DOMAINS", []string{issuer, client, trusted, "SUBJECT_CLAIM=sub"}},
		{"CA_FILE", []string{issuer, client, "CA_FILE=" + t.TempDir()}},
	} {
		_, faults := loadOIDC(c.variables...)
		if assert.Len(t, faults, 1, c.variables) {
			assert.Equal(t, prefix+"OIDC_"+c.at, faults[0].Where)
		}
	}
}
