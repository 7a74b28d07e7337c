package runner

import (
	"archive/tar"
	"bytes"
	"errors"
	"io"
	"path"
	"slices"
	"strings"

	"anteroom/projection"
	"anteroom/service/api"
)

// changes compares a worktree's archive with the files that went in. If there are
// paths, nothing outside them is looked at. Nothing is ever unpacked to disk, and
// the service judges each name as it would any proposal's.
func changes(before []api.SandboxFile, archive []byte, paths []string) (changed []api.SandboxFile, err error) {
	chosen := func(name string) bool {
		return len(paths) == 0 || slices.ContainsFunc(paths, func(p string) bool { return strings.HasPrefix(name+"/", path.Clean(p)+"/") })
	}
	missing := map[string]api.SandboxFile{}
	for _, f := range before {
		missing[f.Path] = f
	}
	size := 0
	for entries := tar.NewReader(bytes.NewReader(archive)); ; {
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		f := api.SandboxFile{Path: path.Clean(header.Name), Executable: header.Mode&0o100 != 0}
		if header.Typeflag == tar.TypeDir || !chosen(f.Path) {
			continue
		}
		if header.Typeflag != tar.TypeReg {
			f.Irregular, f.Executable = true, false
		} else if f.Content, err = io.ReadAll(io.LimitReader(entries, api.MaxSandboxBytes+1)); err != nil {
			return nil, err
		}
		old, existed := missing[f.Path]
		delete(missing, f.Path)
		if existed && !f.Irregular && old.Executable == f.Executable && bytes.Equal(old.Content, f.Content) {
			continue
		}
		if existed {
			f.Before = old.Digest()
		}
		changed = append(changed, f)
		if size += len(f.Path) + len(f.Content); size > api.MaxSandboxBytes || len(changed) > api.MaxSandboxFiles {
			return nil, projection.Fail(projection.TooLarge, "At most %d files and %d bytes come back from a session. Name the paths to bring back.", api.MaxSandboxFiles, api.MaxSandboxBytes)
		}
	}
	for _, f := range before {
		if _, gone := missing[f.Path]; gone && chosen(f.Path) {
			changed = append(changed, api.SandboxFile{Path: f.Path, Deleted: true, Before: f.Digest()})
		}
	}
	return changed, nil
}
