package docker

import (
	"context"
	"errors"
	"fmt"
	"path"
	"strings"
	"time"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/mount"
	"github.com/moby/moby/client"

	"anteroom/service/api"
	"anteroom/service/runner/policy"
	"anteroom/service/runner/sandbox"
)

// engineTimeout bounds the calls that must outlive a run's own context.
const engineTimeout = 30 * time.Second

// baseConfig is what every container has, with no network and no mount.
func (b *box) baseConfig(script string, plan policy.Plan) (*container.Config, *container.HostConfig) {
	limits := plan.Process
	config := &container.Config{
		Image: b.image, Entrypoint: []string{"/bin/sh", "-c"}, Cmd: []string{script}, WorkingDir: "/",
		User: fmt.Sprintf("%d:%[1]d", sandbox.User), Hostname: "sandbox", Labels: b.labels(),
		OpenStdin: true, StdinOnce: true, AttachStdin: true, AttachStdout: true, AttachStderr: true,
		Healthcheck: &container.HealthConfig{Test: []string{"NONE"}},
	}
	return config, &container.HostConfig{
		NetworkMode: "none", IpcMode: "private", ReadonlyRootfs: true, ShmSize: sandbox.SharedMemoryBytes,
		CapDrop: []string{"ALL"}, SecurityOpt: []string{"no-new-privileges"},
		// The engine's log would keep, on its disk, all that a command writes.
		LogConfig: container.LogConfig{Type: "none"},
		Resources: container.Resources{
			Memory: limits.MemoryBytes, MemorySwap: limits.MemoryBytes, PidsLimit: &limits.PIDs,
			Ulimits: []*container.Ulimit{{Name: "nofile", Soft: sandbox.OpenFiles, Hard: sandbox.OpenFiles}, {Name: "core"}},
		},
	}
}

func (b *box) worktree(readOnly bool) []mount.Mount {
	return []mount.Mount{{
		Type: mount.TypeVolume, Source: b.volume, Target: policy.Worktree, ReadOnly: readOnly,
		VolumeOptions: &mount.VolumeOptions{NoCopy: true},
	}}
}

func (b *box) Exec(ctx context.Context, c sandbox.Command) (sandbox.Process, error) {
	if err := b.alive(ctx); err != nil {
		return nil, err
	}
	// The shell stays as process 1, where the kernel would shield the command from Ctrl-C.
	config, host := b.baseConfig("trap : INT QUIT\n"+c.Script(""), c.Plan)
	config.Tty, host.ConsoleSize = true, [2]uint{uint(c.Size.Rows), uint(c.Size.Cols)}
	host.Tmpfs = map[string]string{"/tmp": "exec," + tmpfsOptions(b.spec)}
	host.Mounts = b.worktree(b.spec.Plan.Filesystem.Worktree != api.ReadWrite)
	for name, source := range b.spec.Mounts {
		host.Mounts = append(host.Mounts, mount.Mount{
			Type: mount.TypeBind, Source: source, Target: path.Join(sandbox.MountRoot, name), ReadOnly: true,
			// A mount below the source would stay writable.
			BindOptions: &mount.BindOptions{NonRecursive: true},
		})
	}
	if b.spec.Plan.Network.Egress == api.EgressOpen {
		host.NetworkMode = "bridge"
	}
	process, err := b.launch(ctx, config, host)
	if err != nil {
		return nil, err
	}
	// Before 23.0 the engine ignores ConsoleSize. This fails only if the command has ended.
	_ = process.Resize(c.Size)
	return process, nil
}

// attached is a running container and its standard streams.
type attached struct {
	*backend
	id     string
	stream client.HijackedResponse
}

// Docker's detach keys cannot be turned off, so they are a sequence that nobody types.
const detachKeys = "ctrl-^,ctrl-_,ctrl-],ctrl-^,ctrl-_,ctrl-]"

func (b *backend) launch(ctx context.Context, config *container.Config, host *container.HostConfig) (_ *attached, err error) {
	created, err := b.engine.ContainerCreate(ctx, client.ContainerCreateOptions{Config: config, HostConfig: host})
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, b.remove(context.WithoutCancel(ctx), created.ID))
		}
	}()
	// The engine drops a limit that its kernel lacks, and only warns.
	for _, warning := range created.Warnings {
		if strings.Contains(strings.ToLower(warning), "limit") {
			return nil, sandbox.Unavailable(api.ReasonNotEnforced, errors.New(warning))
		}
	}
	streams, err := b.engine.ContainerAttach(ctx, created.ID, client.ContainerAttachOptions{
		Stream: true, Stdin: true, Stdout: true, Stderr: true, DetachKeys: detachKeys,
	})
	if err != nil {
		return nil, err
	}
	if _, err := b.engine.ContainerStart(ctx, created.ID, client.ContainerStartOptions{}); err != nil {
		streams.Close()
		return nil, err
	}
	return &attached{backend: b, id: created.ID, stream: streams.HijackedResponse}, nil
}

func (a *attached) Read(p []byte) (int, error)  { return a.stream.Reader.Read(p) }
func (a *attached) Write(p []byte) (int, error) { return a.stream.Conn.Write(p) }

func (a *attached) Resize(size api.TerminalSize) error {
	ctx, cancel := context.WithTimeout(context.Background(), engineTimeout)
	defer cancel()
	_, err := a.engine.ContainerResize(ctx, a.id, client.ContainerResizeOptions{Width: uint(size.Cols), Height: uint(size.Rows)})
	return err
}

func (a *attached) Kill() {
	ctx, cancel := context.WithTimeout(context.Background(), engineTimeout)
	defer cancel()
	_, _ = a.engine.ContainerKill(ctx, a.id, client.ContainerKillOptions{}) // it may have ended already
}

func (a *attached) Wait() (exit sandbox.Exit, err error) {
	a.stream.Close()
	ctx, cancel := context.WithTimeout(context.Background(), engineTimeout)
	defer cancel()
	defer func() { err = errors.Join(err, a.remove(context.WithoutCancel(ctx), a.id)) }()
	waiting := a.engine.ContainerWait(ctx, a.id, client.ContainerWaitOptions{})
	select {
	case err := <-waiting.Error:
		return exit, err
	case <-waiting.Result:
	}
	found, err := a.engine.ContainerInspect(ctx, a.id, client.ContainerInspectOptions{})
	if err != nil {
		return exit, err
	}
	return sandbox.Exit{Code: found.Container.State.ExitCode, OutOfMemory: found.Container.State.OOMKilled}, nil
}
