package bench

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"anteroom/service/client"
)

const (
	person       = "ada@example.test"
	maxOpenFiles = 1024
)

// tenant has one repository, docs, with one project, docs.
type tenant struct {
	id, remote        string
	requestsPerSecond int
}

func (t tenant) configuration() object {
	repository := object{"id": "docs", "layout": object{"projects": object{"docs": []string{"docs/"}}}}
	if t.remote != "" {
		repository["remote"] = t.remote
	}
	c := object{"id": t.id, "members": []object{{"subject": person, "role": "admin"}}, "repositories": []object{repository}}
	if t.requestsPerSecond > 0 {
		c["limits"] = object{"requests_per_second": t.requestsPerSecond}
	}
	return c
}

// service is the real program with its default settings.
type service struct {
	r              *row
	environ        []string
	dir, url       string
	person, health *client.Client
	process        *os.Process
	ended          chan struct{}
}

// serve configures and starts a service, which ends with the row.
func (r *row) serve(tenants ...tenant) (*service, error) {
	s, err := r.configure(tenants...)
	if err != nil {
		return nil, err
	}
	return s, s.start()
}

func (r *row) configure(tenants ...tenant) (_ *service, err error) {
	s := &service{r: r}
	if s.dir, err = os.MkdirTemp(r.dir, "service-"); err != nil {
		return nil, err
	}
	var list []object
	for _, t := range tenants {
		list = append(list, t.configuration())
	}
	file, _ := json.Marshal(object{"tenants": list})
	if err := os.WriteFile(s.dir+"/tenants.json", file, 0o600); err != nil {
		return nil, err
	}
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	free.Close()
	address, healthSecret := free.Addr().String(), rand.Text()+rand.Text()
	s.url = "http://" + address
	s.environ = []string{
		"ANTEROOM_PROFILE=hosted", "ANTEROOM_PUBLIC_HOST=" + address, "ANTEROOM_LISTEN=" + address, "ANTEROOM_ADMIN_SUBJECTS=" + person,
		"ANTEROOM_HUMAN_SECRET=" + rand.Text() + rand.Text(), "ANTEROOM_AGENT_SECRET=" + rand.Text() + rand.Text(),
		"ANTEROOM_HEALTH_SECRET=" + healthSecret, "ANTEROOM_DATA_ROOT=" + s.dir + "/data", "ANTEROOM_TENANTS_FILE=" + s.dir + "/tenants.json",
	}
	s.health, err = client.New(s.url, healthSecret, client.Options{Transport: &http.Transport{MaxIdleConnsPerHost: 2 * connections}})
	if err != nil {
		return nil, err
	}
	token, err := s.token("--kind", "human", "--ttl", (r.RowTimeout + r.Soak).String())
	s.person = s.health.WithToken(token)
	r.cleanup(s.stop)
	return s, err
}

func (s *service) token(args ...string) (string, error) {
	var stderr strings.Builder
	cmd := exec.CommandContext(s.r.ctx, s.r.Anteroom, append([]string{"token", "--subject", person}, args...)...)
	cmd.Env, cmd.Stderr = s.environ, &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("anteroom token: %w: %s", err, &stderr)
	}
	return strings.TrimSpace(string(out)), nil
}

// start returns once the service is healthy. It runs within the usual limit of
// open files, and logs to a file.
func (s *service) start() error {
	log, err := os.Create(s.dir + "/log")
	if err != nil {
		return err
	}
	defer log.Close()
	cmd := exec.CommandContext(s.r.ctx, "sh", "-c", fmt.Sprintf(`ulimit -n %d && exec "$0" serve`, maxOpenFiles), s.r.Anteroom)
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

// megabytes reads a size such as VmRSS from Linux's account of a process.
func megabytes(pid int, field string) (float64, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if err != nil {
		return 0, fmt.Errorf("memory is measured on Linux only: %w", err)
	}
	_, rest, _ := strings.Cut(string(status), "\n"+field+":")
	var kibibytes float64
	_, err = fmt.Sscan(rest, &kibibytes)
	return kibibytes * 1024 / 1e6, err
}

func diskMegabytes(dir string) (size float64, err error) {
	err = filepath.Walk(dir, func(_ string, info fs.FileInfo, err error) error {
		if err == nil {
			size += float64(info.Size()) / 1e6
		}
		return err
	})
	return size, err
}
