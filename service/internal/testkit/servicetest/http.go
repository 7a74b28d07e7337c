package servicetest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"io"
	"net"
	"net/http"
	"strings"
	"time"

	"anteroom/service/api"
)

// Base is the path of the usual repository.
const Base = "/api/v1/tenants/" + Tenant + "/repositories/" + Repository

// RenewCertificate puts a new self-signed certificate in place, and returns it.
func (s *Service) RenewCertificate() []byte {
	key := Must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))(s.t)
	template := &x509.Certificate{
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(90 * 24 * time.Hour),
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, DNSNames: []string{"localhost"}, IsCA: true, BasicConstraintsValid: true,
		KeyUsage: x509.KeyUsageDigitalSignature | x509.KeyUsageCertSign, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	template.Subject.CommonName = "anteroom test"
	cert := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: Must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))(s.t)})
	s.write("tls/key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: Must(x509.MarshalPKCS8PrivateKey(key))(s.t)})))
	s.write("tls/cert.pem", string(cert))
	return cert
}

// NewHTTPClient trusts one certificate, and follows no redirect.
func NewHTTPClient(ca []byte) *http.Client {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(ca)
	return &http.Client{
		Transport:     &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, MaxIdleConnsPerHost: 32},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

// Answer is a response, read whole.
type Answer struct {
	Status int
	Header http.Header
	Body   string
	// Problem is zero unless the body is one.
	Problem api.Problem
}

// Do sends a request exactly as given. headers are names and values in turn.
func (s *Service) Do(token, method, path, body string, headers ...string) Answer {
	s.t.Helper()
	r := Must(http.NewRequest(method, s.URL+path, strings.NewReader(body)))(s.t)
	if token != "" {
		r.Header.Set("Authorization", "Bearer "+token)
	}
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	if host := r.Header.Get("Host"); host != "" {
		r.Host = host
	}
	response, err := s.HTTP.Do(r)
	if err != nil {
		s.t.Fatal(err)
	}
	defer response.Body.Close()
	a := Answer{Status: response.StatusCode, Header: response.Header, Body: string(Must(io.ReadAll(response.Body))(s.t))}
	if response.Header.Get("Content-Type") == "application/problem+json" && method != http.MethodHead {
		if err := json.Unmarshal([]byte(a.Body), &a.Problem); err != nil {
			s.t.Fatal(err)
		}
	}
	return a
}
