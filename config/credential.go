package config

import (
	"crypto/rsa"
	"errors"
	"net/url"
	"strings"
	"unicode"

	"golang.org/x/crypto/ssh"
)

func (l *loader) credential(r *Remote, v value) {
	const sshAdvice = "an ssh remote needs ssh_key_file and known_hosts_file"
	overSSH := r.URL != nil && r.URL.Scheme == "ssh"
	if overSSH {
		v.required(sshAdvice)
	}
	m, ok := v.mapping()
	if !ok {
		return
	}
	defer m.refuseUnknownKeys()
	username, token, app := m.get("username"), m.get("token_file"), m.get("github_app")
	key, knownHosts := m.get("ssh_key_file"), m.get("known_hosts_file")
	if r.Username, ok = username.text(); ok && strings.ContainsFunc(r.Username, func(c rune) bool { return c == ':' || unicode.IsControl(c) }) {
		username.fault("has a colon or a control character; give the bare user name")
	}
	hasSSH := key.present() || knownHosts.present()
	switch {
	case token.present() && app.present() || hasSSH && (token.present() || app.present()):
		v.fault("has more than one kind; keep one of token_file, github_app and ssh_key_file")
	case hasSSH && r.URL != nil && !overSSH:
		v.fault("is an SSH key but the remote is not ssh://; use token_file or github_app")
	case overSSH && !hasSSH:
		v.fault("does not suit the remote; %s", sshAdvice)
	case hasSSH:
		r.SSHKey = l.sshKey(key.required(sshAdvice))
		r.KnownHosts = l.knownHosts(knownHosts.required("pin the host's keys, from: ssh-keyscan HOST"))
		sshUser(r, username)
	case token.present():
		if r.Token = l.credentialFile(token); strings.ContainsFunc(r.Token.Reveal(), unicode.IsControl) {
			token.fault("names a file of more than one line; put only the token in it")
		}
	case app.present():
		r.GitHubApp = l.gitHubApp(app, r.URL)
		if username.present() {
			username.fault("has no effect with github_app; remove it")
		}
	default:
		v.fault("has no secret; add token_file, github_app or ssh_key_file, or remove it")
	}
}

// sshUser picks the user name, from the URL or from the credential.
func sshUser(r *Remote, username value) {
	if r.URL == nil {
		return
	}
	switch inURL := r.URL.User.Username(); {
	case inURL == "" && r.Username == "":
		r.Username = "git"
	case inURL != "" && r.Username != "" && inURL != r.Username:
		username.fault("differs from the user in the remote; remove one")
	case inURL != "":
		r.Username = inURL
	}
}

func (l *loader) credentialFile(v value) Secret {
	path, ok := v.text()
	if !ok {
		return Secret{}
	}
	content := l.secretFile(v.where(), path, false)
	if content == "" {
		return Secret{}
	}
	return l.registerSecret(v.where(), content, false)
}

func (l *loader) sshKey(v value) Secret {
	key := l.credentialFile(v)
	if !key.IsSet() {
		return key
	}
	_, err := ssh.ParsePrivateKey([]byte(key.Reveal()))
	if errors.As(err, new(*ssh.PassphraseMissingError)) {
		v.fault("names a key with a passphrase; make one without: ssh-keygen -t ed25519 -N ''")
	} else if err != nil {
		v.fault("names a file that is not an SSH private key; give the one without .pub")
	}
	return key
}

func (l *loader) knownHosts(v value) []byte {
	path, ok := v.text()
	if !ok {
		return nil
	}
	data, ok := l.file(v.where(), path)
	if !ok {
		return nil
	}
	if _, _, _, _, _, err := ssh.ParseKnownHosts(data); err != nil {
		v.fault("names a file that does not start with a host key; fill it from: ssh-keyscan HOST")
	}
	return data
}

func (l *loader) gitHubApp(v value, remote *url.URL) *GitHubApp {
	m, ok := v.mapping()
	if !ok {
		return nil
	}
	defer m.refuseUnknownKeys()
	keyFile := m.get("private_key_file").required("name the .pem file that GitHub generated for the App")
	app := &GitHubApp{
		AppID:          m.get("app_id").required("copy it from the App's settings").count(0),
		InstallationID: m.get("installation_id").required("it is the number that ends the installation's URL").count(0),
		PrivateKey:     l.credentialFile(keyFile),
	}
	if app.PrivateKey.IsSet() {
		key, _ := ssh.ParseRawPrivateKey([]byte(app.PrivateKey.Reveal()))
		if _, isRSA := key.(*rsa.PrivateKey); !isRSA {
			keyFile.fault("names a file that is not an RSA private key; give the .pem file that GitHub generated")
		}
	}
	api := m.get("api_url")
	text, given := api.text()
	switch {
	case given:
		var problem string
		if app.APIURL, problem = parseURL(strings.TrimRight(text, "/"), false); problem != "" {
			api.fault("%s", problem)
		}
	case remote == nil:
	case strings.EqualFold(remote.Host, "github.com"):
		app.APIURL = &url.URL{Scheme: "https", Host: "api.github.com"}
	default: // GitHub Enterprise Server
		app.APIURL = &url.URL{Scheme: remote.Scheme, Host: remote.Host, Path: "/api/v3"}
	}
	return app
}
