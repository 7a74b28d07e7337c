package evidence

import (
	"archive/tar"
	"context"
	"fmt"
	"os"
	"regexp"
	"strings"

	"github.com/moby/moby/client"

	"anteroom/deploy/evidence/receipt"
)

// Kubernetes can enforce runAsNonRoot only on a number.
var numericUser = regexp.MustCompile(`^[1-9]\d*:[1-9]\d*$`)

func imageUser(rec recorder, img *image) {
	c := rec.check(receipt.NonRoot, "The image names a numeric user and group other than root, and holds no setuid file.")
	c.expect(numericUser.MatchString(img.Config.User), "its user is %q", img.Config.User)
	c.note("user %s", img.Config.User)
	for _, file := range img.files {
		c.expect(file.Mode&0o6000 == 0 && file.PAXRecords["SCHILY.xattr.security.capability"] == "", "%s grants privileges", file.Name)
	}
}

// process asks this machine's kernel about the service, after it has done its work.
func process(ctx context.Context, rec recorder, in *instance) {
	c := rec.check(receipt.NonRoot, "The kernel shows a process that is not root, has no capability and cannot gain one.")
	inspected, err := in.container.Inspect(ctx)
	if c.recordError(err) {
		return
	}
	proc := fmt.Sprintf("/proc/%d/", inspected.State.Pid)
	if group, err := os.ReadFile(proc + "cgroup"); err != nil || !strings.Contains(string(group), inspected.ID) {
		c.recordError(fmt.Errorf("process %d of this machine is not the container's; run the suite beside the engine", inspected.State.Pid))
		return
	}
	status, err := os.ReadFile(proc + "status")
	if c.recordError(err) {
		return
	}
	for field, want := range map[string]string{"Uid": `([1-9]\d*\s*){4}`, "Gid": `([1-9]\d*\s*){4}`, "CapPrm": "0+", "CapEff": "0+", "NoNewPrivs": "1"} {
		line := regexp.MustCompile(`(?m)^` + field + `:.*$`).Find(status)
		c.expect(regexp.MustCompile(`:\s+`+want+`$`).Match(line), "%s is %q", field, line)
	}

	root := rec.check(receipt.NonRoot, "It did all its work on a read-only root with one volume.")
	root.expect(inspected.HostConfig.ReadonlyRootfs && len(in.image.Config.Volumes) == 1, "the image declares %d volumes", len(in.image.Config.Volumes))
	_, err = in.exec(ctx, nil, "health")
	check := in.image.Config.Healthcheck
	rec.check(receipt.NonRoot, "The image's health check is `anteroom health`, and passes for that user.").
		expect(err == nil && check != nil && strings.Join(check.Test, " ") == "CMD anteroom health", "it is %v, and gave: %v", check, err)
}

func volume(ctx context.Context, rec recorder, in *instance) {
	private := rec.check(receipt.NonRoot, "What it stored is not root's, and is closed to all other users.")
	opaque := rec.check(receipt.Scope, "No name that a client chose became a file's name.")
	err := in.walkVolume(ctx, func(h *tar.Header) {
		name := in.redact(h.Name)
		private.expect(h.Uid != 0 && h.Mode&0o077 == 0, "%s has owner %d and mode %o", name, h.Uid, h.Mode)
		chosen := strings.Contains(h.Name, in.markers.path) || strings.Contains(h.Name, "acme") || strings.Contains(h.Name, "handbook") || strings.Contains(h.Name, ".md")
		opaque.expect(!chosen, "there is %s", name)
	})
	private.recordError(err)
	opaque.recordError(err)
}

// walkVolume visits what is below the volume's mount point.
func (in *instance) walkVolume(ctx context.Context, visit func(*tar.Header)) error {
	copied, err := in.engine.CopyFromContainer(ctx, in.container.ID, client.CopyFromContainerOptions{SourcePath: "/data"})
	if err != nil {
		return err
	}
	defer copied.Content.Close()
	return walkTar(copied.Content, func(h *tar.Header, _ []byte) {
		if h.Name != "data/" {
			visit(h)
		}
	})
}
