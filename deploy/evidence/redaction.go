package evidence

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/moby/moby/api/types/container"

	"anteroom/deploy/evidence/receipt"
	"anteroom/projection"
	"anteroom/service/api"
)

// forceFailures provokes errors whose causes hold secrets and markers.
func forceFailures(ctx context.Context, rec recorder, in *instance, c *credentialSet) {
	hc, m := in.client, in.markers
	forced := rec.check(receipt.Redaction, "A remote that fails, and quotes its address and credential, gives a catalogued error.")
	for _, name := range []string{"over-https", "over-ssh"} {
		r := repository("/api/v1/tenants/acme/repositories/" + name)
		a := hc.call(ctx, c.admin, http.MethodPost, string(r)+"/refresh", nil)
		forced.expectResponse(a, a.is(projection.RemoteUnavailable, projection.RemoteRefused, projection.RepositoryUnavailable))
		hc.get(ctx, c.admin, string(r))
		hc.get(ctx, c.agent, string(r)+"/files")
		r.postProposal(ctx, hc, c.admin, "docs", m.title, text("docs/a.md", m.content))
	}
	hc.get(ctx, c.admin, "/")
	if !in.remoteSawToken.Load() {
		forced.recordError(errors.New("the container never reached the suite's remote; a firewall may stand between the bridge and this machine"))
	}

	malformed := rec.check(receipt.Redaction, "Malformed requests that carry a marker give a catalogued error.")
	proposals := string(acme) + "/proposals"
	for _, r := range []request{
		{as: c.admin, method: http.MethodPost, target: proposals, body: `{"title": "` + m.request},
		{as: c.admin, method: http.MethodPost, target: proposals, body: `{"` + m.request + `": 1}`},
		{as: c.admin, method: http.MethodGet, target: proposals + "?cursor=" + m.request},
		{as: c.admin, method: http.MethodGet, target: string(acme) + "/files/docs/" + m.request + "?revision=--output=" + m.request},
		{as: credential{"a made-up token", m.request}, method: http.MethodGet, target: proposals},
		{as: anonymous, method: http.MethodGet, target: "/" + m.request, header: map[string]string{"Cookie": "a=" + m.request, "Referer": m.request}},
	} {
		a := hc.send(ctx, r)
		malformed.expectResponse(a, a.status/100 == 4 && a.problem.Code.Status() == a.status && a.problem.RequestID != "")
	}
}

// degradedOptions gives a kernel without Landlock, so that the service's own code is all
// that keeps it out of the homes, and a disk that soon fills.
func degradedOptions(img *image) containerOptions {
	uid, gid, _ := strings.Cut(img.Config.User, ":")
	return containerOptions{env: map[string]string{"ANTEROOM_CONFINEMENT": "best-effort"}, host: func(h *container.HostConfig) {
		h.SecurityOpt = append(h.SecurityOpt, withoutLandlock)
		h.Tmpfs = map[string]string{"/data": "size=2m,mode=0777,uid=" + cmp.Or(uid, "0") + ",gid=" + cmp.Or(gid, "0")}
	}}
}

func exerciseDegraded(ctx context.Context, rec recorder, in *instance) error {
	c, err := in.credentials(ctx)
	if err != nil {
		return err
	}
	reported := rec.check(receipt.FailClosed, "With best-effort and no Landlock it serves, and says that it is not confined.")
	if diagnostics, err := decode[api.Diagnostics](in.client.get(ctx, in.health(), diagnosticsPath)); !reported.recordError(err) {
		got := diagnostics.Confinement
		reported.expect(got.State == api.Unavailable && got.Reason == api.ReasonNoLandlock, "it reports %.40q, %.40q", got.State, got.Reason)
	}
	if _, err := seed(ctx, in, acme, c.admin); err != nil {
		return err
	}
	forceFailures(ctx, rec, in, c)

	full := rec.check(receipt.Redaction, "A full disk gives a catalogued error.")
	for i := range 40 {
		var noise strings.Builder
		for noise.Len() < 200<<10 {
			noise.WriteString(newMarker()[len("planted"):] + "\n")
		}
		if a := acme.postProposal(ctx, in.client, c.admin, "docs", in.markers.title, text(fmt.Sprintf("docs/%d.md", i), noise.String())); !a.ok() {
			full.expectProblem(a, projection.StorageFull)
			return nil
		}
	}
	full.recordError(errors.New("the disk did not fill"))
	return nil
}

