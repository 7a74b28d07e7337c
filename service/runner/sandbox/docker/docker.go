// Package docker is the back end that runs commands in an operator's images,
// through the Engine API.
//
// A sandbox is a volume in memory, of a fixed size, and an idle container that
// keeps it mounted. Each command is a container of its own on that volume, so
// the engine enforces its limits, knows its exit code, and ends all of its
// processes at once. Files go in and out through the API: the engine needs no
// path of the runner's, except for named mounts. Nothing is ever pulled.
package docker

import (
	"context"
	"errors"
	"fmt"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/client"

	"anteroom/service/api"
	"anteroom/service/runner/sandbox"
)

// OwnerLabel marks every container and volume with the runner that made it.
const OwnerLabel = "anteroom.runner"

// New returns the back end for the engine that DOCKER_HOST names. It does not dial yet.
func New(owner string) (sandbox.Backend, error) {
	engine, err := client.New(client.FromEnv)
	return &backend{engine: engine, owner: owner}, err
}

type backend struct {
	engine *client.Client
	owner  string
}

func (*backend) Name() api.Backend { return api.Docker }

func (b *backend) labels() map[string]string { return map[string]string{OwnerLabel: b.owner} }

func (b *backend) Sweep(ctx context.Context) error {
	owned := client.Filters{}.Add("label", OwnerLabel+"="+b.owner)
	containers, err := b.engine.ContainerList(ctx, client.ContainerListOptions{All: true, Filters: owned})
	if err != nil {
		return sandbox.Unavailable(api.ReasonNotRunning, err)
	}
	for _, c := range containers.Items {
		err = errors.Join(err, b.remove(ctx, c.ID))
	}
	volumes, listErr := b.engine.VolumeList(ctx, client.VolumeListOptions{Filters: owned})
	for _, v := range volumes.Items {
		err = errors.Join(err, b.removeVolume(ctx, v.Name))
	}
	return errors.Join(err, listErr)
}

func (b *backend) remove(ctx context.Context, container string) error {
	_, err := b.engine.ContainerRemove(ctx, container, client.ContainerRemoveOptions{Force: true})
	if errdefs.IsNotFound(err) {
		return nil
	}
	return err
}

func (b *backend) removeVolume(ctx context.Context, name string) error {
	_, err := b.engine.VolumeRemove(ctx, name, client.VolumeRemoveOptions{Force: true})
	return err
}

func (b *backend) Provision(ctx context.Context, spec sandbox.Spec) (sandbox.Sandbox, error) {
	image, err := b.engine.ImageInspect(ctx, spec.Image)
	switch {
	case errdefs.IsNotFound(err):
		return nil, sandbox.Unavailable(api.ReasonImageMissing, err)
	case err != nil:
		return nil, sandbox.Unavailable(api.ReasonNotRunning, err)
	case image.Config != nil && len(image.Config.Volumes) > 0:
		return nil, sandbox.Unavailable(api.ReasonNotEnforced, errors.New("the image declares a VOLUME, which no disk limit would cover"))
	}
	archive, err := pack(spec.Files)
	if err != nil {
		return nil, err
	}
	created, err := b.engine.VolumeCreate(ctx, client.VolumeCreateOptions{
		Driver: "local", Labels: b.labels(),
		DriverOpts: map[string]string{"type": "tmpfs", "device": "tmpfs", "o": tmpfsOptions(spec) + ",mode=0755"},
	})
	if err != nil {
		return nil, err
	}
	return &box{backend: b, spec: spec, image: image.ID, volume: created.Volume.Name, archive: archive}, nil
}

func tmpfsOptions(spec sandbox.Spec) string {
	return fmt.Sprintf("nosuid,nodev,size=%d,nr_inodes=%d,uid=%d,gid=%[3]d", spec.Plan.Filesystem.DiskBytes, sandbox.Entries, sandbox.User)
}
