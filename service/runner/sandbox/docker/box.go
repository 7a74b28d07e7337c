package docker

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"io"
	"path"
	"strings"

	"github.com/moby/moby/client"

	"anteroom/service/api"
	"anteroom/service/runner/policy"
	"anteroom/service/runner/sandbox"
)

type box struct {
	*backend
	spec          sandbox.Spec
	image, volume string
	// holder keeps the volume mounted while the sandbox is started. At other
	// times the files are in archive.
	holder  *attached
	archive []byte
}

func (b *box) Start(ctx context.Context) error {
	// The holder waits on its input, so it ends when the runner does.
	config, host := b.baseConfig("read -r line", policy.Closed())
	host.Mounts = b.worktree(false)
	holder, err := b.launch(ctx, config, host)
	if err != nil {
		return err
	}
	b.holder = holder
	_, err = b.engine.CopyToContainer(ctx, holder.id, client.CopyToContainerOptions{
		DestinationPath: policy.Worktree, Content: bytes.NewReader(b.archive),
	})
	b.archive = nil
	return err
}

func (b *box) Stop(ctx context.Context) (err error) {
	if b.archive, err = b.Archive(ctx); err != nil {
		return err
	}
	return b.release(ctx)
}

func (b *box) release(ctx context.Context) error {
	holder := b.holder
	if holder == nil {
		return nil
	}
	b.holder = nil
	defer holder.stream.Close()
	return b.remove(ctx, holder.id)
}

func (b *box) Close(ctx context.Context) error {
	return errors.Join(b.release(ctx), b.removeVolume(ctx, b.volume))
}

// alive fails if the holder has gone, and the files with it.
func (b *box) alive(ctx context.Context) error {
	found, err := b.engine.ContainerInspect(ctx, b.holder.id, client.ContainerInspectOptions{})
	if err == nil && !found.Container.State.Running {
		err = errors.New("the container that held the worktree has ended")
	}
	if err != nil {
		return sandbox.Unavailable(api.ReasonNotRunning, err)
	}
	return nil
}

func (b *box) Archive(ctx context.Context) ([]byte, error) {
	if b.holder == nil {
		return b.archive, nil
	}
	if err := b.alive(ctx); err != nil {
		return nil, err
	}
	copied, err := b.engine.CopyFromContainer(ctx, b.holder.id, client.CopyFromContainerOptions{SourcePath: policy.Worktree + "/."})
	if err != nil {
		return nil, err
	}
	defer copied.Content.Close()
	archive, err := io.ReadAll(io.LimitReader(copied.Content, b.spec.MaxArchive()+1))
	return archive, errors.Join(err, b.spec.CheckArchive(int64(len(archive))))
}

// pack names every folder too, or the engine would make them root's.
func pack(files []api.SandboxFile) ([]byte, error) {
	var archive bytes.Buffer
	var err error
	w, folders := tar.NewWriter(&archive), map[string]bool{}
	add := func(kind byte, name string, mode uint32, content []byte) {
		headerErr := w.WriteHeader(&tar.Header{
			Typeflag: kind, Name: name, Mode: int64(mode), Size: int64(len(content)), Uid: sandbox.User, Gid: sandbox.User,
		})
		_, writeErr := w.Write(content)
		err = errors.Join(err, headerErr, writeErr)
	}
	for _, f := range files {
		folder := ""
		parents := strings.Split(f.Path, "/")
		for _, name := range parents[:len(parents)-1] {
			if folder = path.Join(folder, name); !folders[folder] {
				folders[folder] = true
				add(tar.TypeDir, folder+"/", 0o755, nil)
			}
		}
		add(tar.TypeReg, f.Path, sandbox.Mode(f), f.Content)
	}
	err = errors.Join(err, w.Close())
	return archive.Bytes(), err
}