// serverSecrets names what may appear in no response and no log line.
func (s *fixture) serverSecrets() map[string]string {
	m := s.markers
	secrets := map[string]string{
		m.human: "the people's secret", m.agent: "the agents' secret", m.health: "the health secret", m.runner: "the runners' secret",
		m.dataRoot: "the data root's path", m.secretsDir: "a secret's path", m.environment: "a variable of the environment",
		m.home: "a file of a planted home", m.remotePath: "a remote's URL", m.remoteToken: "a remote's credential",
		base64.StdEncoding.EncodeToString([]byte("anteroom:" + m.remoteToken)): "a remote's credential, encoded",
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, token := range s.tokens {
		secrets[token] = "a token"
	}
	return secrets
}

// grantedSecrets names what may appear only in the answer that hands it out.
func (s *fixture) grantedSecrets() map[string]string {
	s.mu.Lock()
	defer s.mu.Unlock()
	secrets := map[string]string{}
	for _, secret := range s.granted {
		secrets[secret] = "a grant's code or token"
	}
	return secrets
}

// nothingLeaked searches all that an instance answered, for every claim, and all that it logged.
func nothingLeaked(ctx context.Context, rec recorder, in *instance) {
	m := in.markers
	serverSecrets, granted := in.serverSecrets(), in.grantedSecrets()
	userContent := map[string]string{m.content: "a document's text", m.path: "a document's path", m.title: "a title", m.request: "text of a request"}

	labels := rec.check(receipt.Redaction, "Health, metrics and diagnostics hold nothing that a user wrote, and no tenant's name.")
	for _, a := range operatorResponses(ctx, rec, in.client, in.health()) {
		search(labels, a, a.has, userContent, map[string]string{"acme": "a tenant's name"})
	}
	responses := rec.check(receipt.Redaction, "No answer holds a secret, a token, a path of the server, or a remote's address or words.")
	for _, a := range in.client.responses {
		search(responses, a, a.has, serverSecrets, map[string]string{in.remoteAddress: "a remote's address", m.remoteAnswer: "a remote's own words"})
		if a.method != http.MethodPost || !strings.HasPrefix(a.target, "/oauth/") {
			search(responses, a, a.has, granted)
		}
	}

	quiet := rec.check(receipt.Redaction, "The log, at its most verbose, holds no secret, token, path or remote URL, and nothing that a user wrote.")
	logs, err := in.logs(ctx)
	if quiet.recordError(err) {
		return
	}
	// An empty log would pass, so it must be shown to be the log of these requests.
	if i := slices.IndexFunc(in.client.responses, func(a response) bool { return a.status == http.StatusBadGateway }); i < 0 || !strings.Contains(logs, in.client.responses[i].problem.RequestID) {
		quiet.recordError(errors.New("the log does not have the id of a request that failed"))
	}
	for line := range strings.Lines(logs) {
		search(quiet, "a log line", func(text string) bool { return strings.Contains(line, text) }, serverSecrets, granted, userContent)
	}
}

func search(c *check, where any, has func(string) bool, markers ...map[string]string) {
	var found []string
	for _, set := range markers {
		for marker, name := range set {
			if has(marker) {
				found = append(found, name)
			}
		}
	}
	c.expect(len(found) == 0, "%v: it holds %s", where, strings.Join(found, ", "))
}

var label = regexp.MustCompile(`^[a-z_-]{1,40}$`)

// operatorResponses fetches what the health secret opens, and checks its shape.
func operatorResponses(ctx context.Context, rec recorder, hc *httpClient, health credential) []response {
	c := rec.check(receipt.Redaction, "Health is exactly ok, version and revision, and diagnostics are labels and counts.")
	responses := []response{hc.get(ctx, health, "/api/health"), hc.get(ctx, health, diagnosticsPath), hc.get(ctx, health, "/metrics")}
	if fields, err := decode[map[string]any](responses[0]); !c.recordError(err) {
		c.expect(slices.Equal(slices.Sorted(maps.Keys(fields)), []string{"ok", "revision", "version"}), "health has %d fields", len(fields))
	}
	var walk func(key string, value any)
	walk = func(key string, value any) {
		switch value := value.(type) {
		case string:
			c.expect(label.MatchString(value), "the diagnostics' %.40q is not a label", key)
		case []any:
			for _, item := range value {
				walk(key, item)
			}
		case map[string]any:
			for name, item := range value {
				walk("key", name)
				walk(name, item)
			}
		}
	}
	if diagnostics, err := decode[any](responses[1]); !c.recordError(err) {
		walk("", diagnostics)
	}
	return responses
}
