package config

import "net/url"

// OIDC is the OpenID provider that people sign in with.
type OIDC struct {
	// Issuer is exactly as written: a provider must repeat it byte for byte.
	Issuer       string
	ClientID     string
	ClientSecret Secret // unset for a public client
	SubjectClaim Claim
	// Name labels the sign-in button.
	Name string
	CA   []byte // PEM; empty for the system's roots
}

// Claim names what in an ID token is compared with a member's subject.
type Claim string

// The claims that can stand for a person. An address counts only when verified.
const (
	ClaimEmail   Claim = "email"
	ClaimSubject Claim = "sub"
)

func (l *loader) oidc() {
	const name = prefix + "OIDC_"
	var v struct {
		Issuer   string `env:"OIDC_ISSUER"`
		ClientID string `env:"OIDC_CLIENT_ID"`
		Claim    string `env:"OIDC_SUBJECT_CLAIM"`
		Name     string `env:"OIDC_NAME"`
		CAFile   string `env:"OIDC_CA_FILE"`
	}
	l.parse(&v)
	o := &OIDC{Issuer: v.Issuer, ClientID: v.ClientID, SubjectClaim: Claim(v.Claim), Name: v.Name}
	secret, secretFrom := l.secret(name + "CLIENT_SECRET")
	if secret != "" {
		o.ClientSecret = l.registerSecret(secretFrom, secret, true)
	}
	if v.Issuer == "" {
		if v.ClientID+v.Claim+v.Name+v.CAFile+secretFrom != "" {
			l.fault(name+"ISSUER", "is required with the other %s variables; set it, or unset them", name)
		}
		return
	}
	issuer, problem := parseURL(v.Issuer, false)
	if problem != "" {
		l.fault(name+"ISSUER", "%s", problem)
		issuer = &url.URL{}
	}
	if v.ClientID == "" {
		l.fault(name+"CLIENT_ID", "is required with %sISSUER; register this service at the provider to get one", name)
	}
	switch o.SubjectClaim {
	case ClaimEmail, ClaimSubject:
	case "":
		o.SubjectClaim = ClaimEmail
	default:
		l.fault(name+"SUBJECT_CLAIM", "cannot stand for a person; use email or sub")
	}
	if o.Name == "" {
		o.Name = issuer.Hostname()
	}
	if v.CAFile != "" {
		o.CA = l.certificates(name+"CA_FILE", v.CAFile)
		if issuer.Scheme == "http" {
			l.fault(name+"CA_FILE", "has no effect unless the issuer is https; unset it")
		}
	}
	l.config.OIDC = o
}
