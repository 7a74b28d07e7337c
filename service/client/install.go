package client

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"anteroom/service/api"
)

// Install says where the accepted files of some projects go in a checkout. No
// projects means all that the caller can see.
func (r Repository) Install(ctx context.Context, projects ...string) (api.Install, error) {
	return r.InstallAt(ctx, "", projects...)
}

// InstallAt is Install as of an accepted revision or, if that is empty, as of now.
func (r Repository) InstallAt(ctx context.Context, revision string, projects ...string) (api.Install, error) {
	return get[api.Install](ctx, r.client, r.path("/install"), params("projects", strings.Join(projects, ","), "revision", revision))
}

// InstallQuery says which plan is meant, and what the checkout that asks has now.
type InstallQuery struct {
	// Revision is by default the newest.
	Revision string
	// Projects are by default all that the caller can see, and Only all their skills.
	Projects, Only []string
	// Checkout is a random name of 16 hex digits, and Holds the Plan that it last installed.
	// If that is the one being answered, the service lists the checkout as having it.
	Checkout, Holds string
	// Pinned says that the checkout stays at its revision. It needs Checkout, as Holds does.
	Pinned bool
}

func (q InstallQuery) values() url.Values {
	query := params("projects", strings.Join(q.Projects, ","), "revision", q.Revision,
		"only", strings.Join(q.Only, ","), "checkout", q.Checkout, "holds", q.Holds)
	if q.Pinned {
		query.Set("pinned", "true")
	}
	return query
}

// InstallOutline is InstallAt with the names of parts in place of the lists.
func (r Repository) InstallOutline(ctx context.Context, q InstallQuery) (api.InstallOutline, error) {
	return get[api.InstallOutline](ctx, r.client, r.path("/install/outline"), q.values())
}

// Receiver is given each item of a download in order, with its index. The caller
// checks it against its hash. content fails if the answer is cut short.
type Receiver = func(i int, content io.Reader) error

// InstallParts fetches parts of an outline, each an [api.InstallPart] as JSON.
func (r Repository) InstallParts(ctx context.Context, outline api.InstallOutline, parts []string, receive Receiver) error {
	query := InstallQuery{Revision: outline.Revision, Projects: outline.Projects, Only: outline.Only}.values()
	return r.download(ctx, "/install/parts", query, parts, receive, func(start, end int) any {
		return api.DownloadParts{Parts: parts[start:end]}
	})
}

// Download fetches any number of accepted files in few requests. Name a revision,
// so that they are all of one.
func (r Repository) Download(ctx context.Context, revision string, in api.Download, receive Receiver) error {
	return r.download(ctx, "/download", params("revision", revision), in.Paths, receive, func(start, end int) any {
		if start > 0 {
			return api.Download{Paths: in.Paths[start:end]}
		}
		return api.Download{Paths: in.Paths[:end], Offset: in.Offset}
	})
}

// namesBytes keeps a request well within its route's limit, and quick to send.
const namesBytes = 32 << 10

func (r Repository) download(ctx context.Context, path string, query url.Values, names []string, receive Receiver, body func(start, end int) any) error {
	for start, end := 0, 0; end < len(names); start = end {
		for size := 0; end < len(names) && size < namesBytes; end++ {
			quoted, _ := json.Marshal(names[end]) // a string
			size += len(quoted) + 1
		}
		response, err := r.client.do(ctx, request{method: http.MethodPost, path: r.path(path), query: query, body: body(start, end), reads: true})
		if err != nil {
			return err
		}
		err = readItems(bufio.NewReaderSize(response.Body, 64<<10), start, end, receive)
		if response.Body.Close(); err != nil {
			return err
		}
	}
	return nil
}

func readItems(answer *bufio.Reader, start, end int, receive Receiver) error {
	for i := start; i < end; i++ {
		line, err := answer.ReadSlice('\n')
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return cutShort(err)
		}
		size, err := strconv.ParseUint(strings.TrimSuffix(string(line), "\n"), 10, 63)
		if err != nil || size > maxAnswer {
			return errors.New("the answer is not from an Anteroom service")
		}
		content := &item{io.LimitedReader{R: answer, N: int64(size)}}
		if err := receive(i, content); err != nil {
			return err
		}
		if _, err := io.Copy(io.Discard, content); err != nil {
			return err
		}
	}
	_, _ = answer.Peek(1) // reaching the end lets the connection be used again
	return nil
}

// item is a reader that tells the end of its bytes from the end of the answer.
type item struct{ rest io.LimitedReader }

func (it *item) Read(p []byte) (int, error) {
	n, err := it.rest.Read(p)
	switch {
	case it.rest.N == 0:
		return n, io.EOF
	case err != nil:
		return n, cutShort(err)
	}
	return n, nil
}

func cutShort(err error) error {
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	return fmt.Errorf("the answer was cut short: %w", err)
}
