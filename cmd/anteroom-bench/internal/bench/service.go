package bench

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"anteroom/deploy/evidence/overload"
	"anteroom/service/client"
)

const (
	person         = overload.Admin
	usualOpenFiles = 1024
)

// tenant has one repository, docs, with one project, docs.
type tenant struct {
	id, remote        string
	requestsPerSecond int
	// paths are the project's, if not docs/.
	paths        []string
	contributors []string
}

func (t tenant) MarshalJSON() ([]byte, error) {
	if t.paths == nil {
		t.paths = []string{"docs/"}
	}
	repository := object{"id": "docs", "layout": object{"projects": object{"docs": t.paths}}}
	if t.remote != "" {
		repository["remote"] = t.remote
	}
	members := []object{{"subject": person, "role": "admin"}}
	for _, subject := range t.contributors {
		members = append(members, object{"subject": subject, "role": "contributor"})
	}
	c := object{"id": t.id, "members": members, "repositories": []object{repository}}
	if t.requestsPerSecond > 0 {
		c["limits"] = object{"requests_per_second": t.requestsPerSecond}
	}
	return json.Marshal(c)
}

// service is the real program with its default settings.
type service struct {
	r                         *row
	environ                   []string
	openFiles                 int
	dir, url                  string
	personToken, healthSecret string
	transport                 *http.Transport
	person, health            *client.Client
	process                   *os.Process
	ended                     chan struct{}
}

// serve configures and starts a service, which ends with the row.
func (r *row) serve(tenants ...any) (*service, error) {
	s, err := r.configure(tenants...)
	if err != nil {
		return nil, err
	}
	return s, s.start()
}

// configure takes the entries of the tenants file.
func (r *row) configure(tenants ...any) (_ *service, err error) {
	s := &service{r: r, openFiles: usualOpenFiles, healthSecret: rand.Text() + rand.Text(), transport: &http.Transport{MaxIdleConnsPerHost: 2 * connections}}
	if s.dir, err = os.MkdirTemp(r.dir, "service-"); err != nil {
		return nil, err
	}
	file, _ := json.Marshal(object{"tenants": tenants})
	if err := os.WriteFile(s.dir+"/tenants.json", file, 0o600); err != nil {
		return nil, err
	}
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	free.Close()
	address := free.Addr().String()
	s.url = "http://" + address
	s.environ = []string{
		"ANTEROOM_PROFILE=hosted", "ANTEROOM_PUBLIC_HOST=" + address, "ANTEROOM_LISTEN=" + address, "ANTEROOM_ADMIN_SUBJECTS=" + person,
		"ANTEROOM_HUMAN_SECRET=" + rand.Text() + rand.Text(), "ANTEROOM_AGENT_SECRET=" + rand.Text() + rand.Text(),
		"ANTEROOM_HEALTH_SECRET=" + s.healthSecret, "ANTEROOM_DATA_ROOT=" + s.dataRoot(), "ANTEROOM_TENANTS_FILE=" + s.dir + "/tenants.json",
	}
	s.health, err = client.New(s.url, s.healthSecret, client.Options{Transport: s.transport})
	if err != nil {
		return nil, err
	}
	s.personToken, err = s.tokenOf(person)
	s.person = s.health.WithToken(s.personToken)
	r.cleanup(s.stop)
	return s, err
}

// limitMemory holds from the next start.
func (s *service) limitMemory() {
	s.environ = append(s.environ, fmt.Sprintf("ANTEROOM_MEMORY_LIMIT=%dMiB", overload.MemoryLimit>>20))
}

func (s *service) dataRoot() string { return s.dir + "/data" }

// forLoads is the service as package overload takes it.
func (s *service) forLoads() overload.Service {
	return overload.Service{URL: s.url, Transport: s.transport, HealthSecret: s.healthSecret, Token: s.tokenOf}
}

func (s *service) tokenOf(subject string) (string, error) {
	return s.token("--kind", "human", "--subject", subject, "--ttl", (s.r.RowTimeout + s.r.Soak).String())
}

func (s *service) token(args ...string) (string, error) {
	var stderr strings.Builder
	cmd := exec.CommandContext(s.r.ctx, s.r.Anteroom, append([]string{"token"}, args...)...)
	cmd.Env, cmd.Stderr = s.environ, &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("anteroom token: %w: %s", err, &stderr)
	}
	return strings.TrimSpace(string(out)), nil
}

// start returns once the service is healthy. It runs within its limit of
// open files, and logs to a file.
func (s *service) start() error {
	log, err := os.Create(s.dir + "/log")
	if err != nil {
		return err
	}
	defer log.Close()
	cmd := exec.CommandContext(s.r.ctx, "sh", "-c", fmt.Sprintf(`ulimit -n %d && exec "$0" serve`, s.openFiles), s.r.Anteroom)
	cmd.Env, cmd.Stdout, cmd.Stderr = s.environ, log, log
	if err := cmd.Start(); err != nil {
		return err
	}
	ended := make(chan struct{})
	s.process, s.ended = cmd.Process, ended
	go func() {
		_ = cmd.Wait()
		close(ended)
	}()
	for {
		if health, err := s.health.Health(s.r.ctx); err == nil && health.OK {
			return nil
		}
		select {
		case <-ended:
			text, _ := os.ReadFile(log.Name())
			return fmt.Errorf("the service ended before it was healthy: %s", text)
		case <-time.After(5 * time.Millisecond):
		}
	}
}

func (s *service) stop() {
	if s.process != nil {
		s.health.Close()
		_ = s.process.Signal(syscall.SIGTERM)
		<-s.ended
	}
}
