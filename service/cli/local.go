package cli

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/pem"
	"errors"
	"net"
	"net/http"
	"net/netip"

	"anteroom/config/textfile"
	"anteroom/service/client"
)

// dialListener makes a client for the service on this machine, from its own
// environment. It connects to the listen address whatever the public host
// resolves to, so it works in a container and before DNS is set up.
func (a *app) dialListener(host, token string) (*client.Client, error) {
	ip, port, err := net.SplitHostPort(a.getenv("ANTEROOM_LISTEN"))
	if err != nil {
		return nil, misuse("ANTEROOM_LISTEN must be address:port")
	}
	if address, _ := netip.ParseAddr(ip); ip == "" || address.IsUnspecified() {
		ip = "127.0.0.1" // Go listens on both families at an unspecified address
	}
	transport := &http.Transport{DialContext: func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, net.JoinHostPort(ip, port))
	}}
	scheme := "http://"
	if certFile := a.getenv("ANTEROOM_TLS_CERT_FILE"); certFile != "" {
		scheme = "https://"
		if transport.TLSClientConfig, err = pinnedTLSConfig(certFile); err != nil {
			return nil, err
		}
	}
	options := a.clientOptions()
	options.Transport = transport
	return client.New(scheme+host, token, options)
}

// pinnedTLSConfig trusts exactly the certificate that the service was given, which
// needs neither its authority nor a name that it holds.
func pinnedTLSConfig(certFile string) (*tls.Config, error) {
	rest, err := textfile.Read(certFile)
	if err != nil {
		return nil, misuse("ANTEROOM_TLS_CERT_FILE: %w", err)
	}
	leaf, rest := pem.Decode(rest)
	for leaf != nil && leaf.Type != "CERTIFICATE" {
		leaf, rest = pem.Decode(rest)
	}
	if leaf == nil {
		return nil, misuse("ANTEROOM_TLS_CERT_FILE holds no PEM certificate")
	}
	return &tls.Config{
		InsecureSkipVerify: true, // replaced by the stricter check below
		VerifyConnection: func(state tls.ConnectionState) error {
			if !bytes.Equal(state.PeerCertificates[0].Raw, leaf.Bytes) {
				return errors.New("the listener does not present the certificate in ANTEROOM_TLS_CERT_FILE")
			}
			return nil
		},
	}, nil
}
