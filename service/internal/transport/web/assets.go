package web

import (
	"crypto/sha256"
	"embed"
	"encoding/hex"
	"path"

	"anteroom/projection"
	"anteroom/routeallow"
	"anteroom/service/internal/auth/identity"
)

//go:embed assets templates
var embedded embed.FS

// Asset is a file that pages load. There are no others.
type Asset struct {
	// Path holds the start of SHA256, so a browser may keep the file for good.
	Path        string
	ContentType string
	// SHA256 is the digest of the body, in hex.
	SHA256 string

	name    string
	content []byte
}

const (
	css        = "text/css; charset=utf-8"
	javascript = "text/javascript; charset=utf-8"
)

// assets is the exact list. A file in the folder that is not named here is not served.
var assets = []Asset{
	join("anteroom.css", css, "base.css", "controls.css", "document.css", "diff.css", "review.css", "pages.css", "runs.css"),
	single("icon.svg", "image/svg+xml"),
	single("keys.js", javascript),
	single("forms.js", javascript),
	single("live.js", javascript),
	single("hub.js", javascript),
	single("review.js", javascript),
	single("lines.js", javascript),
	single("editor.js", javascript),
	single("runs.js", javascript),
	single("terminal.js", javascript),
}

// Assets lists every asset, for comparison with what a running service gives out.
func Assets() []Asset { return append([]Asset(nil), assets...) }

func single(name, contentType string) Asset { return join(name, contentType, name) }

func join(name, contentType string, sources ...string) Asset {
	a := Asset{name: name, ContentType: contentType}
	for _, source := range sources {
		content, err := embedded.ReadFile("assets/" + source)
		if err != nil {
			panic(err)
		}
		a.content = append(a.content, content...)
	}
	sum := sha256.Sum256(a.content)
	a.SHA256 = hex.EncodeToString(sum[:])
	extension := path.Ext(name)
	a.Path = "/assets/" + name[:len(name)-len(extension)] + "-" + a.SHA256[:16] + extension
	return a
}

func assetPath(name string) string {
	for _, a := range assets {
		if a.name == name {
			return a.Path
		}
	}
	panic("no asset " + name)
}

func serveAsset(r *routeallow.Request, _ *identity.Caller) (projection.Response, error) {
	for _, a := range assets {
		if a.Path == r.HTTP.URL.Path {
			return projection.Asset(a.ContentType, a.content).With("Cache-Control", "public, max-age=31536000, immutable"), nil
		}
	}
	return projection.Response{}, &projection.Error{Code: projection.RouteUnavailable}
}
