package evidence

import (
	"archive/tar"
	"bytes"
	"context"
	"maps"
	"net/http"
	"path"
	"slices"
	"strings"

	"golang.org/x/net/html"

	"anteroom/deploy/evidence/receipt"
	"anteroom/projection"
	"anteroom/routeallow"
	"anteroom/service"
)

const maxImageSize = 40_000_000

var (
	expectedFiles   = []string{"/etc/ssl/certs/ca-certificates.crt", programPath}
	expectedFolders = []string{"/", "/data", "/etc", "/etc/ssl", "/etc/ssl/certs", "/usr", "/usr/local", "/usr/local/bin"}
)

func imageFiles(rec recorder, img *image) {
	exact := rec.check(receipt.Assets, "The layers hold the program, the CA roots and an empty data folder, and nothing else.")
	var size int64
	missing := slices.Clone(expectedFiles)
	for _, file := range img.files {
		size += file.Size
		if file.Typeflag == tar.TypeDir {
			exact.expect(slices.Contains(expectedFolders, file.Name), "it has the folder %s", file.Name)
			continue
		}
		exact.expect(file.Typeflag == tar.TypeReg && slices.Contains(missing, file.Name), "it has %s", file.Name)
		exact.note("%s, %d bytes", file.Name, file.Size)
		missing = slices.DeleteFunc(missing, func(name string) bool { return name == file.Name })
	}
	exact.expect(len(missing) == 0, "it lacks %s", missing)

	small := rec.check(receipt.Assets, "The image is under 40 MB.")
	small.expect(size < maxImageSize, "its files hold %d bytes", size)
	small.note("%d bytes", size)
}

// servedAssets compares what is served with the list that the suite was built with.
func servedAssets(ctx context.Context, rec recorder, hc *httpClient, as credential) {
	assets := service.Assets()
	same := rec.check(receipt.Assets, "Each listed asset is served, byte for byte.")
	others := []string{
		"/assets", "/assets/", "/assets/index.html", "/assets/../templates/frame.html", "/assets/%2e%2e/go.mod", "/templates/frame.html",
		"/index.html", "/app.js", "/static/app.js", "/package.json", "/.env", "/.git/HEAD", "/debug/pprof/", "/debug/vars",
	}
	for _, name := range slices.Sorted(maps.Keys(assets)) {
		a := hc.get(ctx, anonymous, name)
		same.expectResponse(a, a.ok() && receipt.Digest(a.content) == assets[name])
		stem, _, _ := strings.Cut(name, "-")
		others = append(others, name+".map", name+"/", stem+path.Ext(name))
	}
	none := rec.check(receipt.Assets, "Listings, sources, source maps and debug pages are not served.")
	for _, name := range others {
		none.expectProblem(hc.get(ctx, as, name), projection.RouteUnavailable)
	}
}

func pagesLoadOnlyAssets(ctx context.Context, rec recorder, hc *httpClient, admin credential, ours routeParams) {
	c := rec.check(receipt.Assets, "Pages load only listed assets, hold no inline script, and forbid all else by policy.")
	assets := service.Assets()
	for _, row := range routeallow.Table() {
		if !row.Page || row.Method != http.MethodGet {
			continue
		}
		a := hc.get(ctx, admin, ours.fill(row.Pattern))
		if c.recordError(a.err) || !a.isPage() {
			continue
		}
		policy := a.header.Get("Content-Security-Policy")
		c.expect(strings.Contains(policy, "default-src 'none'") && !strings.Contains(policy, "'unsafe-") && !strings.Contains(policy, "*"),
			"%s has the policy %q", row.Pattern, policy)
		page, err := html.Parse(bytes.NewReader(a.content))
		if c.recordError(err) {
			continue
		}
		for node := range page.Descendants() {
			if node.Type != html.ElementNode || !slices.Contains([]string{"script", "link", "iframe", "object", "embed"}, node.Data) {
				continue
			}
			var source string
			for _, attribute := range node.Attr {
				if attribute.Key == "src" || attribute.Key == "href" {
					source = attribute.Val
				}
			}
			c.expect(assets[source] != "", "%s has a %s from %q", row.Pattern, node.Data, source)
		}
	}
}
