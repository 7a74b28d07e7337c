package evidence

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/moby/moby/client"
	"github.com/testcontainers/testcontainers-go"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"anteroom/deploy/evidence/overload"
	"anteroom/service/selfsigned"
)

const (
	publicHost = "anteroom.evidence.test"
	configDir  = "/etc/anteroom"
)

// A marker is a random word that is planted in one place, so that finding it anywhere
// else shows where it came from.
var markerPattern = regexp.MustCompile(`(?i)planted[a-z2-7]{26}`)

func newMarker() string { return "planted" + strings.ToLower(rand.Text()) }

// markers are what the suite plants.
type markers struct {
	// Of the server: these may appear nowhere.
	human, agent, health, runner            string
	dataRoot, secretsDir, environment, home string
	remotePath, remoteToken, remoteAnswer   string
	// Of users: these may appear in answers to those users, and nowhere else.
	content, path, title, request string
}

func newMarkers() (m markers) {
	for _, marker := range []*string{
		&m.human, &m.agent, &m.health, &m.runner, &m.dataRoot, &m.secretsDir, &m.environment, &m.home,
		&m.remotePath, &m.remoteToken, &m.remoteAnswer, &m.content, &m.path, &m.title, &m.request,
	} {
		*marker = newMarker()
	}
	return m
}

// fixture is everything around the containers: their configuration, the planted homes,
// and a remote that only fails. All of it is made for one run.
type fixture struct {
	engine  *client.Client
	image   *image
	dir     string
	markers markers
	roots   *x509.CertPool
	homes   *watch

	remote *http.Server
	// remoteAddress is on the engine's bridge, where containers reach this process.
	remoteAddress string
	// remoteSawToken shows that the credential was in play when the remote failed.
	remoteSawToken atomic.Bool
	// remoteSawNamed shows that the service fetched an address which only a client gave it.
	remoteSawNamed atomic.Bool

	mu         sync.Mutex
	containers []*testcontainers.DockerContainer
	instances  []*instance
	tokens     []string
	// granted are the codes and tokens that OAuth handed out.
	granted []string

	credentialsOnce sync.Once
	issued          *credentialSet
	credentialsErr  error
}

