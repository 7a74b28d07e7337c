package mcp

import (
	"context"
	"net/url"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/domain/history"
	"anteroom/service/internal/domain/library"
	"anteroom/service/internal/text/markdown"
	"anteroom/service/internal/text/opaque"
)

const resourcePrefix = "anteroom://accepted/"

func uriOf(path string) string { return resourcePrefix + (&url.URL{Path: path}).EscapedPath() }

// addResources offers the accepted files. The SDK's own list is the same for
// every caller, so ours takes its place.
func addResources(server *sdk.Server) {
	server.AddResourceTemplate(&sdk.ResourceTemplate{
		Name: "accepted", Description: "An accepted document, skill or instruction, by its path.", URITemplate: resourcePrefix + "{+path}",
	}, readResource)
	server.AddReceivingMiddleware(func(next sdk.MethodHandler) sdk.MethodHandler {
		return func(ctx context.Context, method string, request sdk.Request) (sdk.Result, error) {
			list, ok := request.(*sdk.ListResourcesRequest)
			if !ok {
				return next(ctx, method, request)
			}
			var page api.Page
			if list.Params != nil {
				page.Cursor = list.Params.Cursor
			}
			return callOf(ctx).listResources(page)
		}
	})
}

func (c *call) listResources(page api.Page) (sdk.Result, error) {
	done, err := c.Repositories.Turn(c.ctx, c.Handle)
	if err != nil {
		return nil, c.protocolError(err)
	}
	defer done()
	files, err := library.Files(c.Handle, library.Filter{}, page)
	if err != nil {
		return nil, c.protocolError(err)
	}
	list := &sdk.ListResourcesResult{Resources: []*sdk.Resource{}, NextCursor: files.Next, Cacheable: private}
	for _, file := range files.Files {
		resource := &sdk.Resource{URI: uriOf(file.Path), Name: file.Path}
		if err := c.Job.Keep(answerCopies * (100 + int64(len(resource.URI)) + jsonSize([]byte(file.Path)))); err != nil {
			return nil, c.protocolError(err)
		}
		if markdown.Is(file.Path) {
			resource.MIMEType = "text/markdown"
		}
		list.Resources = append(list.Resources, resource)
	}
	return list, nil
}

func readResource(ctx context.Context, request *sdk.ReadResourceRequest) (*sdk.ReadResourceResult, error) {
	c := callOf(ctx)
	path, err := url.PathUnescape(strings.TrimPrefix(request.Params.URI, resourcePrefix))
	if err != nil {
		return nil, sdk.ResourceNotFoundError(request.Params.URI)
	}
	file, _, err := c.readAccepted(path, "")
	if projection.CodeOf(err) == projection.NotFound {
		return nil, sdk.ResourceNotFoundError(request.Params.URI)
	} else if err != nil {
		return nil, c.protocolError(err)
	}
	return &sdk.ReadResourceResult{Contents: []*sdk.ResourceContents{contentsOf(path, file)}}, nil
}

func contentsOf(path string, file history.Document) *sdk.ResourceContents {
	contents := &sdk.ResourceContents{URI: uriOf(path), MIMEType: "text/plain", Blob: file.Content}
	switch {
	case strings.HasPrefix(file.ContentType, "image/"):
		contents.MIMEType = file.ContentType
		return contents
	case opaque.Is(file.Content):
		contents.MIMEType = "application/octet-stream"
		return contents
	case markdown.Is(path):
		contents.MIMEType = "text/markdown"
	}
	// The SDK leaves out an empty text, and clients refuse contents with neither.
	if len(file.Content) > 0 {
		contents.Text, contents.Blob = string(file.Content), nil
	}
	return contents
}

func (c *call) protocolError(err error) error {
	e := &jsonrpc.Error{Code: jsonrpc.CodeInternalError, Message: c.explain(err)}
	if projection.CodeOf(err).Status() < 500 {
		e.Code = jsonrpc.CodeInvalidParams
	}
	return e
}
