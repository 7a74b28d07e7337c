package servicetest

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"

	"anteroom/service/api"
)

type described struct {
	http.Handler
	*openapi3.Operation
}

// operations finds a request's entry in the committed OpenAPI file.
var operations = sync.OnceValue(func() *http.ServeMux {
	document, err := openapi3.NewLoader().LoadFromData([]byte(api.OpenAPI))
	if err != nil {
		panic(err)
	}
	mux := http.NewServeMux()
	for path, item := range document.Paths.Map() {
		for method, operation := range item.Operations() {
			if strings.HasPrefix(path, "/api/") {
				mux.Handle(method+" "+strings.Replace(path, "{path}", "{path...}", 1), described{Operation: operation})
			}
		}
	}
	return mux
})

// conforming fails its test for any JSON answer that OpenAPI does not describe.
type conforming struct {
	*http.Transport
	t testing.TB
}

func (c conforming) RoundTrip(r *http.Request) (*http.Response, error) {
	response, err := c.Transport.RoundTrip(r)
	handler, pattern := operations().Handler(r)
	operation, ok := handler.(described)
	if err != nil || !ok || r.Method == http.MethodHead {
		return response, err
	}
	kind, want := response.Header.Get("Content-Type"), operation.Responses.Status(response.StatusCode)
	if want == nil && response.StatusCode >= http.StatusBadRequest {
		want = operation.Responses.Default()
	}
	if want == nil {
		c.t.Errorf("OpenAPI has no status %d for %s", response.StatusCode, pattern)
		return response, nil
	}
	if kind != "application/json" && kind != "application/problem+json" {
		return response, nil
	}
	body, err := io.ReadAll(response.Body)
	_ = response.Body.Close() // it has been read
	if response.Body = io.NopCloser(bytes.NewReader(body)); err != nil {
		return nil, err
	}
	var value any
	if media := want.Value.Content.Get(kind); media == nil || json.Unmarshal(body, &value) != nil {
		c.t.Errorf("OpenAPI has no such %s for %s", kind, pattern)
	} else if media.Schema != nil {
		if err := media.Schema.Value.VisitJSON(value); err != nil {
			c.t.Errorf("%s departs from OpenAPI: %.400s", pattern, err)
		}
	}
	return response, nil
}