func newFixture(ctx context.Context, engine *client.Client, img *image) (s *fixture, err error) {
	s = &fixture{engine: engine, image: img, markers: newMarkers(), roots: x509.NewCertPool()}
	// Only the folders inside are mounted, so this one keeps other users out.
	if s.dir, err = os.MkdirTemp("", "anteroom-evidence-"); err != nil {
		return nil, err
	}
	if err := errors.Join(s.configure(ctx), s.plantHomes()); err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func (s *fixture) close() {
	var group sync.WaitGroup
	for _, c := range s.containers {
		group.Go(func() { _ = testcontainers.TerminateContainer(c, testcontainers.StopTimeout(0)) }) // the results are already recorded
	}
	group.Wait()
	if s.remote != nil {
		s.remote.Close()
	}
	s.homes.close()
	os.RemoveAll(s.dir)
}

func (s *fixture) configure(ctx context.Context) error {
	bridge, err := s.engine.NetworkInspect(ctx, "bridge", client.NetworkInspectOptions{})
	if err != nil {
		return err
	}
	if len(bridge.Network.IPAM.Config) == 0 {
		return errors.New("the engine's bridge has no addresses")
	}
	gateway := bridge.Network.IPAM.Config[0].Gateway
	if !gateway.IsValid() { // a new engine leaves the usual one out
		gateway = bridge.Network.IPAM.Config[0].Subnet.Addr().Next()
	}
	cert, key := selfsigned.New(24*time.Hour, publicHost, gateway.String())
	s.roots.AppendCertsFromPEM(cert)
	pair, err := tls.X509KeyPair(cert, key)
	if err != nil {
		return err
	}
	listener, err := tls.Listen("tcp", net.JoinHostPort(gateway.String(), "0"), &tls.Config{Certificates: []tls.Certificate{pair}})
	if err != nil {
		return fmt.Errorf("the engine must run on this machine, under Linux: %w", err)
	}
	s.serveRemote(listener)

	public, private, _ := ed25519.GenerateKey(nil) // the system's randomness does not fail
	sshKey, keyErr := ssh.MarshalPrivateKey(private, "")
	hostKey, hostErr := ssh.NewPublicKey(public)
	loadTenants, loadErr := json.Marshal(map[string]any{"tenants": overload.Tenants()})
	if err := errors.Join(keyErr, hostErr, loadErr); err != nil {
		return err
	}
	m := s.markers
	return writeTree(filepath.Join(s.dir, "config"), 0o755, map[string]string{
		"tls/cert.pem": string(cert), "tls/key.pem": string(key),
		"tenants.yaml":  s.tenantsFile(),
		loadTenantsFile: string(loadTenants),
		"misspelt.yaml": strings.Replace(s.tenantsFile(), "limits:", "require_second_persons: true\n    limits:", 1),

		m.secretsDir + "/human": m.human, m.secretsDir + "/agent": m.agent,
		m.secretsDir + "/health": m.health, m.secretsDir + "/runner": m.runner,
		m.secretsDir + "/remote":      m.remoteToken,
		m.secretsDir + "/ssh":         string(pem.EncodeToMemory(sshKey)),
		m.secretsDir + "/known_hosts": knownhosts.Line([]string{s.remoteAddress}, hostKey),
	})
}

func (s *fixture) serveRemote(listener net.Listener) {
	s.remoteAddress = listener.Addr().String()
	s.remote = &http.Server{Handler: http.HandlerFunc(s.serveLeakyError), ErrorLog: log.New(remoteLog{s}, "", 0)}
	go func() { _ = s.remote.Serve(listener) }() // until it is closed
}

// remoteLog notices a fetch that never reaches the handler: the service trusts the
// certificate only for its configured remotes, so any other ends at the handshake.
type remoteLog struct{ *fixture }

func (l remoteLog) Write(line []byte) (int, error) {
	if strings.Contains(string(line), "remote error: tls: bad certificate") {
		l.remoteSawNamed.Store(true)
	}
	return len(line), nil
}

// serveLeakyError is a remote whose every error quotes its URL and the credential.
func (s *fixture) serveLeakyError(w http.ResponseWriter, r *http.Request) {
	_, token, _ := r.BasicAuth()
	if token == s.markers.remoteToken {
		s.remoteSawToken.Store(true)
	}
	if strings.HasPrefix(r.URL.Path, namedByClient) {
		s.remoteSawNamed.Store(true)
	}
	http.Error(w, fmt.Sprintf("fatal: %s: https://anteroom:%s@%s%s", s.markers.remoteAnswer, token, r.Host, r.URL.Path), http.StatusInternalServerError)
}

func (s *fixture) secretFile(name string) string {
	return configDir + "/" + s.markers.secretsDir + "/" + name
}

// The second tenant's name starts with the first's, as the second project's does.
func (s *fixture) tenantsFile() string {
	const layout = "{branch: main, projects: {docs: [docs/], private: [docs-private/]}}"
	return fmt.Sprintf(`tenants:
  - id: acme
    limits: {requests_per_second: 10000}
    members:
      - {subject: admin@acme.test, role: admin}
      - {subject: reviewer@acme.test, role: reviewer}
      - {subject: contributor@acme.test, role: contributor}
      - {subject: reader@acme.test, role: reader}
    repositories:
      - {id: handbook, layout: %[1]s}
      - id: over-https
        layout: %[1]s
        remote: https://%[2]s/%[3]s/one.git
        ca_file: %[4]s/tls/cert.pem
        credential: {username: anteroom, token_file: %[5]s}
      - id: over-ssh
        layout: %[1]s
        remote: ssh://git@%[2]s/%[3]s/two.git
        credential: {ssh_key_file: %[6]s, known_hosts_file: %[7]s}
  - id: acme-2
    limits: {requests_per_second: 10000}
    members:
      - {subject: admin@acme-2.test, role: admin}
    repositories:
      - {id: handbook, layout: %[1]s}
`, layout, s.remoteAddress, s.markers.remotePath, configDir, s.secretFile("remote"), s.secretFile("ssh"), s.secretFile("known_hosts"))
}

// writeTree writes files with the given rights, whatever the umask is.
func writeTree(root string, mode os.FileMode, files map[string]string) error {
	for name, content := range files {
		name = filepath.Join(root, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(name), mode), os.WriteFile(name, []byte(content), mode)); err != nil {
			return err
		}
	}
	return filepath.WalkDir(root, func(name string, entry os.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() {
			return os.Chmod(name, mode)
		}
		return os.Chmod(name, mode&^0o111)
	})
}

// redact removes tokens and markers from a container's output, for a receipt.
func (s *fixture) redact(text string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, token := range slices.Concat(s.tokens, s.granted) {
		text = strings.ReplaceAll(text, token, "[token]")
	}
	return markerPattern.ReplaceAllString(text, "[marker]")
}
