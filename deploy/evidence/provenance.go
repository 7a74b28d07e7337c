package evidence

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"debug/buildinfo"
	"debug/elf"
	"runtime/debug"
	"slices"

	"anteroom/deploy/evidence/receipt"
	"anteroom/service/api"
)

// attest checks the image's identity against its bytes, and writes the SBOM and
// the statement from them.
func attest(rec recorder, img *image, o Options, attachments map[string][]byte) {
	addressed := rec.check(receipt.Provenance, "The digest and the layers' digests are those of the exported bytes.")
	addressed.expect(img.blobs[img.ID], "nothing in the export hashes to %s", img.ID)
	addressed.expect(slices.Equal(img.layers, img.RootFS.Layers), "the layers hash to %s", img.layers)
	addressed.note("%s", img.ID)

	revision, version := img.Config.Labels[revisionLabel], img.Config.Labels[versionLabel]
	labelled := rec.check(receipt.Provenance, "The labels name a version and a revision, the expected one if one was given.")
	labelled.expect(version != "" && revision != "" && revision != "unknown", "they name version %q and revision %q; build with `make image`", version, revision)
	labelled.expect(o.Revision == "" || o.Revision == revision, "they name %q, not %q", revision, o.Revision)
	labelled.note("version %s, revision %s", version, revision)

	built := rec.check(receipt.Provenance, "The program is static, holds no path of its builder, and has a checksum for each module.")
	info, err := buildinfo.Read(bytes.NewReader(img.program))
	if built.recordError(err) {
		return
	}
	if program, err := elf.NewFile(bytes.NewReader(img.program)); !built.recordError(err) {
		built.expect(!slices.ContainsFunc(program.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP }), "it is linked dynamically")
	}
	built.expect(slices.Contains(info.Settings, debug.BuildSetting{Key: "-trimpath", Value: "true"}), "it was built without -trimpath")
	for _, module := range info.Deps {
		built.expect(module.Sum != "" && module.Replace == nil, "%s is replaced, or has no checksum", module.Path)
	}
	built.note("%s, %d modules, %s", info.GoVersion, len(info.Deps), digest(img.program))

	agree := rec.check(receipt.Provenance, "The signed in-toto statement and the CycloneDX SBOM, read back, name this digest and revision.")
	subject := receipt.Subject{Image: o.Image, Digest: img.ID, Version: version, Revision: revision}
	sbom, statement, err := receipt.Attest(subject, img.program, info, o.Key)
	if agree.recordError(err) {
		return
	}
	attachments[receipt.SBOMFile], attachments[receipt.StatementFile] = sbom, statement
	err = receipt.CheckAttestation(subject, sbom, statement, o.Key.Public().(ed25519.PublicKey))
	agree.expect(err == nil, "%v", err)
}

// sameRevision compares the revision that the service reports with the expected one.
func sameRevision(ctx context.Context, rec recorder, hc *httpClient, secret credential, revision, version string) {
	c := rec.check(receipt.Provenance, "The running service reports the same revision and version.")
	if health, err := decode[api.Health](hc.get(ctx, secret, "/api/health")); !c.recordError(err) {
		c.expect(health.Revision == revision && health.Version == version, "it reports revision %.80q and version %.80q", health.Revision, health.Version)
	}
}
