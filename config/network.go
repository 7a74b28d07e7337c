package config

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"strconv"
	"strings"
)

func (l *loader) network() {
	var v struct {
		PublicHost string `env:"PUBLIC_HOST"`
		Listen     string `env:"LISTEN"`
		CertFile   string `env:"TLS_CERT_FILE"`
		KeyFile    string `env:"TLS_KEY_FILE"`
		Proxies    string `env:"TRUSTED_PROXIES"`
	}
	l.parse(&v)
	c := l.config
	c.Listen, c.TLSCertFile, c.TLSKeyFile = v.Listen, v.CertFile, v.KeyFile
	l.certificate()
	proxies := splitList(v.Proxies)
	l.trustedProxies(proxies)

	plain := v.CertFile == "" && v.KeyFile == "" && len(proxies) == 0
	const needsTLS = "is not loopback, so plain HTTP would expose tokens; set " + prefix + "TLS_CERT_FILE and " +
		prefix + "TLS_KEY_FILE, or " + prefix + "TRUSTED_PROXIES if a proxy ends TLS"
	if host, ok := l.publicHost(v.PublicHost); ok && plain && !isLoopback(host) {
		l.fault(prefix+"PUBLIC_HOST", needsTLS)
	}
	if host, ok := l.listen(v.Listen); ok && plain && !isLoopback(host) {
		l.fault(prefix+"LISTEN", needsTLS)
	}
}

var hostName = regexp.MustCompile(`^[a-z0-9_]([a-z0-9_-]*[a-z0-9])?(\.[a-z0-9_]([a-z0-9_-]*[a-z0-9])?)*$`)

func (l *loader) publicHost(text string) (host string, ok bool) {
	const name = prefix + "PUBLIC_HOST"
	if text == "" {
		l.fault(name, "is required; set it to the host[:port] that clients use, such as anteroom.example.test")
		return "", false
	}
	text = strings.ToLower(text)
	host, port, err := net.SplitHostPort(text)
	if err != nil {
		host, port, err = net.SplitHostPort(text + ":1")
	}
	address, notAddress := netip.ParseAddr(host)
	validHost := hostName.MatchString(host) && text[0] != '[' || address.Is6() && address.Zone() == ""
	if n, ok := parsePort(port); err != nil || !ok || n == 0 || !validHost {
		l.fault(name, "must be one exact host[:port] with no scheme, path or wildcard, such as anteroom.example.test:8443")
		return "", false
	}
	if notAddress == nil && address.IsUnspecified() {
		l.fault(name, "is an address to listen on; set it to the host[:port] that clients use")
		return "", false
	}
	// Browsers leave the default port out of Host and Origin.
	if l.config.secure() {
		l.config.PublicHost = strings.TrimSuffix(text, ":443")
	} else {
		l.config.PublicHost = strings.TrimSuffix(text, ":80")
	}
	return host, true
}

func (l *loader) listen(text string) (host string, ok bool) {
	const name = prefix + "LISTEN"
	if text == "" {
		l.fault(name, "is required; set it to address:port, such as 127.0.0.1:8080 or 0.0.0.0:8443")
		return "", false
	}
	host, port, err := net.SplitHostPort(text)
	_, notAddress := netip.ParseAddr(host)
	if _, ok := parsePort(port); err != nil || !ok || notAddress != nil && host != "" && host != "localhost" {
		l.fault(name, "must be an IP address and a port, such as 127.0.0.1:8080, [::1]:8080 or 0.0.0.0:8443")
		return "", false
	}
	return host, true
}

func parsePort(text string) (uint64, bool) {
	n, err := strconv.ParseUint(text, 10, 16)
	return n, err == nil && strconv.FormatUint(n, 10) == text
}

// isLoopback asks no resolver, whose answer could change after the check.
func isLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return err == nil && address.IsLoopback() || strings.EqualFold(host, "localhost")
}

// KeyPair reads the TLS certificate and its key as their files are now, so a
// caller sees a renewal.
func (c *Config) KeyPair() (tls.Certificate, error) {
	cert, err := readRenewed(c.TLSCertFile)
	if err != nil {
		return tls.Certificate{}, fmt.Errorf("the certificate's file %w", err)
	}
	key, err := readRenewed(c.TLSKeyFile)
	if err != nil {
		return tls.Certificate{}, fmt.Errorf("the key's file %w", err)
	}
	return tls.X509KeyPair(cert, key)
}

func readRenewed(path string) ([]byte, error) {
	text, err := readText(path)
	if errors.Is(err, errDenied) && modeAllows(path) {
		err = errors.New("needs a restart, as the confined service may not read it; one in a folder of its own needs none")
	}
	return text, err
}

func (l *loader) certificate() {
	const certName, keyName = prefix + "TLS_CERT_FILE", prefix + "TLS_KEY_FILE"
	c := l.config
	switch {
	case c.TLSCertFile == "" && c.TLSKeyFile == "":
	case c.TLSKeyFile == "":
		l.fault(keyName, "is required with %s; set both, or neither", certName)
	case c.TLSCertFile == "":
		l.fault(certName, "is required with %s; set both, or neither", keyName)
	default:
		cert, certOK := l.file(certName, c.TLSCertFile)
		key, keyOK := l.file(keyName, c.TLSKeyFile)
		if !certOK || !keyOK {
			return
		}
		if _, err := tls.X509KeyPair(cert, key); err != nil {
			l.fault(certName, "and %s are not a PEM certificate and its unencrypted key (%v)", keyName, err)
		}
	}
}

func (l *loader) trustedProxies(entries []string) {
	const name = prefix + "TRUSTED_PROXIES"
	for i, entry := range entries {
		network, err := netip.ParsePrefix(entry)
		if address, notAddress := netip.ParseAddr(entry); notAddress == nil {
			network, err = address.Prefix(address.BitLen())
		}
		switch {
		case err != nil || network.Addr().Is4In6():
			l.fault(name, "entry %d is not a CIDR; write it like 10.0.0.0/24 or fd00::/64", i+1)
		case network.Bits() == 0:
			l.fault(name, "entry %d trusts every peer; narrow it to the proxy's own network", i+1)
		default:
			l.config.TrustedProxies = append(l.config.TrustedProxies, network.Masked())
		}
	}
}
