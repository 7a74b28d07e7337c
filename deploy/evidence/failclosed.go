package evidence

import (
	"archive/tar"
	"context"
	"path/filepath"
	"strings"

	"github.com/moby/moby/api/types/container"

	"anteroom/deploy/evidence/receipt"
)

// refusedStarts gives each wrong setting a container of its own, so that one refusal
// cannot hide that another is missing.
func refusedStarts(ctx context.Context, rec recorder, s *fixture) {
	set := func(pairs ...string) containerOptions {
		l := containerOptions{env: map[string]string{}}
		for i := 0; i < len(pairs); i += 2 {
			l.env["ANTEROOM_"+pairs[i]] = pairs[i+1]
		}
		return l
	}
	occupied := filepath.Join(s.dir, "occupied")
	if rec.check(receipt.FailClosed, refusesToStart).recordError(writeTree(occupied, 0o755, map[string]string{"notes.txt": "Somebody else's\n"})) {
		return
	}
	for _, mistake := range []struct {
		name, named string
		containerOptions
	}{
		{"no profile", "ANTEROOM_PROFILE", set("PROFILE", "")},
		{"no admin", "ANTEROOM_ADMIN_SUBJECTS", set("ADMIN_SUBJECTS", " , ")},
		{"a short secret", "ANTEROOM_AGENT_SECRET", set("AGENT_SECRET_FILE", "", "AGENT_SECRET", s.markers.agent[:31])},
		{"one secret for two kinds", "ANTEROOM_RUNNER_SECRET_FILE", set("RUNNER_SECRET_FILE", s.secretFile("human"))},
		{"plain HTTP beyond loopback", "ANTEROOM_TLS_CERT_FILE", set("TLS_CERT_FILE", "", "TLS_KEY_FILE", "")},
		{"an unknown variable", "ANTEROOM_INSECURE", set("INSECURE", "true")},
		{"an unknown key in the tenants file", "require_second_persons", set("TENANTS_FILE", configDir+"/misspelt.yaml")},
		{"a home as the data root", "ANTEROOM_DATA_ROOT", set("DATA_ROOT", plantedHome)},
		{"somebody else's folder as the data root", "ANTEROOM_DATA_ROOT", containerOptions{
			env:  map[string]string{"ANTEROOM_DATA_ROOT": "/occupied"},
			host: func(h *container.HostConfig) { h.Binds = append(h.Binds, occupied+":/occupied") },
		}},
		{"a kernel without Landlock", "ANTEROOM_CONFINEMENT", containerOptions{
			host: func(h *container.HostConfig) { h.SecurityOpt = append(h.SecurityOpt, withoutLandlock) },
		}},
	} {
		refusedStart(ctx, rec, s, mistake.name, mistake.named, mistake.containerOptions)
	}
}

const refusesToStart = "Each fault ends the process with status 2 and a message that names it."

func refusedStart(ctx context.Context, rec recorder, s *fixture, mistake, named string, l containerOptions) {
	refuses := rec.check(receipt.FailClosed, refusesToStart)
	in, err := s.run(ctx, l)
	if refuses.recordError(err) {
		return
	}
	state, err := in.awaitStart(ctx)
	if refuses.recordError(err) || !refuses.expect(!state.Running, "with %s, it serves", mistake) {
		return
	}
	logs, err := in.logs(ctx)
	if refuses.recordError(err) {
		return
	}
	refuses.expect(state.ExitCode == 2 && strings.Contains(logs, named), "with %s, it ended with status %d: %.300s", mistake, state.ExitCode, s.redact(logs))
	refuses.note("%s", mistake)

	secrets := map[string]string{s.markers.human: "a secret", s.markers.agent[:31]: "a secret", s.markers.health: "a secret", s.markers.remoteToken: "a credential"}
	search(rec.check(receipt.Redaction, "A refusal to start quotes no secret."), "the refusal of "+mistake, func(text string) bool { return strings.Contains(logs, text) }, secrets)

	clean := rec.check(receipt.FailClosed, "A refused start writes nothing to the volume.")
	var written int
	if !clean.recordError(in.walkVolume(ctx, func(*tar.Header) { written++ })) {
		clean.expect(written == 0, "with %s, it left %d entries", mistake, written)
	}
}
